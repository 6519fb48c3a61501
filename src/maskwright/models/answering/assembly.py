"""Puts what was read from the pieces of a source together, and loads it as one value."""

from __future__ import annotations

import math
from dataclasses import replace
from typing import Any, cast

from ...constraint import Constraint
from ...errors import OutputError
from ...frontends.json_schema import JSON, json_schema
from ...frontends.python_types import TypeConstraint
from ..job import Job
from ..result import FieldResult, Result
from ..rows import Task
from ..spelling import spell
from ..trace import trace_answer
from .forms import form_of
from .loops import budget_warning
from .merging import merged
from .places import source_places, spans_of
from .reading import Reading, Value
from .retries import blame
from .traced_fields import with_fields


class Assembly:
    """`whole` is the caller's constraint, with its quotes from the whole source."""

    def __init__(self, whole: Constraint | None, source: str | None, task: Task) -> None:
        self._whole = whole
        self._text = source
        self._task = task
        self._is_bare_quote = whole is not None and "quote" in whole._outline()
        self.asked = whole
        """What the model writes under. A bare quote is asked for as a JSON string."""
        if self._is_bare_quote:
            self.asked = json_schema({"type": "string", "x-quote": True}, source=source)
        self.form = form_of(self.asked)

    def finish(self, readings: list[Reading]) -> Job[Result[Any]]:
        """The pieces have been read once."""
        result = yield from self._accepted(readings)
        if self._task.verb != "trace":
            return result
        surest = max(readings, key=lambda reading: _probability(reading.values))
        trace = replace((yield from trace_answer(surest.unsettled_answer())), text=result.text)
        starts = _starts(self._merged(readings))
        traced = with_fields(trace, self._whole, result.fields, self._text, starts)
        return replace(result, value=traced)

    def _accepted(self, readings: list[Reading]) -> Job[Result[Any]]:
        retries = self._task.options.retries
        while True:
            values = self._merged(readings)
            try:
                return self._result(values, readings)
            except OutputError as error:
                error.budget_changed = any(each.answer.budget_changed for each in readings)
                if not retries and self._task.verb == "trace":
                    # A trace is most wanted where an answer is rejected.
                    return Result(None, error.text, [], None, False, fields=_fields(values))
                if not retries:
                    raise
                spans = spans_of(self._joined(values), self.asked)
                pointer, complaint = blame(error, spans)
            retries -= 1
            blamed = [key for key in values if f"{pointer}/".startswith(f"{key}/")] or [*values]
            guilty = [
                each
                for each in readings
                if any(each.values.get(key) is values[key] for key in blamed)
            ]
            for reading in guilty or readings:
                reading.reject(pointer, complaint)
                yield from reading.read()

    def _merged(self, readings: list[Reading]) -> dict[str, Value]:
        # A piece that had to do without the form gives the whole output as one value.
        apart = [reading.values for reading in readings if "" not in reading.values]
        if not apart:
            found = [reading.values[""] for reading in readings]
            return {
                "": merged(found, "", lambda text: bool(self.asked and self.asked.matches(text)))
            }
        assert self.form is not None
        parts = self.form.parts(self._text) if len(apart) > 1 else {}
        return {
            slot.pointer: merged(found, slot.pointer, (parts.get(slot.key) or JSON).matches)
            for slot in self.form.slots
            if (found := [values[slot.pointer] for values in apart if slot.pointer in values])
        }

    def _joined(self, values: dict[str, Value]) -> str:
        if "" in values or self.form is None:
            return values[""].text
        return self.form.text({pointer: value.text for pointer, value in values.items()})

    def _result(self, values: dict[str, Value], readings: list[Reading]) -> Result[Any]:
        text, whole, vocabulary = self._joined(values), self._whole, readings[0].answer.vocabulary
        if self._is_bare_quote:
            text = JSON._parse(text)
        # Loading trusts its text, and this one was put together outside the caller's mask.
        if self.form is not None and whole is not None and not whole.matches(text):
            raise OutputError(f"the fields do not fit together: {whole.explain(text)}", text)
        value: Any = text
        thinking = None
        if isinstance(whole, TypeConstraint) or (whole and self._is_bare_quote):
            value = cast(TypeConstraint, whole)._parse_at(text, _starts(values))
        elif whole is not None:
            value, thinking = whole._parse_with_thinking(text)
        answers = [reading.answer for reading in readings]
        changed = [answer for answer in answers if answer.budget_changed]
        tokens = answers[0].tokens
        if text != answers[0].text_reader().read():
            tokens = spell(text, vocabulary) or []
        warning = budget_warning(changed[0]) if changed else None
        places = source_places(text, whole, _starts(values))
        result = Result(
            value, text, tokens, thinking, bool(changed), places=places, _warning=warning
        )
        if not self._task.is_scored:
            return result
        probability = _probability(values)
        fields = {"": FieldResult(probability, bool(changed))} | _fields(values)
        logprob = math.log(probability) if probability else -math.inf
        return replace(result, logprob=logprob, fields=fields)


def _probability(values: dict[str, Value]) -> float:
    return math.prod(value.fields[pointer].probability for pointer, value in values.items())


def _fields(values: dict[str, Value]) -> dict[str, FieldResult]:
    return {pointer: each for value in values.values() for pointer, each in value.fields.items()}


def _starts(values: dict[str, Value]) -> dict[str, int]:
    return {pointer: each for value in values.values() for pointer, each in value.starts.items()}
