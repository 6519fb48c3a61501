"""Rewrites the grammar of a JSON object in another notation.

The core's object frames know only JSON, so an object becomes a rule whose states say which keys may
still come. Containers are declared first and defined from a work list, since they may be recursive.
"""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from typing import cast

from ...errors import UnsupportedError
from ...ir import expr
from ...ir.lexeme import Lexeme, Spelling, pattern
from ...ir.nodes import EPSILON, Array, Edge, LexemeUse, Node, Object, Punctuation, Symbol
from ...ir.program import Builder, Program
from ..combinators.allowance import Allowance
from ..combinators.free_text import without
from ..json_schema import lower_schema
from .alternatives import Alternative, alternatives
from .notations import Notation

_MOST_UNORDERED_KEYS = 10
_CODE_BYTES_PER_RULE = 50
_LETTERS = [(ord("A"), ord("Z")), (ord("a"), ord("z")), (ord("_"), ord("_"))]
_NAME = expr.concat(expr.chars(_LETTERS), expr.repeat(expr.chars([*_LETTERS, (48, 57)])))
_BREAK = expr.literal("\n")
_NO_OUTER_BREAK = expr.complement(
    expr.union(expr.concat(_BREAK, expr.ANY_TEXT), expr.concat(expr.ANY_TEXT, _BREAK))
)


Steps = tuple[list[tuple[int, Symbol, int]], list[int]]
"""The moves from step to step, each by a member, and the steps at which an object may end."""


