"""The calls of `calls.py` for asyncio. Nothing slow happens on the event loop's thread."""

from __future__ import annotations

import asyncio
from collections.abc import AsyncIterator, Callable
from contextlib import suppress
from typing import Any

from .calls import ListCall, StreamCall, opened
from .result import Result
from .rows import Runner, Task


class _Bell:
    """Rung from any thread, and awaited on the loop that made it."""

    def __init__(self) -> None:
        self._loop = asyncio.get_running_loop()
        self._rung = asyncio.Event()

    def ring(self) -> None:
        with suppress(RuntimeError):  # The loop has been closed.
            self._loop.call_soon_threadsafe(self._rung.set)

    async def wait(self, until: Callable[[], bool]) -> None:
        while not until():
            await self._rung.wait()
            self._rung.clear()


async def run_list(call: ListCall, runner: Runner) -> list[Result[Any]]:
    bell = _Bell()
    await asyncio.to_thread(call.prepare, runner)
    with call.keeping_results(), opened(runner, call.options, bell.ring) as window:
        for _ in call.steps(window):
            await bell.wait(window.has_news)
    return call.results(stacklevel=5)


async def run_stream(task: Task, runner: Runner, *, partial: bool) -> AsyncIterator[Any]:
    bell = _Bell()
    call = StreamCall(await asyncio.to_thread(runner.prepare, task), partial=partial)
    with opened(runner, task.options, bell.ring) as window:
        window.add(call.row)
        while not call.is_over:
            await bell.wait(call.has_news)
            for each in call.take(stacklevel=4):
                yield each
