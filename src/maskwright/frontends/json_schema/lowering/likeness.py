"""Gives one node to subschemas that are written apart and ask the same."""

from __future__ import annotations

from collections.abc import Hashable
from enum import Enum, auto

from ..nodes import ANYTHING, NOTHING, Node
from ..normalizer import Normalizer
from ..shapes import Shape

_DEEPEST = 4


class Relation(Enum):
    INSIDE = auto()
    APART = auto()
    UNKNOWN = auto()


class Likeness:
    def __init__(self, normalizer: Normalizer) -> None:
        self.normalizer = normalizer
        self._document = normalizer.document
        self._known: dict[Node, Node] = {}
        self._by_outline: dict[Hashable, Node] = {}
        for node in (ANYTHING, NOTHING):
            self._by_outline[self._outline(node.shape, _DEEPEST)] = self._known[node] = node

    def same(self, node: Node, depth: int = 0) -> Node:
        """The first node that is plainly equal to this one."""
        if node not in self._known and depth < _DEEPEST:
            self._known[node] = node
            outline = self._outline(self.normalizer.shape(node), depth + 1)
            self._known[node] = self._by_outline.setdefault(outline, node)
        return self._known.get(node, node)

    def both(self, first: Node, second: Node) -> Node:
        met = self._document.both(first, second)
        return NOTHING if self.normalizer.is_empty(met) else self.same(met)

    def relation(self, node: Node, other: Node) -> Relation:
        """Of the node's values to those of `other`."""
        if other is ANYTHING or other is node:
            return Relation.INSIDE
        met = self.both(node, other)
        if met is NOTHING:
            return Relation.APART
        return Relation.INSIDE if met is self.same(node) else Relation.UNKNOWN

    def _outline(self, shape: Shape, depth: int) -> Hashable:
        members = sum(len(objects.values) for objects in shape.objects)
        self._document.spend(6 + members + (len(shape.texts) + len(shape.figures)) // 8)
        containers: list[Hashable] = [
            (each._replace(rest=self.same(each.rest, depth), unique=None), not each.unique)
            for each in shape.arrays
        ]
        containers += [
            (
                tuple((key, self.same(node, depth)) for key, node in each.values.items()),
                tuple(each.required),
                each[2:],
            )
            for each in shape.objects
        ]
        constants = shape.words, frozenset(shape.texts), frozenset(shape.figures.items())
        return constants, frozenset(shape.strings), frozenset(shape.numbers), tuple(containers)
