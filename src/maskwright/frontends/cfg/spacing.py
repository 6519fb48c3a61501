"""Makes a program of rules between whose terminals ignored text may stand, under guards.

A guard is the set of characters that the last terminal forbids. The core knows nothing of guards,
so they are multiplied into the grammar: a rule is copied for each guard under which it is entered
and each under which it can be left. Only the copies that can be reached are made, and none for a
guard that forbids nothing with which the rule can begin. The product is a plain context-free
grammar, so the core's masks for it are exact and have no dead ends.

Ignored text is read by the rule that is under way, before the terminal or the call that comes next.
So no rule begins with it, and a space does not begin every rule that might follow. It is a symbol
of its own, so that its masks and those of the terminals are shared by every place that uses them.
"""

from __future__ import annotations

from collections import defaultdict
from functools import cached_property

from ...errors import UnsupportedError
from ...ir import expr
from ...ir.expr import Ranges
from ...ir.nodes import EPSILON, Edge, Symbol
from ...ir.program import Builder, Program
from ...limits import Limits
from ..regex.assertions import Side
from . import tree
from .automaton import FINAL, START, Automaton, automaton_of, first_bits, nullable_rules
from .edges import Edges, common, joined, sketch, visible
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
    starts: Edges | None = None,
) -> Program:
    """Only `EMPTY`, and an `Embedded` that has it as an alternative, may match the empty text.

    The options say whether ignored text may stand at each end, and whether only one in a gap.
    `starts` is what the caller has found out about the terminals' first characters.
    """
    builder, budget = Builder(limits), Budget(limits)
    rules = with_loops(_with_counts_apart(rules, budget), budget)
    scanner = _Scanner(builder, budget, tree.terminals(rules), ignored, once, starts)
    edges: list[Edge] = []
    for guard, symbol in _Product(builder, budget, rules, scanner).copies_of(start, at_start):
        # An empty text has only a start.
        edges.append(Edge(0, symbol, 1 if symbol == EPSILON and not at_start else guard + 2))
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
    if not tree.has_counts(rules):
        return rules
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
        starts: Edges | None,
    ) -> None:
        self._builder = builder
        self._budget = budget
        self._terminals = Terminals(builder)
        self._ignored = ignored = ignored if once else _as_runs(ignored)
        self._once = once
        starts = starts or Edges(Side.LEFT)
        self._first = {node: starts.of_terminal(node) for node in (*terminals, *ignored)}
        self._terminal_first = joined(map(self._first.__getitem__, terminals))
        self._any_first = joined([self._terminal_first, *map(self._first.__getitem__, ignored)])
        self._has_only_text = all(isinstance(node, Text) for node in terminals)
        self.guards: list[Ranges] = [()]
        self.sketches = [0]
        self._indices: dict[Ranges, Guard] = {(): _FREE}
        self._first_sketches: dict[Terminal, int] = {}
        self._after: dict[Terminal, Guard] = {}
        self._overlaps: dict[tuple[Ranges, Ranges], Ranges] = {}
        self._allowed: dict[tuple[Terminal, Guard, bool], Terminal | None] = {}
        self._gaps: dict[Guard, dict[Guard, Symbol]] = {}
        self._inner_gaps: dict[Guard, list[tuple[Symbol, Guard, bool]]] = {}
        self._steps: dict[tuple[Terminal, Guard, bool], list[tuple[Symbol, Guard]]] = {}
        self._gap_rules: dict[tuple[tuple[Edge, ...], tuple[int, ...]], Symbol] = {}

    def steps(
        self, terminals: list[Terminal], guard: Guard, after_gap: bool
    ) -> list[tuple[Symbol, Guard]]:
        """Symbols for any one of the terminals, each with the guard that it leaves."""
        if len(terminals) != 1:
            return self._find_steps(terminals, guard, after_gap)
        key = terminals[0], guard, after_gap
        if key not in self._steps:
            self._steps[key] = self._find_steps(terminals, guard, after_gap)
        return self._steps[key]

    def _find_steps(
        self, terminals: list[Terminal], guard: Guard, after_gap: bool
    ) -> list[tuple[Symbol, Guard]]:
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
            steps.append((self._terminals.literals(tuple(listed)), after))
        return steps

    def gaps(self, guard: Guard) -> dict[Guard, Symbol]:
        """Symbols for some ignored text, by the guard that it leaves on the next terminal."""
        if guard not in self._gaps:
            self._gaps[guard] = self._make_gaps(guard)
        return self._gaps[guard]

    def first_sketch(self, node: Terminal) -> int:
        """It shares a bit with the sketch of every guard that matters to the terminal."""
        if node not in self._first_sketches:
            self._first_sketches[node] = (
                -1 if isinstance(node, Embedded) else sketch(self._first[node])
            )
        return self._first_sketches[node]

    def inner_gaps(self, guard: Guard) -> list[tuple[Symbol, Guard, bool]]:
        """The gaps that a terminal can follow, each with its guard and whether that heeds it."""
        if guard not in self._inner_gaps:
            self._inner_gaps[guard] = [
                (symbol, after, self._heeds_gap(after))
                for after, symbol in self.gaps(guard).items()
                if not self._is_dead_end(after)
            ]
        return self._inner_gaps[guard]

    def _is_dead_end(self, guard: Guard) -> bool:
        """Whether no terminal can follow, as after a comment that runs to the end of its line."""
        return self._has_only_text and guard != _FREE and self.guards[guard] == self._terminal_first

    def _heeds_gap(self, guard: Guard) -> bool:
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
            self.sketches.append(sketch(forbidden))
        return self._indices[forbidden]

    def _guard_after(self, node: Terminal) -> Guard:
        if not node.forbids:
            return _FREE
        if node not in self._after:
            self._after[node] = self._guard(self._common(node.forbids, self._any_first))
        return self._after[node]

    def _under(self, node: Terminal, guard: Guard, after_gap: bool) -> Terminal | None:
        """What is left of a terminal if its first character must pass the guard."""
        if guard == _FREE or not self.first_sketch(node) & self.sketches[guard]:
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


