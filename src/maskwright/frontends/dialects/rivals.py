"""Gives lazy rules their precedence over the terminals that could stand in their place.

In `start: call* TEXT`, where `call` begins with a lazy `TEXT "<tool>"`, the last `TEXT` alone
would match anything. But where a lazy rule can begin, a text that it matches is read as that rule.
So each rival loses the texts that begin with a match. A rival may also *pass* a lazy rule: after
free text, a match further on is still a match from the first place, and so is barred too.

Each part of the grammar is rewritten for the state in which it is entered, and split by the state
in which it is left. Where that would not end, as in recursion, a state forgets lazy rules. That
only lets more texts through, and the result is a plain grammar, so its masks are exact.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

from ...ir import expr, lexeme
from ...ir.expr import ANY_TEXT, Expr, Op, complement, concat, intersect
from ..cfg import tree
from ..cfg.tree import (
    EMPTY,
    NOTHING,
    Budget,
    Choice,
    Literals,
    Node,
    Pattern,
    Reference,
    Repeat,
    Rules,
    Sequence,
    Text,
)
from .runs import SOME_TEXT, Run, is_empty
from .starts import Starts, callers_of

_MOST_OUTCOMES = 4
_DEEPEST_CALL = 16
_LONGEST_HEAD = 64
# In the budget's parts: what each lazy rule adds to a terminal that it narrows.
_RIVAL_COST = 5

_Lazies = frozenset[int]
"""Indices into `_Rivals._lazies`."""
_NONE: _Lazies = frozenset()


class _State(NamedTuple):
    waiting: _Lazies = _NONE
    """These can begin here."""
    passed: _Lazies = _NONE


_FREE = _State()
_Outcomes = dict[_State, Node]
_Use = tuple[str, _State, _Lazies]
"""A rule, the state before it, and the lazy rules that can begin after it."""


def with_precedence(rules: Rules, start: str, budget: Budget) -> Rules:
    return _Rivals(rules, budget).rules(start)


def with_dispatch(rules: Rules, start: str, budget: Budget) -> Rules:
    """XGrammar's precedence: only in `start: tool* tail`, and only for the heads of the tools."""

    def inside(node: Node) -> Node:
        for _ in range(_DEEPEST_CALL):
            node = rules[node.name] if isinstance(node, Reference) else node
        return node

    body = inside(rules[start])
    if not isinstance(body, Sequence) or len(body.parts) != 2:
        return rules
    tools, tail = body.parts[0], inside(body.parts[1])
    is_loop = isinstance(tools, Repeat) and (tools.least, tools.most) == (0, None)
    if not (is_loop and isinstance(tail, Pattern) and is_empty(complement(tail.expr), budget)):
        return rules
    first = dict.fromkeys(Starts(rules, budget).first(tools))
    heads = [leaf for leaf in first if isinstance(leaf, Run) and leaf.is_lazy]
    budget.spend(_RIVAL_COST * len(heads) ** 2)
    any_head = _any_of(head.uncut for head in heads)
    tail = _narrowed(tail, complement(concat(any_head, ANY_TEXT)))
    no_earlier = complement(concat(any_head, SOME_TEXT))
    rules = rules | {start: tree.sequence([tools, tail])}
    return tree.replaced(rules, {head: _narrowed(head, no_earlier) for head in heads})


def _any_of(patterns: Iterable[Expr]) -> Expr:
    """Joins those that begin alike, as with any text, so that the core follows that part once."""
    endings = defaultdict(list)
    for pattern in patterns:
        first, *rest = (
            pattern.children if pattern.op is Op.CONCAT and pattern.children else [pattern]
        )
        endings[first].append(concat(*rest))
    return expr.union(*[concat(first, expr.union(*rest)) for first, rest in endings.items()])


def _shared(states: Iterable[_State]) -> _State:
    waiting, passed = zip(*states, strict=True)
    return _State(frozenset.intersection(*waiting), frozenset.intersection(*passed))


