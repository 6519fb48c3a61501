"""Gives each quote field of a form one of its candidates, or none.

Asked for a field that the text does not have, a small model offers some other field's words. So
the fields compete: the surest takes its words first, and words that are taken cost the others.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from itertools import islice
from typing import NamedTuple

from ...ir.source import quotable
from .quote_search import Found

# A model's leaning towards null says more of the prompt's examples than of the text.
_WEIGHT_OF_OPENING = 0.5
_LEAST_SCORE = math.log(0.1)
_COST_OF_OVERLAP = 2.0
_OCCURRENCES_TRIED = 64


class Settled(NamedTuple):
    phrase: str | None
    start: int
    probability: float


class _Claim(NamedTuple):
    key: str
    phrase: str
    starts: list[int]
    probability: float
    score: float


def settle(found: Mapping[str, Found], optional: Collection[str], text: str) -> dict[str, Settled]:
    """A field that is not optional and has no candidate is left out."""
    source = quotable(text)
    claims = [
        _Claim(
            key,
            phrase,
            list(islice(source.occurrences(phrase), _OCCURRENCES_TRIED)),
            math.exp(logprob + opening * (key in optional)),
            logprob + _WEIGHT_OF_OPENING * opening * (key in optional),
        )
        for key, (opening, phrases) in found.items()
        for phrase, logprob in phrases.items()
    ]
    settled: dict[str, Settled] = {}
    taken: list[tuple[int, int]] = []
    waiting = [(claim.score, claim, claim.starts[0]) for claim in claims]
    while waiting := [each for each in waiting if each[1].key not in settled]:
        score, claim, start = max(waiting)
        if claim.key in optional and score < _LEAST_SCORE:
            settled[claim.key] = Settled(None, 0, 1 - math.exp(score))
            continue
        span = (start, start + len(claim.phrase))
        settled[claim.key] = Settled(claim.phrase, start, _confidence(claim, span, claims))
        taken.append(span)
        waiting = [_placed(other, taken) for _, other, _ in waiting]
    return settled


def _placed(claim: _Claim, taken: list[tuple[int, int]]) -> tuple[float, _Claim, int]:
    for start in claim.starts:
        if not any(_overlaps(start, claim.phrase, span) for span in taken):
            return claim.score, claim, start
    return claim.score - _COST_OF_OVERLAP, claim, claim.starts[0]


def _confidence(claim: _Claim, span: tuple[int, int], claims: list[_Claim]) -> float:
    """Its probability, times its share of all the fields' claims to those words."""
    rivals = sum(
        other.probability
        for other in claims
        if other.key != claim.key
        and all(_overlaps(start, other.phrase, span) for start in other.starts)
    )
    return claim.probability**2 / (claim.probability + rivals) if rivals else claim.probability


def _overlaps(start: int, phrase: str, span: tuple[int, int]) -> bool:
    return start < span[1] and span[0] < start + len(phrase)
