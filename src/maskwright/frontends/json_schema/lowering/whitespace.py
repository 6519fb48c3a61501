"""Brackets, commas and colons, each with the white space around it.

A run of white space is never split between two lexemes, so its cap holds for the whole run.
"""

from __future__ import annotations

from functools import lru_cache
from typing import NamedTuple

from ....ir.expr import EMPTY, Expr, chars, concat, literal, optional, repeat, union
from ....ir.lexeme import Lexeme, pattern
from ..options import Separators, Whitespace

EXACT_LEVELS = 20
"""Under an indent, deeper levels share their rules, and so take any depth from this one on."""
_DEEPEST_LEVEL = 200
_LONGEST_BLANK = 40


class Marks(NamedTuple):
    """In the order of `Punctuation`."""

    open: Lexeme
    colon: Lexeme
    comma: Lexeme
    close: Lexeme
    close_empty: Lexeme
    first: Lexeme | None


@lru_cache(maxsize=256)
def marks(brackets: str, whitespace: Whitespace, level: int) -> Marks:
    """For a container with `level` others around it."""
    opening, closing = map(literal, brackets)
    colon, comma = literal(":"), literal(",")
    if isinstance(whitespace, int):
        inside = _new_line(whitespace, level + 1, level == EXACT_LEVELS)
        outside = _new_line(whitespace, level, level == EXACT_LEVELS)
        indented = opening, literal(": "), concat(comma, inside), concat(outside, closing), closing
        return Marks._make(map(pattern, (*indented, inside)))
    if isinstance(whitespace, Separators):
        colon, comma, whitespace = whitespace
    run = whitespace if isinstance(whitespace, Expr) else _run(whitespace)
    spaced = concat(opening, run), concat(run, colon, run), concat(run, comma, run)
    return Marks._make([*map(pattern, (*spaced, concat(run, closing), closing)), None])


def _new_line(indent: int, level: int, or_deeper: bool) -> Expr:
    most = _DEEPEST_LEVEL if or_deeper else level
    return concat(literal("\n"), repeat(literal(" " * indent), level, most))


def _run(whitespace: str) -> Expr:
    if whitespace == "compact":
        return EMPTY
    if whitespace == "any":
        return repeat(_one_of(" \t\r\n"))
    blank = repeat(_one_of(" \t"), 0, _LONGEST_BLANK)
    return concat(blank, optional(concat(union(_one_of("\r\n"), literal("\r\n")), blank)))


def _one_of(characters: str) -> Expr:
    return chars((ord(each), ord(each)) for each in characters)
