"""Runs several jobs as one, so that their reads share passes."""

from __future__ import annotations

from collections import deque
from collections.abc import Sequence
from typing import Any, TypeVar

from ..backends.base import Read
from ..job import Job, Wrote

T = TypeVar("T")
# Bounds the logits that are held at once.
_MOST_AT_ONCE = 16


def together(jobs: Sequence[Job[T]]) -> Job[list[T]]:
    """None of the jobs streams."""
    results: dict[int, T] = {}
    waiting = deque(range(len(jobs)))
    replies: dict[int, Any] = {}
    while waiting or replies:
        while waiting and len(replies) < _MOST_AT_ONCE:
            replies[waiting.popleft()] = None
        asked: dict[int, Sequence[Read]] = {}
        for index, reply in replies.items():
            try:
                reads = jobs[index].send(reply)
            except StopIteration as end:
                results[index] = end.value
            else:
                assert not isinstance(reads, Wrote)
                asked[index] = reads
        found = iter((yield [read for each in asked.values() for read in each]) if asked else ())
        replies = {index: [next(found) for _ in reads] for index, reads in asked.items()}
    return [results[index] for index in range(len(jobs))]
