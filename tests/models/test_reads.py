"""Whatever is cached, a read gives what one plain pass over its sequence gives."""

import copy
import random
import threading

import numpy as np
import pytest
import torch
from support.tiny_models import PassCounter, tiny_network, uncached_log_probabilities
from support.tokenizers import load_tokenizer

import maskwright as mw
from maskwright.models.backends.base import Encoded, Read, Session
from maskwright.models.backends.transformers.packed import PackedEngine

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")

PACKED = ["llama", "gpt2", "mistral"]
IN_COHORTS = ["mamba", "lfm2", "bloom", "t5"]
PREFIX = "Here is what all of these prompts begin with. " * 15
DIGITS = mw.regex("[0-9]{2}")


def fresh_model(architecture="llama", **options):
    name = "t5" if architecture == "t5" else "gpt2"
    network = tiny_network(name, architecture)
    return mw.wrap(network, load_tokenizer(name), **options), network


def answered(backend, reads):
    found = {}
    while open_places := [place for place in range(len(reads)) if place not in found]:
        held = [reads[place].session for place in found]
        replies = backend.read([reads[place] for place in open_places], held)
        found |= {place: each for place, each in zip(open_places, replies, strict=True) if each}
    return [found[place] for place in range(len(reads))]


@pytest.mark.parametrize("cache_bytes", [0, 3000, 2**30])
@pytest.mark.parametrize("architecture", PACKED + IN_COHORTS)
def test_sessions_that_fork_go_back_join_and_leave(architecture, cache_bytes):
    model, network = fresh_model(architecture, cache_bytes=cache_bytes)
    backend, draw = model._backend, random.Random(cache_bytes)
    assert isinstance(backend._for_text, PackedEngine) == (architecture in PACKED)

    def tokens(least, most):
        return tuple(draw.choices([11, 12, 13], k=draw.randint(least, most)))

    prefix, sessions = tokens(34, 34), []
    for _ in range(14):
        sessions = draw.choices(sessions, k=draw.randint(0, 3)) if sessions else []
        sessions = [each.back(draw.choice([0, 0, 2])).extended(tokens(0, 2)) for each in sessions]
        for _ in range(draw.randint(not sessions, 2)):
            sessions.append(Session(Encoded(prefix[: draw.choice([2, 34, 34])] + tokens(0, 2))))
        reads = [Read(session) for session in sessions]
        reads.append(Read(draw.choice(sessions), tokens(2, 4), draw.randint(0, 1)))
        for read, logits in zip(reads, answered(backend, reads), strict=True):
            written = [*read.session.written, *read.ahead]
            expected = uncached_log_probabilities(network, [*read.session.prompt.tokens], written)
            assert len(logits) == read.rows
            for row, scores in enumerate(expected[-read.rows :]):
                assert logits.logprobs(range(50), row) == pytest.approx(scores[:50], abs=2e-3)
        for _ in range(draw.choice([0, 1, 20])):
            backend.end_row()
        if draw.random() < 0.2:
            backend.rest()


def test_half_precision_runs_as_a_tree_too():
    network = copy.deepcopy(tiny_network("gpt2")).bfloat16()
    backend = mw.wrap(network, load_tokenizer("gpt2"))._backend
    assert isinstance(backend._for_text, PackedEngine)
    (logits,) = answered(backend, [Read(Session(Encoded((5, 6, 7))))])
    expected = uncached_log_probabilities(network, [5, 6, 7], [])[0, :50]
    assert logits.logprobs(range(50)) == pytest.approx(expected, abs=0.2)


def test_a_sequence_longer_than_a_pass():
    model, network = fresh_model("mistral")
    prompt = random.Random(0).choices(range(100), k=1300)
    (logits,) = answered(model._backend, [Read(Session(Encoded(tuple(prompt))))])
    hidden = network.model(torch.tensor([prompt])).last_hidden_state[0, -1]
    assert logits.numpy()[0] == pytest.approx(network.lm_head(hidden).detach().numpy(), abs=2e-3)


@pytest.mark.parametrize("architecture", ["llama", "mistral", "bloom", "mamba"])
def test_a_shared_prefix_is_run_once_in_a_call_and_across_calls(architecture):
    model, network = fresh_model(architecture)
    prompts = [f"{PREFIX}Row {number}" for number in range(12)]
    with PassCounter(network) as passes:
        together = model.run(prompts, DIGITS)
    assert 150 < passes.tokens < 150 + 12 * 6
    model.run("Something else in between", DIGITS)
    with PassCounter(network) as passes:
        cached = model.run(prompts[3], DIGITS)
    assert passes.tokens < 6
    model.clear_cache()
    assert cached == together[3] == model.run(prompts[3], DIGITS)


def test_running_rows_share_a_prefix_even_with_no_cache():
    model, network = fresh_model(cache_bytes=0)
    with PassCounter(network) as passes:
        model.run([f"{PREFIX}Row {number}" for number in range(20)], DIGITS, batch_size=4)
    assert passes.tokens < 150 + 20 * 6
    assert model._backend._for_text._pool.nbytes == 0


def test_the_cache_keeps_to_its_limit_and_drops_the_oldest():
    model, network = fresh_model(cache_bytes=64_000)
    prompts = [f"{number} {PREFIX}" for number in range(6)]
    for prompt in prompts:
        model.run(prompt, DIGITS)
        assert 0 < model._backend._for_text._pool.nbytes <= 64_000
    with PassCounter(network) as passes:
        model.run(prompts[-1], DIGITS)
        assert passes.tokens < 6
        model.run(prompts[0], DIGITS)
        assert passes.tokens > 150


def test_a_long_job_does_not_fill_the_cache():
    sizes = []
    for rows in (40, 200):
        model, _ = fresh_model()
        prompts = (f"{number} is a row with words of its own" for number in range(rows))
        assert all(result.error is None for result in model.map(prompts, DIGITS))
        sizes.append(model._backend._for_text._pool.nbytes)
    assert sizes[1] <= 1.3 * sizes[0]


def test_training_a_wrapped_network_empties_the_cache():
    network, tokenizer = copy.deepcopy(tiny_network("gpt2")), load_tokenizer("gpt2")
    model, labels = mw.wrap(network, tokenizer), ["a", "b"]
    before = model.classify(PREFIX, labels)
    ids = torch.tensor([[1, 2, 3]])
    network(ids, labels=ids).loss.backward()
    torch.optim.SGD(network.parameters(), lr=0.5).step()
    after = model.classify(PREFIX, labels)
    assert after == pytest.approx(mw.wrap(network, tokenizer).classify(PREFIX, labels), 1e-3)
    assert after != pytest.approx(before, 1e-3)


def test_the_owner_may_call_the_network_during_our_pass():
    model, network = fresh_model()
    inputs = {"input_ids": torch.tensor([[0, 5, 6]]), "attention_mask": torch.tensor([[0, 1, 1]])}
    expected, found = network.model(**inputs)[0].detach(), []

    def call_from_another_thread(*_):
        thread = threading.Thread(target=lambda: found.append(network.model(**inputs)[0].detach()))
        thread.start()
        thread.join()

    with network.register_forward_pre_hook(call_from_another_thread):
        model.run("Hi", DIGITS)
    assert np.allclose(found[0], expected) and network.config._attn_implementation == "sdpa"
