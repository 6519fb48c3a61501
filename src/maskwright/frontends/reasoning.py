"""A section of free thinking between two markers, and then the answer."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..captures import Span
from ..constraint import Constraint
from ..errors import ConstraintError
from ..ir import expr
from ..ir.lexeme import pattern
from ..ir.nodes import EPSILON
from ..ir.program import Builder
from ..limits import DEFAULT_LIMITS, Limits
from ..stored import Fields
from .combinators import as_part
from .combinators.composite import Composite, check_count, check_marker
from .combinators.free_text import text_before

# Templates put a blank line, or less, between the thinking and the answer.
_GAP = pattern(expr.repeat(expr.chars((ord(char), ord(char)) for char in " \n"), 0, 2))


def reasoning(
    answer: Any,
    *,
    start: str = "<think>",
    end: str = "</think>",
    max_tokens: int | None = None,
    opened: bool | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Constraint:
    """Up to `max_tokens` tokens of free text between the markers, and then the answer.

    `opened` says whether the prompt has already written `start`. If it is None, `generate` reads
    that from the prompt, and a bare matcher allows both. The value is the answer's.
    """
    if start != "":
        check_marker("start", start)
    check_marker("end", end)
    if max_tokens is not None:
        max_tokens = check_count("max_tokens", max_tokens)
    if opened is not None and not isinstance(opened, bool):
        raise ConstraintError(f"opened must be True, False or None, not {opened!r}")
    return _Reasoning(as_part(answer, limits), start, end, max_tokens, opened, limits)


class _Reasoning(Composite, kind="reasoning"):
    _has_value = _may_think = True

    def __init__(
        self,
        answer: Constraint,
        start: str,
        end: str,
        max_tokens: int | None,
        opened: bool | None,
        limits: Limits,
    ) -> None:
        self._answer = answer
        self._start = "" if opened else start
        self._end = end
        self._max_tokens = max_tokens
        self._opened = opened
        builder = Builder(limits)
        embedded = builder.embed(answer._program, captures=True)
        opening = [builder.marker(start)] if self._start else []
        if opened is None or not opening:
            opening.append(EPSILON)
        parts = [
            builder.choice(opening),
            builder.capture("thinking", text_before(builder, end, max_tokens)),
            builder.marker(end),
            builder.lexeme(_GAP),
            builder.capture("answer", embedded, is_json=answer._is_json),
        ]
        super().__init__(builder.finish(builder.sequence(parts)), limits, answer)

    def _value(self, span: Span) -> Any:
        _, answer = span.children
        return self._answer._value(answer)

    def _thinking(self, span: Span) -> str | None:
        thinking, _ = span.children
        return thinking.text.strip()

    def _outline(self) -> Fields:
        return {"answer": self._answer}

    def _after_prompt(self, prompt: str) -> Constraint:
        start, end, tail = self._start.strip(), self._end.strip(), prompt.rstrip()
        if self._opened is not None or not start:
            return self
        # A template that turns thinking off writes an empty section.
        if tail.endswith(end) and tail[: len(tail) - len(end)].rstrip().endswith(start):
            return self._answer
        return _Reasoning(
            self._answer,
            self._start,
            self._end,
            self._max_tokens,
            tail.endswith(start),
            self._limits,
        )

    def _stored_fields(self) -> Fields:
        return {
            "answer": self._answer,
            "start": self._start,
            "end": self._end,
            "max_tokens": self._max_tokens,
            "opened": self._opened,
            "limits": asdict(self._limits),
        }

    @classmethod
    def _from_stored(cls, fields: Fields) -> Constraint:
        section = fields["start"], fields["end"], fields["max_tokens"], fields["opened"]
        return cls(fields["answer"], *section, Limits(**fields["limits"]))
