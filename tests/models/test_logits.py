"""Picking in NumPy, and in torch as on a GPU. Here the tensors are on the CPU."""

from collections import Counter

import numpy as np
import pytest
import torch
import transformers
from support.tiny_models import tiny_model, tiny_network, uncached_log_probabilities

import maskwright as mw
from maskwright.models.answer import begin
from maskwright.models.backends.logits import Logits, Sampling
from maskwright.models.backends.transformers import network as network_module
from maskwright.models.backends.transformers.device_logits import DeviceLogits
from maskwright.models.decoding import decode
from maskwright.models.options import Options
from maskwright.models.sampling import Sampler

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")


@pytest.mark.parametrize("kind", [lambda values: Logits(values.numpy()), DeviceLogits])
@pytest.mark.parametrize(
    ("setting", "processor"),
    [
        ({"top_k": 3}, transformers.TopKLogitsWarper(3)),
        ({"top_p": 0.7}, transformers.TopPLogitsWarper(0.7)),
        ({"min_p": 0.3}, transformers.MinPLogitsWarper(0.3)),
        (
            {"repetition_penalty": 3, "seen": {0, 2, 4}},
            transformers.RepetitionPenaltyLogitsProcessor(3.0),
        ),
    ],
)
def test_picks_follow_the_distribution_that_transformers_gives(kind, setting, processor):
    values = torch.tensor([[2.0, 9.0, -0.5, 1.5, 1.0, 0.2, 0.0, -2.0]])
    bitmask, masked = np.array([0b11111101], np.int32), values.clone()
    masked[0, 1] = -torch.inf
    expected = processor(torch.tensor([[0, 2, 4]]), masked / 1.3).softmax(1)[0].tolist()
    logits, random = kind(values), np.random.default_rng(0)
    counts = Counter(logits.pick(bitmask, Sampling(1.3, **setting), random) for _ in range(2000))
    assert set(counts) == {token for token, share in enumerate(expected) if share}
    assert [counts[token] / 2000 for token in range(8)] == pytest.approx(expected, abs=0.03)
    assert logits.allowed_logprob(bitmask) == pytest.approx(
        np.log(1 - values.softmax(1)[0, 1].item()), 1e-3
    )


@pytest.mark.parametrize(
    "options",
    [{}, {"beams": 3}, {"temperature": 1, "top_p": 0.9, "repetition_penalty": 2, "seed": 0}],
)
def test_the_devices_path_gives_the_same_answers_and_copies_no_logits_back(options, monkeypatch):
    model, output, copied = tiny_model("gpt2"), mw.regex("[a-z ]+!"), []
    expected = model.run(["a", "b c"], output, max_tokens=6, **options)
    table = model.classify("a ", ["b", "c d"])
    monkeypatch.setattr(network_module, "as_logits", DeviceLogits)
    monkeypatch.setattr(torch.Tensor, "cpu", lambda self: copied.append(self.numel()) or self)
    assert model.run(["a", "b c"], output, max_tokens=6, **options) == expected
    assert model.classify("a ", ["b", "c d"]) == pytest.approx(table, 1e-3)
    assert 0 < max(copied) < 20


def written(answer, backend, options):
    job, replies = decode(Sampler(answer, options, 0)), None
    with pytest.raises(StopIteration):
        while True:
            replies = backend.read(job.send(replies), [])
    return answer


def test_an_answer_keeps_its_probabilities_and_can_go_back_another_way():
    model, options = tiny_model("smollm2"), Options(chat=False)
    compiled = mw.regex("[0-9]{3}").compile(model.vocabulary)
    answer = written(begin("Hi", compiled, model._backend, options), model._backend, options)
    scores = uncached_log_probabilities(
        tiny_network("smollm2"), [*answer.prompt.tokens], answer.tokens
    )
    matcher = compiled.matcher(leading_space=True)
    for place, token in enumerate(answer.tokens):
        allowed = scores[place, matcher.allowed_tokens()].logsumexp(0).item()
        assert answer.logprobs[place] == pytest.approx(scores[place, token].item(), abs=1e-3)
        assert answer.allowed_logprobs[place] == pytest.approx(allowed, abs=1e-3)
        matcher.accept(token)
    assert answer.logprobs[len(answer.tokens) :] == [None]

    first = answer.tokens.copy()
    answer.rewind(len(first) - 1)
    answer.banned.add(first[-1])
    second = written(answer, model._backend, options).tokens
    assert second[:-1] == first[:-1] and second != first
