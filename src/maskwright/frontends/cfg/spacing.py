"""Makes a program of rules between whose terminals ignored text may stand, under guards.

A guard is the set of characters that the last terminal forbids. The core knows nothing of guards,
so they are multiplied into the grammar: a rule is copied for each guard under which it is entered
and each under which it can be left. Only the copies that can be reached are made. The product is a
plain context-free grammar, so the core's masks for it are exact and have no dead ends.

Ignored text comes before each terminal and at the very end. It is a symbol of its own, so that its
masks and those of the terminals are shared by every place that uses them.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field

from ...errors import UnsupportedError
from ...ir import expr
from ...ir.expr import Ranges
from ...ir.nodes import EPSILON, Edge, Symbol
from ...ir.program import Builder, Program
from ...limits import Limits
from ..regex.assertions import Side
from . import tree
from .automaton import FINAL, START, Automaton
from .edges import Edges, common, joined, visible
from .lowering import Terminals
from .recursion import with_loops
from .tree import (
    EMPTY,
    Budget,
    Embedded,
    Literals,
    Node,
    Pattern,
    Reference,
    Repeat,
    Rules,
    Terminal,
    Text,
)

Guard = int
"""An index into `_Scanner.guards`."""
_FREE: Guard = 0
# A longer list stays a symbol of its own, and is not copied into each place that uses it.
_MAX_MERGED_TEXTS = 64


def lower_spaced(rules: Rules, start: str, ignored: list[Text], limits: Limits) -> Program:
    """Only `EMPTY`, and an `Embedded` that has it as an alternative, may match the empty text."""
    builder, budget = Builder(limits), Budget(limits)
    rules = with_loops(_without_counts(rules, budget), budget)
    scanner = _Scanner(builder, budget, tree.terminals(rules), ignored)
    edges: list[Edge] = []
    for guard, symbol in _Product(builder, budget, rules, scanner).copies_of(start).items():
        edges.append(Edge(0, symbol, guard + 2))
        for gap in (EPSILON, *scanner.gaps(guard).values()):
            edges.append(Edge(guard + 2, gap, 1))
    return builder.finish(builder.rule(edges, [1]))


def _without_counts(rules: Rules, budget: Budget) -> Rules:
    """Writes counts in binary, with rules for a pair, a pair of pairs, and so on."""
    added: Rules = {}

    def named(body: Node) -> Node:
        if isinstance(body, Reference | Terminal):
            return body
        budget.spend(8)
        name = f"#{len(added)}"
        added[name] = body
        return Reference(name)

    def exactly(body: Node, count: int) -> Node:
        pairs = exactly(named(tree.sequence([body, body])), count // 2) if count > 1 else EMPTY
        return tree.sequence([pairs, body if count % 2 else EMPTY])

    def at_most(body: Node, count: int | None) -> Node:
        if count is None or count <= 1:
            return tree.repeat(body, 0, count)
        if count % 2 == 0:
            return tree.repeat(tree.sequence([body, at_most(body, count - 1)]), 0, 1)
        pairs = at_most(named(tree.sequence([body, body])), count // 2)
        return tree.sequence([pairs, tree.repeat(body, 0, 1)])

    def spell_out(node: Node) -> Node:
        if not isinstance(node, Repeat) or not node.is_counted():
            return node
        body = named(node.body)
        more = None if node.most is None else node.most - node.least
        return named(tree.sequence([exactly(body, node.least), at_most(body, more)]))

    return {name: tree.rewrite(body, spell_out) for name, body in rules.items()} | added


class _Scanner:
    """The terminals and the ignored text that may come under each guard."""

    def __init__(
        self, builder: Builder, budget: Budget, terminals: list[Terminal], ignored: list[Text]
    ) -> None:
        self._builder = builder
        self._budget = budget
        self._terminals = Terminals(builder)
        self._ignored = ignored
        starts = Edges(Side.LEFT)
        self._first = {node: starts.of_terminal(node) for node in (*terminals, *ignored)}
        self._any_first = joined(self._first.values())
        self._terminal_first = joined(self._first[node] for node in terminals)
        self.guards: list[Ranges] = [()]
        self._indices: dict[Ranges, Guard] = {(): _FREE}
        self._after: dict[Terminal, Guard] = {}
        self._overlaps: dict[tuple[Ranges, Ranges], Ranges] = {}
        self._allowed: dict[tuple[Terminal, Guard, bool], Terminal | None] = {}
        self._gaps: dict[Guard, dict[Guard, Symbol]] = {}
        self._gap_rules: dict[tuple[tuple[Edge, ...], tuple[int, ...]], Symbol] = {}

    def steps(
        self, terminals: list[Terminal], guard: Guard, after_gap: bool
    ) -> list[tuple[Symbol, Guard]]:
        """Symbols for any one of the terminals, each with the guard that it leaves."""
        self._budget.spend(len(terminals) // 4)
        steps = []
        texts: dict[Guard, list[str]] = defaultdict(list)
        for node in terminals:
            allowed = self._under(node, guard, after_gap)
            if isinstance(allowed, Literals) and len(allowed.texts) <= _MAX_MERGED_TEXTS:
                texts[self._guard_after(node)] += allowed.texts
            elif allowed is not None:
                steps.append((self._terminals.symbol(allowed), self._guard_after(node)))
        for after, listed in texts.items():
            self._budget.spend(len(listed) // 32)
            steps.append((self._terminals.symbol(Literals(tuple(listed))), after))
        return steps

    def gaps(self, guard: Guard) -> dict[Guard, Symbol]:
        """Symbols for some ignored text, by the guard that it leaves on the next terminal."""
        if guard not in self._gaps:
            self._gaps[guard] = self._make_gaps(guard)
        return self._gaps[guard]

    def _make_gaps(self, guard: Guard) -> dict[Guard, Symbol]:
        edges: list[Edge] = []
        reached = [guard]
        states: dict[Guard, int] = {}
        for source, before in enumerate(reached):
            for symbol, after in self.steps(list(self._ignored), before, after_gap=False):
                if after not in states:
                    states[after] = len(reached)
                    reached.append(after)
                edges.append(Edge(source, symbol, states[after]))
        finals = defaultdict(list)
        for after, state in states.items():
            left = self._guard(self._common(self.guards[after], self._terminal_first))
            finals[left].append(state)
        self._budget.spend(len(edges) * (1 + len(finals)) // 4)
        return {left: self._gap(tuple(edges), tuple(ends)) for left, ends in finals.items()}

    def _gap(self, edges: tuple[Edge, ...], finals: tuple[int, ...]) -> Symbol:
        if len(edges) == 1:
            return edges[0].symbol
        if (edges, finals) not in self._gap_rules:
            self._gap_rules[edges, finals] = self._builder.rule(edges, finals)
        return self._gap_rules[edges, finals]

    def _common(self, some: Ranges, others: Ranges) -> Ranges:
        self._budget.spend(1 + (len(some) + len(others)) // 256)
        if (some, others) not in self._overlaps:
            self._budget.spend(min(len(some), len(others)) // 2)
            self._overlaps[some, others] = common(some, others)
        return self._overlaps[some, others]

    def _guard(self, forbidden: Ranges) -> Guard:
        if forbidden not in self._indices:
            self._indices[forbidden] = len(self.guards)
            self.guards.append(forbidden)
        return self._indices[forbidden]

    def _guard_after(self, node: Terminal) -> Guard:
        if node not in self._after:
            self._after[node] = self._guard(self._common(node.forbids, self._any_first))
        return self._after[node]

    def _under(self, node: Terminal, guard: Guard, after_gap: bool) -> Terminal | None:
        """What is left of a terminal if its first character must pass the guard."""
        if guard == _FREE:
            return node
        key = node, guard, after_gap and isinstance(node, Embedded)
        if key not in self._allowed:
            if isinstance(node, Embedded):
                self._allowed[key] = node if self._fits(node, guard, after_gap) else None
            else:
                self._allowed[key] = self._restrict(node, self.guards[guard])
        return self._allowed[key]

    def _restrict(self, node: Terminal, forbidden: Ranges) -> Terminal | None:
        lost = self._common(self._first[node], forbidden)
        if not lost:
            return node
        if lost == self._first[node]:
            return None
        if isinstance(node, Literals):
            self._budget.spend(len(node.texts) // 8 + sum(map(len, node.texts)) // 1024)
            # Every one of these characters begins a text, so they are few.
            barred = {chr(code) for first, last in lost for code in range(first, last + 1)}
            return Literals(tuple(text for text in node.texts if text[0] not in barred))
        assert isinstance(node, Pattern)
        self._budget.spend(node.size + len(lost) // 2)
        start = expr.concat(expr.chars(expr.invert_ranges(lost)), expr.ANY_TEXT)
        return Pattern(expr.intersect(node.expr, start))

    def _fits(self, node: Embedded, guard: Guard, after_gap: bool) -> bool:
        """Another constraint cannot be cut down, so all of it passes the guard or none does."""
        forbidden, first = self.guards[guard], self._first[node]
        is_word = bool(node.forbids)
        after_look_ahead = not (after_gap or is_word)
        after_comment = after_gap and bool(visible(forbidden))
        if not after_look_ahead and (visible(first) or not after_comment):
            # White space may be both ignored text and the start of a constraint.
            first = visible(first)
        lost = self._common(first, forbidden)
        if lost and (lost == first or (is_word and visible(first))):
            return False
        if lost:
            cause = " that forbids only some of its first characters"
        elif (after_look_ahead or after_comment) and node.constraint.matches(""):
            cause = ", and may be empty"
        else:
            return True
        before = "ignored text" if after_gap else "a look-ahead"
        raise UnsupportedError(
            f"a schema or other constraint follows {before}{cause}; "
            f"put a fixed sign between{'' if is_word else ', or pass separate_words=True'}"
        )


_State = tuple[int, Guard, bool]
"""A state of a rule's automaton, the guard, and whether ignored text has just been read."""


