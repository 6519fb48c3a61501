"""Runs rows as requests, on an event loop in a thread of its own.

So callers in any thread or loop share one pool of connections and one bound on requests, and
cancelling a row closes its connection at once.
"""

from __future__ import annotations

import asyncio
import json
import os
import sys
import threading
import weakref
from collections.abc import Coroutine
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import aclosing
from typing import Any, TypeVar

from ...constraint import Constraint
from ...errors import ConstraintError, ServerError, UsageError, brief
from ...stored.programs import program_to_data
from ..result import Result
from ..rows import Row, Runner, Task
from .protocol import PROGRAM_PREFIX
from .reply import Reply, in_our_terms
from .requests import Request, request_for
from .server import Server

T = TypeVar("T")

_NOT_FOUND = 404
# Only a prompt's end says whether it has opened a section.
_TAIL_TOKENS = 64


class _RemoteRow(Row):
    def __init__(self, task: Task, request: Request) -> None:
        super().__init__(task)
        self.request = request
        self.future: Future[None] | None = None


class RemoteRunner(Runner):
    def __init__(self, server: Server, model: str | None, concurrency: int) -> None:
        super().__init__()
        self._server = server
        self._process = os.getpid()
        self._places = asyncio.Semaphore(concurrency)
        self._grammars: weakref.WeakKeyDictionary[Constraint, str] = weakref.WeakKeyDictionary()
        self._loop = asyncio.new_event_loop()
        # With a bound, validators that call this model could hold every thread that it needs.
        self._loop.set_default_executor(ThreadPoolExecutor(sys.maxsize))
        threading.Thread(
            None, _serve, "maskwright connect", (self._loop, server), daemon=True
        ).start()
        weakref.finalize(self, self._loop.call_soon_threadsafe, self._loop.stop).atexit = False
        self.model = self._submit(self._only_model()).result() if model is None else model

    def prepare(self, task: Task) -> Row:
        if os.getpid() != self._process:
            raise UsageError("a connection does not survive a fork; call connect in this process")
        return _RemoteRow(task, request_for(task, self.model))

    def start(self, row: Row) -> None:
        assert isinstance(row, _RemoteRow)
        row.future = self._submit(self._run(row))

    def cancel(self, row: Row) -> None:
        assert isinstance(row, _RemoteRow)
        super().cancel(row)
        if row.future is not None:
            row.future.cancel()

    def _submit(self, work: Coroutine[Any, Any, T]) -> Future[T]:
        return asyncio.run_coroutine_threadsafe(work, self._loop)

    async def _only_model(self) -> str:
        listing = await self._server.get("/models")
        try:
            names = [str(each["id"]) for each in listing["data"]]
        except (KeyError, TypeError):
            raise self._server.strange(listing) from None
        if len(names) != 1:
            raise UsageError(f"{self._server.url} has the models {brief(names)}; name one as model")
        return names[0]

    async def _run(self, row: _RemoteRow) -> None:
        try:
            async with self._places:
                reply = await self._ask(row)
            # A validator is the user's code, and may be slow or call this model.
            result: Result[Any] = await asyncio.to_thread(reply.result)
        except ConstraintError as error:
            row.fail(in_our_terms(error, row.task.options))
        except Exception as error:
            row.fail(error)
        else:
            row.finish(result)

    async def _ask(self, row: _RemoteRow) -> Reply:
        path, body = row.request
        constraint = row.task.output.constraint
        if constraint is not None:
            constraint = await self._after_prompt(constraint, row.request)
            body = {**body, "structured_outputs": {"grammar": self._grammar(constraint)}}
        reply = Reply(constraint, row.task.options)
        if row.task.verb != "stream":
            whole = await self._server.post(path, body)
            if reply.read(whole) is None or not whole["choices"]:
                raise self._server.strange(whole)
            return reply
        async with aclosing(self._server.stream(path, body)) as chunks:
            async for chunk in chunks:
                if (piece := reply.read(chunk)) is None:
                    raise self._server.strange(chunk)
                if piece:
                    row.write(piece, constraint)
        if reply.finish_reason is None:
            raise ServerError(f"{self._server.url} broke off in mid-reply; see the server's log")
        return reply

    async def _after_prompt(self, constraint: Constraint, request: Request) -> Constraint:
        """Only the server has the chat template, so it is asked how the prompt ends."""
        if type(constraint)._after_prompt is Constraint._after_prompt:
            return constraint
        if "prompt" in request.body:
            return constraint._after_prompt(request.body["prompt"])
        root = self._server.url.rstrip("/").removesuffix("/v1")
        try:
            found = await self._server.post(f"{root}/tokenize", request.prompt)
            tail = {"model": self.model, "tokens": found["tokens"][-_TAIL_TOKENS:]}
            found = await self._server.post(f"{root}/detokenize", tail)
            text = str(found["prompt"])
        except (KeyError, TypeError):
            raise self._server.strange(found) from None
        except ServerError as error:
            if error.status != _NOT_FOUND:
                raise
            # As with a bare matcher, the reply may then open a section or find it open.
            return constraint
        return constraint._after_prompt(text)

    def _grammar(self, constraint: Constraint) -> str:
        if constraint not in self._grammars:
            data = json.dumps(program_to_data(constraint._program), separators=(",", ":"))
            self._grammars[constraint] = PROGRAM_PREFIX + data
        return self._grammars[constraint]


def _serve(loop: asyncio.AbstractEventLoop, server: Server) -> None:
    """Until the runner is collected."""
    loop.run_forever()
    loop.run_until_complete(server.close())
    loop.close()
