"""Makes a program of rules between whose terminals ignored text may stand, under guards.

A guard is the set of characters that the last terminal forbids. The core knows nothing of guards,
so they are multiplied into the grammar: a rule is copied for each guard under which it is entered
and each under which it can be left. Only the copies that can be reached are made. The product is a
plain context-free grammar, so the core's masks for it are exact and have no dead ends.

Ignored text is read by the rule that is under way, before the terminal or the call that comes next.
So no rule begins with it, and a space does not begin every rule that might follow. It is a symbol
of its own, so that its masks and those of the terminals are shared by every place that uses them.
"""

from __future__ import annotations

from collections import defaultdict
from dataclasses import dataclass, field
from enum import Enum, auto
from typing import NamedTuple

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


def lower_spaced(
    rules: Rules,
    start: str,
    ignored: list[Text],
    limits: Limits,
    *,
    at_start: bool = True,
    at_end: bool = True,
    once: bool = False,
) -> Program:
    """Only `EMPTY`, and an `Embedded` that has it as an alternative, may match the empty text.

    The options say whether ignored text may stand at each end, and whether only one in a gap.
    """
    builder, budget = Builder(limits), Budget(limits)
    rules = with_loops(_with_counts_apart(rules, budget), budget)
    scanner = _Scanner(builder, budget, tree.terminals(rules), ignored, once)
    edges: list[Edge] = []
    for guard, symbol in _Product(builder, budget, rules, scanner).copies_of(start, at_start):
        edges.append(Edge(0, symbol, guard + 2))
        for gap in (EPSILON, *(scanner.gaps(guard).values() if at_end else ())):
            edges.append(Edge(guard + 2, gap, 1))
    return builder.finish(builder.rule(edges, [1]))


def _as_runs(ignored: list[Text]) -> list[Text]:
    """Joins what anything may follow, so that `%ignore " "` is not begun anew at each space."""
    apart = [
        node for node in ignored if node.forbids or (isinstance(node, Pattern) and node.sealed)
    ]
    joinable = [tree.expression(node) for node in ignored if node not in apart]
    return [*apart, Pattern(expr.repeat(expr.union(*joinable), 1))] if joinable else apart


def _with_counts_apart(rules: Rules, budget: Budget) -> Rules:
    """Makes each count a rule of its own: one or more rounds of a terminal or of another rule."""
    added: Rules = {}

    def named(body: Node) -> Node:
        if isinstance(body, Reference | Terminal):
            return body
        budget.spend(8)
        name = f"#{len(added)}"
        added[name] = body
        return Reference(name)

    def set_apart(node: Node) -> Node:
        if not isinstance(node, Repeat) or not node.is_counted():
            return node
        rounds = named(Repeat(named(node.body), max(node.least, 1), node.most))
        return rounds if node.least else tree.repeat(rounds, 0, 1)

    return {name: tree.rewrite(body, set_apart) for name, body in rules.items()} | added


class _Scanner:
    """The terminals and the ignored text that may come under each guard."""

    def __init__(
        self,
        builder: Builder,
        budget: Budget,
        terminals: list[Terminal],
        ignored: list[Text],
        once: bool,
    ) -> None:
        self._builder = builder
        self._budget = budget
        self._terminals = Terminals(builder)
        self._ignored = ignored = ignored if once else _as_runs(ignored)
        self._once = once
        starts = Edges(Side.LEFT)
        self._first = {node: starts.of_terminal(node) for node in (*terminals, *ignored)}
        self._any_first = joined(self._first.values())
        self._terminal_first = joined(self._first[node] for node in terminals)
        self._has_only_text = all(isinstance(node, Text) for node in terminals)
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

    def is_dead_end(self, guard: Guard) -> bool:
        """Whether no terminal can follow, as after a comment that runs to the end of its line."""
        return self._has_only_text and guard != _FREE and self.guards[guard] == self._terminal_first

    def heeds_gap(self, guard: Guard) -> bool:
        """Whether it can matter to a terminal that this guard was left by ignored text."""
        return guard != _FREE and not self._has_only_text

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
            if self._once:
                break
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


class _Phase(Enum):
    FRESH = auto()
    """The rule has read nothing, and its caller has seen to ignored text."""
    OPEN = auto()
    """Ignored text may come."""
    SPACED = auto()
    """Ignored text has just been read, so a terminal or a call must come."""


class _State(NamedTuple):
    place: int
    guard: Guard
    phase: _Phase


@dataclass(eq=False)
class _Entry:
    """A rule entered under one guard. Its copies differ only in their final states.

    They leave out the empty text. A caller has an edge of its own for that.
    """

    automaton: Automaton
    counts: tuple[int, int | None] | None
    after_gap: bool
    states: dict[_State, int] = field(default_factory=dict)
    edges: list[Edge] = field(default_factory=list)
    copies: dict[Guard, Symbol] = field(default_factory=dict)
    is_nullable: bool = False
    callers: list[tuple[_Entry, _State, int]] = field(default_factory=list)
    """Each with its state in the product, and the state of its automaton that comes next."""


