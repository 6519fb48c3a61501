"""Shows, token by token, how far a constraint bent the model's answer.

The finished answer is run through the model once more, so tracing changes nothing about how it is
written, and forced tokens get their probabilities too.
"""

from __future__ import annotations

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..bitmask import allocate_bitmask
from .answer import Answer
from .backends.base import Read, Session
from .job import Job
from .probability import allowed_flags, log_softmax
from .token_labels import candidate_label, token_labels
from .trace_steps import TracedText, TraceStep
from .trace_views import as_fragment, as_page, as_table

_MOST_WANTED = 3
_LEAST_WANTED_PROBABILITY = 0.01
# Bounds the logits that are held at once.
_TOKENS_IN_A_PASS = 64


@dataclass(frozen=True)
class Trace(TracedText):
    """Shows where a constraint overrode the model. `Model.trace` makes one.

    It prints as a table, and displays in a notebook.
    """

    def html(self) -> str:
        """The trace as a web page, which needs no other file and runs no script."""
        return as_page(self)

    def __str__(self) -> str:
        return as_table(self)

    def _repr_html_(self) -> str:
        return as_fragment(self)


def trace_answer(answer: Answer) -> Job[Trace]:
    vocabulary, matcher = answer.vocabulary, answer.matcher
    tokens = answer.tokens if answer.stop_token is None else [*answer.tokens, answer.stop_token]
    labels = token_labels(tokens, vocabulary)
    bitmask = allocate_bitmask(1, vocabulary.size)[0]
    if matcher is not None:
        matcher = matcher.fork()
        matcher.reset()
    steps = []
    replay = _reads_before_each(tokens, Session(answer.prompt))
    rows: deque[Any] = deque()
    for place, token in enumerate(tokens):
        if not rows:
            rows.extend((yield [next(replay)])[0].numpy())
        logits = rows.popleft()
        if place == len(answer.tokens) and place in answer.forced_places:
            # Any stop token would have done, so show the one that the model would use.
            token = max(vocabulary.stop_tokens, key=logits.item)
            labels[place:] = token_labels([token], vocabulary)
        if matcher is not None:
            matcher.fill_bitmask(bitmask)
            matcher.accept(token)
        probabilities = np.exp(log_softmax(logits))
        removed = np.where(allowed_flags(bitmask, vocabulary.size), 0, probabilities)
        likely = np.flatnonzero(removed >= _LEAST_WANTED_PROBABILITY)
        wanted = likely[np.argsort(-removed[likely])][:_MOST_WANTED].tolist()
        steps.append(
            TraceStep(
                token=token,
                text=labels[place],
                probability=float(probabilities[token]),
                removed=min(1.0, float(removed.sum())),
                wanted=tuple(
                    (candidate_label(other, tokens[:place], vocabulary), float(removed[other]))
                    for other in wanted
                ),
                forced=place in answer.forced_places,
                budget_driven=place in answer.bent_places,
            )
        )
    return Trace(answer.text_reader().read(), tuple(steps), answer.is_cut_off)


def _reads_before_each(tokens: list[int], session: Session) -> Iterator[Read]:
    yield Read(session)
    context = tuple(tokens[:-1])
    for start in range(0, len(context), _TOKENS_IN_A_PASS):
        yield Read(session.extended(context[:start]), context[start : start + _TOKENS_IN_A_PASS])
