"""Puts a margin after each line break: that of the block in which the next terminal stands.

The indenter writes an indent or dedents only directly after a newline token, and dedents at the end
of the text. So a margin belongs after the last of those, and a rule may end between a break and its
margin. Each rule that leads to a break is copied for the phases in which it is entered and left.
The margins are left as holes, for `copies.columns`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from enum import Enum, auto
from itertools import count, groupby

from ...cfg import tree
from ...cfg.tree import EMPTY, NOTHING, Budget, Choice, Node, Reference, Repeat, Rules, Sequence
from ...copies.columns import BLOCK, MARGIN
from ...copies.copier import hole
from .breaks import Breaks

NEWLINE, INDENT, DEDENT = hole("newline"), hole("indent"), hole("dedent")
ENTER, LEAVE = hole("enter"), hole("leave")
"""A paired indent and dedent. A block is the rule `ENTER content`, and `LEAVE` follows it."""
# A node with more leaves becomes a rule before it is used in several places.
_MAX_SHARED_LEAVES = 12


class _Phase(Enum):
    IN_LINE = auto()
    BROKEN = auto()
    """A break has been read without its margin, so an indent or a dedent must come."""
    CLOSED = auto()
    """The same after a dedent, which no indent can follow."""
    ENDED = auto()
    """A dedent came with no break, so the text is over."""


_Moves = dict[_Phase, Node]
"""What a node matches from one phase, by the phase in which that leaves it."""


def with_margins(rules: Rules, start: str, breaks: Breaks, budget: Budget) -> Rules:
    rules = tree.reachable(rules, start)
    varying = _leading_to_marks(rules)
    rules = _with_shared_stretches(rules, varying)
    lines = _Lines(rules, varying, breaks, _Phase.CLOSED, budget)
    exact = lines.rules(start)
    if lines.indents_after_dedent:
        return exact
    # Then the two phases are alike, and one copy of each rule serves both.
    return _Lines(rules, varying, breaks, _Phase.BROKEN, budget).rules(start)


def _leading_to_marks(rules: Rules) -> set[str]:
    callers = defaultdict(list)
    pending = []
    for name, body in rules.items():
        for leaf in tree.leaves(body):
            if isinstance(leaf, Reference):
                callers[leaf.name].append(name)
            elif leaf in (NEWLINE, ENTER, LEAVE):
                pending.append(name)
    found = set()
    while pending:
        if (name := pending.pop()) not in found:
            found.add(name)
            pending += callers[name]
    return found


def _with_shared_stretches(rules: Rules, varying: set[str]) -> Rules:
    """What holds no break, such as `"if" test ":"`, becomes a rule that all copies share."""
    added: Rules = {}

    def is_plain(node: Node) -> bool:
        return not any(
            leaf.name in varying if isinstance(leaf, Reference) else leaf in (NEWLINE, ENTER, LEAVE)
            for leaf in tree.leaves(node)
        )

    def shared(node: Node) -> Node:
        if not isinstance(node, Sequence | Choice | Repeat):
            return node
        if is_plain(node):
            added[name := f"stretch #{len(added)}"] = node
            return Reference(name)
        if isinstance(node, Repeat):
            return tree.repeat(shared(node.body), node.least, node.most)
        join = tree.sequence if isinstance(node, Sequence) else tree.choice
        parts = node.parts if isinstance(node, Sequence) else sorted(node.options, key=is_plain)
        runs = [[join(run)] if plain else list(run) for plain, run in groupby(parts, is_plain)]
        return join([shared(part) for run in runs for part in run])

    return rules | {name: shared(body) for name, body in rules.items() if name in varying} | added


class _Lines:
    def __init__(
        self, rules: Rules, varying: set[str], breaks: Breaks, closed: _Phase, budget: Budget
    ) -> None:
        self._rules = rules
        self._varying = varying
        self._closed = closed
        self._budget = budget
        self._head = breaks.head
        self._margin = replace(hole(MARGIN), forbids=breaks.taken_in)
        self._block = replace(hole(BLOCK), forbids=breaks.taken_in)
        self._made = dict(rules)
        self._numbers = count()
        self._exits: dict[tuple[str, _Phase], _Moves] = {}
        self._callers: dict[tuple[str, _Phase], dict[tuple[str, _Phase], None]] = defaultdict(dict)
        self._pending: dict[tuple[str, _Phase], None] = {}
        self._in_hand = "", _Phase.IN_LINE
        self.indents_after_dedent = False

    def rules(self, start: str) -> Rules:
        """A rule is made again whenever one that it calls proves to have another exit."""
        self._in_hand = start, _Phase.IN_LINE
        self._moves(Reference(start), _Phase.IN_LINE)
        while self._pending:
            name, phase = self._in_hand = self._pending.popitem()[0]
            exits = self._exits[name, phase]
            for after, body in self._body(name, phase).items():
                self._made[copy := f"{name} from {phase.name} to {after.name}"] = body
                if after not in exits:
                    exits[after] = Reference(copy)
                    self._pending |= self._callers[name, phase]
        if start in self._varying:
            exits = self._exits[start, _Phase.IN_LINE]
            ends = [exits.get(phase, NOTHING) for phase in (_Phase.IN_LINE, _Phase.ENDED)]
            self._made[start] = tree.choice(ends)
        return tree.reachable(self._made, start)

    def _body(self, name: str, phase: _Phase) -> _Moves:
        body = self._rules[name]
        parts = body.parts if isinstance(body, Sequence) else ()
        if len(parts) != 2 or parts[0] is not ENTER or not isinstance(parts[1], Reference):
            return self._moves(body, phase)
        self.indents_after_dedent |= phase is _Phase.CLOSED
        content = self._rules[parts[1].name]
        moves = self._moves(content, _Phase.IN_LINE) if phase is _Phase.BROKEN else {}
        return {after: tree.sequence([self._block, node]) for after, node in moves.items()}

    def _moves(self, node: Node, phase: _Phase) -> _Moves:
        self._budget.spend()
        if isinstance(node, Sequence):
            moves: _Moves = {phase: EMPTY}
            for part in node.parts:
                moves = self._then(moves, part)
            return moves
        if isinstance(node, Choice):
            return self._either(self._moves(option, phase) for option in node.options)
        if isinstance(node, Repeat):
            return self._repeated(node, phase)
        if isinstance(node, Reference):
            return self._call(node, phase)
        if node is LEAVE:
            if phase in (_Phase.IN_LINE, _Phase.ENDED):
                return {_Phase.ENDED: EMPTY}
            return {_Phase.IN_LINE: self._margin, self._closed: EMPTY}
        if node in (NOTHING, ENTER) or (phase is not _Phase.IN_LINE and node is not EMPTY):
            return {}
        if node is NEWLINE:
            return {phase: tree.sequence([self._head, self._margin]), _Phase.BROKEN: self._head}
        return {phase: node}

    def _call(self, rule: Reference, phase: _Phase) -> _Moves:
        is_plain = rule.name not in self._varying
        if is_plain and phase is _Phase.IN_LINE:
            return {phase: rule}
        key = rule.name, phase
        if key not in self._exits:
            self._exits[key] = {}
            self._pending[key] = None
        self._callers[key][self._in_hand] = None
        return dict.fromkeys(self._exits[key], EMPTY) if is_plain else self._exits[key]

    def _then(self, moves: _Moves, part: Node) -> _Moves:
        return self._either(
            self._after(before, self._moves(part, phase)) for phase, before in moves.items()
        )

    def _repeated(self, node: Repeat, phase: _Phase) -> _Moves:
        moves: _Moves = {phase: EMPTY}
        for _ in range(node.least - (node.most is None)):
            moves = self._then(moves, node.body)
        if node.most is None:
            ways = [self._after(moves[at], self._rounds(node.body, at)) for at in moves]
            return self._either(ways if node.least else [*ways, moves])
        ways = [moves]
        for _ in range(node.most - node.least):
            ways.append(self._then(ways[-1], node.body))
        return self._either(ways)

    def _rounds(self, body: Node, start: _Phase) -> _Moves:
        """One or more, by Kleene's construction over the phases."""
        paths: dict[_Phase, _Moves] = {}
        pending = [start]
        while pending:
            if (phase := pending.pop()) not in paths:
                paths[phase] = self._moves(body, phase)
                pending += paths[phase]
        for middle in list(paths):
            turn = self._small(paths[middle].get(middle, NOTHING))
            loop = tree.repeat(turn)
            others = {phase: node for phase, node in paths[middle].items() if phase is not middle}
            onward = self._after(loop, others)
            for phase, moves in paths.items():
                if phase is not middle and middle in moves:
                    via = self._after(moves[middle], onward | {middle: loop})
                    direct = {after: node for after, node in moves.items() if after is not middle}
                    paths[phase] = self._either([direct, via])
            paths[middle] = onward | ({} if turn is NOTHING else {middle: tree.repeat(turn, 1)})
        return paths[start]

    def _after(self, before: Node, moves: _Moves) -> _Moves:
        before = self._small(before) if len(moves) > 1 else before
        return {phase: tree.sequence([before, node]) for phase, node in moves.items()}

    def _either(self, ways: Iterable[_Moves]) -> _Moves:
        options = defaultdict(list)
        for moves in ways:
            for phase, node in moves.items():
                options[phase].append(node)
        return {phase: tree.choice(dict.fromkeys(nodes)) for phase, nodes in options.items()}

    def _small(self, node: Node) -> Node:
        size = sum(1 for _ in tree.leaves(node))
        self._budget.spend(size // 8)
        if size <= _MAX_SHARED_LEAVES:
            return node
        self._made[name := f"shared #{next(self._numbers)}"] = node
        return Reference(name)
