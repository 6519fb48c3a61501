"""Takes the values of an output from one piece of a source.

Each quote field of a form is asked for alone, and then the fields are settled against each other.
The model writes the other fields between those, in one answer.
"""

from __future__ import annotations

from contextlib import suppress
from dataclasses import replace
from typing import Any, NamedTuple

from ...constraint import Constraint
from ...errors import BudgetError, UnsatisfiableError
from ...frontends.json_schema import JSON
from ..answer import Answer, begin
from ..backends.base import Backend, Session
from ..job import Job
from ..prompts import Prompt, render
from ..result import FieldResult
from ..rows import Task
from ..spelling import spell
from .confidence import field_results
from .conversation import Conversation
from .forms import ANSWER, NULL, Form, dump
from .pieces import Piece, starts_in
from .places import Places
from .quote_search import Found, search_quotes
from .retries import Rejections
from .settling import Settled, settle
from .together import together
from .writing import write

# A form has a search for each of its fields, so each is narrower.
_WIDTH_ALONE, _WIDTH_IN_A_FORM = 4, 3


class Value(NamedTuple):
    """A field of a form, or else the whole output. Pointers are those of the whole output."""

    text: str
    fields: dict[str, FieldResult]
    starts: dict[str, int]
    """Where its strings stand in the whole source."""


