import copy
import enum
import json
import re
import subprocess
import sys
from collections import Counter
from fractions import Fraction
from pathlib import Path
from typing import Literal

import jsonschema
import numpy as np
import pydantic
import pytest
import torch
from support.tiny_models import (
    PassCounter,
    real_model,
    tiny_model,
    tiny_network,
    uncached_log_probabilities,
)
from support.tokenizers import load_tokenizer

import maskwright as mw

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")

FAMILIES = [
    ("smollm2", "llama"),
    ("gpt2", "gpt2"),
    ("gpt2", "mistral"),
    ("gpt2", "mamba"),
    ("t5", "t5"),
]
PROMPTS = ["Hi", "A somewhat longer prompt, which makes the others padded.", "Two words"]
PERSON = {
    "type": "object",
    "properties": {"first_name": {"type": "string", "maxLength": 8}, "age": {"type": "integer"}},
    "required": ["first_name", "age"],
    "additionalProperties": False,
}


class Mood(enum.Enum):
    HAPPY = "开心"
    SAD = "难过"


class Diary(pydantic.BaseModel):
    心情: Mood
    pet: Literal["🐈", "🐕"]


def test_importing_maskwright_loads_no_stack():
    code = "import sys, maskwright; assert not {'torch', 'transformers'} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.parametrize(("name", "architecture"), FAMILIES)
def test_free_text_is_what_transformers_generates(name, architecture):
    network, tokenizer = tiny_network(name, architecture), load_tokenizer(name)
    results = tiny_model(name, architecture).run(PROMPTS, max_tokens=6, chat=False)
    for prompt, result in zip(PROMPTS, results, strict=True):
        ids = torch.tensor([tokenizer.encode(prompt)])
        expected = network.generate(ids, attention_mask=torch.ones_like(ids), max_new_tokens=6)
        assert result.tokens == expected[0, -6:].tolist()


@pytest.mark.parametrize(("name", "architecture"), FAMILIES)
def test_each_token_is_the_likeliest_allowed_or_forced(name, architecture):
    model = tiny_model(name, architecture)
    outputs = [
        mw.regex(r"[a-z]{2,5} and then some more [0-9]{3}"),
        mw.choice(["Pizza", "Pasta"]),
        mw.regex(r"[A-Z]+, as ever, [a-z]+"),
    ]
    results = model.run(PROMPTS, outputs, max_tokens=14, chat=False)
    for prompt, output, result in zip(PROMPTS, outputs, results, strict=True):
        scores = uncached_log_probabilities(
            tiny_network(name, architecture), load_tokenizer(name).encode(prompt), result.tokens
        )
        matcher = output.compile(model.vocabulary).matcher(max_tokens=14, leading_space=True)
        forced = matcher.forced_tokens()
        for token, row in zip(result.tokens, scores, strict=False):
            was_forced = bool(forced)
            allowed = matcher.allowed_tokens()
            assert token == (forced.pop(0) if forced else allowed[row[allowed].argmax()])
            assert matcher.accept(token)
            forced = forced if was_forced else matcher.forced_tokens()
        assert output.matches(result.text)
        assert result == model.run(prompt, output, max_tokens=14, chat=False)


@pytest.mark.parametrize("name", ["smollm2", "gpt2", "phi-3"])
def test_types_give_instances_and_text_is_never_escaped(name):
    result = tiny_model(name).run("How do you feel?", Diary, max_tokens=48)
    assert result.value == Diary.model_validate_json(result.text)
    assert "心情" in result.text and "\\u" not in result.text
    assert load_tokenizer(name).decode(result.tokens).removeprefix(" ") == result.text


def test_sampled_json_is_valid_and_repeats_with_its_seed():
    model, schema = tiny_model("smollm2"), mw.json_schema(PERSON)
    options = {"temperature": 1.0, "max_tokens": 30}
    values = model.generate(["Go"] * 4, schema, seed=1, **options)
    for value in values:
        jsonschema.validate(value, PERSON)
    assert len({json.dumps(value) for value in values}) > 1
    assert values == model.generate(["Go"] * 4, schema, seed=1, batch_size=3, **options)
    assert values != model.generate(["Go"] * 4, schema, seed=2, **options)


@pytest.mark.parametrize(
    ("options", "kept"), [({}, 10), ({"top_k": 3}, 3), ({"top_p": 0.6}, None)], ids=str
)
def test_sampling_follows_the_models_distribution(options, kept):
    tokenizer, draws = load_tokenizer("smollm2"), 300
    digits = tokenizer.convert_tokens_to_ids(list("0123456789"))
    prompt = [{"role": "user", "content": "Go"}]
    ids = tokenizer.apply_chat_template(prompt, add_generation_prompt=True, return_dict=False)
    scores = uncached_log_probabilities(tiny_network("smollm2"), ids, [])[0, digits]
    shares, order = (scores / 2).softmax(0).sort(descending=True)
    kept = kept or int((shares.cumsum(0) < 0.6).sum()) + 1
    expected = dict(
        zip(order.tolist(), (shares[:kept] / shares[:kept].sum()).tolist(), strict=False)
    )
    counts = Counter(
        tiny_model("smollm2").generate(
            [prompt] * draws, mw.regex("[0-9]"), temperature=2, seed=0, batch_size=100, **options
        )
    )
    assert {int(digit) for digit in counts} <= expected.keys()
    for digit, share in expected.items():
        assert counts[str(digit)] / draws == pytest.approx(share, abs=0.08)


