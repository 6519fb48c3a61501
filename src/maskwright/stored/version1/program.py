"""Reads the flat records in which version 1 kept a program.

A record is a kind, symbols, numbers and byte strings. Chains, choices and arrays were all rules.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...ir.lexeme import Lexeme
from ...ir.nodes import (
    Array,
    Edge,
    KeyClass,
    LexemeUse,
    Literals,
    Marker,
    Node,
    Object,
    Punctuation,
    Rule,
    Tokens,
)
from ...ir.program import Program

_LEXEME, _LITERALS, _TOKENS, _RULE, _OBJECT, _MARKER = range(6)
_MARKS = 6


def upgrade_program(program: Any) -> Program:
    records, start = program
    return Program([_node(*record) for record in records], start)


def _node(
    kind: int, symbols: Sequence[int], numbers: Sequence[int], texts: Sequence[bytes]
) -> Node:
    if kind == _LEXEME:
        least, most, max_tokens = numbers
        return LexemeUse(Lexeme(texts[0], least, most), max_tokens)
    if kind == _LITERALS:
        return Literals(texts)
    if kind == _TOKENS:
        return Tokens(numbers[1:], [name.decode() for name in texts], bool(numbers[0]))
    if kind == _MARKER:
        return Marker(texts[0].decode())
    return _rule(symbols, numbers) if kind == _RULE else _object(symbols, numbers, texts)


def _rule(symbols: Sequence[int], numbers: Sequence[int]) -> Rule | Array:
    least, most, is_distinct, distinct, final_count, *rest = numbers
    steps = rest[final_count:]
    edges = list(map(Edge, steps[::3], symbols, steps[1::3], map(bool, steps[2::3])))
    rule = Rule(edges, rest[:final_count], least, most)
    return Array(rule, distinct) if is_distinct else rule


def _object(symbols: Sequence[int], numbers: Sequence[int], keys: Sequence[bytes]) -> Object:
    least, most, ordered, required_count, *rest = numbers
    required, rest = rest[:required_count], rest[required_count:]
    values, pairs = symbols[_MARKS : _MARKS + len(keys)], symbols[_MARKS + len(keys) :]
    classes = list(map(KeyClass, pairs[::2], pairs[1::2], map(bool, rest)))
    needs = rest[len(classes) :]
    dependencies = list(zip(needs[::2], needs[1::2], strict=True))
    marks = Punctuation._make(symbols[:_MARKS])
    return Object(marks, keys, values, required, classes, dependencies, least, most, bool(ordered))
