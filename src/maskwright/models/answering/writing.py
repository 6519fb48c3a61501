"""Writes one answer to its end, by the search that the options ask for."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ..answer import Answer
from ..backends.base import Read, Tokens
from ..backends.logits import Logits
from ..beams import search_beams
from ..decoding import decode
from ..job import Job, Wrote
from ..rows import Task
from ..sampling import Sampler
from .confidence import forced_reads, score_forced, scored
from .loops import find_exit, loop_at_end
from .particles import weigh_particles

Bans = Mapping[Tokens, set[int]]
"""For some beginnings of an answer, the tokens not to go on with."""


def write(answer: Answer, task: Task, bans: Bans | None = None) -> Job[Answer]:
    """Gives the finished answer, which after a search is a fork of the one given."""
    options = task.options
    if options.beams > 1:
        answer = yield from search_beams(answer, options.beams)
    elif options.particles > 1:
        answer = yield from weigh_particles(answer, options, task.index)
    else:
        pilot = _Pilot(answer, task, bans or {})
        decoding = decode(pilot, streamed=task.verb == "stream")
        yield from _with_logits_from(pilot.next_logits, decoding)
    return (yield from scored(answer)) if task.is_scored else answer


class _Pilot(Sampler):
    """Stands between the decoding loop and the network, where it can score and steer."""

    def __init__(self, answer: Answer, task: Task, bans: Bans) -> None:
        super().__init__(answer, task.options, task.index)
        self._task = task
        self._bans = bans
        self._settled = 0
        """This many tokens stay, whatever loop they are in."""
        self._exit: int | None = None

    def next_logits(self) -> Job[Logits]:
        answer = self.answer
        if self._options.leave_loops and len(answer.tokens) >= self._settled:
            yield from self._leave_loop()
        if self._bans:
            answer.banned.update(self._bans.get(tuple(answer.tokens), ()))
        reads = forced_reads(answer) if self._task.is_scored else []
        *found, logits = yield [*reads, Read(answer.session())]
        score_forced(answer, reads, found)
        return logits

    def _leave_loop(self) -> Job[None]:
        answer = self.answer
        if (loop := loop_at_end(answer.tokens)) is None:
            return
        # What a stream has handed out cannot be taken back.
        earliest = len(answer.tokens) if self._task.verb == "stream" else self._settled
        found = yield from find_exit(answer, loop, earliest)
        if found is None:
            self._settled = len(answer.tokens) + len(loop.cycle)
            return
        answer.rewind(min(len(answer.tokens), len(found.before)))
        for token in found.before[len(answer.tokens) :]:
            answer.write(token)
        if not answer.is_cut_off:
            self._exit, self._settled = found.token, len(found.before) + 1

    def _pick(self, logits: Logits) -> int:
        token, self._exit = self._exit, None
        return super()._pick(logits) if token is None else token


def _with_logits_from(source: Callable[[], Job[Logits]], decoding: Job[Answer]) -> Job[None]:
    reply: Any = None
    while True:
        try:
            asked = decoding.send(reply)
        except StopIteration:
            return
        reply = (yield asked) if isinstance(asked, Wrote) else [(yield from source())]
