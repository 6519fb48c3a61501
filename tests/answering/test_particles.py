"""Particles, against the model's distribution over a whole small language."""

import itertools
from collections import Counter

import numpy as np
import pytest
from support.tiny_models import tiny_model, tiny_network, uncached_log_probabilities
from support.tokenizers import load_tokenizer

import maskwright as mw

# Each digit is a token, so a text has one spelling. The mask cannot see that "1" leads far.
TEXTS = ["0", "20", "21", *("1" + "".join(end) for end in itertools.product("345", repeat=2))]
OUTPUT = mw.choice(TEXTS)


def conditional(temperature):
    tokenizer = load_tokenizer("smollm2")
    messages = [{"role": "user", "content": "Hi"}]
    prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True)["input_ids"]
    totals = []
    for tokens in map(tokenizer.encode, TEXTS):
        rows = uncached_log_probabilities(tiny_network("smollm2"), prompt, tokens)
        rows = (rows / temperature).log_softmax(-1)
        totals.append(float(rows[range(len(rows)), [*tokens, tokenizer.eos_token_id]].sum()))
    return np.exp(totals - np.logaddexp.reduce(totals))


def distance(samples, truth):
    counts = Counter(samples)
    return sum(abs(counts[t] / len(samples) - p) for t, p in zip(TEXTS, truth, strict=True)) / 2


def test_greedy_particles_find_the_likeliest_whole_answer():
    model, long = tiny_model("smollm2"), [text for text in TEXTS if len(text) == 3]
    truth = dict(zip(TEXTS, conditional(1), strict=True))
    assert model.generate("Hi", OUTPUT, particles=8) == max(TEXTS, key=truth.get)
    assert model.generate("Hi", mw.choice(long), particles=4) == max(long, key=truth.get)


def test_samples_follow_the_model_and_not_the_mask():
    model, truth = tiny_model("smollm2"), conditional(2)
    options = {"n": 40, "temperature": 2, "seed": 0, "batch_size": 40}
    plain = distance(model.generate("Hi", OUTPUT, **options), truth)
    assert distance(model.generate("Hi", OUTPUT, particles=4, **options), truth) < plain / 4


def test_too_few_particles_still_keep_the_proportions():
    model, long = tiny_model("smollm2"), TEXTS[3:]
    truth = conditional(2) * [text in long for text in TEXTS]
    options = {"n": 120, "temperature": 2, "seed": 0, "batch_size": 40}
    samples = model.generate("Hi", mw.choice(long), particles=4, **options)
    assert distance(samples, truth / truth.sum()) < 0.17


@pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")
@pytest.mark.parametrize("temperature", [0, 1])
def test_the_budget_holds_and_a_seed_repeats(temperature):
    model, output = tiny_model("smollm2"), mw.regex("[a-z]{9,}!")
    options = {"particles": 3, "max_tokens": 4, "temperature": temperature, "seed": 5}
    result = model.run("Hi", output, **options)
    assert output.matches(result.text) and len(result.tokens) <= 4
    assert model.generate("Hi", output, **options) == result.text


@pytest.mark.parametrize(
    "options",
    [{"particles": 0}, {"beams": 2}, {"temperature": 1, "top_k": 3}, {"leave_loops": True}],
)
def test_options_that_do_not_go_with_particles_are_refused(options):
    with pytest.raises(mw.UsageError, match="particles"):
        tiny_model("smollm2").generate("Hi", OUTPUT, **{"particles": 2, **options})


def test_particles_cannot_stream():
    with pytest.raises(mw.UsageError, match="only at the end"):
        tiny_model("smollm2").stream("Hi", OUTPUT, particles=2)