class _Product:
    def __init__(self, builder: Builder, budget: Budget, rules: Rules, scanner: _Scanner) -> None:
        self._builder = builder
        self._automata: dict[str, Automaton] = {}
        self._counts: dict[str, tuple[int, int | None]] = {}
        for name, body in rules.items():
            if isinstance(body, Repeat) and body.is_counted():
                self._counts[name] = body.least, body.most
                body = Repeat(body.body, 1, None)
            self._automata[name] = Automaton(body)
        self._scanner = scanner
        self._budget = budget
        self._entries: dict[tuple[str, Guard, bool], _Entry] = {}
        self._pending: list[tuple[_Entry, _State]] = []

    def copies_of(self, start: str, may_be_spaced: bool) -> list[tuple[Guard, Symbol]]:
        """Defines the start rule and all that it needs. Gives each copy with its last guard."""
        whole = _Entry(Automaton(Reference(start)), None, False)
        self._reach(whole, _State(START, _FREE, _Phase.OPEN if may_be_spaced else _Phase.FRESH))
        while self._pending:
            self._expand(*self._pending.pop())
        for entry in (whole, *self._entries.values()):
            least, most = entry.counts or (0, None)
            for guard, symbol in entry.copies.items():
                self._budget.spend(len(entry.edges) // 8)
                self._builder.rule(
                    entry.edges,
                    [entry.states[_State(FINAL, guard, _Phase.OPEN)]],
                    min_count=0 if entry.is_nullable else least,
                    max_count=most,
                    into=symbol,
                )
        return [*whole.copies.items(), *[(_FREE, EPSILON)] * whole.is_nullable]

    def _enter(self, name: str, guard: Guard, after_gap: bool) -> _Entry:
        key = name, guard, after_gap and self._scanner.heeds_gap(guard)
        if key not in self._entries:
            self._entries[key] = _Entry(self._automata[name], self._counts.get(name), key[2])
            self._reach(self._entries[key], _State(START, guard, _Phase.FRESH))
        return self._entries[key]

    def _reach(self, entry: _Entry, state: _State) -> int:
        if state not in entry.states:
            entry.states[state] = len(entry.states)
            self._pending.append((entry, state))
        return entry.states[state]

    def _link(
        self, entry: _Entry, source: _State, symbol: Symbol, target: _State, counted: bool = False
    ) -> None:
        self._budget.spend()
        entry.edges.append(Edge(entry.states[source], symbol, self._reach(entry, target), counted))

    def _read(
        self, entry: _Entry, source: _State, place: int, symbol: Symbol, guard: Guard
    ) -> None:
        self._link(entry, source, symbol, _State(place, guard, _Phase.OPEN), bool(entry.counts))

    def _skip(self, entry: _Entry, source: _State, place: int) -> None:
        if source.phase is not _Phase.SPACED:
            self._link(entry, source, EPSILON, _State(place, source.guard, source.phase))

    def _finish(self, entry: _Entry, state: _State) -> None:
        if state.phase is _Phase.FRESH:
            entry.is_nullable = True
            for call in entry.callers:
                self._skip(*call)
        else:
            symbol = entry.copies[state.guard] = self._builder.declare()
            for call in entry.callers:
                self._read(*call, symbol, state.guard)

    def _expand(self, entry: _Entry, state: _State) -> None:
        place, guard, phase = state
        if place == FINAL:
            self._finish(entry, state)
        after_gap = entry.after_gap if phase is _Phase.FRESH else phase is _Phase.SPACED
        leaving = entry.automaton.edges[place]
        self._budget.spend(len(leaving) // 8)
        terminals: dict[int, list[Terminal]] = defaultdict(list)
        for label, target in leaving:
            if label is EMPTY:
                self._skip(entry, state, target)
            elif isinstance(label, Reference):
                callee = self._enter(label.name, guard, after_gap)
                callee.callers.append((entry, state, target))
                if callee.is_nullable:
                    self._skip(entry, state, target)
                for after, symbol in callee.copies.items():
                    self._read(entry, state, target, symbol, after)
            elif isinstance(label, Terminal):
                terminals[target].append(label)

        for target, listed in terminals.items():
            for symbol, after in self._scanner.steps(listed, guard, after_gap):
                self._read(entry, state, target, symbol, after)
        if phase is _Phase.OPEN and any(label is not EMPTY for label, _ in leaving):
            for after, symbol in self._scanner.gaps(guard).items():
                if not self._scanner.is_dead_end(after):
                    self._link(entry, state, symbol, _State(place, after, _Phase.SPACED))
