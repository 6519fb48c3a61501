import enum
import math
from typing import Literal

import pytest
from support.tiny_models import (
    PassCounter,
    real_model,
    tiny_model,
    tiny_network,
    uncached_log_probabilities,
)
from support.tokenizers import load_tokenizer

import maskwright as mw

LABELS = ["C", "C++", "Pizza", "Pasta", "New York City", "🐈"]


def plain_computation(network, prompt, spellings, ends):
    """`spellings` maps each label to the token lists that write it."""
    shares = dict.fromkeys(spellings, 0.0)
    for label, ways in spellings.items():
        for tokens in ways:
            scores = uncached_log_probabilities(network, prompt, tokens)
            written = sum(scores[place, token] for place, token in enumerate(tokens))
            shares[label] += math.exp(written + scores[-1, ends].logsumexp(0))
    return {label: share / sum(shares.values()) for label, share in shares.items()}


def tokens_after(tokenizer, before, text):
    head = tokenizer.encode(before, add_special_tokens=False)
    whole = tokenizer.encode(before + text, add_special_tokens=False)
    assert whole[: len(head)] == head
    return whole[len(head) :]


def plain_ends(tokenizer):
    # A line feed and a carriage return, as byte-level BPE and SentencePiece write them.
    beginnings = ("Ċ", "č") if "Ċ" in tokenizer.tokenize("\n") else ("<0x0A>", "<0x0D>", "\r")
    breaks = [token for name, token in tokenizer.get_vocab().items() if name.startswith(beginnings)]
    return [tokenizer.eos_token_id, *breaks]


def test_a_chat_prompt_on_a_byte_level_tokenizer():
    tokenizer = load_tokenizer("smollm2")
    messages = [{"role": "user", "content": "Pick one."}]
    text = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
    spellings = {label: [tokens_after(tokenizer, text, label)] for label in LABELS}
    expected = plain_computation(
        tiny_network("smollm2"), tokenizer.encode(text), spellings, [tokenizer.eos_token_id]
    )
    assert tiny_model("smollm2").classify("Pick one.", LABELS) == pytest.approx(expected, 1e-3, 0)


@pytest.mark.parametrize(
    ("name", "architecture"),
    [("gpt2", "gpt2"), ("gpt2", "mistral"), ("gpt2", "mamba"), ("phi-3", "llama")],
)
def test_a_plain_prompt(name, architecture):
    tokenizer, prompt = load_tokenizer(name), "The one that I pick is number 1"
    spellings = {
        label: [tokens_after(tokenizer, prompt, space + label) for space in ("", " ")]
        for label in LABELS
    }
    assert name != "phi-3" or [349, 24990] in spellings["Pizza"]
    expected = plain_computation(
        tiny_network(name, architecture), tokenizer.encode(prompt), spellings, plain_ends(tokenizer)
    )
    found = tiny_model(name, architecture).classify(prompt, LABELS, chat=False)
    assert found == pytest.approx(expected, 1e-3, 0)


def test_a_final_space_joins_the_label():
    tokenizer = load_tokenizer("gpt2")
    spellings = {label: [tokenizer.encode(" " + label)] for label in LABELS}
    expected = plain_computation(
        tiny_network("gpt2"), tokenizer.encode("Answer:"), spellings, plain_ends(tokenizer)
    )
    assert tiny_model("gpt2").classify("Answer: ", LABELS) == pytest.approx(expected, 1e-3, 0)


def test_an_encoder_decoder_with_sentencepiece():
    tokenizer, labels = load_tokenizer("t5"), LABELS[:-1]
    spellings = {
        label: [tokens_after(tokenizer, "(1)", space + label) for space in ("", " ")]
        for label in labels
    }
    expected = plain_computation(
        tiny_network("t5", "t5"), tokenizer.encode("Pick."), spellings, [tokenizer.eos_token_id]
    )
    assert tiny_model("t5", "t5").classify("Pick.", labels) == pytest.approx(expected, 1e-3, 0)
    with pytest.raises(mw.UnsatisfiableError, match="cannot spell the label '🐈'"):
        tiny_model("t5", "t5").classify("Pick.", LABELS)


def test_the_prompt_and_each_token_that_labels_share_are_run_once():
    labels = [f"label {number}" for number in range(40)]
    model = tiny_model("smollm2")
    model.clear_cache()
    with PassCounter(tiny_network("smollm2")) as passes:
        found = model.classify("Pick one of these: ", iter(labels), chat=False)
    assert list(found) == labels and sum(found.values()) == pytest.approx(1)
    tokenizer = load_tokenizer("smollm2")
    ways = [tuple(tokenizer.encode(" " + label)) for label in labels]
    nodes = {way[: end + 1] for way in ways for end in range(len(way))}
    assert passes.widths == [len(tokenizer.encode("Pick one of these:")) + len(nodes)]


def test_more_labels_than_one_pass_takes():
    tokenizer, prompt = load_tokenizer("gpt2"), "Number"
    labels = [f"{number} {number % 7}" for number in range(150)] + [" ".join("ab" * 20)]
    found = tiny_model("gpt2").classify(prompt + " ", labels)
    spellings = {label: [tokenizer.encode(" " + label)] for label in labels[::10]}
    expected = plain_computation(
        tiny_network("gpt2"), tokenizer.encode(prompt), spellings, plain_ends(tokenizer)
    )
    total = sum(found[label] for label in expected)
    assert {label: found[label] / total for label in expected} == pytest.approx(expected, 1e-2, 0)


def test_labels_may_be_an_enum_or_a_literal():
    model = tiny_model("gpt2")
    expected = list(model.classify("Pick", ["Pizza", "PASTA"]).values())
    food = enum.Enum("Food", {"PIZZA": "Pizza", "PASTA": 2})
    assert model.classify("Pick", food) == pytest.approx(
        dict(zip(food, expected, strict=True)), 1e-3
    )
    found = model.classify("Pick", Literal["Pizza", "PASTA"])
    assert list(found.values()) == pytest.approx(expected, 1e-3)
    assert list(model.classify("Pick", Literal[1, 2])) == [1, 2]


def test_a_list_of_prompts_has_a_progress_bar(capsys):
    model, labels = tiny_model("smollm2"), ["", "a", "<|im_end|>"]
    found = model.classify(["One", "Two"], labels, progress=True)
    assert "0/2" in capsys.readouterr().err
    for table, prompt in zip(found, ["One", "Two"], strict=True):
        assert table == pytest.approx(model.classify(prompt, labels), 1e-3)


def test_a_real_model_classifies_sensibly():
    found = real_model("gpt2").classify("Spain: Madrid\nItaly: Rome\nFrance:", ["Berlin", "Paris"])
    assert found["Paris"] > 0.9


@pytest.mark.parametrize("labels", [[], "ab", [1, 2], None, mw.choice(["a"])])
def test_bad_labels_are_refused(labels):
    with pytest.raises(mw.ConstraintError):
        tiny_model("smollm2").classify("Pick.", labels)
