import json
import re
import warnings

import pytest
from support.tiny_models import real_model, tiny_model
from support.tokenizers import load_tokenizer

import maskwright as mw

SENTENCE = mw.regex(r"[a-z ]+\.")


def test_a_tight_budget_closes_the_answer_and_says_so():
    model = tiny_model("smollm2")
    with pytest.warns(mw.BudgetWarning, match="max_tokens=5") as caught:
        result = model.run("Go", SENTENCE, max_tokens=5)
    assert re.fullmatch(r"[a-z ]+\.", result.text) and len(result.tokens) <= 5
    assert result.budget_changed and caught[0].filename == __file__
    with pytest.warns(mw.BudgetWarning) as caught:
        assert "".join(model.stream("Go", SENTENCE, max_tokens=5)) == result.text
    assert caught[0].filename == __file__


def test_a_budget_that_just_fits_changes_nothing():
    model, output = tiny_model("smollm2"), mw.regex(r"[a-z]{12}\.")
    loose = model.run("Go", output)
    with warnings.catch_warnings():
        warnings.simplefilter("error", mw.BudgetWarning)
        assert model.run("Go", output, max_tokens=len(loose.tokens)) == loose
    assert not loose.budget_changed


@pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")
def test_the_flag_is_set_exactly_when_a_sampled_answer_differs():
    model, output, prompts = tiny_model("smollm2"), mw.regex(r"[a-z]{1,24}\."), ["Go"] * 16
    loose = model.run(prompts, output, temperature=1, seed=0)
    budget = sorted(len(result.tokens) for result in loose)[8] - 1
    tight = model.run(prompts, output, temperature=1, seed=0, max_tokens=budget)
    differs = [one.tokens != other.tokens for one, other in zip(loose, tight, strict=True)]
    assert [result.budget_changed for result in tight] == differs
    assert any(differs) and not all(differs)


@pytest.mark.parametrize("output", [SENTENCE, mw.regex("[a-z ]+"), None])
@pytest.mark.parametrize("beams", [1, 2])
def test_without_the_guarantee_a_cut_off_answer_is_an_error(output, beams):
    options = {"max_tokens": 3, "finish_in_budget": False, "beams": beams}
    with pytest.raises(mw.TruncatedError, match="max_tokens=3") as caught:
        tiny_model("smollm2").generate("Go", output, **options)
    assert len(caught.value.text) >= 3


def test_a_cut_off_stream_raises_after_its_whole_characters():
    pieces = []
    stream = tiny_model("gpt2").stream("Go", mw.regex("𠜎+!"), max_tokens=7, finish_in_budget=False)
    with pytest.raises(mw.TruncatedError) as caught:
        pieces.extend(stream)
    assert "".join(pieces) == caught.value.text == "𠜎"


def test_free_text_is_cut_with_a_warning():
    with pytest.warns(mw.BudgetWarning):
        result = tiny_model("gpt2").run("Go", max_tokens=3)
    assert result.text == load_tokenizer("gpt2").decode(result.tokens) and result.budget_changed


def test_an_impossible_budget_names_one_that_works():
    model, output = tiny_model("smollm2"), mw.regex("[0-9]{9}")
    with pytest.raises(mw.BudgetError) as caught:
        model.generate("Go", output, max_tokens=4)
    assert caught.value.needed == 9
    assert len(model.generate("Go", output, max_tokens=9)) == 9


@pytest.mark.parametrize("architecture", ["gpt2", "mpt"])
def test_the_models_context_is_a_budget_too(architecture):
    model = tiny_model("gpt2", architecture)
    with pytest.warns(mw.BudgetWarning, match="4 tokens left in the model's context"):
        assert SENTENCE.matches(model.generate(" a" * 60, SENTENCE))
    with pytest.raises(mw.UsageError, match="shorten the prompt"):
        model.generate(" a" * 60, mw.regex("(a,){9}"))


@pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")
def test_gpt2_writes_json_in_ten_tokens():
    result = real_model("gpt2").run("What is 1+1? Answer as JSON:", mw.JSON, max_tokens=10)
    assert json.loads(result.text) == result.value and len(result.tokens) <= 10
