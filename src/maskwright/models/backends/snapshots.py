"""Whole states of a network, kept for later prompts where they cannot be shared piecemeal."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Generic, TypeVar

State = TypeVar("State")

MOST_SNAPSHOTS = 8
"""So that a long job's memory levels off early, however high the limit in bytes."""
WORTH_A_SNAPSHOT = 32
"""Fewer tokens than this are run again about as fast as a state is copied."""


class Snapshots(Generic[State]):
    """When it is full, the state that has gone unused the longest is dropped."""

    def __init__(self, most_bytes: int) -> None:
        self.most_bytes = most_bytes
        self._sizes: dict[State, int] = {}

    def __iter__(self) -> Iterator[State]:
        return iter(self._sizes)

    def add(self, state: State, size: int) -> None:
        if size > self.most_bytes:
            return
        self._sizes[state] = size
        while len(self._sizes) > MOST_SNAPSHOTS or sum(self._sizes.values()) > self.most_bytes:
            del self._sizes[next(iter(self._sizes))]

    def use(self, state: State) -> None:
        if state in self._sizes:
            self._sizes[state] = self._sizes.pop(state)

    def clear(self) -> None:
        self._sizes.clear()
