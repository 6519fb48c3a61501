"""What the verbs do with a runner's rows: keep a window of them going, and hand out what comes.

A call that ends, for whatever reason, cancels the rows that it leaves unfinished.
"""

from __future__ import annotations

import warnings
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ..errors import BudgetWarning, MaskwrightError
from .options import Options
from .outputs import Output
from .partial import PartialValues
from .result import Result
from .rows import Row, Runner, Task, Verb

if TYPE_CHECKING:
    from tqdm import tqdm

# `map` reads this many batches past a row that is slow to end.
_BATCHES_AHEAD = 8

Listener = Callable[[], None]


class Window:
    """The rows of one call that are running."""

    def __init__(self, runner: Runner, size: int, listener: Listener | None) -> None:
        self.runner = runner
        self.rows: list[Row] = []
        self._size = size
        self._listener = listener

    @property
    def has_room(self) -> bool:
        return len(self.rows) < self._size

    def add(self, row: Row) -> None:
        if not row.is_over:
            self.rows.append(row)
            self.runner.submit(row, self._listener)

    def has_news(self) -> bool:
        return any(row.is_over for row in self.rows)

    def take_finished(self) -> list[Row]:
        finished = [row for row in self.rows if row.is_over]
        self.rows = [row for row in self.rows if row not in finished]
        return finished


@contextmanager
def opened(runner: Runner, options: Options, listener: Listener | None = None) -> Iterator[Window]:
    with runner.call() as own:
        window = Window(own, options.batch_size, listener)
        try:
            yield window
        finally:
            for row in window.rows:
                if not row.is_over:
                    own.cancel(row)


class ListCall:
    """Prompts whose results are given together. After a fault, no further row begins."""

    def __init__(self, tasks: Sequence[Task], options: Options, *, is_list: bool) -> None:
        self.options = options
        self.is_list = is_list
        self.tasks = tasks
        self._rows: list[Row] = []

    def prepare(self, runner: Runner) -> None:
        """Refuses every bad prompt and budget before the model runs at all."""
        if len(outputs := {task.output for task in self.tasks if task.verb != "classify"}) == 1:
            # A fault in what all rows share is no row's.
            outputs.pop().checked()
        for task in self.tasks:
            try:
                self._rows.append(runner.prepare(task))
            except Exception as error:
                self._annotate(error, task.index)
                raise

    def steps(self, window: Window) -> Iterator[None]:
        """Pauses whenever there is nothing to do until the window has news."""
        waiting = deque(self._rows)
        with progress_bar(len(waiting), self.options) as bar:
            while waiting or window.rows:
                while waiting and window.has_room:
                    window.add(waiting.popleft())
                yield
                for row in window.take_finished():
                    bar.update()
                    if row.result and row.result.error:
                        waiting.clear()

    def run(self, runner: Runner) -> list[Result[Any]]:
        with self.keeping_results():
            self.prepare(runner)
            with opened(runner, self.options) as window:
                for _ in self.steps(window):
                    window.runner.wait(window.has_news)
        return self.results(stacklevel=5)

    @contextmanager
    def keeping_results(self) -> Iterator[None]:
        try:
            yield
        except BaseException as interruption:
            if not isinstance(interruption, Exception):
                self._annotate(interruption, None)
            raise

    def results(self, stacklevel: int) -> list[Result[Any]]:
        results = [row.result for row in self._rows if row.result]
        for result in results:
            if result.error is not None:
                self._annotate(result.error, result.index)
                raise result.error
        warn_of_budget(results, stacklevel)
        return results

    def shaped(self, found: list[Any]) -> Any:
        return found if self.is_list else found[0]

    def _annotate(self, error: BaseException, index: int | None) -> None:
        if self.is_list:
            carry_results(error, index, self._rows)


def each_result(
    runner: Runner,
    numbered: Iterable[tuple[int, Any]],
    output: Output,
    options: Options,
    verb: Verb = "generate",
    is_scored: bool = True,
) -> Generator[Result[Any], None, None]:
    """A result for each prompt, in their order. The prompts are read as there is room for them."""
    prompts: Iterator[tuple[int, Any]] | None = iter(numbered)
    fault: Exception | None = None
    begun: deque[Row] = deque()
    with opened(runner, options) as window, progress_bar(None, options) as bar:
        try:
            while prompts is not None or begun:
                window.take_finished()
                if begun and (result := begun[0].result):
                    begun.popleft()
                    bar.update()
                    yield result
                elif (
                    prompts is not None
                    and window.has_room
                    and len(begun) < _BATCHES_AHEAD * options.batch_size
                ):
                    try:
                        index, prompt = next(prompts)
                    except Exception as error:  # The rows before it are still handed out.
                        prompts, fault = None, None if isinstance(error, StopIteration) else error
                    else:
                        task = Task(index, prompt, output, options, verb, is_scored)
                        begun.append(_row(runner, task))
                        window.add(begun[-1])
                else:
                    window.runner.wait(window.has_news)
        except KeyboardInterrupt as interruption:
            carry_results(interruption, None, begun)
            raise
    if fault is not None:
        raise fault


def _row(runner: Runner, task: Task) -> Row:
    try:
        return runner.prepare(task)
    except Exception as error:
        row = Row(task)
        row.fail(error)
        return row


class StreamCall:
    """One row, handed out as pieces of text or as partial values."""

    def __init__(self, row: Row, *, partial: bool) -> None:
        self.row = row
        self.is_over = False
        self._taken = 0
        self._partial = partial

    @cached_property
    def _values(self) -> PartialValues:
        return PartialValues(self.row.constraint or self.row.task.output.constraint)

    def has_news(self) -> bool:
        return self.row.is_over or self._taken < len(self.row.pieces)

    def take(self, stacklevel: int) -> Iterator[Any]:
        row, result = self.row, self.row.result
        while self._taken < len(row.pieces):
            piece = row.pieces[self._taken]
            self._taken += 1
            if not self._partial:
                yield piece
            elif result is None or self._taken < len(row.pieces):
                yield from self._values.after(piece)
        if result is not None:
            self.is_over = True
            if result.error is not None:
                raise result.error
            if self._partial:
                yield result.value
            warn_of_budget([result], stacklevel)

    def run(self, runner: Runner) -> Iterator[Any]:
        with opened(runner, self.row.task.options) as window:
            window.add(self.row)
            while not self.is_over:
                window.runner.wait(self.has_news)
                yield from self.take(stacklevel=4)


def carry_results(error: BaseException, index: int | None, rows: Iterable[Row]) -> None:
    """The error keeps its type, so that whoever catches it for one prompt does so for a list."""
    finished = [row.result for row in rows if row.result and row.result.error is None]
    vars(error).update(index=index, results=finished)
    if index is not None and not isinstance(error, MaskwrightError):
        vars(error).setdefault("__notes__", []).append(f"in row {index}")


def warn_of_budget(results: Sequence[Result[Any]], stacklevel: int) -> None:
    if changed := [result for result in results if result.budget_changed]:
        subject = "the answer was"
        if len(results) > 1:
            subject = f"{len(changed)} of {len(results)} answers were"
        what = changed[0]._warning or "closed early to fit max_tokens"
        warnings.warn(f"{subject} {what}", BudgetWarning, stacklevel=stacklevel)


def progress_bar(total: int | None, options: Options) -> tqdm[Any]:
    from tqdm.auto import tqdm

    # None asks tqdm to show the bar only on a terminal or in a notebook.
    by_default = None if total and total > 1 else True
    hidden = by_default if options.progress is None else not options.progress
    return tqdm(total=total, unit="prompt", leave=False, disable=hidden)
