"""Symbols made of other symbols: rules and JSON objects.

`moves` gives the symbols that may come next, each with a label. `advance` takes a label and the
text that its symbol matched, and gives the next state, or None if the text is a repeat.
"""

import json
from collections import deque
from typing import NamedTuple

from maskwright.ir import nodes
from maskwright.ir.expr import UNBOUNDED

from .json_values import value_of


class Frame:
    productive = False
    """Found by the grammar, which asks `can_finish` until nothing changes."""


class Step(NamedTuple):
    state: int = 0
    count: int = 0
    items: tuple = ()
    """The texts of the items so far, if they must be distinct."""
    awaiting: frozenset | None = frozenset()
    """In an array that needs a repeat, the values so far. None once one has come twice."""


def _as_rule(node):
    match node:
        case nodes.Array(rule):
            return rule
        case nodes.Choice(options):
            return nodes.Rule([nodes.Edge(0, option, 1) for option in options], [1])
        case nodes.Chain(parts):
            edges = [nodes.Edge(at, part, at + 1) for at, part in enumerate(parts)]
            return nodes.Rule(edges, [len(parts)])
        case nodes.Capture(symbol=symbol):
            return _as_rule(nodes.Chain([symbol]))
    return node


class Rule(Frame):
    start = Step()

    def define(self, node, symbols):
        self._distinct = isinstance(node, nodes.Array) and node.distinct is not None
        self._repeats = isinstance(node, nodes.Array) and node.repeats
        edges, self._finals, self._least, self._most = _as_rule(node)
        self._edges = [edge._replace(symbol=symbols[edge.symbol]) for edge in edges]

    def accepts(self, step):
        return step.state in self._finals and step.count >= self._least

    def moves(self, step):
        return [
            (symbol, label)
            for symbol, label in self._edges_from(step)
            if self.can_finish(self._follow(step, label))
            and not (self._repeats and label[0] in self._finals and step.awaiting is not None)
        ]

    def advance(self, step, label, text):
        step = self._follow(step, label)
        if self._repeats and label[1] and step.awaiting is not None:
            value = value_of(text)
            return step._replace(
                awaiting=None if value in step.awaiting else step.awaiting | {value}
            )
        if not (self._distinct and label[1]):
            return step
        if value_of(text) in map(value_of, step.items):
            return None
        return step._replace(items=(*step.items, text))

    def can_finish(self, step):
        queue, seen = deque([step]), {}
        while queue:
            step = queue.popleft()
            # Past the minimum, a higher count in the same state is no better.
            key = (step.state, min(step.count, self._least))
            if step.count < seen.get(key, self._most + 1):
                seen[key] = step.count
                if self.accepts(step):
                    return True
                queue += [self._follow(step, label) for _, label in self._edges_from(step)]
        return False

    def _edges_from(self, step):
        for source, symbol, target, counted in self._edges:
            if source == step.state and symbol.productive:
                yield symbol, (target, counted)

    def _follow(self, step, label):
        target, counted = label
        count = step.count + counted
        count = min(count, self._least) if self._most == UNBOUNDED else count
        return step._replace(state=target, count=count)


class Members(NamedTuple):
    expects: str = "open"
    keys: frozenset = frozenset()
    classes_used: frozenset = frozenset()
    value: object = None


class Object(Frame):
    start = Members()

    def define(self, node, symbols, literal):
        marks = [symbols[mark] for mark in node.punctuation]
        self._open, self._colon, self._comma, self._close, self._close_empty, self._first = marks
        self._least, self._most, self._ordered = node.min_count, node.max_count, node.ordered
        names = [json.loads(text) for text in node.keys]
        self._listed = {
            name: (literal(text), symbols[value])
            for name, text, value in zip(names, node.keys, node.values, strict=True)
        }
        self._required = {names[index] for index in node.required}
        self._due = self._required | {names[index] for index in getattr(node, "present", ())}
        self._classes = [
            (symbols[key], symbols[value], needed) for key, value, needed in node.classes
        ]
        self._needs = [(names[key], names[needed]) for key, needed in node.dependencies]

    def accepts(self, members):
        return members.expects == "nothing"

    def moves(self, members):
        match members.expects:
            case "open":
                return [(self._open, "opened")]
            case "colon":
                return [(self._colon, "value")]
            case "value":
                return [(members.value, "more")]
            case "key":
                return list(self._key_moves(members))
            case "nothing":
                return []
        empty = members.expects == "opened"
        moves = [(self._first if empty else self._comma, "key")] * any(self._key_moves(members))
        if self._may_close(members):
            moves.append((self._close_empty if empty else self._close, "nothing"))
        return [move for move in moves if move[0].productive]

    def advance(self, members, label, text):
        if isinstance(label, str):
            return members._replace(expects=label)
        return self._with_key(members, json.loads(text), label)

    def can_finish(self, members):
        """The keys that must come are few enough, and those that can come are enough."""
        due = self._with_needs(members.keys | self._due)
        owed = self._classes_owed(members)
        if not self._open.productive or not self._can_come(due):
            return False
        if not all(key.productive and value.productive for key, value, _ in owed):
            return False
        least = max(self._least, not self._close_empty.productive)
        if max(len(due) + len(owed), least) > self._most_that_punctuation_allows():
            return False
        keys = due | {name for name in self._listed if self._can_come(self._with_needs({name}))}
        while len(keys) < least:
            spare = [key.example for key, _ in self._unlisted(keys) if key.productive]
            if not spare:
                return False
            keys |= {spare[0]}
        return True

    def _key_moves(self, members):
        moves = []
        for name, (key, value) in self._listed.items():
            if name not in members.keys:
                moves.append((key, name, (value, None)))
                if self._ordered and name in self._required:
                    break
        else:
            moves += [(key, key.example, label) for key, label in self._unlisted(members.keys)]
        for key, name, label in moves:
            if key.productive and self.can_finish(self._with_key(members, name, label)):
                yield key, label

    def _unlisted(self, seen):
        for index, (key, value, _) in enumerate(self._classes):
            if key.productive and value.productive:
                yield key.excluding(frozenset([*seen, *self._listed])), (value, index)

    def _with_key(self, members, name, label):
        value, key_class = label
        return Members("colon", members.keys | {name}, members.classes_used | {key_class}, value)

    def _may_close(self, members):
        all_came = self._with_needs(members.keys | self._due) == members.keys
        return all_came and len(members.keys) >= self._least and not self._classes_owed(members)

    def _classes_owed(self, members):
        return [
            key_class
            for index, key_class in enumerate(self._classes)
            if key_class[2] and index not in members.classes_used
        ]

    def _with_needs(self, keys):
        more = {needed for key, needed in self._needs if key in keys} - keys
        return self._with_needs(keys | more) if more else keys

    def _can_come(self, keys):
        return all(part.productive for name in keys for part in self._listed.get(name, ()))

    def _most_that_punctuation_allows(self):
        if not all(part.productive for part in (self._first, self._colon, self._close)):
            return 0
        return self._most if self._comma.productive else min(self._most, 1)