@dataclass(eq=False)
class _Entry:
    """A rule entered under one guard. Its copies differ only in their final states."""

    automaton: Automaton
    states: dict[_State, int] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    copies: dict[Guard, Symbol] = field(default_factory=dict)
    callers: list[tuple[_Entry, int, int]] = field(default_factory=list)
    """Each with its state in the product, and the state of its automaton that comes next."""


class _Product:
    def __init__(self, builder: Builder, budget: Budget, rules: Rules, scanner: _Scanner) -> None:
        self._builder = builder
        self._automata = {name: Automaton(body) for name, body in rules.items()}
        self._scanner = scanner
        self._budget = budget
        self._entries: dict[tuple[str, Guard], _Entry] = {}
        self._pending: list[tuple[_Entry, _State]] = []

    def copies_of(self, start: str) -> dict[Guard, Symbol]:
        """Defines the start rule and all that it needs. Gives its copies, by their last guard."""
        first = self._enter(start, _FREE)
        while self._pending:
            self._expand(*self._pending.pop())
        for entry in self._entries.values():
            for guard, symbol in entry.copies.items():
                self._budget.spend(len(entry.edges) // 8)
                self._builder.rule(entry.edges, [entry.states[FINAL, guard, False]], into=symbol)
        return first.copies

    def _enter(self, name: str, guard: Guard) -> _Entry:
        if (name, guard) not in self._entries:
            entry = self._entries[name, guard] = _Entry(self._automata[name])
            self._reach(entry, (START, guard, False))
        return self._entries[name, guard]

    def _reach(self, entry: _Entry, state: _State) -> int:
        if state not in entry.states:
            entry.states[state] = len(entry.states)
            self._pending.append((entry, state))
        return entry.states[state]

    def _link(self, entry: _Entry, source: int, symbol: Symbol, target: _State) -> None:
        self._budget.spend()
        entry.edges.append(Edge(source, symbol, self._reach(entry, target)))

    def _expand(self, entry: _Entry, state: _State) -> None:
        place, guard, after_gap = state
        source = entry.states[state]
        if place == FINAL:
            symbol = entry.copies[guard] = self._builder.declare()
            for caller, caller_source, target in entry.callers:
                self._link(caller, caller_source, symbol, (target, guard, False))

        self._budget.spend(len(entry.automaton.edges[place]) // 8)
        terminals: dict[int, list[Terminal]] = defaultdict(list)
        for label, target in entry.automaton.edges[place]:
            if isinstance(label, Terminal) and label is not EMPTY:
                terminals[target].append(label)
            elif after_gap:
                continue
            elif isinstance(label, Reference):
                callee = self._enter(label.name, guard)
                callee.callers.append((entry, source, target))
                for after, symbol in callee.copies.items():
                    self._link(entry, source, symbol, (target, after, False))
            else:
                self._link(entry, source, EPSILON, (target, guard, False))

        for target, listed in terminals.items():
            for symbol, after in self._scanner.steps(listed, guard, after_gap):
                self._link(entry, source, symbol, (target, after, False))
        if terminals and not after_gap:
            for after, symbol in self._scanner.gaps(guard).items():
                self._link(entry, source, symbol, (place, after, True))
