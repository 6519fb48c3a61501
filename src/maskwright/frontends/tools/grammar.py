"""Lowers a format and the grammars of the tools' arguments to one program."""

from __future__ import annotations

import json
from collections.abc import Mapping

from ...ir import expr
from ...ir.lexeme import pattern
from ...ir.nodes import EPSILON, Edge, Symbol
from ...ir.program import Builder
from ..combinators import separated
from ..combinators.free_text import without
from .formats import ID_LENGTH, Format, Pieces, Prose, spellings

_ID = expr.repeat(
    expr.chars([(ord("0"), ord("9")), (ord("A"), ord("Z")), (ord("a"), ord("z"))]),
    ID_LENGTH,
    ID_LENGTH,
)
_BLANKS = expr.repeat(expr.chars((ord(char), ord(char)) for char in " \t\r\n"))
_LIKE_JSON = expr.concat(_BLANKS, expr.literal("{"), expr.ANY_TEXT)


def lower_calls(
    builder: Builder, form: Format, arguments: Mapping[str, Symbol], *, free: bool, parallel: bool
) -> Symbol:
    """One or more calls or, if `free`, text in which calls may stand."""
    middle = builder.sequence(
        [_optional_id(builder, form.id_after_name), *_fixed(builder, form.before_arguments)]
    )
    named = [
        builder.sequence(
            [_name(builder, name, form), middle, builder.capture("arguments", symbol, is_json=True)]
        )
        for name, symbol in arguments.items()
    ]
    call = builder.sequence(
        [
            *_fixed(builder, form.before_name),
            builder.choice(named),
            _optional_id(builder, form.id_after_arguments),
            *_fixed(builder, form.after_arguments),
        ]
    )
    call = builder.capture("call", call)
    around = free and parallel and form.prose is Prose.AROUND
    if parallel and not around:
        call = separated(builder, call, builder.sequence(_fixed(builder, form.separator)), 1, None)
    calls = builder.sequence([*_fixed(builder, form.opening), call, *_fixed(builder, form.closing)])
    if not free:
        return calls

    prose = without([form.trigger])
    if form.prose is Prose.INSTEAD:
        text = builder.lexeme(pattern(expr.intersect(prose, expr.complement(_LIKE_JSON))))
        return builder.choice([text, calls])
    text = builder.lexeme(pattern(prose))
    return builder.rule(
        [Edge(0, text, 1), Edge(1, calls, 0 if around else 2)], [1] if around else [1, 2]
    )


def _name(builder: Builder, name: str, form: Format) -> Symbol:
    spelled = json.dumps(name, ensure_ascii=False) if form.quoted_name else name
    return builder.capture("name", builder.literals([spelled]), name, is_json=form.quoted_name)


def _fixed(builder: Builder, pieces: Pieces) -> list[Symbol]:
    return [
        builder.choice([builder.marker(text) if text else EPSILON for text in spellings(piece)])
        for piece in pieces
    ]


def _optional_id(builder: Builder, sides: tuple[str, str] | None) -> Symbol:
    if sides is None:
        return EPSILON
    before, after = _fixed(builder, sides)
    return builder.choice(
        [
            builder.sequence([before, builder.capture("id", builder.lexeme(pattern(_ID))), after]),
            EPSILON,
        ]
    )
