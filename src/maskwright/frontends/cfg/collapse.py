"""Joins the regular parts of a grammar into few, large terminals.

The core finds a mask by running one lexeme's automaton over the vocabulary, and consults the parser
wherever a lexeme may end. So a grammar written one character at a time must not be run that way.
Rules are taken callees first, and one that comes out as a single terminal is copied into its
callers. Caps on size keep the copies from growing exponentially.
"""

from __future__ import annotations

from collections import defaultdict
from itertools import groupby
from typing import cast

from ...ir import expr
from ...ir.expr import Op
from . import tree
from .tree import Choice, Literals, Node, Pattern, Reference, Repeat, Rules, Sequence, Text

_MAX_PART_SIZE = 2000
_MAX_PART_DEPTH = 100
_MAX_COPIED_SIZE = 200_000
# A longer run of one class is counted by the core, so that its states share their masks.
_MAX_SPELLED_COUNT = 32


def collapse(rules: Rules) -> Rules:
    collapser = _Collapser()
    return {name: collapser.rule(name, rules[name]) for name in _callees_first(rules)}


def _callees_first(rules: Rules) -> list[str]:
    """Rules that lead to recursion come last, in any order."""
    callers = defaultdict(list)
    waiting = {}
    for name, body in rules.items():
        callees = tree.references(body)
        waiting[name] = len(callees)
        for callee in callees:
            callers[callee].append(name)
    order = [name for name in rules if not waiting[name]]
    for name in order:
        for caller in callers[name]:
            waiting[caller] -= 1
            if not waiting[caller]:
                order.append(caller)
    return order + [name for name in rules if waiting[name]]


class _Collapser:
    def __init__(self) -> None:
        self._regular: dict[str, Text] = {}
        self._copied = 0

    def rule(self, name: str, body: Node) -> Node:
        body = self._fold(body)
        if isinstance(body, Text) and _can_join(body):
            self._regular[name] = body
        return body

    def _fold(self, node: Node) -> Node:
        if isinstance(node, Reference):
            body = self._regular.get(node.name)
            if body is None or self._copied > _MAX_COPIED_SIZE:
                return node
            self._copied += _size(body)
            return body
        if isinstance(node, Sequence):
            return _join_sequence(tree.sequence(map(self._fold, node.parts)))
        if isinstance(node, Choice):
            return _join_choice(tree.choice(map(self._fold, node.options)))
        if isinstance(node, Repeat):
            return _join_repeat(tree.repeat(self._fold(node.body), node.least, node.most))
        return node


def _size(node: Text) -> int:
    if isinstance(node, Pattern):
        return node.size
    return len(node.texts) + sum(map(len, node.texts)) // 8


def _can_join(node: Node) -> bool:
    if isinstance(node, Pattern) and (node.sealed or node.expr.depth > _MAX_PART_DEPTH):
        return False
    return isinstance(node, Text) and _size(node) <= _MAX_PART_SIZE


def _join_sequence(node: Node) -> Node:
    if not isinstance(node, Sequence):
        return node
    parts: list[Node] = []
    for joinable, group in groupby(node.parts, _can_join):
        run = list(group)
        parts += [_concatenate(cast(list[Text], run))] if joinable else run
    return tree.sequence(parts)


def _concatenate(parts: list[Text]) -> Text:
    if len(parts) == 1:
        return parts[0]
    fixed = [part.texts[0] for part in parts if isinstance(part, Literals) and len(part.texts) == 1]
    if len(fixed) == len(parts):
        return Literals(("".join(fixed),))
    return Pattern(expr.concat(*map(tree.expression, parts)), 1 + sum(map(_size, parts)))


def _join_choice(node: Node) -> Node:
    if not isinstance(node, Choice):
        return node
    texts: list[str] = []
    joined: list[Text] = []
    others: list[Node] = []
    for option in dict.fromkeys(node.options):
        if isinstance(option, Literals):
            texts += option.texts
        elif isinstance(option, Pattern) and _can_join(option):
            joined.append(option)
        else:
            others.append(option)
    if texts:
        literals = Literals(tuple(dict.fromkeys(texts)))
        if _can_join(literals):
            joined.append(literals)
        else:
            others.append(literals)
    if len(joined) > 1:
        joined = [Pattern(expr.union(*map(tree.expression, joined)), 1 + sum(map(_size, joined)))]
    return tree.choice([*joined, *others])


def _join_repeat(node: Node) -> Node:
    if not (isinstance(node, Repeat) and isinstance(node.body, Text) and _can_join(node.body)):
        return node
    body = tree.expression(node.body)
    if body.op == Op.CHARS and max(node.least, node.most or 0) > _MAX_SPELLED_COUNT:
        return Pattern(expr.repeat(body), 2, sealed=True, length=(node.least, node.most))
    return Pattern(expr.repeat(body, node.least, node.most), 1 + _size(node.body))
