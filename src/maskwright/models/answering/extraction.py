"""Answers from a `Source`: cuts it to fit the model, and reads each piece."""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any

from ...errors import OutputError, UnsatisfiableError, UsageError
from ...frontends.json_schema.constraint import JsonSchema
from ..backends.base import Backend
from ..control_names import encode
from ..job import Job, Wrote
from ..prompts import render
from ..result import Result
from ..rows import Task
from .assembly import Assembly
from .conversation import Conversation
from .drafts import write_draft
from .forms import NULL
from .pieces import Piece, cut
from .reading import Reading
from .source_prompts import SourcePrompts

# For tokens that join differently once the text stands in the prompt, and a wrapper's key.
_SPARE_TOKENS = 16


class Extraction:
    """Making one refuses whatever can be refused before the model runs."""

    def __init__(self, task: Task, backend: Backend) -> None:
        self._backend = backend
        self._text: str = task.prompt.text
        self._whole = task.output.about(self._text)
        self._assembly = Assembly(self._whole, self._text, task)
        self._asked, self._form = self._assembly.asked, self._assembly.form
        self._conversation = Conversation(backend, task.options)
        self._prompts = SourcePrompts(task.prompt, self._asked, self._form, self._conversation)
        options = task.options
        if options.leave_loops is None and options.beams == options.particles == 1:
            options = replace(options, leave_loops=True)
        self._task = task._replace(options=options)
        self._pieces = self._cut()
        if len(self._pieces) > 1:
            self._task = self._task._replace(is_scored=True)
        if task.verb != "stream" or not self._can_stream():
            self._task = self._task._replace(verb="generate")
        self._first = self._reading(self._pieces[0], None)

    def job(self) -> Job[Result[Any]]:
        readings, drafts = [], []
        for piece in self._pieces:
            draft = None
            if self._task.options.draft:
                prompt = self._prompts.for_draft(piece.text)
                draft = yield from write_draft(prompt, self._task, self._backend)
                drafts.append(draft)
            is_made = piece is self._pieces[0] and draft is None
            if (reading := self._first if is_made else self._reading(piece, draft)) is not None:
                yield from self._streamed(reading.read())
                readings.append(reading)
        if not readings:
            raise OutputError("no one piece of the source holds a whole answer; shorten it", "")
        result = yield from self._assembly.finish(readings)
        return replace(result, reasoning=result.reasoning or "\n\n".join(drafts) or None)

    def _reading(self, piece: Piece, draft: str | None) -> Reading | None:
        constraint = self._asked
        if isinstance(constraint, JsonSchema) and constraint._options and len(self._pieces) > 1:
            try:
                constraint = constraint._like(constraint._outline()["schema"], piece.text)
            except UnsatisfiableError:
                return None
        prompt = self._prompts.about(piece.text, draft)
        return Reading(piece, prompt, constraint, self._form, self._task, self._backend)

    def _cut(self) -> list[Piece]:
        context = self._backend.context_size
        if context is None:
            return [Piece(self._text, 0)]
        if self._room(context) < context // 4 and self._prompts.are_made_up:
            self._prompts.examples = []
        if (room := self._room(context)) <= 0:
            raise UsageError(
                f"the instructions, examples and fields leave the source no room in the model's "
                f"{context:,} tokens; shorten them"
            )
        if not self._text.strip():
            return [Piece("", 0)]
        return list(cut(self._text, room, self._count))

    def _room(self, context: int) -> int:
        options = self._task.options
        with suppress(UsageError):
            asking = len(render(self._prompts.about(""), self._backend, options).tokens)
            answer = min(options.max_tokens, context // 4)
            return context - asking - answer - options.draft - _SPARE_TOKENS
        render("?", self._backend, options)  # Raises for every fault but the length.
        return 0

    def _count(self, text: str) -> int:
        return len(encode(self._conversation.as_data(text), self._backend, templated=True))

    def _can_stream(self) -> bool:
        """Whether what the model writes is the answer's text, and stays so."""
        if len(self._pieces) > 1 or self._task.options.retries:
            return False
        if self._form is None:
            return True
        parts = self._form.parts(self._text)
        return not self._form.is_wrapper and all(
            slot.is_required or ((part := parts[slot.key]) and part.matches(NULL))
            for slot in self._form.slots
        )

    def _streamed(self, job: Job[None]) -> Job[None]:
        """Partial values are read by the caller's constraint, and not by the form's."""
        reply: Any = None
        with suppress(StopIteration):
            while True:
                asked = job.send(reply)
                reply = yield Wrote(asked.piece, self._whole) if isinstance(asked, Wrote) else asked