class Reading:
    """`constraint` is the output's, with its quotes from this piece."""

    def __init__(
        self,
        piece: Piece,
        prompt: Prompt,
        constraint: Constraint | None,
        form: Form | None,
        task: Task,
        backend: Backend,
    ) -> None:
        self._piece = piece
        self._prompt = prompt
        self._constraint = constraint
        self._form = form
        self._task = task
        self._backend = backend
        self._rejections = Rejections(Conversation(backend, task.options))
        self._parts = {} if form is None else form.parts(piece.text)
        self._found: dict[str, Found] | None = None
        self._settled: dict[str, Settled] = {}
        self._is_framed = False
        self.values: dict[str, Value] = {}
        """By pointer. An optional field that cannot be null is absent instead."""
        self.answer = self._begin(prompt, constraint)

    def read(self) -> Job[None]:
        if self._form is not None:
            if self._found is None:
                self._found = yield from self._search(self._form)
            optional = [slot.key for slot in self._form.slots if self._may_lack(slot.key)]
            self._settled = settle(self._found, optional, self._piece.text)
        self.answer = self._rejections.begin(self._prompt, self._begin_best)
        if (text := self._settled_text()) is None or not _dictate(self.answer, text):
            self.answer = yield from write(self.answer, self._task, self._rejections.bans)
        self.values = self._read_values()

    def reject(self, pointer: str, complaint: str) -> None:
        """The next reading gives another value there."""
        for slot in self._form.slots if self._form and self._found else ():
            if slot.key in self._settled and slot.pointer == pointer:
                assert self._found is not None
                phrases = self._found[slot.key].phrases
                if phrases.pop(self._settled[slot.key].phrase or "", None) is None:
                    del self._found[slot.key]
        if self._settled and pointer not in self._places().spans.keys() - {""}:
            # No one field is to blame, so the model must write them all, having heard why.
            self._found = self._found if self._form and self._form.is_wrapper else {}
        self._rejections.note(self.answer, self._places(), self._framed(pointer), complaint)

    def unsettled_answer(self) -> Answer:
        """The same tokens, under the mask that the model would have met with nothing settled."""
        if not self._settled or self._form is None:
            return self.answer
        answer = self._begin(self._prompt, self._form.frame(self._parts), self._extra_tokens())
        return answer if _dictate(answer, self.answer.text_reader().read()) else self.answer

    def _search(self, form: Form) -> Job[dict[str, Found]]:
        options, vocabulary = self._task.options, self._backend.vocabulary
        if options.temperature:
            return {}
        session = Session(render(self._prompt, self._backend, options).encoded)
        least = _WIDTH_ALONE if len(form.slots) == 1 else _WIDTH_IN_A_FORM
        searches = {
            slot.key: search_quotes(
                session.extended(opening),
                part.compile(vocabulary),
                width=max(least, options.beams, options.particles),
                max_tokens=self.answer.max_tokens,
            )
            for slot in form.slots
            if slot.is_quote
            and (part := self._parts[slot.key]) is not None
            and (opening := spell(f'{{{dump(slot.key)}: "', vocabulary))
        }
        return dict(zip(searches, (yield from together(list(searches.values()))), strict=True))

    def _may_lack(self, key: str) -> bool:
        assert self._form is not None
        part = self._parts[key]
        is_required = any(slot.is_required for slot in self._form.slots if slot.key == key)
        return not is_required or part is None or part.matches(NULL)

    def _begin_best(self, prompt: Prompt) -> Answer:
        """Where the budget has no room for what was settled, less is taken as given."""
        if self._form is not None:
            settled = {key: dump(each.phrase) for key, each in self._settled.items()}
            for given in (settled, {}):
                with suppress(BudgetError, UnsatisfiableError):
                    frame = self._form.frame(self._parts | given)
                    answer, self._is_framed = self._begin(prompt, frame, self._extra_tokens()), True
                    return answer
                self._settled = {}
        self._is_framed = False
        return self._begin(prompt, self._constraint)

    def _begin(self, prompt: Prompt, constraint: Constraint | None, extra: int = 0) -> Answer:
        options = self._task.options
        compiled = None if constraint is None else constraint.compile(self._backend.vocabulary)
        budgeted = replace(options, max_tokens=options.max_tokens + extra)
        return begin(prompt, compiled, self._backend, budgeted)

    def _extra_tokens(self) -> int:
        """A wrapper's key is no part of the answer."""
        if self._form is None or not self._form.is_wrapper:
            return 0
        return len(spell(f"{{{dump(ANSWER)}:", self._backend.vocabulary) or ())

    def _settled_text(self) -> str | None:
        """The whole answer, if nothing is left for the model to write."""
        if self._form is None or len(self._settled) < len(self._form.slots) or self.answer.tokens:
            return None
        return dump({slot.key: self._settled[slot.key].phrase for slot in self._form.slots})

    def _places(self) -> Places:
        return Places(self.answer, JSON if self._is_framed else self.answer.constraint)

    def _framed(self, pointer: str) -> str:
        is_wrapped = self._is_framed and self._form is not None and self._form.is_wrapper
        return f"/{ANSWER}{pointer}" if is_wrapped else pointer

    def _read_values(self) -> dict[str, Value]:
        self.answer.check_whole()
        places = self._places()
        fields = field_results(self.answer, places)
        starts = starts_in(self._piece, places.spans)
        if self._form is None or not self._is_framed:
            return {"": Value(self.answer.text_reader().read(), fields, starts)}
        values = {}
        for slot in self._form.slots:
            inner = self._framed(slot.pointer)
            text, part = places.spans[inner].text, self._parts[slot.key]
            if text == NULL and not (part and part.matches(NULL)):
                continue
            value = Value(text, *(moved(each, inner, slot.pointer) for each in (fields, starts)))
            if (settled := self._settled.get(slot.key)) is not None:
                value.fields[slot.pointer] = FieldResult(settled.probability, False)
                if settled.phrase is not None:
                    value.starts[slot.pointer] = self._piece.start + settled.start
            values[slot.pointer] = value
        return values


def moved(by_pointer: dict[str, Any], old: str, new: str) -> dict[str, Any]:
    """The entries at and within one pointer, as if they stood at another."""
    return {
        new + pointer[len(old) :]: entry
        for pointer, entry in by_pointer.items()
        if f"{pointer}/".startswith(f"{old}/")
    }


def _dictate(answer: Answer, text: str) -> bool:
    """Writes a whole answer without the model, if its own tokens fit the budget."""
    tokens = spell(text, answer.vocabulary)
    if tokens is None or answer.matcher is None or len(tokens) > answer.max_tokens:
        return False
    if answer.matcher.count_acceptable(tokens) < len(tokens):
        return False
    for token in [*tokens, answer.vocabulary.stop_tokens[0]]:
        answer.write(token)
    return True
