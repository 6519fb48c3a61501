"""Lets the text after a rule with `stop` stand for its marker.

llguidance takes a stop back out of the output, so grammars written for it go on with the marker
again, as in `name "," age`. The model then writes it once. A mask can take nothing back, so
wherever the grammar does not go on so, the marker stays in the text.
"""

from __future__ import annotations

from dataclasses import replace
from itertools import takewhile

from ...ir import lexeme
from ...ir.expr import Expr, Op
from ..cfg import tree
from ..cfg.tree import Budget, Choice, Literals, Node, Pattern, Reference, Repeat, Rules, Sequence
from .runs import Run
from .starts import Starts

_LONGEST_MARKER = 200


def with_shared_stops(rules: Rules, start: str, budget: Budget) -> Rules:
    return _Stops(rules, start, budget).rules()


class _Stops:
    """`following` is a text with which whatever comes next is sure to begin."""

    def __init__(self, rules: Rules, start: str, budget: Budget) -> None:
        self._rules = rules
        self._budget = budget
        self._starts = Starts(rules, budget)
        self._following = {start: ""}
        self._pending = [start]
        self._shared: dict[tuple[Run, str], Run] = {}

    def rules(self) -> Rules:
        """A rule is written again whenever another use of it leaves less that is sure."""
        rules = {}
        while self._pending:
            name = self._pending.pop()
            rules[name] = self._rewrite(self._rules[name], self._following[name])
        return rules

    def _rewrite(self, node: Node, following: str) -> Node:
        if isinstance(node, Sequence):
            parts = []
            for part in reversed(node.parts):
                parts.append(self._rewrite(part, following))
                following = self._opening(part, following)
            return tree.sequence(reversed(parts))
        if isinstance(node, Choice):
            return tree.choice([self._rewrite(option, following) for option in node.options])
        if isinstance(node, Repeat):
            following = following if node.most == 1 else self._opening(tree.repeat(node), following)
            return Repeat(self._rewrite(node.body, following), node.least, node.most)
        if isinstance(node, Reference):
            known = self._following.get(node.name)
            if known is None or not following.startswith(known):
                self._following[node.name] = _common_start([following, known or following])
                self._pending.append(node.name)
        elif isinstance(node, Run) and node.attributes.stop and node.marker:
            if (node, following) not in self._shared:
                marker = self._marker_in(following, node.marker.expr)
                self._shared[node, following] = replace(node, followed_by=marker)
            return self._shared[node, following]
        return node

    def _opening(self, node: Node, following: str) -> str:
        texts = [following] if self._starts.may_be_empty(node) else []
        for leaf in self._starts.first(node):
            if isinstance(leaf, Literals):
                texts += filter(None, leaf.texts)
            elif not isinstance(leaf, Reference):
                texts.append(_fixed_start(leaf.expr) if isinstance(leaf, Pattern) else "")
            if texts and not texts[-1]:
                return ""
        return _common_start(texts)

    def _marker_in(self, text: str, marker: Expr) -> str | None:
        self._budget.spend(len(text))
        pattern, limits = lexeme.pattern(marker), self._budget.limits
        beginnings = (text[:end] for end in range(1, len(text) + 1))
        return next((each for each in beginnings if pattern.matches(each, limits)), None)


def _common_start(texts: list[str]) -> str:
    columns = zip(*[text[:_LONGEST_MARKER] for text in texts], strict=False)
    return "".join(column[0] for column in takewhile(lambda each: len({*each}) == 1, columns))


def _fixed_start(pattern: Expr) -> str:
    while pattern.op in (Op.CONCAT, Op.INTERSECT) and pattern.children:
        pattern = pattern.children[0]
    return "".join(map(chr, pattern.numbers)) if pattern.op is Op.LITERAL else ""
