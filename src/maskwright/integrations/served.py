"""What the servers' integrations share: a request's constraint, and its state inside an engine.

An engine runs many requests in one loop, where an exception would end them all. So a
`ServedMatcher` raises nothing. One that hits a limit allows only stop tokens and accepts none,
which both engines take as the failure of that request alone.
"""

from __future__ import annotations

import json
import logging
from collections.abc import Iterable, Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ..constraint import Constraint
from ..errors import BudgetError, ConstraintError, MaskwrightError, UnsatisfiableError
from ..frontends.choice import choice
from ..frontends.grammar_text import grammar
from ..frontends.json_schema import json_schema
from ..frontends.regex import python_expr, regex
from ..frontends.structural_tag import structural_tag
from ..ir.expr import intersect
from ..ir.lexeme import pattern
from ..ir.program import Builder
from ..limits import Limits
from ..matcher import CompiledConstraint, Matcher

logger = logging.getLogger("maskwright")

Kind = Literal["json", "regex", "choice", "grammar", "structural_tag"]


class Source(NamedTuple):
    """A constraint as a request spells it: hashable, and easy to send to another process."""

    kind: Kind
    text: str
    """For a choice, the labels as a JSON array."""
    whitespace_pattern: str | None = None
    extra_keys: bool = True

    def constraint(self, limits: Limits) -> Constraint:
        if self.kind == "choice":
            return choice(json.loads(self.text), limits=limits)
        if self.kind in ("regex", "grammar"):
            return (regex if self.kind == "regex" else grammar)(self.text, limits=limits)
        make = json_schema if self.kind == "json" else structural_tag
        whitespace = _whitespace(self.whitespace_pattern, limits)
        return make(self.text, whitespace=whitespace, extra_keys=self.extra_keys, limits=limits)


def _whitespace(gap: str | None, limits: Limits) -> Any:
    if gap is None:
        return "bounded"
    if not gap:
        return "compact"
    try:
        expr = intersect(python_expr(gap, limits), python_expr(r"[ \t\r\n]*", limits))
        builder = Builder(limits)
        Constraint(builder.finish(builder.lexeme(pattern(expr))), limits)
    except UnsatisfiableError as error:
        raise ConstraintError(
            "it matches no run of spaces, tabs and line breaks", "whitespace_pattern"
        ) from error
    except ConstraintError as error:
        raise ConstraintError(str(error), "whitespace_pattern") from error
    return expr


def fitting_matcher(compiled: CompiledConstraint, room: int | None, **options: Any) -> Matcher:
    """A matcher for a reply of `room` tokens. The stop token is among them if that is possible."""
    if room is None:
        return compiled.matcher(**options)
    try:
        return compiled.matcher(max_tokens=max(room - 1, 0), **options)
    except BudgetError:
        # Classifiers ask for one token and need no stop token.
        return compiled.matcher(max_tokens=max(room, 0), **options)


def allow_only(words: NDArray[np.int32], tokens: Iterable[int]) -> None:
    words[:] = 0
    for token in tokens:
        words.view(np.uint32)[token // 32] |= np.uint32(1 << token % 32)


class ServedMatcher:
    """One request's matcher. Engines may run past the stop token; only more of them can follow."""

    def __init__(self, matcher: Matcher, stop_tokens: Sequence[int]) -> None:
        self.failure: MaskwrightError | None = None
        self._matcher = matcher
        self._stop_tokens = stop_tokens
        self._past_end = 0

    def fail(self, error: MaskwrightError) -> None:
        logger.error("A constrained request is being aborted: %s", error)
        self.failure = error

    def is_finished(self) -> bool:
        return self.failure is None and self._matcher.is_finished()

    def count_acceptable(self, tokens: Sequence[int]) -> int:
        if self.failure is not None:
            return 0
        try:
            count = 0 if self.is_finished() else self._matcher.count_acceptable(tokens)
        except MaskwrightError as error:
            self.fail(error)
            return 0
        if self.is_finished() or (count and tokens[count - 1] in self._stop_tokens):
            while count < len(tokens) and tokens[count] in self._stop_tokens:
                count += 1
        return count

    def accept_all(self, tokens: Sequence[int]) -> bool:
        """All or nothing."""
        for count, token in enumerate(tokens):
            if not self._accept(token):
                self.rollback(count)
                return False
        return self.failure is None

    def _accept(self, token: int) -> bool:
        if self.failure is not None:
            return False
        if self._matcher.is_finished():
            self._past_end += token in self._stop_tokens
            return token in self._stop_tokens
        try:
            return self._matcher.accept(token)
        except MaskwrightError as error:
            self.fail(error)
            return False

    def rollback(self, count: int) -> None:
        past_end = min(count, self._past_end)
        self._past_end -= past_end
        if self.failure is None:
            self._matcher.rollback(count - past_end)

    def fill_bitmask(self, bitmask: NDArray[np.int32], row: int) -> None:
        if self.failure is None and not self._matcher.is_finished():
            try:
                self._matcher.fill_bitmask(bitmask, row)
                return
            except MaskwrightError as error:
                self.fail(error)
        allow_only(bitmask[row], self._stop_tokens)