class _Rivals:
    def __init__(self, rules: Rules, budget: Budget) -> None:
        self._rules = rules
        self._budget = budget
        self._starts = Starts(rules, budget)
        self._lazies: list[Run] = []
        self._indices: dict[Node, int] = {}
        by_code: dict[bytes, int] = {}
        for node in tree.terminals(rules):
            if isinstance(node, Run) and node.is_lazy and not self._starts.may_be_empty(node):
                index = by_code.setdefault(lexeme.pattern(node.expr).code, len(by_code))
                self._lazies += [node] * (index == len(self._lazies))
                self._indices[node] = index
        self._has_lazy = self._rules_with_lazies()
        self._added: Rules = {}
        self._firsts: dict[Node, _Lazies] = {}
        self._known: dict[tuple[Node, _State, _Lazies], _Outcomes] = {}
        self._uses: dict[_Use, _Outcomes | None] = {}
        self._wholes: dict[_Use, Reference] = {}
        self._pending: list[_Use] = []
        self._depth = 0

    def rules(self, start: str) -> Rules:
        whole = self._whole((start, _FREE, _NONE))
        while self._pending:
            use = self._pending.pop()
            self._added[self._wholes[use].name] = tree.choice(self._call(use).values())
        return tree.reachable(self._rules | self._added | {start: whole}, start)

    def _rules_with_lazies(self) -> set[str]:
        callers = callers_of(self._rules)
        found = [
            name
            for name, body in self._rules.items()
            if any(leaf in self._indices for leaf in tree.leaves(body))
        ]
        names = set(found)
        for name in found:
            found += set(callers[name]) - names
            names.update(callers[name])
        return names

    def _first(self, node: Node) -> _Lazies:
        if isinstance(node, Reference) and node.name not in self._has_lazy:
            return _NONE
        if node not in self._firsts:
            leaves = self._starts.first(node)
            self._firsts[node] = frozenset(self._indices[n] for n in leaves if n in self._indices)
        return self._firsts[node]

    def _at_start(self, node: Node, after: _Lazies) -> _Lazies:
        return self._first(node) | (after if after and self._starts.may_be_empty(node) else _NONE)

    def _outcomes(self, node: Node, state: _State, after: _Lazies) -> _Outcomes:
        """The node's texts, by the state that they leave. `after` can begin at its end."""
        state = state._replace(waiting=state.waiting | self._at_start(node, after))
        key = node, state, after
        if key not in self._known:
            self._budget.spend(1 + len(state.waiting) // 8)
            self._known[key] = self._find(node, state, after)
        return self._known[key]

    def _find(self, node: Node, state: _State, after: _Lazies) -> _Outcomes:
        if isinstance(node, Sequence):
            return self._sequence(node, state, after)
        if isinstance(node, Choice):
            found = [self._outcomes(option, state, after) for option in node.options]
            return self._gathered(pair for outcomes in found for pair in outcomes.items())
        if isinstance(node, Repeat):
            return self._repeat(node, state, after)
        if isinstance(node, Reference):
            if state == _FREE and not after and node.name not in self._has_lazy:
                return {_FREE: node}
            use = node.name, state, after
            if self._depth >= _DEEPEST_CALL or self._uses.get(use, {}) is None:
                return {_FREE: self._whole(use)}
            return self._call(use)
        if isinstance(node, Literals) and node.texts == ("",):
            return {state: node}
        return self._text(node, state) if isinstance(node, Text) else {_FREE: node}

    def _gathered(self, pairs: Iterable[tuple[_State, Node]]) -> _Outcomes:
        options = defaultdict(list)
        for state, node in pairs:
            if node is not NOTHING:
                options[state].append(node)
        if len(options) > _MOST_OUTCOMES:
            return {_shared(options): tree.choice(chain(*options.values()))}
        return {state: tree.choice(nodes) for state, nodes in options.items()}

    def _named(self, node: Node) -> Node:
        """For what is used twice, so that it is not copied."""
        if not isinstance(node, Sequence | Choice | Repeat):
            return node
        name = f"lazy part {len(self._added)}"
        self._added[name] = node
        return Reference(name)

    def _whole(self, use: _Use) -> Reference:
        if use not in self._wholes:
            self._wholes[use] = Reference(f"lazy use {len(self._wholes)}")
            self._pending.append(use)
        return self._wholes[use]

    def _call(self, use: _Use) -> _Outcomes:
        outcomes = self._uses.get(use)
        if outcomes is None:
            name, state, after = use
            self._uses[use] = None
            self._depth += 1
            found = self._outcomes(self._rules[name], state, after)
            self._depth -= 1
            outcomes = self._uses[use] = {end: self._named(node) for end, node in found.items()}
        return outcomes

    def _sequence(self, node: Sequence, state: _State, after: _Lazies) -> _Outcomes:
        afters = [after]
        for part in node.parts[:0:-1]:
            afters.append(self._at_start(part, afters[-1]))
        heads: _Outcomes = {state: EMPTY}
        for part, beyond in zip(node.parts, reversed(afters), strict=True):
            longer = []
            for before, head in heads.items():
                tails = self._outcomes(part, before, beyond)
                # A long head is named too, as each sequence is a new copy of its parts.
                is_long = isinstance(head, Sequence) and len(head.parts) > _LONGEST_HEAD
                head = self._named(head) if len(tails) > 1 or is_long else head
                for end, tail in tails.items():
                    tail = self._named(tail) if len(heads) > 1 else tail
                    longer.append((end, tree.sequence([head, tail])))
            heads = self._gathered(longer)
        return heads

    def _repeat(self, node: Repeat, state: _State, after: _Lazies) -> _Outcomes:
        again = self._first(node.body) if node.most is None else _NONE
        between = again | after if node.least <= 1 else again
        first = self._outcomes(node.body, state, between)
        none = [] if node.least else [(state, EMPTY)]
        if node.most == 1 or not first:
            return self._gathered([*none, *first.items()])
        later = self._outcomes(node.body, _State(between), between)
        end = _shared([*first, *later])
        end = end._replace(waiting=end.waiting | again)
        if first is later and (node.least or end == state):
            return {end: tree.repeat(tree.choice(later.values()), node.least, node.most)}
        head, body = (self._named(tree.choice(each.values())) for each in (first, later))
        more = tree.repeat(body, max(node.least - 1, 0), node.most and node.most - 1)
        return self._gathered([*none, (end, tree.sequence([head, more]))])

    def _text(self, node: Text, state: _State) -> _Outcomes:
        own = self._indices.get(node)
        state = state._replace(waiting=state.waiting - {own})
        if own in state.passed:
            return {}
        if state == _FREE:
            return {_FREE: node}
        texts = tree.expression(node)
        # Two lazy rules that match the same text are both read.
        beyond = ANY_TEXT if own is None else SOME_TEXT
        self._budget.spend(_RIVAL_COST * (len(state.waiting) + len(state.passed)))
        waiting, passed = (_any_of(self._lazies[at].uncut for at in sorted(some)) for some in state)
        barred = expr.union(concat(waiting, beyond), concat(passed, ANY_TEXT))
        rivals = state.waiting | state.passed if own is None else _NONE
        end = _State(passed=frozenset(index for index in rivals if self._passes(texts, index)))
        if not is_empty(intersect(texts, barred), self._budget):
            node = _narrowed(node, complement(barred))
        if not self._starts.may_be_empty(node):
            return {end: node}
        # The empty match stays a terminal: it may capture, and ignored text may follow it.
        return self._gathered(
            [(state, _narrowed(node, expr.EMPTY)), (end, _narrowed(node, SOME_TEXT))]
        )

    def _passes(self, texts: Expr, index: int) -> bool:
        lazy = self._lazies[index].expr
        unmatched = complement(concat(lazy, ANY_TEXT))
        return is_empty(intersect(concat(texts, lazy), unmatched), self._budget)


def _narrowed(node: Text, allowed: Expr) -> Pattern:
    texts = intersect(tree.expression(node), allowed)
    if isinstance(node, Run):
        return replace(node, expr=texts, body=intersect(node.body, allowed))
    if isinstance(node, Pattern):
        return replace(node, expr=texts, sealed=True)
    return Pattern(texts, len(node.texts), forbids=node.forbids)
