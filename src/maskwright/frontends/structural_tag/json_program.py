"""Reads the records of a lowered JSON Schema back, so that its values can be spelled another way.

Working on the grammar, and not on the schema, keeps every keyword that `json_schema` knows.
The layouts are those of `Builder`.
"""

from __future__ import annotations

import json
from array import array
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...ir.expr import UNBOUNDED, Expr, Op, intersect
from ...ir.lexeme import Lexeme, Spelling, pattern
from ...ir.program import (
    LEXEME,
    LITERALS,
    OBJECT,
    RULE,
    Edge,
    KeyClass,
    Punctuation,
    Record,
    Symbol,
)

_PATTERN = 0
_LITERAL_TYPES = {b'"': "string", b"t": "boolean", b"f": "boolean", b"n": "null"}


class Rule(NamedTuple):
    edges: list[Edge]
    finals: Sequence[int]
    least: int
    most: int | None
    distinct: bool


class Frame(NamedTuple):
    punctuation: Punctuation
    values: dict[str, Symbol]
    required: frozenset[int]
    classes: list[KeyClass]
    has_dependencies: bool
    least: int
    most: int | None


class Alternative(NamedTuple):
    """One way to write a value: some constants if there are any, and otherwise all of a symbol."""

    type: str
    symbol: Symbol
    constants: Sequence[str] = ()


def read_rule(record: Record) -> Rule:
    _, symbols, (least, most, distinct, _, count, *rest), _ = record
    steps = rest[count:]
    edges = [
        (steps[3 * at], symbol, steps[3 * at + 1], bool(steps[3 * at + 2]))
        for at, symbol in enumerate(symbols)
    ]
    return Rule(edges, rest[:count], least, _bound(most), bool(distinct))


def read_frame(record: Record) -> Frame:
    _, symbols, (least, most, _, count, *rest), keys = record
    marks = len(Punctuation._fields)
    pairs = symbols[marks + len(keys) :]
    classes = [
        KeyClass(key, value, bool(needed))
        for key, value, needed in zip(pairs[::2], pairs[1::2], rest[count:], strict=False)
    ]
    return Frame(
        Punctuation._make(symbols[:marks]),
        dict(zip(map(json.loads, keys), symbols[marks:], strict=False)),
        frozenset(rest[:count]),
        classes,
        len(rest) > count + len(classes),
        least,
        _bound(most),
    )


def read_lexeme(record: Record) -> Lexeme:
    _, _, (least, most, _), (code,) = record
    return Lexeme(code, least, most)


def spelling_of(record: Record) -> Spelling | None:
    """None for anything but a pattern."""
    if record[0] != LEXEME:
        return None
    kind, spelling = array("I", record[3][0][:8])
    return Spelling(spelling) if kind == _PATTERN else None


def narrowed(lexeme: Lexeme, spelling: Spelling, *others: Expr) -> Lexeme:
    """The texts of a pattern that the other expressions match too, in the given spelling."""
    code = array("I", lexeme.code)
    nodes: list[Expr] = []
    at = 2
    while at < len(code):
        op, child_count, number_count = code[at : at + 3]
        numbers_at = at + 3 + child_count
        children = tuple(nodes[index] for index in code[at + 3 : numbers_at])
        at = numbers_at + number_count
        nodes.append(Expr(Op(op), children, tuple(code[numbers_at:at])))
    return lexeme._replace(code=pattern(intersect(nodes[-1], *others), spelling).code)


def alternatives(records: Sequence[Record], value: Symbol) -> Iterator[Alternative]:
    pending = [value]
    while pending:
        symbol = pending.pop()
        record = records[symbol]
        if record[0] == OBJECT:
            yield Alternative("object", symbol)
        elif record[0] == RULE:
            if all(edge[::2] == (0, 1) for edge in read_rule(record).edges):
                pending += record[1]
            else:
                yield Alternative("array", symbol)
        elif record[0] == LITERALS:
            by_type: dict[str, list[str]] = {}
            for text in record[3]:
                by_type.setdefault(_LITERAL_TYPES.get(text[:1], "number"), []).append(text.decode())
            yield from (Alternative(name, symbol, texts) for name, texts in by_type.items())
        else:
            is_string = spelling_of(record) == Spelling.JSON_STRING
            yield Alternative("string" if is_string else "number", symbol)


def _bound(most: int) -> int | None:
    return None if most == UNBOUNDED else most
