"""Lowers a format and the grammars of the tools' arguments to one program."""

from __future__ import annotations

import json
from collections.abc import Mapping

from ...ir import expr
from ...ir.lexeme import pattern
from ...ir.nodes import EPSILON, Edge, Symbol
from ...ir.program import Builder
from ..combinators import separated
from ..combinators.free_text import GAP, one_of_characters, without
from .formats import Either, Format, Piece, Pieces, Prose, Slot

_DIGIT = expr.chars([(ord("0"), ord("9"))])
_ALPHANUMERIC = expr.chars([(ord("0"), ord("9")), (ord("A"), ord("Z")), (ord("a"), ord("z"))])
_IDS = {
    Slot.ID: pattern(expr.repeat(expr.union(_ALPHANUMERIC, one_of_characters("_-.:")), 1, 64)),
    Slot.NINE_CHARACTER_ID: pattern(expr.repeat(_ALPHANUMERIC, 9, 9)),
}
_OTHERS = {Slot.NUMBER: pattern(expr.repeat(_DIGIT, 1, 4)), Slot.GAP: GAP}
_BLANKS = expr.repeat(one_of_characters(" \t\r\n"))
_OF_ONE_TOOL = (Slot.NAME, Slot.QUOTED_NAME, Slot.NAME_AGAIN, Slot.ARGUMENTS)


def lower_calls(
    builder: Builder, form: Format, arguments: Mapping[str, Symbol], *, free: bool, parallel: bool
) -> Symbol:
    """One or more calls or, if `free`, text in which calls may stand."""
    lowering = _Lowering(builder, form, arguments)
    row = lowering.row
    calls = builder.capture("call", lowering.call())
    around = free and parallel and form.prose is Prose.AROUND
    if parallel and not around and form.separator is not None:
        calls = separated(builder, calls, row(form.separator), 1, None)
    calls = builder.sequence([calls, row(form.closing)])
    opened = builder.sequence([row(form.opening), calls])
    if not free:
        return builder.sequence([row(form.lead), opened])

    prose = without(form.triggers)
    if form.lookalike:
        like_a_call = expr.concat(_BLANKS, expr.literal(form.lookalike), expr.ANY_TEXT)
        prose = expr.intersect(prose, expr.complement(like_a_call))
    text = builder.lexeme(pattern(prose))
    if around:
        return builder.rule([Edge(0, text, 1), Edge(1, opened, 0)], [1])
    if form.lead or form.before_text or form.after_text:
        text = builder.sequence([row(form.before_text), builder.capture("prose", text)])
    edges = [Edge(0, row(form.lead), 1), Edge(1, text, 2), Edge(2, row(form.after_text), 3)]
    if form.prose is Prose.INSTEAD or form.bridge is not None:
        edges.append(Edge(1, opened, 3))
    if form.prose is not Prose.INSTEAD:
        bridged = opened if form.bridge is None else builder.sequence([row(form.bridge), calls])
        edges.append(Edge(2, bridged, 3))
    return builder.rule(edges, [3])


class _Lowering:
    def __init__(self, builder: Builder, form: Format, arguments: Mapping[str, Symbol]) -> None:
        self._builder = builder
        self._form = form
        self._arguments = arguments
        self._shared: dict[Piece, Symbol] = {"": EPSILON}

    def call(self) -> Symbol:
        """What comes before the name and after the arguments is the same for all tools."""
        pieces = self._form.call
        own = [at for at, piece in enumerate(pieces) if _is_of_one_tool(piece)]
        first, last = own[0], own[-1] + 1
        named = [self.row(pieces[first:last], name) for name in self._arguments]
        return self._builder.sequence(
            [self.row(pieces[:first]), self._builder.choice(named), self.row(pieces[last:])]
        )

    def row(self, pieces: Pieces, name: str = "") -> Symbol:
        symbols = []
        for piece in pieces:
            if _is_of_one_tool(piece):
                symbols.append(self._piece(piece, name))
                continue
            if piece not in self._shared:
                self._shared[piece] = self._piece(piece, name)
            symbols.append(self._shared[piece])
        return symbols[0] if len(symbols) == 1 else self._builder.sequence(symbols)

    def _piece(self, piece: Piece, name: str) -> Symbol:
        builder = self._builder
        if isinstance(piece, str):
            return builder.marker(piece)
        if isinstance(piece, Either):
            return builder.choice([self.row(option, name) for option in piece.options])
        if piece is Slot.ARGUMENTS:
            is_json = self._form.notation is None
            return builder.capture("arguments", self._arguments[name], is_json=is_json)
        if piece in _IDS:
            return builder.capture("id", builder.lexeme(_IDS[piece]))
        if piece in _OTHERS:
            return builder.lexeme(_OTHERS[piece])
        is_quoted = piece is Slot.QUOTED_NAME
        spelled = builder.literals([json.dumps(name, ensure_ascii=False) if is_quoted else name])
        if piece is Slot.NAME_AGAIN:
            return spelled
        return builder.capture("name", spelled, name, is_json=is_quoted)


def _is_of_one_tool(piece: Piece) -> bool:
    if isinstance(piece, Either):
        return any(_is_of_one_tool(each) for option in piece.options for each in option)
    return piece in _OF_ONE_TOOL
