"""Beam search for the valid answer with the highest mean log-probability of a token.

Scores are the model's own, not renormalised under the mask, so a beam that the constraint had to
push along ranks low. Forbidden tokens never enter a beam: where few are allowed, there are fewer
beams.
"""

from __future__ import annotations

from typing import NamedTuple

from ..bitmask import allocate_bitmask
from ..errors import OutputError
from .answer import Answer
from .backends.base import Read
from .backends.logits import Logits
from .job import Job


class _Beam(NamedTuple):
    answer: Answer
    score: float

    @property
    def mean_score(self) -> float:
        return self.score / (len(self.answer.tokens) + self.answer.is_over)


class _Step(NamedTuple):
    parent: _Beam
    token: int
    logprob: float
    allowed_logprob: float
    is_bent: bool
    """The budget took away this beam's likeliest token."""


def search_beams(answer: Answer, width: int) -> Job[Answer]:
    beams = [_Beam(answer, 0.0)]
    ended: list[_Beam] = []
    while True:
        found = yield [Read(beam.answer.session()) for beam in beams]
        steps = [
            step
            for beam, logits in zip(beams, found, strict=True)
            for step in _best_steps(beam, logits, width)
        ]
        beams = []
        steps.sort(key=lambda step: -step.parent.score - step.logprob)
        for rank, beam in enumerate(map(_take, steps)):
            if not beam.answer.is_over:
                beams.append(beam)
            elif rank < width:
                ended.append(beam)
            if len(beams) == width:
                break
        ended = sorted(ended, key=_preference, reverse=True)[:width]
        if not beams or (len(ended) == width and ended[-1].mean_score >= beams[0].mean_score):
            break
    if not ended:
        raise OutputError("the model gives no allowed token a finite logit", "")
    return ended[0].answer


def _preference(beam: _Beam) -> tuple[bool, float]:
    return not beam.answer.is_cut_off, beam.mean_score


def _best_steps(beam: _Beam, logits: Logits, width: int) -> list[_Step]:
    matcher, vocabulary = beam.answer.matcher, beam.answer.vocabulary
    bitmask, allowed, is_bent = None, 0.0, False
    if matcher is not None:
        bitmask = allocate_bitmask(1, vocabulary.size)[0]
        matcher._fill_without_budget(bitmask)
        allowed = logits.allowed_logprob(bitmask)
        is_bent = not all(map(matcher.allows, logits.best(bitmask, 1)[0]))
        matcher.fill_bitmask(bitmask)
    # Enough that `width` of them go on even if every stop token is among them.
    tokens, logprobs = logits.best(bitmask, width + len(vocabulary.stop_tokens))
    return [
        _Step(beam, token, logprob, allowed, is_bent)
        for token, logprob in zip(tokens, logprobs.tolist(), strict=True)
    ]


def _take(step: _Step) -> _Beam:
    answer = step.parent.answer.fork()
    if step.is_bent:
        answer.bent_places.add(len(answer.tokens))
    answer.write(step.token, step.logprob, step.allowed_logprob)
    return _Beam(answer, step.parent.score + step.logprob)
