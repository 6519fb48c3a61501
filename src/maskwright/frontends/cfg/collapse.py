"""Joins the regular parts of a grammar into few, large terminals.

The core finds a mask by running one lexeme's automaton over the vocabulary, and consults the parser
wherever a lexeme may end. So a grammar written one character at a time must not be run that way.
Rules are taken callees first, and one that comes out as a single terminal is copied into its
callers. Caps on size keep the copies from growing exponentially.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from itertools import groupby, takewhile
from typing import cast

from ...ir import expr
from ...ir.expr import Expr, Op
from ..regex.assertions import Side
from . import tree
from .edges import Edges, common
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
        self._sizes: dict[Node, int] = {}
        self._joinable: dict[Node, bool] = {}
        self._copied = 0
        # What long runs, and the nodes and rules that are regular but for them, are as one pattern.
        self._spelled_out: dict[Node | str, Text] = {}
        self._starts, self._ends = Edges(Side.LEFT), Edges(Side.RIGHT)

    def rule(self, name: str, body: Node) -> Node:
        body = self._fold(body)
        if isinstance(body, Text):
            self._regular[name] = body
        elif whole := self._spell_out(body):
            self._spelled_out[name] = whole
        return body

    def _fold(self, node: Node) -> Node:
        if type(node) is Sequence:
            return self._join_sequence(tree.sequence(map(self._fold, node.parts)))
        if type(node) is Choice:
            return self._join_choice(tree.choice(map(self._fold, node.options)))
        if type(node) is Repeat:
            return self._join_repeat(tree.repeat(self._fold(node.body), node.least, node.most))
        if type(node) is Reference:
            node = self._regular.get(node.name, node)
        if node not in self._joinable:
            self._can_join(node)
        elif self._joinable[node]:
            self._copied += self._sizes[node]
            self._joinable[node] = self._copied <= _MAX_COPIED_SIZE
        return node

    def _size(self, node: Text) -> int:
        if isinstance(node, Pattern):
            return node.size
        return len(node.texts) + sum(map(len, node.texts)) // 8

    def _can_join(self, node: Node) -> bool:
        joinable = self._joinable.get(node)
        if joinable is None:
            joinable = False
            if isinstance(node, Literals) or (
                isinstance(node, Pattern) and not node.sealed and node.expr.depth <= _MAX_PART_DEPTH
            ):
                size = self._sizes[node] = self._size(node)
                joinable = size <= _MAX_PART_SIZE
            self._joinable[node] = joinable
        return joinable

    def _combine(self, operator: Callable[..., Expr], parts: list[Text]) -> Text:
        if len(parts) == 1:
            return parts[0]
        return Pattern(operator(*map(tree.expression, parts)), 1 + sum(map(self._size, parts)))

    def _join_sequence(self, node: Node) -> Node:
        if not isinstance(node, Sequence):
            return node
        parts: list[Node] = []
        for joinable, group in groupby(node.parts, self._can_join):
            run = list(group)
            if not joinable or len(run) == 1:
                parts += run
                continue
            fixed = [p.texts[0] for p in run if isinstance(p, Literals) and len(p.texts) == 1]
            if len(fixed) == len(run):
                parts.append(Literals(("".join(fixed),)))
            else:
                parts.append(self._combine(expr.concat, cast(list[Text], run)))
        return tree.sequence(parts)

    def _join_choice(self, node: Node) -> Node:
        if not isinstance(node, Choice):
            return node
        texts: list[str] = []
        joined: list[Text] = []
        others: list[Node] = []
        for option in dict.fromkeys(node.options):
            if not self._can_join(option):
                others.append(option)
            elif isinstance(option, Literals):
                texts += option.texts
            elif isinstance(option, Pattern):
                joined.append(option)
        if texts:
            literals = Literals(tuple(dict.fromkeys(texts)))
            if self._can_join(literals):
                joined.append(literals)
            else:
                others.append(literals)
        return tree.choice([self._combine(expr.union, joined), *others] if joined else others)

    def _join_repeat(self, node: Node) -> Node:
        if not isinstance(node, Repeat):
            return node
        if self._can_join(node.body):
            part = cast(Text, node.body)
            whole = self._repeat(part, node)
            body = tree.expression(part)
            if body.op != Op.CHARS or max(node.least, node.most or 0) <= _MAX_SPELLED_COUNT:
                return whole
            run = Pattern(expr.repeat(body), 2, sealed=True, length=(node.least, node.most))
            self._spelled_out[run] = whole
            return run
        # Where a round could end at any character, a run that stood apart would begin anew at each.
        rounds = self._spell_out(node.body)
        if rounds and node.most != 1:
            body = tree.expression(rounds)
            if common(self._starts.of(body).characters, self._ends.of(body).characters):
                return self._repeat(rounds, node)
        return node

    def _repeat(self, part: Text, counts: Repeat) -> Pattern:
        rounds = expr.repeat(tree.expression(part), counts.least, counts.most)
        return Pattern(rounds, 1 + self._size(part))

    def _spell_out(self, node: Node) -> Text | None:
        """A folded node as one pattern, if only long runs kept it from being one."""
        if not self._spelled_out:
            return None
        whole: Node | None = self._spelled_out.get(
            node.name if isinstance(node, Reference) else node, node
        )
        if isinstance(whole, Repeat):
            part = self._spell_out(whole.body)
            whole = part and self._repeat(part, whole)
        elif isinstance(whole, Sequence | Choice):
            is_sequence = isinstance(whole, Sequence)
            children = whole.parts if isinstance(whole, Sequence) else whole.options
            parts = list(takewhile(bool, map(self._spell_out, children)))
            if len(parts) < len(children):
                return None
            whole = self._combine(
                expr.concat if is_sequence else expr.union, cast(list[Text], parts)
            )
        return cast(Text, whole) if whole and self._can_join(whole) else None
