"""Constraints made of other constraints. A part is a constraint, a type, or a str of fixed text."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import asdict
from typing import Any

from ...captures import Span
from ...constraint import Constraint
from ...errors import ConstraintError, brief
from ...ir.nodes import EPSILON, Edge, Symbol
from ...ir.program import Builder
from ...limits import DEFAULT_LIMITS, Limits, check_source_size
from ...stored import Fields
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
    at_least = check_count("at_least", at_least)
    if at_most is not None:
        at_most = check_count("at_most", at_most)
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
        max_tokens = check_count("max_tokens", max_tokens)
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


class _Sequence(Composite, kind="sequence"):
    def __init__(self, parts: Sequence[Constraint], limits: Limits) -> None:
        self._parts = parts
        # The value is the text, so only the thinking at its beginning needs captures.
        self._may_think = bool(parts) and parts[0]._may_think
        builder = Builder(limits)
        symbols = _embed(builder, parts, captured=parts[: self._may_think])
        if self._may_think:
            symbols[0] = builder.capture("part", symbols[0])
        super().__init__(builder.finish(builder.sequence(symbols)), limits, *parts)

    def _thinking(self, span: Span) -> str | None:
        return self._parts[0]._thinking(span.children[0]) if self._may_think else None

    def _after_prompt(self, prompt: str) -> Constraint:
        if not self._parts or (first := self._parts[0]._after_prompt(prompt)) is self._parts[0]:
            return self
        return _Sequence([first, *self._parts[1:]], self._limits)

    def _outline(self) -> Fields:
        return {"parts": self._parts}

    def _for_template(self, template: str) -> Constraint:
        return _Sequence([part._for_template(template) for part in self._parts], self._limits)

    def _stored_fields(self) -> Fields:
        return {"parts": list(self._parts), "limits": asdict(self._limits)}

    @classmethod
    def _from_stored(cls, fields: Fields) -> Constraint:
        return cls(fields["parts"], Limits(**fields["limits"]))


class _Alternatives(Composite, kind="one_of"):
    def __init__(self, options: Sequence[Constraint], limits: Limits) -> None:
        self._options = options
        self._has_value = any(option._has_value for option in options)
        self._may_think = any(option._may_think for option in options)
        builder = Builder(limits)
        symbols = _embed(builder, options, captured=options)
        captures: dict[Constraint, Symbol] = {}
        for index, (option, symbol) in enumerate(zip(options, symbols, strict=True)):
            if option not in captures:
                captures[option] = builder.capture("option", symbol, index, is_json=option._is_json)
        super().__init__(builder.finish(builder.choice([*captures.values()])), limits, *options)

    def _value(self, span: Span) -> Any:
        if not self._has_value:
            return span.text
        (option,) = span.children
        return self._options[int(option.label)]._value(option)

    def _thinking(self, span: Span) -> str | None:
        if not self._may_think:
            return None
        (option,) = span.children
        return self._options[int(option.label)]._thinking(option)

    def _after_prompt(self, prompt: str) -> Constraint:
        options = [option._after_prompt(prompt) for option in self._options]
        return self if options == self._options else _Alternatives(options, self._limits)

    def _outline(self) -> Fields:
        return {"options": self._options}

    def _for_template(self, template: str) -> Constraint:
        return _Alternatives([each._for_template(template) for each in self._options], self._limits)

    def _stored_fields(self) -> Fields:
        return {"options": list(self._options), "limits": asdict(self._limits)}

    @classmethod
    def _from_stored(cls, fields: Fields) -> Constraint:
        return cls(fields["options"], Limits(**fields["limits"]))


def _as_parts(parts: Sequence[Any], limits: Limits) -> list[Constraint]:
    check_source_size(sum(len(part) for part in parts if isinstance(part, str)), limits)
    made: dict[int, Constraint] = {}
    for index, part in enumerate(parts):
        if id(part) not in made:
            with errors_within(f"part {index}"):
                made[id(part)] = as_part(part, limits)
    return [made[id(part)] for part in parts]


def _embed(
    builder: Builder, parts: Sequence[Constraint], *, captured: Sequence[Constraint] = ()
) -> list[Symbol]:
    """Only the `captured` parts keep their captures."""
    kept = set(captured)
    # The first to be embedded needs no copy, so the largest goes first.
    distinct = sorted(dict.fromkeys(parts), key=lambda part: -len(part._program.nodes))
    symbols = {part: builder.embed(part._program, captures=part in kept) for part in distinct}
    return [symbols[part] for part in parts]
