import re
import warnings

import pytest
import torch
from support.tiny_models import tiny_network
from support.tokenizers import load_tokenizer

import maskwright as mw

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")

PROMPTS = ["Hi", "A somewhat longer prompt, which makes the others padded."]
PATTERN = r"[a-z]{2,9}, [0-9]{2}é"


def generate(processor, prompts, name="smollm2", architecture="llama", **options):
    """The decoded answers, each of which must have ended with the stop token."""
    tokenizer, network = load_tokenizer(name), tiny_network(name, architecture)
    side = "right" if network.config.is_encoder_decoder else "left"
    inputs = tokenizer(prompts, return_tensors="pt", padding=True, padding_side=side)
    torch.manual_seed(0)
    rows = network.generate(
        **inputs, logits_processor=[processor], **{"max_new_tokens": 24, **options}
    )
    start = 1 if network.config.is_encoder_decoder else inputs.input_ids.shape[1]
    answers = rows[:, start:].tolist()
    return [tokenizer.decode(row[: row.index(tokenizer.eos_token_id)]) for row in answers]


def processor_for(output, name="smollm2", **options):
    return mw.LogitsProcessor(output, load_tokenizer(name), **options)


def allowed_after(processor, *rows):
    scores = processor(torch.tensor(rows), torch.zeros(len(rows), 49_159))
    return [row.isfinite().nonzero().flatten().tolist() for row in scores]


