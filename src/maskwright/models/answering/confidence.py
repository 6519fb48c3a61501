"""How likely the model itself found an answer, and each field of it.

The probabilities are from before the mask, so they fall wherever the mask overrode the model. That
includes forced tokens, about which decoding does not ask: they are scored here, in the pass that
reads them anyway.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

import numpy as np

from ..answer import Answer
from ..backends.base import MOST_LOGITS, Read, Session
from ..backends.logits import Logits
from ..job import Job
from ..result import FieldResult
from .places import Places


def forced_reads(answer: Answer) -> list[Read]:
    """Reads for the logits before each token that has no probability yet."""
    places = [place for place, logprob in enumerate(answer.logprobs) if logprob is None]
    reads = [Read(Session(answer.prompt))] if places[:1] == [0] else []
    if later := places[len(reads) :]:
        tokens, end = tuple(answer.tokens), later[-1]
        for start in range(later[0] - 1, end, MOST_LOGITS):
            ahead = tokens[start : min(start + MOST_LOGITS, end)]
            reads.append(Read(Session(answer.prompt, tokens[:start]), ahead))
    return reads


def score_forced(answer: Answer, reads: Sequence[Read], found: Sequence[Logits]) -> float:
    """Takes what `forced_reads` asked for. Gives the log-probability of those tokens together."""
    total = 0.0
    for read, logits in zip(reads, found, strict=True):
        first = len(read.session.written) + bool(read.ahead)
        for row, place in enumerate(range(first, first + read.rows)):
            if answer.logprobs[place] is None:
                tokens = answer.tokens[place : place + 1] or answer.vocabulary.stop_tokens
                logprob = float(np.logaddexp.reduce(logits.logprobs(tokens, row)))
                answer.logprobs[place] = logprob
                total += logprob
    return total


def scored(answer: Answer) -> Job[Answer]:
    """Gives every token of a finished answer its probability."""
    for read in forced_reads(answer):
        score_forced(answer, [read], (yield [read]))
    return answer


def total_logprob(answer: Answer) -> float:
    return sum(logprob or 0.0 for logprob in answer.logprobs)


def field_results(answer: Answer, places: Places) -> dict[str, FieldResult]:
    """The answer has been `scored`."""
    fields = {"": FieldResult(math.exp(total_logprob(answer)), answer.budget_changed)}
    for pointer, span in places.spans.items():
        if span.parent is not None:
            own = places.of(span)
            logprob = sum(each or 0.0 for each in answer.logprobs[own.start : own.stop])
            is_bent = not answer.bent_places.isdisjoint(own)
            fields[pointer] = FieldResult(math.exp(logprob), is_bent)
    return fields
