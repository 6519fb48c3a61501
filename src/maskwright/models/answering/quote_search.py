"""Finds the pieces of a source that the model is likeliest to write as a JSON string.

Decoding greedily under a quote mask stakes everything on the first token, and then runs on for as
long as the source does. So this is a beam search by the model's own probability of the whole
string, its closing mark included.
"""

from __future__ import annotations

import json
import math
from typing import NamedTuple
from weakref import WeakKeyDictionary

import numpy as np

from ...bitmask import allocate_bitmask
from ...constraint import CompiledConstraint
from ...matcher import Matcher
from ...vocabulary import Vocabulary
from ..backends.base import Read, Session, Tokens
from ..backends.logits import Logits
from ..job import Job

# A beam this far behind the best, in nats, is given up.
_GAP = 3.0
# Some of the likeliest allowed tokens close the string, and are no beams.
_SPARE_TOKENS = 4

_CLOSERS: WeakKeyDictionary[Vocabulary, list[int]] = WeakKeyDictionary()


class Found(NamedTuple):
    opening: float
    """The log-probability that the model begins a string at all, where it could write null."""
    phrases: dict[str, float]
    """Each with its log-probability, given that. Empty if the best needs too many tokens."""


class _Beam(NamedTuple):
    logprob: float
    tokens: Tokens
    matcher: Matcher


def search_quotes(
    opened: Session, compiled: CompiledConstraint, *, width: int, max_tokens: int
) -> Job[Found]:
    """The last token of `opened` begins the string, and `compiled` has that string's language."""
    vocabulary = compiled.vocabulary
    mark = min(_closers(vocabulary), key=lambda token: len(vocabulary._tokens[token] or b""))
    matcher = compiled.matcher(leading_space=False)
    if vocabulary._tokens[mark] != b'"' or not matcher.accept(mark):
        return Found(-math.inf, {})
    before, *found = yield [Read(opened.back(1)), Read(opened)]
    opening = float(before.logprobs(opened.written[-1:])[0])
    beams = [_Beam(0.0, (), matcher)]
    phrases: dict[str, float] = {}
    while True:
        for beam, logits in zip(beams, found, strict=True):
            if _can_close(beam.matcher, mark):
                phrase = json.loads(b'"' + vocabulary._text(list(beam.tokens), False) + b'"')
                closed = beam.logprob + np.logaddexp.reduce(logits.logprobs(_closers(vocabulary)))
                phrases[phrase] = float(np.logaddexp(phrases.get(phrase, -math.inf), closed))
        best = max(phrases.values(), default=-math.inf)
        beams = _next_beams(beams, found, width, best, vocabulary.size)
        if not beams:
            return Found(opening, phrases)
        # The two quotation marks may each need a token.
        if len(beams[0].tokens) + 2 > max_tokens:
            return Found(opening, phrases if best >= beams[0].logprob else {})
        found = yield [Read(opened.extended(beam.tokens)) for beam in beams]


def _next_beams(
    beams: list[_Beam], found: list[Logits], width: int, best: float, size: int
) -> list[_Beam]:
    bitmask = allocate_bitmask(1, size)[0]
    steps = []
    for beam, logits in zip(beams, found, strict=True):
        beam.matcher.fill_bitmask(bitmask)
        for token, logprob in zip(*logits.best(bitmask, width + _SPARE_TOKENS), strict=True):
            steps.append((beam.logprob + float(logprob), token, beam))
    following: list[_Beam] = []
    for logprob, token, beam in sorted(steps, key=lambda step: -step[0]):
        if len(following) == width or logprob < best - _GAP:
            break
        matcher = beam.matcher.fork()
        if matcher.accept(token) and not matcher.is_complete():
            following.append(_Beam(logprob, (*beam.tokens, token), matcher))
            best = max(best, logprob)
    return following


def _can_close(matcher: Matcher, mark: int) -> bool:
    if not matcher.accept(mark):
        return False
    is_closed = matcher.is_complete()
    matcher.rollback(1)
    return is_closed


def _closers(vocabulary: Vocabulary) -> list[int]:
    """Whatever the model would write after the string, it is the same string."""
    if vocabulary not in _CLOSERS:
        pieces = enumerate(vocabulary._tokens)
        _CLOSERS[vocabulary] = [token for token, piece in pieces if piece and piece[:1] == b'"']
    return _CLOSERS[vocabulary]
