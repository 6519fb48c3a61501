import math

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


def test_the_prompt_is_run_once_for_many_labels():
    labels = [f"label {number}" for number in range(40)]
    with PassCounter(tiny_network("smollm2")) as passes:
        found = tiny_model("smollm2").classify("Pick one.", iter(labels))
    assert list(found) == labels and sum(found.values()) == pytest.approx(1)
    assert passes.widths[0] > 20 and passes.widths[1:] == [4] * 3


def test_a_list_of_prompts_has_a_progress_bar(capsys):
    model, labels = tiny_model("smollm2"), ["", "a", "<|im_end|>"]
    found = model.classify(["One", "Two"], labels, progress=True)
    assert "0/2" in capsys.readouterr().err
    assert found == [model.classify("One", labels), model.classify("Two", labels)]


def test_a_real_model_classifies_sensibly():
    found = real_model("gpt2").classify("Spain: Madrid\nItaly: Rome\nFrance:", ["Berlin", "Paris"])
    assert found["Paris"] > 0.9


@pytest.mark.parametrize("labels", [[], "ab", [1, 2], None])
def test_bad_labels_are_refused(labels):
    with pytest.raises(mw.ConstraintError):
        tiny_model("smollm2").classify("Pick.", labels)
