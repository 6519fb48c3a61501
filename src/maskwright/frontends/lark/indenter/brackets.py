"""The indenter drops newline tokens within brackets, so rules get copies that skip them."""

from __future__ import annotations

from collections.abc import Container

from ...cfg import tree
from ...cfg.tree import EMPTY, NOTHING, Budget, Choice, Node, Reference, Repeat, Rules, Sequence
from .pairs import Pairing

_INSIDE = " in brackets"


def with_brackets(
    rules: Rules,
    start: str,
    pairing: Pairing,
    skipped: Node,
    marks: Container[Node],
    budget: Budget,
) -> Rules:
    """`skipped` may stand between any two terminals within brackets, and the `marks` cannot."""
    gap = tree.repeat(skipped)
    groups: Rules = {}
    needed: dict[str, Reference] = {}
    pending: list[str] = []

    def inside(node: Node, is_first: bool) -> Node:
        """The caller reads the gap before a rule, so that a break begins none."""
        budget.spend()
        if isinstance(node, Sequence):
            parts = enumerate(node.parts)
            return tree.sequence([inside(part, is_first and not at) for at, part in parts])
        if isinstance(node, Choice):
            options = tree.choice([inside(option, True) for option in node.options])
            return options if is_first else tree.sequence([gap, options])
        if isinstance(node, Repeat):
            body = inside(node.body, is_first and node.most == 1)
            return tree.repeat(body, node.least, node.most)
        if node in marks:
            return NOTHING
        if isinstance(node, Reference) and node.name not in groups:
            if node.name not in needed:
                needed[node.name] = Reference(node.name + _INSIDE)
                pending.append(node.name)
            node = needed[node.name]
        return node if is_first or node is EMPTY else tree.sequence([gap, node])

    def group(opener: Node, between: Node, closer: Node) -> Node:
        name = f"brackets #{len(groups)}"
        groups[name] = tree.sequence([opener, inside(between, False), gap, closer])
        return Reference(name)

    rules = pairing.joined(rules, start, group)
    while pending:
        name = pending.pop()
        rules[name + _INSIDE] = inside(rules[name], True)
    return rules | groups
