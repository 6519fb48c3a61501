"""Beam search for the valid answer with the highest mean log-probability of a token.

Scores are the model's own, not renormalised under the mask, so a beam that the constraint had to
push along ranks low. Forbidden tokens never enter a beam: where few are allowed, there are fewer
beams.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..bitmask import allocate_bitmask, apply_bitmask
from ..errors import OutputError, UsageError
from .answer import Answer
from .backends.base import Backend
from .probability import log_softmax


class _Beam(NamedTuple):
    answer: Answer
    score: float

    @property
    def mean_score(self) -> float:
        return self.score / (len(self.answer.tokens) + self.answer.is_over)


class _Step(NamedTuple):
    score: float
    row: int
    token: int
    is_bent: bool
    """The budget took away this beam's likeliest token."""


def search_beams(answer: Answer, backend: Backend, width: int) -> Answer:
    if not backend.batches:
        raise UsageError("this backend runs one sequence at a time, so it has no beam search")
    session = backend.start([answer.prompt_tokens])
    beams = [_Beam(answer, 0.0)]
    ended: list[_Beam] = []
    logits = session.feed([[]])
    while True:
        steps = [
            step
            for row, scores in enumerate(log_softmax(logits))
            for step in _best_steps(beams[row], row, scores, width)
        ]
        parents, beams, rows = beams, [], []
        for rank, step in enumerate(sorted(steps, key=lambda step: -step.score)):
            beam = _take(step, parents[step.row].answer)
            if not beam.answer.is_over:
                beams.append(beam)
                rows.append(step.row)
            elif rank < width:
                ended.append(beam)
            if len(beams) == width:
                break
        ended = sorted(ended, key=_preference, reverse=True)[:width]
        if not beams or (len(ended) == width and ended[-1].mean_score >= beams[0].mean_score):
            break
        session.select(rows)
        logits = session.feed([beam.answer.tokens[-1:] for beam in beams])
    if not ended:
        raise OutputError("the model gives no allowed token a finite logit", "")
    return ended[0].answer


def _preference(beam: _Beam) -> tuple[bool, float]:
    return not beam.answer.is_cut_off, beam.mean_score


def _best_steps(beam: _Beam, row: int, scores: NDArray[np.float64], width: int) -> list[_Step]:
    matcher, vocabulary = beam.answer.matcher, beam.answer.vocabulary
    is_bent = False
    if matcher is not None:
        bitmask = allocate_bitmask(1, vocabulary.size)[0]
        matcher._fill_without_budget(bitmask)
        apply_bitmask(scores, bitmask)
        is_bent = not matcher.allows(int(scores.argmax()))
        matcher.fill_bitmask(bitmask)
        apply_bitmask(scores, bitmask)
    # Enough that `width` of them go on even if every stop token is among them.
    count = min(width + len(vocabulary.stop_tokens), len(scores))
    tokens = np.argpartition(-scores, count - 1)[:count].tolist()
    return [
        _Step(beam.score + scores[token], row, token, is_bent)
        for token in tokens
        if np.isfinite(scores[token])
    ]


def _take(step: _Step, parent: Answer) -> _Beam:
    answer = parent.fork()
    if step.is_bent:
        answer.bent_places.add(len(answer.tokens))
    answer.write(step.token)
    return _Beam(answer, step.score)