_State = tuple[int, Guard, int]
"""A place in a rule's automaton, a guard, and one of these phases."""
_FRESH = 0
"""The rule has read nothing, and its caller has seen to ignored text."""
_OPEN = 1
"""Ignored text may come."""
_SPACED = 2
"""Ignored text has just been read, so a terminal or a call must come."""

_Moves = list[tuple[Symbol, int]]
"""The terminals and calls at a place, each with the number of the state that it leads to."""


class _Entry:
    """A rule entered under one guard. Its copies differ only in their final states.

    They leave out the empty text. A caller has an edge of its own for that.
    """

    def __init__(
        self, automaton: Automaton, counts: tuple[int, int | None] | None, after_gap: bool
    ) -> None:
        self.automaton = automaton
        self.counts = counts
        self.after_gap = after_gap
        self.states: dict[_State, int] = {}
        # The phases of a place have the same moves, unless a terminal heeds the gap before it.
        self.known_moves: dict[tuple[int, Guard, bool], _Moves] = {}
        self.moves: dict[int, _Moves] = {}
        # The edges that read ignored text, or nothing.
        self.skips: list[Edge] = []
        self.copies: dict[Guard, Symbol] = {}
        self.is_nullable = False
        # Each with the moves that a new copy is added to, and the place that comes next.
        self.callers: list[tuple[_Entry, _Moves, int]] = []