class Respelling:
    _JSON = "the style 'json'"
    """The way out of what cannot be respelled."""

    def __init__(
        self,
        builder: Builder,
        allowance: Allowance,
        program: Program,
        notation: Notation,
        blanks: Lexeme,
        ordered: bool,
        offset: int | None = None,
    ) -> None:
        """`offset` says where the builder has the program, if it has."""
        self._builder = builder
        self._allowance = allowance
        self._program = program
        self._nodes = program.nodes
        self._offset = builder.embed(program) - program.start if offset is None else offset
        self._notation = notation
        self._blanks = builder.lexeme(blanks)
        self._ordered = ordered
        self._containers: dict[Symbol, Symbol] = {}
        self._pending: list[Symbol] = []
        self._bodies: dict[Symbol, dict[str, Symbol]] = {}
        self._strings: dict[Symbol, Symbol] = {}
        self._markers: dict[str, Symbol] = {"": EPSILON}

    def lower(self) -> Symbol:
        """A schema that takes objects means a tool's arguments, and any other means one value."""
        options = list(alternatives(self._nodes, self._program.start))
        objects = [self._container(option.symbol) for option in options if option.type == "object"]
        values = objects or list(map(self._lone_value, options))
        self._define_containers()
        return self._builder.choice(values)

    def _define_containers(self) -> None:
        while self._pending:
            symbol = self._pending.pop()
            match self._nodes[symbol]:
                case Object() as frame:
                    self._object(frame, self._containers[symbol])
                case Array() as array:
                    self._array(array, self._containers[symbol])

    def _lone_value(self, option: Alternative) -> Symbol:
        """With no member around it, nothing would strip white space from it."""
        if option.type == "string" and not self._notation.quote:
            return self._raw(option)
        if option.type == "string" or self._notation.item:
            return self._body(option)
        if option.constants:
            return self._builder.literals(option.constants)
        return self._kept(option.symbol)

    def _container(self, symbol: Symbol) -> Symbol:
        if symbol not in self._containers:
            self._containers[symbol] = self._builder.declare()
            self._pending.append(symbol)
        return self._containers[symbol]

    def _marker(self, text: str) -> Symbol:
        if text not in self._markers:
            self._markers[text] = self._builder.marker(text)
        return self._markers[text]

    def _kept(self, symbol: Symbol) -> Symbol:
        return symbol if symbol == EPSILON else symbol + self._offset

    def _object(self, frame: Object, into: Symbol) -> None:
        keys = list(map(json.loads, frame.keys))
        listed = list(map(self._listed_member, keys, frame.values))
        unlisted = list(self._unlisted_members(frame, keys))
        if self._is_beyond_rules(frame):
            raise UnsupportedError(f"keys that depend on others need {self._JSON}")
        if unlisted and frame.min_count > len(frame.required) + 1:
            raise UnsupportedError(f"minProperties with unlisted keys needs {self._JSON}")
        comma = self._blanks
        if self._notation.comma:
            comma = self._builder.sequence([self._marker(self._notation.comma), self._blanks])
        marks = Punctuation(self._blanks, EPSILON, comma, self._blanks, EPSILON)
        if self._notation.json_punctuation:
            marks = Punctuation._make(map(self._kept, frame.punctuation))
        # State 1 is the end. Step n has state 2n + 2 before any member, and 2n + 3 after one.
        edges = [Edge(0, marks.open, 2)]
        steps = self._steps_in_order if self._ordered else self._steps_in_any_order
        moves, complete = steps(frame, listed)
        moves += [(step, member, step) for step in complete for member in unlisted]
        self._allowance.spend(len(moves))
        after_comma: dict[Symbol, tuple[Symbol, Symbol]] = {EPSILON: (EPSILON, EPSILON)}
        for source, member, target in moves:
            if member not in after_comma:
                after_comma[member] = (
                    self._builder.sequence([marks.first, member]),
                    self._builder.sequence([marks.comma, member]),
                )
            counted = member != EPSILON
            first, later = after_comma[member]
            edges.append(Edge(2 * source + 2, first, 2 * target + 2 + counted, counted))
            edges.append(Edge(2 * source + 3, later, 2 * target + 3, counted))
        for step in complete:
            edges.append(Edge(2 * step + 2, marks.close_empty, 1))
            edges.append(Edge(2 * step + 3, marks.close, 1))
        self._builder.rule(
            edges, [1], min_count=frame.min_count, max_count=frame.max_count, into=into
        )

    def _is_beyond_rules(self, frame: Object) -> bool:
        return bool(frame.dependencies or frame.conditions) or any(
            each.needed for each in frame.classes
        )

    def _steps_in_order(self, frame: Object, members: Sequence[Symbol]) -> Steps:
        """A step is how many of the keys have been written or passed over."""
        moves = [(at, member, at + 1) for at, member in enumerate(members)]
        required = set(frame.required)
        moves += [(at, EPSILON, at + 1) for at in range(len(members)) if at not in required]
        return moves, [len(members)]

    def _steps_in_any_order(self, frame: Object, members: Sequence[Symbol]) -> Steps:
        """A step's bits are the keys that have been written."""
        if len(members) > _MOST_UNORDERED_KEYS:
            raise UnsupportedError(
                f"any_order with over {_MOST_UNORDERED_KEYS} keys needs {self._JSON}"
            )
        steps = range(1 << len(members))
        moves = [
            (step, member, step | 1 << at)
            for step in steps
            for at, member in enumerate(members)
            if not step >> at & 1
        ]
        required = sum(1 << at for at in frame.required)
        return moves, [step for step in steps if step & required == required]

    def _listed_member(self, key: str, value: Symbol) -> Symbol:
        if clash := set(key) & set(self._notation.reserved):
            raise UnsupportedError(f"this style cannot write {min(clash)!r} in the key {key!r}")
        return self._member(self._builder.literals([key]), key, value)

    def _unlisted_members(self, frame: Object, listed: Sequence[str]) -> Iterator[Symbol]:
        if "{key}" in self._notation.after_value:
            # The end of the member repeats its key, which no grammar can follow.
            return
        others = expr.complement(expr.union(*map(expr.literal, listed)))
        for keys in frame.classes:
            yield self._member(self._unlisted_key(keys.key, others), None, keys.value)

    def _unlisted_key(self, key: Symbol, others: expr.Expr) -> Symbol:
        lexeme = lexeme_at(self._nodes, key).narrowed(Spelling.RAW, _NAME, others)
        return self._builder.lexeme(lexeme)

    def _member(self, key: Symbol, name: str | None, value: Symbol) -> Symbol:
        notation = self._notation
        after = notation.after_value.format(key=name)
        typed = self._wrapped(notation.after_key, value, after, "field", name)
        return self._builder.sequence([self._marker(notation.before_key), key, typed])

    def _wrapped(
        self, before: Sequence[str], value: Symbol, after: str, name: str, key: str | None
    ) -> Symbol:
        options = []
        for label, body in self._bodies_by_label(value).items():
            parts = []
            for text in before:
                parts += [self._blanks, self._marker(text.format(type=label))]
            placed = self._placed(body, name, key)
            options.append(self._builder.sequence([*parts[1:], placed, self._marker(after)]))
        return self._builder.choice(options)

    def _placed(self, body: Symbol, name: str, key: str | None) -> Symbol:
        """A value as a "field" or an "item", for a subclass that reads it back."""
        return body

    def _alternatives(self, value: Symbol) -> Iterable[Alternative]:
        return alternatives(self._nodes, value)

    def _array(self, array: Array, into: Symbol) -> None:
        if array.distinct is not None or array.repeats:
            raise UnsupportedError(f"uniqueItems needs {self._JSON}")
        before, after = self._notation.item or ("", "")
        keeps_marks = self._notation.json_punctuation
        edges: list[Edge] = []
        for source, step, target, is_item in array.rule.edges:
            mark = self._kept(step) if keeps_marks else EPSILON
            symbol = self._wrapped([before], step, after, "item", None) if is_item else mark
            edges.append(Edge(source, symbol, target, is_item))
        _, finals, least, most = array.rule
        self._builder.rule(edges, finals, min_count=least, max_count=most, into=into)

    def _bodies_by_label(self, value: Symbol) -> dict[str, Symbol]:
        if value not in self._bodies:
            types = self._notation.types
            grouped: dict[str, list[Symbol]] = {}
            for option in self._alternatives(value):
                label = types.get(option.type, types.get("", ""))
                grouped.setdefault(label, []).append(self._body(option))
            self._bodies[value] = {
                label: self._builder.choice(bodies) for label, bodies in grouped.items()
            }
        return self._bodies[value]

    def _body(self, option: Alternative) -> Symbol:
        builder, notation = self._builder, self._notation
        if option.type == "string":
            if option.symbol not in self._strings:
                self._strings[option.symbol] = self._string(option)
            return self._strings[option.symbol]
        if option.type in ("array", "object") and notation.item:
            return self._container(option.symbol)
        body = builder.literals(option.constants) if option.constants else self._kept(option.symbol)
        return body if notation.item else builder.sequence([self._blanks, body, self._blanks])

    def _string(self, option: Alternative) -> Symbol:
        builder, notation = self._builder, self._notation
        if notation.quote:
            quote = self._marker(notation.quote)
            return builder.sequence([quote, self._raw(option), quote])
        if not notation.strings_on_own_line or self._is_any_string(option):
            return self._raw(option)
        line_break = builder.literals(["\n"])
        on_own_line = builder.sequence([line_break, self._raw(option), line_break])
        return builder.choice([on_own_line, self._raw(option, outer_breaks=False)])

    def _raw(
        self, option: Alternative, within: expr.Expr | None = None, outer_breaks: bool = True
    ) -> Symbol:
        """The strings as they are. `within` holds those that can be, by default all without the
        notation's `string_end`."""
        within = within or without([self._notation.string_end])
        if option.constants:
            fits = pattern(within).matches
            return self._builder.literals(
                text
                for text in map(json.loads, option.constants)
                if fits(text, self._builder.limits) and (outer_breaks or text == text.strip("\n"))
            )
        limits = [within] if outer_breaks else [within, _NO_OUTER_BREAK]
        if self._is_any_string(option):
            return self._builder.lexeme(pattern(within))
        lexeme = lexeme_at(self._nodes, option.symbol)
        self._allowance.spend(len(lexeme.code) // _CODE_BYTES_PER_RULE)
        return self._builder.lexeme(lexeme.narrowed(Spelling.RAW, *limits))

    def _is_any_string(self, option: Alternative) -> bool:
        return not option.constants and lexeme_at(self._nodes, option.symbol) == _any_string()


@cache
def _any_string() -> Lexeme:
    program, _ = lower_schema({"type": "string"})
    return lexeme_at(program.nodes, program.start)


def lexeme_at(nodes: Sequence[Node], symbol: Symbol) -> Lexeme:
    return cast(LexemeUse, nodes[symbol]).lexeme