@pytest.mark.parametrize(("name", "architecture"), [("smollm2", "llama"), ("t5", "t5")])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"do_sample": True, "num_return_sequences": 3},
        {"num_beams": 4, "num_return_sequences": 2},
        {"num_beams": 3, "do_sample": True},
    ],
    ids=str,
)
def test_each_prompt_obeys_its_own_constraint(name, architecture, options):
    patterns = [PATTERN, "Pizza|Pasta"]
    processor = processor_for([mw.regex(pattern) for pattern in patterns], name)
    answers = generate(processor, PROMPTS, name, architecture, **options)
    share = options.get("num_return_sequences", 1)
    assert len(answers) == 2 * share
    for row, answer in enumerate(answers):
        assert re.fullmatch(patterns[row // share], answer)


def test_more_beams_than_valid_texts():
    processor = processor_for(mw.choice(["7"]))
    assert generate(processor, PROMPTS, num_beams=5, num_return_sequences=2) == ["7"] * 4


def test_a_row_may_have_no_constraint():
    digit = load_tokenizer("smollm2").convert_tokens_to_ids("7")
    constrained, free = allowed_after(processor_for([mw.choice(["7"]), None]), [5], [6])
    assert constrained == [digit] and len(free) == 49_159


@pytest.mark.parametrize("drafts", ["assistant", "lookup"])
def test_assisted_generation_gives_the_greedy_answer(drafts):
    output, prompt = mw.regex(r"([0-2],){6}[a-z]{4}"), ["0,1,2,2,1,0,0,2,1,1,"]
    options = {"prompt_lookup_num_tokens": 4}
    if drafts == "assistant":
        options = {"assistant_model": tiny_network("smollm2", seed=1)}
    expected = generate(processor_for(output), prompt)
    assert generate(processor_for(output), prompt, **options) == expected


def test_one_processor_serves_many_calls():
    output = mw.regex(PATTERN)
    reused = processor_for(output)
    (first,) = generate(reused, ["Hi"])
    follow_up = f"Hi{first}<|im_end|> And now?"
    for prompts in (["Hi"], [follow_up], ["Hi"], ["Hi!"], ["Hi! How are you"], PROMPTS, ["Hi"]):
        assert generate(reused, prompts) == generate(processor_for(output), prompts)


def test_reset_starts_afresh_where_the_ids_are_ambiguous():
    one, two = load_tokenizer("smollm2").convert_tokens_to_ids(["1", "2"])
    processor = processor_for(mw.choice(["12"]))
    assert allowed_after(processor, [5]) == [[one]]
    assert allowed_after(processor, [5, one]) == [[two]]
    processor.reset()
    assert allowed_after(processor, [5, one]) == [[one]]


def test_rows_that_ended_or_went_wrong_may_only_stop():
    one, two = load_tokenizer("smollm2").convert_tokens_to_ids(["1", "2"])
    processor = processor_for(mw.regex("1+"), stop_tokens=[0, 2])
    allowed_after(processor, [5], [5])
    assert allowed_after(processor, [5, one], [5, two]) == [[0, 2, one], [0, 2]]
    assert allowed_after(processor, [5, one, 0], [5, one, one]) == [[0, 2], [0, 2, one]]
    assert allowed_after(processor, [5, one, 0, 9], [5, one, one, 2]) == [[0, 2], [0, 2]]


def test_the_constraint_wins_over_earlier_processors():
    processor = processor_for(mw.choice(["1111"]))
    options = {"min_new_tokens": 10, "no_repeat_ngram_size": 1, "do_sample": True}
    assert generate(processor, PROMPTS, **options) == ["1111"] * 2


def test_logits_may_be_narrower_than_the_tokenizer_and_in_half_precision():
    seven = load_tokenizer("smollm2").convert_tokens_to_ids("7")
    scores = torch.zeros(1, 49_000, dtype=torch.bfloat16)
    masked = processor_for(mw.regex("7|88"), max_tokens=1)(torch.tensor([[5]]), scores)
    assert masked[0].isfinite().nonzero().flatten().tolist() == [seven]


def test_the_raw_logits_are_left_alone():
    scores = torch.zeros(1, 49_159)
    processor_for(int)(torch.tensor([[5]]), scores)
    assert not scores.any()


def test_the_budget_closes_the_answer_with_one_warning():
    processor = processor_for(mw.regex(r"[a-z ]+\."), max_tokens=4)
    for _ in range(2):
        with pytest.warns(mw.BudgetWarning) as caught:
            answers = generate(processor, PROMPTS, max_new_tokens=5)
        assert all(re.fullmatch(r"[a-z ]+\.", answer) for answer in answers)
        assert [warning.category for warning in caught].count(mw.BudgetWarning) == 1


def test_a_budget_that_changes_nothing_is_silent():
    one, two = load_tokenizer("smollm2").convert_tokens_to_ids(["1", "2"])
    scores = torch.zeros(1, 49_159)
    scores[0, one] = 3
    with warnings.catch_warnings():
        warnings.simplefilter("error", mw.BudgetWarning)
        masked = processor_for(mw.choice(["1", "22"]), max_tokens=1)(torch.tensor([[5]]), scores)
    assert masked[0, one] == 3 and masked[0, two] == -torch.inf


def test_the_prompt_may_open_a_reasoning_section():
    output = mw.reasoning(mw.choice(["yes"]), max_tokens=2)
    closed, opened = generate(processor_for(output), ["Well?", "Well? <think>"], max_new_tokens=32)
    assert closed.startswith("<think>") and not opened.startswith("<think>")


def test_constraints_are_not_spread_over_more_prompts():
    with pytest.raises(mw.UsageError, match="one for each prompt"):
        allowed_after(processor_for([int, bool]), [5], [6], [7], [8])


@pytest.mark.parametrize("stop", [3, [3], torch.tensor(3), torch.tensor([3])], ids=repr)
def test_stop_tokens_may_come_as_generate_takes_them(stop):
    assert allowed_after(processor_for(mw.choice([""]), stop_tokens=stop), [5]) == [[3]]


def test_misuse_is_named():
    with pytest.raises(mw.UsageError, match="stop_tokens must be ids"):
        processor_for(int, stop_tokens="<|im_end|>")
    with pytest.raises(mw.UsageError, match="clone"):
        mw.apply_bitmask(torch.zeros(1, 32, requires_grad=True), mw.allocate_bitmask(1, 32))
    with pytest.raises(mw.BudgetError):
        processor_for(mw.regex("[0-9]{9}"), max_tokens=3)
    with pytest.raises(mw.UsageError, match="2 constraints cannot be shared out among 3 rows"):
        allowed_after(processor_for([int, bool]), [5], [5], [5])
    with pytest.raises(mw.UsageError, match="stop_tokens"):
        mw.LogitsProcessor(int, mw.Vocabulary.from_bytes([b"1"]))


def test_paged_generation_is_refused_and_not_left_unconstrained(monkeypatch):
    processor, network = processor_for(mw.regex(PATTERN)), tiny_network("smollm2", "llama")
    with pytest.raises(mw.UsageError, match="paged"):
        generate(processor, PROMPTS, cache_implementation="paged")
    with pytest.raises(mw.UsageError, match="paged"):
        network.generate(torch.tensor([[1]]), None, [processor], cache_implementation="paged")

    def generate_batch(inputs, **_):
        raise LookupError(inputs)

    monkeypatch.setattr(network, "generate_batch", generate_batch)
    with pytest.raises(LookupError, match=r"\[\[1\]\]"):
        network.generate(torch.tensor([[1]]), cache_implementation="paged")


def test_continuous_batching_cannot_drop_the_processor():
    from transformers.generation.continuous_batching.cb_logits_processors import (
        ContinuousBatchingLogitsProcessorList,
    )

    with pytest.raises(mw.UsageError, match="continuous batching"):
        ContinuousBatchingLogitsProcessorList([processor_for(mw.regex(PATTERN))])
