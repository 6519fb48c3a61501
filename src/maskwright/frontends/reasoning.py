"""A section of free thinking between two markers, and then the answer."""

from __future__ import annotations

from typing import Any

from ..constraint import Constraint
from ..errors import ConstraintError
from ..ir import expr
from ..ir.lexeme import pattern
from ..ir.nodes import EPSILON
from ..ir.program import Builder
from ..limits import DEFAULT_LIMITS, Limits
from .combinators import as_part
from .combinators.composite import Composite, check_count, check_marker
from .combinators.free_text import text_before

# Templates put a blank line, or less, between the thinking and the answer.
_GAP_CHARACTERS = " \n"
_MOST_GAP = 2
_GAP = pattern(
    expr.repeat(expr.chars((ord(char), ord(char)) for char in _GAP_CHARACTERS), 0, _MOST_GAP)
)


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
        check_count("max_tokens", max_tokens)
    if opened is not None and not isinstance(opened, bool):
        raise ConstraintError(f"opened must be True, False or None, not {opened!r}")
    return _Reasoning(as_part(answer, limits), start, end, max_tokens, opened, limits)


class _Reasoning(Composite):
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
        opening = [builder.marker(start)] if self._start else []
        if opened is None or not opening:
            opening.append(EPSILON)
        parts = [
            builder.choice(opening),
            text_before(builder, end, max_tokens),
            builder.marker(end),
            builder.lexeme(_GAP),
            builder.embed(answer._program),
        ]
        super().__init__(builder.finish(builder.sequence(parts)), limits, answer)

    def _parse(self, text: str) -> Any:
        return self._answer._parse(self._split(text)[1])

    def _reasoning(self, text: str) -> str | None:
        return self._split(text)[0].strip()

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

    def _split(self, text: str) -> tuple[str, str]:
        """The thinking and the answer. The gap, and a marker that overlaps itself, leave a few
        places where the answer could begin."""
        text = text.removeprefix(self._start)
        first = text.find(self._end)
        if first < 0:
            return text, ""
        splits = []
        for at in range(first, first + len(self._end)):
            if text.startswith(self._end, at):
                rest = text[at + len(self._end) :]
                gap = min(len(rest) - len(rest.lstrip(_GAP_CHARACTERS)), _MOST_GAP)
                splits += [(text[:at], rest[skipped:]) for skipped in range(gap, -1, -1)]
        if len(splits) == 1:
            return splits[0]
        fitting = (split for split in splits if self._answer._matches_output(split[1]))
        return next(fitting, splits[0])
