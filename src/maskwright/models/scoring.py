"""How likely the model finds given continuations. They are read as a tree, each token once."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from .backends.base import MOST_LOGITS, Read, Session, Tokens, common_length
from .job import Job


class Scored(NamedTuple):
    tokens: NDArray[np.float64]
    """The log-probability of each token, given those before it."""
    end: float
    """That of any of the ends after the last token; 0 if none were asked for."""


def score_continuations(
    session: Session, continuations: Sequence[Sequence[int]], ends: Sequence[int] = ()
) -> Job[list[Scored]]:
    paths = [tuple(tokens) for tokens in continuations]
    following: dict[Tokens, set[int]] = defaultdict(set)
    for path in paths:
        for place, token in enumerate(path):
            following[path[:place]].add(token)
    complete = set(paths) if ends else set()

    steps: dict[Tokens, float] = {}
    endings: dict[Tokens, float] = {}
    for reads in _rounds(session, sorted({*following, *complete})):
        for read, logits in zip(reads, (yield reads), strict=True):
            for row in range(read.rows):
                before = read.ahead[: read.skip + row + 1]
                tokens = list(following[before])
                found = logits.logprobs([*tokens, *(ends if before in complete else ())], row)
                steps.update(((*before, token), found[i]) for i, token in enumerate(tokens))
                endings[before] = np.logaddexp.reduce(found[len(tokens) :])
    return [
        Scored(
            np.array([steps[path[: place + 1]] for place in range(len(path))]),
            endings[path] if ends else 0.0,
        )
        for path in paths
    ]


def _rounds(session: Session, nodes: list[Tokens]) -> Iterator[list[Read]]:
    """Reads for the logits after each of the sorted nodes, a bounded number at a time."""
    reads, rows = [Read(session)], 1
    last: Tokens = ()
    for node in filter(None, nodes):
        if rows == MOST_LOGITS:
            yield reads
            reads, rows = [], 0
        if reads and last and common_length(last, node) == len(last):
            reads[-1] = reads[-1]._replace(ahead=node)
        else:
            reads.append(Read(session, node, len(node) - 1))
        last, rows = node, rows + 1
    yield reads
