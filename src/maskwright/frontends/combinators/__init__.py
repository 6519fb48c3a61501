"""Constraints made of other constraints. A part is a constraint, a type, or a str of fixed text."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...constraint import Constraint
from ...errors import ConstraintError, brief
from ...ir.nodes import EPSILON, Edge, Symbol
from ...ir.program import Builder
from ...limits import DEFAULT_LIMITS, Limits, check_source_size
from ..choice import choice
from ..python_types import from_type
from .composite import Composite, check_count, check_marker, errors_within
from .free_text import text_before


def sequence(*parts: Any, limits: Limits = DEFAULT_LIMITS) -> Constraint:
    """The parts, one after another, with nothing between them. The value is the whole text."""
    return _Sequence(_as_parts(parts, limits), limits)


def one_of(*options: Any, limits: Limits = DEFAULT_LIMITS) -> Constraint:
    """Any one of the options. The value is that of the first option which the text fits."""
    if not options:
        raise ConstraintError("one_of needs at least one option")
    return _Alternatives(_as_parts(options, limits), limits)


def repeat(
    part: Any,
    *,
    at_least: int = 0,
    at_most: int | None = None,
    separator: Any = "",
    limits: Limits = DEFAULT_LIMITS,
) -> Constraint:
    """The part several times, with the separator between. The value is the whole text."""
    check_count("at_least", at_least)
    if at_most is not None:
        check_count("at_most", at_most)
        if at_most < at_least:
            raise ConstraintError(
                f"at_most={brief(at_most)} is less than at_least={brief(at_least)}"
            )
    parts = [as_part(part, limits), as_part(separator, limits)]
    builder = Builder(limits)
    body, between = _embed(builder, parts)
    start = separated(builder, body, EPSILON if separator == "" else between, at_least, at_most)
    return Composite(builder.finish(start), limits, *parts)


def text_until(
    marker: str, *, max_tokens: int | None = None, limits: Limits = DEFAULT_LIMITS
) -> Constraint:
    """Free text of at most `max_tokens` tokens, and then the marker, which the text cannot hold."""
    check_marker("the marker", marker)
    if max_tokens is not None:
        check_count("max_tokens", max_tokens)
    builder = Builder(limits)
    start = builder.sequence([text_before(builder, marker, max_tokens), builder.marker(marker)])
    return Composite(builder.finish(start), limits)


def special_token(token: str | int, *, limits: Limits = DEFAULT_LIMITS) -> Constraint:
    """One whole token, by its name or its id. `compile` refuses a vocabulary that lacks it."""
    if type(token) is not int:
        check_marker("a token's name", token)
    builder = Builder(limits)
    return Composite(builder.finish(builder.tokens([token])), limits)


def as_part(part: Any, limits: Limits) -> Constraint:
    if isinstance(part, Constraint):
        return part
    return (
        choice([part], limits=limits) if isinstance(part, str) else from_type(part, limits=limits)
    )


def separated(
    builder: Builder, body: Symbol, separator: Symbol, least: int, most: int | None
) -> Symbol:
    if separator == EPSILON or most == 0:
        return builder.repeat(body, least, most)
    more = builder.repeat(
        builder.sequence([separator, body]), max(least - 1, 0), None if most is None else most - 1
    )
    return builder.rule([Edge(0, body, 1), Edge(1, more, 2)], [2] if least else [0, 2])


class _Sequence(Composite):
    def __init__(self, parts: Sequence[Constraint], limits: Limits) -> None:
        self._parts = parts
        builder = Builder(limits)
        super().__init__(builder.finish(builder.sequence(_embed(builder, parts))), limits, *parts)

    def _reasoning(self, text: str) -> str | None:
        return self._parts[0]._reasoning(text) if self._parts else None

    def _after_prompt(self, prompt: str) -> Constraint:
        if not self._parts or (first := self._parts[0]._after_prompt(prompt)) is self._parts[0]:
            return self
        return _Sequence([first, *self._parts[1:]], self._limits)


class _Alternatives(Composite):
    def __init__(self, options: Sequence[Constraint], limits: Limits) -> None:
        self._options = options
        builder = Builder(limits)
        super().__init__(builder.finish(builder.choice(_embed(builder, options))), limits, *options)

    def _parse(self, text: str) -> Any:
        option = self._option_for(text)
        return text if option is None else option._parse(text)

    def _reasoning(self, text: str) -> str | None:
        option = self._option_for(text)
        return None if option is None else option._reasoning(text)

    def _after_prompt(self, prompt: str) -> Constraint:
        options = [option._after_prompt(prompt) for option in self._options]
        return self if options == self._options else _Alternatives(options, self._limits)

    def _option_for(self, text: str) -> Constraint | None:
        """None if the text holds a token that an option gave by id, as it shows there by name."""
        return next((option for option in self._options if option._matches_output(text)), None)


def _as_parts(parts: Sequence[Any], limits: Limits) -> list[Constraint]:
    check_source_size(sum(len(part) for part in parts if isinstance(part, str)), limits)
    made: dict[int, Constraint] = {}
    for index, part in enumerate(parts):
        if id(part) not in made:
            with errors_within(f"part {index}"):
                made[id(part)] = as_part(part, limits)
    return [made[id(part)] for part in parts]


def _embed(builder: Builder, parts: Sequence[Constraint]) -> list[Symbol]:
    # The first to be embedded needs no copy, so the largest goes first.
    distinct = sorted(dict.fromkeys(parts), key=lambda part: -len(part._program.nodes))
    symbols = {part: builder.embed(part._program) for part in distinct}
    return [symbols[part] for part in parts]
