"""Anchors and look-around, and how to do without them at the ends of a text.

The core is fastest on plain expressions. An assertion about what lies beyond one end of the
pattern is plain structure in disguise: any text followed by `^` is the empty text. So `extend`
pushes the free text of a search into the pattern until it meets such an assertion, and `trim`
drops the anchors that a whole match satisfies anyway. Whatever is left stays look-around.
"""

from __future__ import annotations

from enum import IntEnum
from functools import cache

from ...ir.expr import (
    ANY_TEXT,
    EMPTY,
    Expr,
    Op,
    ahead,
    behind,
    complement,
    concat,
    optional,
    repeat,
    union,
)
from .unicode import other_than

# Bounds the recursion. An anchor nested deeper costs speed and keeps its meaning.
_MAX_DESCENT = 12


class Side(IntEnum):
    """An end of an expression, as the index of the child that stands there."""

    LEFT = 0
    RIGHT = -1


_LOOKS = {Side.LEFT: Op.BEHIND, Side.RIGHT: Op.AHEAD}


def look(body: Expr, side: Side, *, negative: bool = False) -> Expr:
    """Look-behind on the left, look-ahead on the right."""
    if not negative:
        beyond = extend(body, side)
    elif body.op is Op.CHARS:
        beyond = optional(extend(other_than(body), side))
    else:
        beyond = complement(extend(body, side))
    return behind(beyond) if side is Side.LEFT else ahead(beyond)


@cache
def line_edge(within_line: Expr, side: Side) -> Expr:
    """`^` or `$` in multi-line mode."""
    return look(within_line, side, negative=True)


@cache
def word_boundary(word: Expr, negative: bool) -> Expr:
    after_word, after_other = look(word, Side.LEFT), look(word, Side.LEFT, negative=True)
    before_word, before_other = look(word, Side.RIGHT), look(word, Side.RIGHT, negative=True)
    if negative:
        return union(concat(after_word, before_word), concat(after_other, before_other))
    return union(concat(after_word, before_other), concat(after_other, before_word))


def extend(expr: Expr, side: Side, descent: int = _MAX_DESCENT) -> Expr:
    """The expression together with all of the text on one side of it."""
    return _absorb(expr, side, descent) or _join(ANY_TEXT, [expr], side)


def trim(expr: Expr, side: Side, descent: int = _MAX_DESCENT) -> Expr:
    """The expression, given that the text ends on this side of it."""
    if not descent or not expr.children:
        return expr
    if expr.op is _LOOKS[side]:
        beyond = expr.children[0]
        holds = beyond is EMPTY or (beyond.op is Op.REPEAT and beyond.numbers[0] == 0)
        return EMPTY if holds else expr
    if expr.op is Op.CONCAT:
        parts = list(expr.children)
        outer = trim(parts.pop(side), side, descent - 1)
        if outer is EMPTY:
            return trim(concat(*parts), side, descent - 1)
        return expr if outer is expr.children[side] else _join(outer, parts, side)
    if expr.op is Op.UNION or (expr.op is Op.REPEAT and expr.numbers[1] == 1):
        children = tuple([trim(child, side, descent - 1) for child in expr.children])
        return expr if children == expr.children else Expr(expr.op, children, expr.numbers)
    return expr


def _absorb(expr: Expr, side: Side, descent: int) -> Expr | None:
    """What `extend` gives, or None if there is nothing simpler than adding the free text."""
    if expr is EMPTY:
        return ANY_TEXT
    if not descent or not expr.children:
        return None
    if expr.op is _LOOKS[side]:
        return expr.children[0]
    if expr.op is Op.REPEAT:
        # The free text can stand for every repeat beyond the fewest.
        body, least = expr.children[0], expr.numbers[0]
        if least <= 1:
            return extend(body, side, descent - 1) if least else ANY_TEXT
        return _join(ANY_TEXT, [repeat(body, least, least)], side)
    if expr.op is Op.CONCAT:
        parts = list(expr.children)
        outer = _absorb(parts.pop(side), side, descent - 1)
        if outer is EMPTY:
            return trim(concat(*parts), side, descent - 1)
        if outer is ANY_TEXT:
            return extend(concat(*parts), side, descent - 1)
        return None if outer is None else _join(outer, parts, side)
    if expr.op is Op.UNION:
        absorbed = [_absorb(option, side, descent - 1) for option in expr.children]
        if ANY_TEXT in absorbed:
            return ANY_TEXT
        options = [option for option in absorbed if option is not None]
        plain = [old for old, new in zip(expr.children, absorbed, strict=True) if new is None]
        if options and plain:
            options.append(_join(ANY_TEXT, [union(*plain)], side))
        return union(*options) if options else None
    return None


def _join(outer: Expr, parts: list[Expr], side: Side) -> Expr:
    return concat(outer, *parts) if side is Side.LEFT else concat(*parts, outer)
