"""Where the engines let ignored text stand at the ends of a text."""

from __future__ import annotations

from ..cfg import tree
from ..cfg.tree import (
    Budget,
    Choice,
    Embedded,
    Literals,
    Node,
    Pattern,
    Reference,
    Repeat,
    Rules,
    Sequence,
    Text,
)
from .starts import Starts


def may_go_on(rules: Rules, start: str, budget: Budget) -> bool:
    """Whether more may follow a whole text, to judge by the parts that can come last.

    llguidance skips ignored text while it waits for a terminal, so only then can a text end in it.
    """
    starts = Starts(rules, budget)
    seen: set[Node] = set()
    stack = [rules[start]]
    while stack:
        node = stack.pop()
        if node in seen:
            continue
        seen.add(node)
        if starts.may_be_empty(node):
            return True
        if isinstance(node, Reference):
            stack.append(rules[node.name])
        elif isinstance(node, Sequence):
            stack.append(node.parts[-1])
        elif isinstance(node, Repeat):
            if node.least != node.most:
                return True
            stack.append(node.body)
        elif isinstance(node, Choice):
            if _begin_alike(node, starts):
                return True
            stack += node.options
    return False


def _begin_alike(node: Choice, starts: Starts) -> bool:
    earlier: set[object] = set()
    for option in node.options:
        own: set[object] = set()
        for leaf in starts.first(option):
            own.update(leaf.texts if isinstance(leaf, Literals) else [leaf])
        if not earlier.isdisjoint(own - {""}):
            return True
        earlier |= own
    return False


def after_empty_terminals(rules: Rules, start: str, ignored: list[Text], budget: Budget) -> Rules:
    """The engines skip ignored text after a terminal that matched nothing, even at the start."""
    starts = Starts(rules, budget)
    changes: dict[Node, Node] = {
        leaf: tree.choice([leaf, *ignored])
        for leaf in starts.first(rules[start])
        if isinstance(leaf, Pattern | Embedded) and starts.may_be_empty(leaf)
    }
    return tree.replaced(rules, changes)