@pytest.mark.parametrize(("name", "architecture"), [("smollm2", "llama"), ("t5", "t5")])
def test_beams_give_valid_text(name, architecture):
    model = tiny_model(name, architecture)
    assert model.generate("Go", mw.choice(["a"]), beams=4) == "a"
    assert re.fullmatch(
        r"[a-z]+!", model.generate("Go", mw.regex(r"[a-z]+!"), beams=3, max_tokens=5)
    )


def test_enough_beams_find_the_best_answer():
    tokenizer, network = load_tokenizer("smollm2"), tiny_network("smollm2")
    prompt = [{"role": "user", "content": "Go"}]
    ids = tokenizer.apply_chat_template(prompt, add_generation_prompt=True, return_dict=False)

    def mean_score(text):
        tokens = [*tokenizer.encode(text), tokenizer.eos_token_id]
        scores = uncached_log_probabilities(network, ids, tokens[:-1])
        return scores[range(len(tokens)), tokens].mean()

    texts = [a + b for a in "012" for b in ("", "0", "1", "2")]
    answer = tiny_model("smollm2").generate(prompt, mw.choice(texts), beams=12)
    assert answer == max(texts, key=mean_score)


def test_a_stream_gives_whole_characters_as_they_come():
    model, output = tiny_model("gpt2"), mw.regex("[🐈𠜎ꙮ]{4}")
    pieces = list(model.stream("Go", output))
    assert len(pieces) == 4 and "".join(pieces) == model.generate("Go", output)
    with PassCounter(tiny_network("gpt2")) as passes:
        next(model.stream("Go", output))
    assert len(passes.widths) <= 5


def test_forced_tokens_are_fed_in_one_pass():
    model, text = tiny_model("smollm2"), "The number that you asked me about is "
    output = mw.regex(text + r"[0-9], and the other one is [0-9], and that is all")
    with PassCounter(tiny_network("smollm2")) as passes:
        result = model.run("Go", output)
    assert result.tokens == load_tokenizer("smollm2").encode(result.text)
    # One for each digit, and one that scores the forced end for `logprob`.
    assert len(passes.widths) == 3
    with PassCounter(tiny_network("smollm2")) as passes:
        result = model.run("Go", output, force_tokens=False)
    assert len(passes.widths) == len(result.tokens) + 1


def test_chat_templates_and_message_lists():
    model, tokenizer = tiny_model("smollm2"), load_tokenizer("smollm2")
    messages = [{"role": "system", "content": "Be brief."}, {"role": "user", "content": "Hi"}]
    rendered = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    plain = model.run(rendered, max_tokens=4, chat=False).tokens
    assert model.run(messages, max_tokens=4).tokens == plain
    listed = model.run([messages, "Hi", messages[1:]], max_tokens=4)
    assert listed[0].tokens == plain != listed[1].tokens == listed[2].tokens
    assert model.generate([]) == []


def test_the_prompt_may_open_a_reasoning_section():
    output = mw.reasoning(mw.choice(["yes", "no"]), max_tokens=3)
    model = tiny_model("gpt2")
    assert model.run("Well?", output).text.startswith("<think>")
    result = model.run("Well? <think>", output)
    assert result.value in ("yes", "no") and not result.text.startswith("<think>")
    assert result.reasoning == result.text.partition("</think>")[0].strip()


def test_an_empty_prompt_is_allowed():
    assert tiny_model("gpt2").generate("", mw.choice(["a", "b"])) in ("a", "b")


def test_integers_may_come_from_numpy():
    model, output = tiny_model("gpt2"), mw.regex("[0-9]{3}")
    found = model.generate("Hi", output, temperature=1, seed=np.int64(3), max_tokens=np.int32(9))
    assert found == model.generate("Hi", output, temperature=1, seed=3, max_tokens=9)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("half", [np.float32(0.5), np.float16(0.5), Fraction(1, 2)], ids=repr)
def test_a_temperature_may_be_any_real_number(half):
    model, output = tiny_model("gpt2"), mw.regex("[0-9]{3}")
    found = model.generate("Hi", output, temperature=half, top_p=half, seed=3)
    assert found == model.generate("Hi", output, temperature=0.5, top_p=0.5, seed=3)


def test_a_repetition_penalty_is_that_of_transformers():
    network, tokenizer = tiny_network("gpt2", "gpt2"), load_tokenizer("gpt2")
    ids, model = torch.tensor([tokenizer.encode("a b c")]), tiny_model("gpt2", "gpt2")
    expected = network.generate(ids, max_new_tokens=12, repetition_penalty=1.5)[0, 3:].tolist()
    assert model.run("a b c", max_tokens=12, repetition_penalty=1.5).tokens == expected
    assert model.run("a b c", max_tokens=12).tokens != expected


