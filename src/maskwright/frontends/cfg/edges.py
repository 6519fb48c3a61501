"""The characters with which a terminal can begin and end, and arithmetic on sets of them."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Iterable
from itertools import chain
from operator import itemgetter
from typing import NamedTuple

from ...explain import text_matcher
from ...ir.expr import MAX_CODE_POINT, Expr, Op, Ranges, merge_ranges
from ..regex.assertions import Side
from ..regex.unicode import python_shorthand, ranges_of
from .tree import (
    Choice,
    Embedded,
    Literals,
    Node,
    Pattern,
    Reference,
    Repeat,
    Rules,
    Sequence,
    Terminal,
)

_EVERYTHING: Ranges = ((0, MAX_CODE_POINT),)


def characters(texts: Iterable[str]) -> Ranges:
    return merge_ranges((ord(character), ord(character)) for character in set(texts))


def common(some: Ranges, others: Ranges) -> Ranges:
    """Takes a step for each range of the smaller set. Both must be merged, as the result is."""
    if some == others:
        return some
    few, many = sorted((some, others), key=len)
    found: list[tuple[int, int]] = []
    for first, last in few:
        begin = bisect_left(many, first, key=itemgetter(1))
        end = bisect_right(many, last, key=itemgetter(0))
        if inside := list(many[begin:end]):
            inside[0] = max(inside[0][0], first), inside[0][1]
            inside[-1] = inside[-1][0], min(inside[-1][1], last)
            found += inside
    return tuple(found)


def joined(sets: Iterable[Ranges]) -> Ranges:
    distinct = set(sets) - {()}
    if len(distinct) == 1:
        return distinct.pop()
    return merge_ranges(chain.from_iterable(distinct))


def sketch(ranges: Ranges) -> int:
    """A bit for each ASCII character in the set, and one for all others."""
    bits = 0
    for first, last in ranges:
        bits |= (2 << min(last, 128)) - (1 << min(first, 128))
        if last >= 128:
            break
    return bits


def is_within(some: Ranges, others: Ranges) -> bool:
    return common(some, others) == some


class Edge(NamedTuple):
    """Both fields may err on the generous side."""

    characters: Ranges
    nullable: bool


class Edges:
    """Finds one side's edge of expressions and terminals, and remembers it."""

    def __init__(self, side: Side) -> None:
        self._side = side
        self._known: dict[Expr, Edge] = {}

    def of_terminal(self, node: Terminal) -> Ranges:
        if isinstance(node, Literals):
            if len(node.texts) == 1 and (text := node.texts[0]):
                return ((ord(text[self._side]),) * 2,)
            return characters(text[self._side] for text in node.texts if text)
        if isinstance(node, Pattern):
            return self.of(node.expr).characters
        if isinstance(node, Embedded):
            return _first_characters(node) if self._side is Side.LEFT else _EVERYTHING
        return ()

    def of(self, node: Expr) -> Edge:
        if node not in self._known:
            self._known[node] = self._find(node)
        return self._known[node]

    def outermost(self, node: Expr) -> list[Expr]:
        """The children of a node that can stand at the edge."""
        if node.op is not Op.CONCAT:
            return list(node.children)
        found = []
        for child in node.children if self._side is Side.LEFT else reversed(node.children):
            found.append(child)
            if not self.of(child).nullable:
                break
        return found

    def _find(self, node: Expr) -> Edge:
        op = node.op
        if op is Op.CHARS:
            return Edge(tuple(ranges_of(node)), False)
        if op is Op.CONCAT and node.children:
            first = self.of(node.children[self._side])
            if not first.nullable:
                return first
        elif op is Op.LITERAL and node.numbers:
            return Edge(((node.numbers[self._side],) * 2,), False)
        elif op is Op.REPEAT:
            inner = self.of(node.children[0])
            return inner if node.numbers[0] else Edge(inner.characters, True)
        elif op is Op.COMPLEMENT:
            return Edge(_EVERYTHING, True)
        elif op is Op.INTERSECT:
            return self.of(node.children[0])
        elif op is not Op.UNION:
            return Edge((), True)
        edges = list(map(self.of, self.outermost(node)))
        nullable = (any if op is Op.UNION else all)([edge.nullable for edge in edges])
        return Edge(joined([edge.characters for edge in edges]), nullable)


def beside_text(rules: Rules, side: Side) -> set[Node]:
    """The nodes that may have other text on this side of them."""
    found: set[Node] = set()
    pending = [(body, False) for body in rules.values()]
    while pending:
        node, is_beside = pending.pop()
        if node in found:
            continue
        if is_beside:
            found.add(node)
        if isinstance(node, Sequence):
            outermost = side % len(node.parts)
            pending += [(part, is_beside or at != outermost) for at, part in enumerate(node.parts)]
        elif isinstance(node, Choice):
            pending += [(option, is_beside) for option in node.options]
        elif isinstance(node, Repeat):
            pending.append((node.body, is_beside or node.most != 1))
        elif isinstance(node, Reference) and is_beside:
            pending.append((rules[node.name], True))
    return found


def visible(some: Ranges) -> Ranges:
    """Without white space and ASCII's controls."""
    marks = common(some, ((0x21, MAX_CODE_POINT),))
    return common(marks, tuple(ranges_of(python_shorthand("S", False))))


def _first_characters(node: Embedded) -> Ranges:
    first = text_matcher(node.constraint._grammar).allowed_tokens()
    return merge_ranges((byte, byte) if byte < 0x80 else (0x80, MAX_CODE_POINT) for byte in first)
