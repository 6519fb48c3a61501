"""The line between the verbs and whatever answers: one prompt is a row, and a runner runs rows."""

from __future__ import annotations

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any, Literal, NamedTuple

from ..constraint import Constraint
from ..errors import OutputError
from .options import Options
from .outputs import Output
from .result import Result

Verb = Literal["generate", "stream", "classify", "trace"]


class Task(NamedTuple):
    index: int  # type: ignore[assignment]
    """The row's place in its call. A seeded answer depends on it."""
    prompt: Any
    output: Output
    options: Options
    verb: Verb
    is_scored: bool = True
    """False where only the value is wanted, and not its probabilities."""


class Row:
    """A task in progress. Its runner writes to it, from any thread, and its caller reads."""

    def __init__(self, task: Task) -> None:
        self.task = task
        self.result: Result[Any] | None = None
        self.pieces: list[str] = []
        self.constraint: Constraint | None = None
        """What the pieces are read by, where that is not the task's own constraint."""
        self.is_cancelled = False
        self.listeners: list[Callable[[], None]] = []

    @property
    def is_over(self) -> bool:
        return self.result is not None

    def write(self, piece: str, constraint: Constraint | None = None) -> None:
        self.constraint = constraint
        self.pieces.append(piece)
        self._tell()

    def finish(self, result: Result[Any]) -> None:
        if self.task.verb == "stream" and not self.pieces and result.text and not result.error:
            self.pieces.append(result.text)
        self.result = replace(result, index=self.task.index)
        self._tell()

    def fail(self, error: Exception) -> None:
        text, budget_changed = "", False
        if isinstance(error, OutputError):
            text, budget_changed = error.text, error.budget_changed
        self.finish(Result(None, text, [], None, budget_changed, error=error))

    def _tell(self) -> None:
        for listener in self.listeners:
            listener()


class Runner(ABC):
    def __init__(self) -> None:
        self._changed = threading.Condition()

    @abstractmethod
    def prepare(self, task: Task) -> Row:
        """Refuses whatever can be refused before anything runs."""

    @abstractmethod
    def start(self, row: Row) -> None:
        """Returns at once. The row is written to and finished later."""

    def cancel(self, row: Row) -> None:
        row.is_cancelled = True

    def clear_cache(self) -> None:  # noqa: B027
        """For a runner that keeps what it has computed."""

    @contextmanager
    def call(self) -> Iterator[Runner]:
        """Goes around a verb's work, and gives the runner to use for it."""
        yield self

    def submit(self, row: Row, listener: Callable[[], None] | None = None) -> None:
        """A caller who gives a listener is told of every change, and does not `wait`."""
        row.listeners = [self._notify] if listener is None else [self._notify, listener]
        self.start(row)

    def wait(self, until: Callable[[], bool]) -> None:
        with self._changed:
            self._changed.wait_for(until)

    def _notify(self) -> None:
        with self._changed:
            self._changed.notify_all()
