"""Runs the rows of every call to one model as a single batch, which rows join and leave.

There is no thread of our own while callers wait: one of them drives, for everybody, until it has
what it waits for, and then another takes over. So the network runs under the caller's own settings,
Ctrl-C lands where it is expected, and a stream that nobody reads costs nothing. Only rows that are
awaited get a thread, which ends with them.

Only the driver touches the backend and the jobs. A row keeps its reads until they are answered, so
a pass that fails or is interrupted loses nothing but time.
"""

from __future__ import annotations

import contextvars
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from ..errors import OutputError
from .backends.base import Backend, Read
from .backends.logits import Logits
from .job import Job, Wrote
from .result import Result
from .rows import Row, Runner, Task

JobMaker = Callable[[Task, Backend], Job[Result[Any]]]


class _JobRow(Row):
    def __init__(self, task: Task, job: Job[Result[Any]]) -> None:
        super().__init__(task)
        self.reads: Sequence[Read] = ()
        self.replies: dict[int, Logits] = {}
        self.is_suspect = False
        """It was in a pass that failed, so it goes on alone."""
        self._job = job
        # Validators see their caller's context variables, whichever thread drives.
        self._context = contextvars.copy_context()

    @property
    def is_live(self) -> bool:
        return not (self.is_over or self.is_cancelled)

    @property
    def is_answered(self) -> bool:
        return len(self.replies) == len(self.reads)

    def resume(self) -> None:
        """Runs the job until it needs the network again."""
        replies: Any = [self.replies[place] for place in range(len(self.reads))] or None
        try:
            while isinstance(asked := self._context.run(self._job.send, replies), Wrote):
                self.write(asked.piece, asked.constraint)
                replies = None
            self.reads, self.replies = asked, {}
        except StopIteration as end:
            self.finish(end.value)
        except Exception as error:
            self.fail(error)
        except BaseException as interruption:
            # The job is lost, and it may be another thread that waits for it.
            self.fail(OutputError(f"the answer was interrupted by {interruption!r}", ""))
            raise

    def finish(self, result: Result[Any]) -> None:
        self.reads, self.replies = (), {}
        super().finish(result)


class Scheduler(Runner):
    def __init__(self, backend: Backend, make_job: JobMaker) -> None:
        super().__init__()
        self._backend = backend
        self._make_job = make_job
        self._waiting: deque[_JobRow] = deque()
        self._running: list[_JobRow] = []
        self._driver: int | None = None
        self._calls = 0
        self._awaited: list[_JobRow] = []
        self._has_thread = False

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy of a model starts with no rows."""
        return Scheduler, (self._backend, self._make_job)

    def prepare(self, task: Task) -> Row:
        return _JobRow(task, self._make_job(task, self._backend))

    def start(self, row: Row) -> None:
        assert isinstance(row, _JobRow)
        self._waiting.append(row)

    def submit(self, row: Row, listener: Callable[[], None] | None = None) -> None:
        assert isinstance(row, _JobRow)
        with self._changed:
            super().submit(row, listener)
            if listener is not None:
                self._awaited.append(row)
                if not self._has_thread:
                    threading.Thread(target=self._serve_awaited, name="maskwright").start()
                    self._has_thread = True

    def cancel(self, row: Row) -> None:
        super().cancel(row)
        self._notify()

    @contextmanager
    def call(self) -> Iterator[Runner]:
        if self._driver == threading.get_ident():
            # A validator is asking the model. The batch stands still for it, so it needs its own.
            with Scheduler(self._backend, self._make_job).call() as inner:
                yield inner
            return
        with self._changed:
            self._calls += 1
        try:
            yield self
        finally:
            with self._changed:
                self._calls -= 1
                self._rest_if_idle()

    def clear_cache(self) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._driver in (None, threading.get_ident()))
            self._backend.clear_cache()

    def wait(self, until: Callable[[], bool]) -> None:
        me = threading.get_ident()
        try:
            with self._changed:
                self._changed.wait_for(lambda: until() or self._driver is None)
                if until():
                    return
                self._driver = me
            while not until():
                self._step()
        finally:
            with self._changed:
                if self._driver == me:
                    self._driver = None
                    self._changed.notify_all()
                    self._rest_if_idle()

    def _serve_awaited(self) -> None:
        while True:
            with self._changed:
                rows = self._awaited = [row for row in self._awaited if row.is_live]
                if not rows:
                    self._has_thread = False
                    return
            try:
                self.wait(lambda: not rows[0].is_live)  # noqa: B023
            except BaseException as error:  # Nobody else would tell those who await.
                for row in rows:
                    if row.is_live:
                        row.fail(OutputError(f"the answer was interrupted by {error!r}", ""))

    def _rest_if_idle(self) -> None:
        if not self._calls and self._driver is None:
            self._waiting.clear()
            self._running = []
            with self._changing_cache():
                self._backend.rest()

    @contextmanager
    def _changing_cache(self) -> Iterator[None]:
        """A change that stops halfway leaves the cache wrong."""
        try:
            yield
        except BaseException:
            self._backend.clear_cache()
            raise

    def _step(self) -> None:
        """Lets the jobs go on if any can, and otherwise the network."""
        self._admit()
        answered = [row for row in self._running if row.is_answered]
        for row in answered:
            row.resume()
        if self._running and not answered:
            self._ask([row for row in self._running if row.is_suspect][:1] or self._running)

    def _admit(self) -> None:
        running = [row for row in self._running if row.is_live]
        for _ in range(len(self._running) - len(running)):
            self._backend.end_row()
        self._running = running
        while self._waiting:
            row = self._waiting[0]
            room = row.task.options.batch_size if self._backend.batches else 1
            if row.is_live and len(running) >= room:
                break
            if row.is_live and row not in running:
                if not running:
                    self._backend.refresh()
                running.append(row)
            self._waiting.popleft()

    def _ask(self, rows: Sequence[_JobRow]) -> None:
        open_reads = [
            (row, place)
            for row in rows
            for place in range(len(row.reads))
            if place not in row.replies
        ]
        held = [row.reads[place].session for row in rows for place in row.replies]
        try:
            with self._changing_cache():
                found = self._backend.read([row.reads[place] for row, place in open_reads], held)
        except Exception as error:
            for row in rows:
                row.is_suspect = True
            if len(rows) == 1:
                rows[0].fail(error)
            return
        for (row, place), logits in zip(open_reads, found, strict=True):
            if logits is not None:
                row.replies[place] = logits
