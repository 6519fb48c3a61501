"""Nodes that are a set of scalar constants, or all values but those."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from typing import Any, NamedTuple

from ..nodes import ANYTHING, NOTHING, Node
from ..normalizer import Normalizer
from ..shapes import AS_FLOAT, AS_INTEGER, WORDS, Exact, Shape

_FEW_CONSTANTS = 8

Constant = tuple[str, Any, int]
"""A type, a value and, for a number, one way to spell it."""


class Named(NamedTuple):
    constants: dict[Constant, None]
    negated: bool

    def holds(self, constant: Constant | None) -> bool:
        """None is any value that is not among the constants."""
        return (constant in self.constants) != self.negated


class Labels:
    def __init__(self, normalizer: Normalizer) -> None:
        self._normalizer = normalizer
        self._named: dict[Node, Named | None] = {
            ANYTHING: Named({}, True),
            NOTHING: Named({}, False),
        }

    def of(self, node: Node) -> Named | None:
        if node not in self._named:
            # Around a skipped keyword, a node and its opposite overlap.
            negated = node.negated and not self._normalizer.document.skipped
            shape = self._normalizer.shape(node.opposite if negated and node.opposite else node)
            self._named[node] = None
            if shape.is_labels:
                self._named[node] = Named(dict.fromkeys(_constants(shape, negated)), negated)
        return self._named[node]

    def within(self, node: Node, named: Named) -> Node | None:
        """`ANYTHING` if the node is a few constants, all named; `NOTHING` if none is named."""
        own = None if node is ANYTHING else self.of(node)
        if not own or own.negated or len(own.constants) > _FEW_CONSTANTS:
            return None
        verdicts = set(map(named.holds, own.constants))
        return None if len(verdicts) > 1 else ANYTHING if True in verdicts else NOTHING

    def partition(self, nodes: Iterable[Node]) -> tuple[list[tuple[Constant, Node]], Node]:
        """The constants, in groups that none of the nodes tells apart, each with one of its
        members; and a node that has all other values."""
        named = list(filter(None, map(self.of, nodes)))
        places: dict[Constant, list[int]] = defaultdict(list)
        for at, each in enumerate(named):
            self._normalizer.document.spend(4 + len(each.constants))
            for constant in each.constants:
                places[constant].append(at)
        groups: dict[tuple[int, ...], list[Constant]] = defaultdict(list)
        for constant, naming in places.items():
            groups[tuple(naming)].append(constant)
        # Unless a node asks for other values, they may include the constants, however spelled.
        others = ANYTHING
        if any(each.negated and each.constants for each in named):
            others = _node(self._normalizer.other_than(_shape(places)))
        return [(group[0], _node(_shape(group))) for group in groups.values()], others


def _constants(shape: Shape, in_every_spelling: bool) -> Iterable[Constant]:
    yield from (("word", word, 0) for word in WORDS if shape.words & word)
    yield from (("string", text, 0) for text in shape.texts)
    for value, spellings in shape.figures.items():
        if in_every_spelling and value.denominator == 1:
            spellings = AS_INTEGER | AS_FLOAT
        yield from (("number", value, way) for way in (AS_INTEGER, AS_FLOAT) if spellings & way)


def _shape(constants: Iterable[Constant]) -> Shape:
    words = 0
    texts: dict[str, None] = {}
    figures: dict[Exact, int] = {}
    for kind, value, spelling in constants:
        if kind == "word":
            words |= value
        elif kind == "string":
            texts[value] = None
        else:
            figures[value] = figures.get(value, 0) | spelling
    return Shape(words, texts, figures)


def _node(shape: Shape) -> Node:
    node = Node()
    node.shape = shape
    return node
