"""Sorts the values of a lowered JSON Schema by type, so that each can be spelled another way.

Working on the grammar, and not on the schema, keeps every keyword that `json_schema` knows.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...ir.lexeme import Spelling
from ...ir.nodes import Array, Choice, LexemeUse, Literals, Node, Object, Symbol

_LITERAL_TYPES = {b'"': "string", b"t": "boolean", b"f": "boolean", b"n": "null"}


class Alternative(NamedTuple):
    """One way to write a value: some constants if there are any, and otherwise all of a symbol."""

    type: str
    symbol: Symbol
    constants: Sequence[str] = ()


def alternatives(nodes: Sequence[Node], value: Symbol) -> Iterator[Alternative]:
    pending = [value]
    while pending:
        symbol = pending.pop()
        match nodes[symbol]:
            case Choice(options):
                pending += options
            case Object():
                yield Alternative("object", symbol)
            case Array():
                yield Alternative("array", symbol)
            case LexemeUse(lexeme):
                is_string = lexeme.spelling == Spelling.JSON_STRING
                yield Alternative("string" if is_string else "number", symbol)
            case Literals(texts):
                by_type: dict[str, list[str]] = {}
                for text in texts:
                    by_type.setdefault(_LITERAL_TYPES.get(text[:1], "number"), []).append(
                        text.decode()
                    )
                yield from (Alternative(name, symbol, each) for name, each in by_type.items())
