"""Which parts of a grammar can be empty, and what can come first in them."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from ...ir import lexeme
from ..cfg import tree
from ..cfg.edges import Edges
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
    Terminal,
)
from ..regex.assertions import Side

_STEPS_A_PART = 16


def callers_of(rules: Rules) -> dict[str, list[str]]:
    callers = defaultdict(list)
    for name, body in rules.items():
        for callee in tree.references(body):
            callers[callee].append(name)
    return callers


class Starts:
    def __init__(self, rules: Rules, budget: Budget) -> None:
        self._rules = rules
        self._budget = budget
        self._edges = Edges(Side.LEFT)
        self._empty_terminals: dict[Terminal, bool] = {}
        self._empty_rules: set[str] = set()
        self._steps = 0
        callers = callers_of(rules)
        pending = list(rules)
        while pending:
            name = pending.pop()
            if name not in self._empty_rules and self.may_be_empty(rules[name]):
                self._empty_rules.add(name)
                pending += callers[name]

    def may_be_empty(self, node: Node) -> bool:
        self._step()
        if isinstance(node, Reference):
            return node.name in self._empty_rules
        if isinstance(node, Sequence):
            return all(map(self.may_be_empty, node.parts))
        if isinstance(node, Choice):
            return any(map(self.may_be_empty, node.options))
        if isinstance(node, Repeat):
            return not node.least or self.may_be_empty(node.body)
        if node not in self._empty_terminals:
            self._empty_terminals[node] = self._matches_empty(node)
        return self._empty_terminals[node]

    def first(self, node: Node) -> Iterator[Terminal | Reference]:
        """The terminals that can come first, and the rules on the way to them."""
        entered: set[str] = set()
        stack = [node]
        while stack:
            self._step()
            node = stack.pop()
            if isinstance(node, Sequence):
                for part in node.parts:
                    stack.append(part)
                    if not self.may_be_empty(part):
                        break
            elif isinstance(node, Choice):
                stack += node.options
            elif isinstance(node, Repeat):
                stack.append(node.body)
            else:
                yield node
                if isinstance(node, Reference) and node.name not in entered:
                    entered.add(node.name)
                    stack.append(self._rules[node.name])

    def _matches_empty(self, node: Terminal) -> bool:
        if isinstance(node, Pattern) and self._edges.of(node.expr).nullable:
            return lexeme.pattern(node.expr).matches("", self._budget.limits)
        if isinstance(node, Embedded):
            return node.constraint.matches("")
        return isinstance(node, Literals) and "" in node.texts

    def _step(self) -> None:
        self._steps += 1
        if self._steps % _STEPS_A_PART == 0:
            self._budget.spend()