def test_n_samples_are_those_of_the_prompt_repeated():
    model, output, options = tiny_model("gpt2"), mw.regex("[0-9]{3}"), {"temperature": 2, "seed": 1}
    found = model.generate("Hi", output, n=np.int64(4), **options)
    assert found == model.generate(["Hi"] * 4, output, **options) and len(set(found)) > 1
    assert model.generate("Hi", output, n=1, **options) == found[:1]


def test_a_compiled_pattern_is_an_output_with_its_flags():
    pattern = re.compile(r"[a-z]{6}  # six letters", re.IGNORECASE | re.VERBOSE | re.ASCII)
    found = tiny_model("gpt2").generate("Hi", pattern, n=8, temperature=2, seed=0)
    assert all(map(pattern.fullmatch, found)) and not all(map(str.islower, found))


def test_a_schema_as_a_str_gets_advice():
    with pytest.raises(mw.ConstraintError, match=r"json_schema\(text\)"):
        tiny_model("gpt2").generate("Hi", json.dumps(PERSON))


def test_a_stop_token_that_the_model_cannot_write_is_passed_over():
    network = copy.deepcopy(tiny_network("smollm2"))
    network.generation_config.eos_token_id = [50256, 0]
    assert mw.wrap(network, load_tokenizer("smollm2")).vocabulary.stop_tokens == (0, 2)


def test_a_real_model_answers_sensibly():
    model = real_model("smollm2")
    cities = mw.choice(["Berlin", "Paris", "Rome"])
    assert model.generate("What is the capital of France? One word.", cities) == "Paris"


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda model: model.generate(5), "a prompt is a str"),
        (lambda model: model.generate([{"content": "Hi"}]), "a prompt is a str"),
        (lambda model: model.generate("\ud800"), "lone surrogate"),
        (lambda model: model.generate("a " * 300), "reads at most 256"),
        (lambda model: model.generate([{"role": "user", "content": "Hi"}]), "no chat template"),
        (lambda model: model.generate("Hi", ["a", "b"]), r"choice\(labels\)"),
        (lambda model: model.generate(["a", "b"], [int]), "2 prompts and 1 outputs"),
        (lambda model: model.generate("Hi", max_new_tokens=3), "max_new_tokens; use max_tokens"),
        (lambda model: model.generate("Hi", colour=3), "no option colour; there are max_tokens"),
        (lambda model: model.generate("Hi", system="Be brief."), "a list of messages"),
        (lambda model: model.extract(Path("letter.txt"), int), "read the file first"),
        (lambda model: model.generate("Hi", max_tokens=-1), "max_tokens must be"),
        (lambda model: model.generate("Hi", temperature=float("nan")), "temperature must be"),
        (lambda model: model.generate("Hi", temperature=np.float32("inf")), "temperature must be"),
        (lambda model: model.generate("Hi", chat=np.ones(2)), "chat must be"),
        (lambda model: model.generate("Hi", temperature=10**400), "temperature must be"),
        (lambda model: model.generate("Hi", finish_in_budget="False"), "True or False"),
        (lambda model: model.generate("Hi", top_p=0.9), "give a temperature"),
        (lambda model: model.generate("Hi", beams=2, temperature=1), "does not sample"),
        (lambda model: model.generate("Hi", min_p=0.1), "give a temperature"),
        (lambda model: model.generate("Hi", min_p=2, temperature=1), "min_p must be"),
        (lambda model: model.generate("Hi", repetition_penalty=0), "repetition_penalty must be"),
        (lambda model: model.generate("Hi", n=2), "all be the same"),
        (lambda model: model.generate("Hi", n=0), "n must be"),
        (lambda model: model.generate(["a"], n=2, temperature=1), "n is for one prompt"),
        (lambda model: model.map("Hi"), "iterable of prompts"),
        (lambda model: model.map(["Hi"], [int]), "one output for all"),
        (lambda _: mw.wrap(tiny_network("gpt2"), cache_bytes=-1), "cache_bytes must be"),
        (lambda model: model.stream("Hi", beams=2), "use generate"),
        (lambda model: model.stream(["a", "b"]), "one prompt"),
        (lambda _: mw.wrap("gpt2"), "use load"),
        (lambda _: mw.wrap(tiny_network("gpt2")), "needs its tokenizer"),
        (lambda _: mw.load("x", backend="onnx"), "backend must be"),
        (lambda _: mw.load("/no/such/folder"), "cannot load the model"),
        (
            lambda _: tiny_model("smollm2").generate("Hi", template_options={"tools": [lambda: 1]}),
            "no docstring",
        ),
    ],
)
def test_misuse_is_named(call, words):
    with pytest.raises(mw.UsageError, match=words):
        call(tiny_model("gpt2"))