class _Product:
    def __init__(self, builder: Builder, budget: Budget, rules: Rules, scanner: _Scanner) -> None:
        self._builder = builder
        self._automata: dict[str, Automaton] = {}
        self._counts: dict[str, tuple[int, int | None]] = {}
        for name, body in rules.items():
            if type(body) is Repeat and body.is_counted():
                self._counts[name] = body.least, body.most
                body = Repeat(body.body, 1, None)
            self._automata[name] = automaton_of(body)
        self._nullable = nullable_rules(self._automata)
        self._scanner = scanner
        self._budget = budget
        self._entries: dict[tuple[str, Guard, bool], _Entry] = {}
        self._pending: list[tuple[_Entry, int, _State]] = []

    def copies_of(self, start: str, may_be_spaced: bool) -> list[tuple[Guard, Symbol]]:
        """Defines the start rule and all that it needs. Gives each copy with its last guard."""
        whole = _Entry(automaton_of(Reference(start)), None, False)
        self._reach(whole, (START, _FREE, _OPEN if may_be_spaced else _FRESH))
        while self._pending:
            entry, number, (place, guard, phase) = self._pending.pop()
            if place == FINAL:
                self._finish(entry, guard, phase)
            else:
                self._expand(entry, number, place, guard, phase)
        for entry in (whole, *self._entries.values()):
            self._define(entry)
        return [*whole.copies.items(), *[(_FREE, EPSILON)] * whole.is_nullable]

    def _define(self, entry: _Entry) -> None:
        is_counted = entry.counts is not None
        edges = [
            Edge(source, symbol, target, is_counted)
            for source, moves in entry.moves.items()
            for symbol, target in moves
        ]
        edges += entry.skips
        self._budget.spend(len(entry.copies) * (len(edges) // 8))
        least, most = entry.counts or (0, None)
        for guard, symbol in entry.copies.items():
            self._builder.rule(
                edges,
                [entry.states[FINAL, guard, _OPEN]],
                min_count=0 if entry.is_nullable else least,
                max_count=most,
                into=symbol,
            )

    @cached_property
    def _first_sketches(self) -> dict[str, int]:
        return first_bits(self._automata, self._nullable, self._scanner.first_sketch)

    def _enter(self, name: str, guard: Guard, after_gap: bool) -> _Entry:
        if guard != _FREE and not self._first_sketches[name] & self._scanner.sketches[guard]:
            guard, after_gap = _FREE, False
        key = name, guard, after_gap
        entry = self._entries.get(key)
        if entry is None:
            entry = _Entry(self._automata[name], self._counts.get(name), after_gap)
            self._entries[key] = entry
            self._reach(entry, (START, guard, _FRESH))
        return entry

    def _reach(self, entry: _Entry, state: _State) -> int:
        number = entry.states.get(state)
        if number is None:
            number = entry.states[state] = len(entry.states)
            self._pending.append((entry, number, state))
        return number

    def _finish(self, entry: _Entry, guard: Guard, phase: int) -> None:
        if phase == _FRESH:
            entry.is_nullable = True
            return
        self._budget.spend(len(entry.callers))
        symbol = entry.copies[guard] = self._builder.declare()
        for caller, moves, place in entry.callers:
            moves.append((symbol, self._reach(caller, (place, guard, _OPEN))))

    def _expand(self, entry: _Entry, source: int, place: int, guard: Guard, phase: int) -> None:
        skips, reads = entry.skips, False
        earlier = len(skips)
        leaving = entry.automaton[place]
        for label, target in leaving:
            if label is EMPTY or (type(label) is Reference and label.name in self._nullable):
                skips.append(Edge(source, EPSILON, self._reach(entry, (target, guard, phase))))
            if label is not EMPTY:
                reads = True
        if reads:
            entry.moves[source] = self._moves(
                entry, place, guard, phase == _FRESH and entry.after_gap
            )
        if reads and phase == _OPEN:
            for symbol, after, is_heeded in self._scanner.inner_gaps(guard):
                spaced = entry.states.setdefault((place, after, _SPACED), len(entry.states))
                entry.moves[spaced] = self._moves(entry, place, after, is_heeded)
                skips.append(Edge(source, symbol, spaced))
        self._budget.spend(len(skips) - earlier + len(leaving) // 8)

    def _moves(self, entry: _Entry, place: int, guard: Guard, after_gap: bool) -> _Moves:
        key = place, guard, after_gap
        moves = entry.known_moves.get(key)
        if moves is not None:
            return moves
        moves = entry.known_moves[key] = []
        leaving = entry.automaton[place]
        terminals: dict[int, list[Terminal]] = {}
        for label, target in leaving:
            if type(label) is Reference:
                callee = self._enter(label.name, guard, after_gap)
                callee.callers.append((entry, moves, target))
                for after, symbol in callee.copies.items():
                    moves.append((symbol, self._reach(entry, (target, after, _OPEN))))
            elif label is not EMPTY and type(label) is not Repeat:
                terminals.setdefault(target, []).append(label)
        for target, listed in terminals.items():
            for symbol, after in self._scanner.steps(listed, guard, after_gap):
                moves.append((symbol, self._reach(entry, (target, after, _OPEN))))
        self._budget.spend(len(moves) + len(leaving) // 8)
        return moves
