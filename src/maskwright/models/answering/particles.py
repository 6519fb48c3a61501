"""Weighs whole answers by the model's own probability, which a mask alone does not.

Under a mask, the model commits to a first token that it likes for the sake of endings that are
not allowed. Here several answers grow side by side, and each carries the probability of all its
tokens, so what the mask removes is lost to it.

At each step every allowed token of every particle is a candidate, and `count` of them go on.
Greedily those are the heaviest, which is a beam search for the likeliest valid answer. In sampling
they are drawn without replacement by priority sampling (Duffield, Lund and Thorup, 2007), whose
weights are unbiased: that is sequential Monte Carlo in which no two particles are alike, and it is
exact wherever the candidates fit.
"""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...bitmask import allocate_bitmask
from ...errors import OutputError
from ..answer import Answer
from ..backends.base import Read
from ..backends.logits import Logits
from ..job import Job
from ..options import Options
from ..probability import allowed_flags
from ..sampling import Sampler
from .confidence import forced_reads, score_forced

# A particle is dropped once it weighs less than this share of the finished answers.
_NEGLIGIBLE = math.log(1e-4)


class _Particle(NamedTuple):
    answer: Answer
    weight: float
    """A logarithm, like every weight here."""


class _Candidate(NamedTuple):
    priority: float
    weight: float
    parent: Answer
    token: int
    logprob: float
    is_bent: bool


class _Finished:
    """One of the finished answers: the heaviest, or one drawn by weight."""

    def __init__(self, random: np.random.Generator | None) -> None:
        self.answer: Answer | None = None
        self.least_useful = -math.inf
        """A particle that weighs less cannot change the outcome."""
        self._random = random
        self._rank = (False, -math.inf)
        self._total = -math.inf

    def add(self, answer: Answer, weight: float) -> None:
        noise = 0.0 if self._random is None else self._random.gumbel()
        rank = (not answer.is_cut_off, weight + noise)
        if rank > self._rank:
            self.answer, self._rank = answer, rank
        if not answer.is_cut_off:
            self._total = float(np.logaddexp(self._total, weight))
            self.least_useful = self._total + _NEGLIGIBLE if self._random else self._rank[1]


def weigh_particles(answer: Answer, options: Options, position: int) -> Job[Answer]:
    seed = None if options.seed is None else [options.seed, position]
    random = np.random.default_rng(seed) if options.temperature else None
    finished = _Finished(random)
    particles = [_Particle(answer, 0.0)]
    while particles:
        for particle in particles:
            Sampler(particle.answer, options, position).write_forced()
        asked = [_reads(particle.answer) for particle in particles]
        found = iter((yield [read for reads in asked for read in reads]) if any(asked) else ())
        candidates: list[_Candidate] = []
        for (each, weight), reads in zip(particles, asked, strict=True):
            own = [next(found) for _ in reads]
            last = None if each.is_over else own.pop()
            forced = reads[: len(own)]
            tempered = [_tempered(logits, options) for logits in own]
            weight += score_forced(each.fork(), forced, tempered)
            score_forced(each, forced, own)
            if last is None:
                finished.add(each, weight)
            else:
                candidates += _candidates(_Particle(each, weight), last, options, random)
        particles = []
        for particle in _survivors(candidates, options.particles, lifts=random is not None):
            if particle.answer.is_over:
                finished.add(*particle)
            else:
                particles.append(particle)
        particles = [each for each in particles if each.weight > finished.least_useful]
    if finished.answer is None:
        raise OutputError("the model gives no allowed token a finite logit", "")
    return finished.answer


def _reads(answer: Answer) -> list[Read]:
    return forced_reads(answer) + ([] if answer.is_over else [Read(answer.session())])


def _tempered(logits: Logits, options: Options) -> Logits:
    if options.temperature in (0, 1):
        return logits
    values = logits.numpy().astype(np.float64)
    return Logits((values - values.max(axis=-1, keepdims=True)) / options.temperature)


def _candidates(
    particle: _Particle, logits: Logits, options: Options, random: np.random.Generator | None
) -> list[_Candidate]:
    """Those of one particle that could be among the survivors, or be the first after them."""
    answer, size = particle.answer, particle.answer.vocabulary.size
    bitmask, is_bent = allocate_bitmask(1, size)[0], False
    if answer.matcher is not None:
        answer.matcher._fill_without_budget(bitmask)
        is_bent = not all(map(answer.matcher.allows, logits.best(bitmask, 1)[0]))
        answer.matcher.fill_bitmask(bitmask)
    count = options.particles + 1
    weights: NDArray[np.float64]
    if random is None:
        tokens, weights = logits.best(bitmask, count)
        priorities = weights
    else:
        allowed = np.flatnonzero(allowed_flags(bitmask, size))
        weights = _tempered(logits, options).logprobs(allowed.tolist())
        priorities = weights + random.exponential(size=len(weights))
        kept = np.argpartition(-priorities, min(count, len(allowed)) - 1)[:count]
        tokens, weights, priorities = allowed[kept].tolist(), weights[kept], priorities[kept]
    return [
        _Candidate(
            particle.weight + priority, particle.weight + weight, answer, token, own, is_bent
        )
        for token, weight, priority, own in zip(
            tokens, weights, priorities, logits.logprobs(tokens).tolist(), strict=True
        )
        if math.isfinite(weight)
    ]


def _survivors(candidates: list[_Candidate], count: int, *, lifts: bool) -> list[_Particle]:
    """With `lifts`, a light survivor is made as heavy as all those that it stands for."""
    ranked = sorted(candidates, key=lambda candidate: -candidate.priority)
    least = ranked[count].priority if lifts and len(ranked) > count else -math.inf
    survivors = []
    for candidate in ranked[:count]:
        answer = candidate.parent.fork()
        if candidate.is_bent:
            answer.bent_places.add(len(answer.tokens))
        answer.write(candidate.token, candidate.logprob)
        survivors.append(_Particle(answer, max(candidate.weight, least)))
    return survivors
