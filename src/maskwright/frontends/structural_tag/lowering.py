"""Lowers each node of a structural tag.

A tag's end is passed down to the free text inside it, which must not hold that end: a string to
`any_text` and `triggered_tags`, a token to the nodes that match tokens. The nearest tag counts.
"""

from __future__ import annotations

import re
from bisect import bisect
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from ...errors import ConstraintError, UnsupportedError
from ...ir.expr import UNBOUNDED
from ...ir.lexeme import pattern
from ...ir.nodes import EPSILON, Edge, Symbol
from ...ir.program import Builder, Program
from ..combinators import separated
from ..combinators.allowance import Allowance
from ..combinators.composite import errors_within
from ..combinators.free_text import early_endings, without
from ..gbnf import gbnf
from ..lark import lark_in_a_tag
from ..regex import python_expr
from .node import Node
from .styles import lower_styled

Token = int | str
CONTENT = {"type": "content"}
_GRAMMARS = {"ebnf": gbnf, "lark": lark_in_a_tag}
_STEPS_PER_RULE = 100
"""Comparing markers takes many small steps, which are paid for as rules."""
_CHARACTERS_PER_RULE = 8
"""A fixed text may be cut into a rule for each control token that it names."""
_COUNTS = {"optional": (0, 1), "plus": (1, None), "star": (0, None)}


class Ends(NamedTuple):
    texts: tuple[str, ...] = ()
    tokens: tuple[Token, ...] = ()


class Lowering:
    def __init__(
        self,
        builder: Builder,
        allowance: Allowance,
        json_options: Mapping[str, Any],
        control_tokens: bool = False,
        content: Program | None = None,
    ) -> None:
        """`content` is what the node `CONTENT` stands for."""
        self._control_tokens = control_tokens
        self._builder = builder
        self._allowance = allowance
        self._limits = builder.limits
        self._json_options = json_options
        self._kinds: dict[str, Callable[[Node, Ends], Symbol]] = {
            "any_text": self._any_text,
            "any_tokens": self._any_tokens,
            "const_string": lambda node, _: self._text(node.get("value", str)),
            "dispatch": self._dispatch,
            "exclude_token": self._other_token,
            "grammar": self._grammar,
            "json_schema": partial(self._json, "json_schema", "json"),
            "or": lambda node, ends: builder.choice(self._elements(node, ends)),
            "qwen_xml_parameter": partial(self._json, "json_schema", "qwen_xml"),
            "regex": self._regex,
            "repeat": self._repeat,
            "sequence": lambda node, ends: builder.sequence(self._elements(node, ends)),
            "tag": lambda node, _: self._tag(node)[1],
            "tags_with_separator": self._tags_with_separator,
            "token": lambda node, _: self._token(node)[1],
            "token_dispatch": self._token_dispatch,
            "token_triggered_tags": self._token_triggered_tags,
            "triggered_tags": self._triggered_tags,
            **dict.fromkeys(_COUNTS, self._repeat),
        }
        if content is not None:
            embedded = builder.embed(content)
            self._kinds[CONTENT["type"]] = lambda *_: embedded

    def root(self, node: Node) -> Symbol:
        if not node.has("format") and not node.has("structures"):
            if node.get("type", str, default="structural_tag") == "structural_tag":
                raise ConstraintError("a structural tag needs a 'format'", node.place)
            return self._format(node, Ends())
        _expect_type(node, "structural_tag")
        if node.has("format"):
            symbol = self._format(node.child("format"), Ends())
        else:
            tags = [self._structure(child) for child in node.children("structures")]
            symbol = self._triggered(node, tags, Ends())
        node.finish()
        return symbol

    def _format(self, node: Node, ends: Ends) -> Symbol:
        kind = node.get("type", str, default="tag") if node.has("begin") else node.get("type", str)
        if kind not in self._kinds:
            raise UnsupportedError(
                f"the format {kind[:60]!r} is not enforced; use one of {', '.join(self._kinds)}",
                node.place,
            )
        symbol = self._kinds[kind](node, ends)
        node.finish()
        return symbol

    def _elements(self, node: Node, ends: Ends) -> list[Symbol]:
        return [self._format(child, ends) for child in node.children("elements")]

    def _text(self, text: str) -> Symbol:
        self._allowance.spend(len(text) // _CHARACTERS_PER_RULE)
        return self._builder.marker(text) if text else EPSILON

    def _token(self, node: Node) -> tuple[Token, Symbol]:
        _expect_type(node, "token")
        token = node.get("token", int, str)
        node.finish()
        with errors_within(node.place):
            return token, self._builder.tokens([token])

    def _any_text(self, node: Node, ends: Ends) -> Symbol:
        excludes = node.markers("excludes")
        markers = [*excludes, *ends.texts]
        length, most = node.count("max_chars"), node.count("max_tokens")
        if length is None and most is None:
            return self._free_text(node, markers, excludes)
        # A cap holds for one lexeme, and a control token would cut that in two.
        node.copies(markers)
        text = pattern(without(markers)).with_length(0, length)
        return EPSILON if most == 0 else self._builder.lexeme(text, most or UNBOUNDED)

    def _free_text(
        self, node: Node, markers: list[str], excludes: list[str], endings: Collection[str] = ()
    ) -> Symbol:
        """Whoever excludes a control token from a text expects the others in it."""
        node.copies(markers)
        plain = self._builder.lexeme(pattern(without(markers, endings)))
        if not (self._control_tokens or excludes):
            return plain
        with errors_within(node.place):
            if_named = () if self._control_tokens else excludes
            return self._builder.free_text(plain, markers, endings, if_named)

    def _other_token(self, node: Node, ends: Ends, triggers: Sequence[Token] = ()) -> Symbol:
        excluded = [*node.items("exclude_tokens", int, str), *ends.tokens, *triggers]
        node.copies(ends.tokens)
        with errors_within(node.place):
            other = self._builder.tokens(excluded, exclude=True)
        return self._builder.framing(other) if self._control_tokens else other

    def _any_tokens(self, node: Node, ends: Ends) -> Symbol:
        return self._builder.repeat(self._other_token(node, ends), 0, node.count("max_tokens"))

    def _regex(self, node: Node, _: Ends) -> Symbol:
        source = node.get("pattern", str)
        with errors_within(f"{node.place}/pattern"):
            expr = self._allowance.grant(partial(python_expr, source, flags=re.ASCII | re.DOTALL))
        return self._builder.framing(self._builder.lexeme(pattern(expr)))

    def _grammar(self, node: Node, _: Ends) -> Symbol:
        source, syntax = node.get("grammar", str), node.get("syntax", str, default="ebnf")
        if syntax not in _GRAMMARS:
            raise UnsupportedError(f"the syntax {syntax!r} is neither ebnf nor lark", node.place)
        with errors_within(f"{node.place}/grammar"):
            grammar = self._allowance.grant(lambda limits: _GRAMMARS[syntax](source, limits=limits))
        self._allowance.keep(grammar._program)
        return self._builder.embed(grammar._program)

    def _json(self, field: str, style: str, node: Node, ends: Ends) -> Symbol:
        # SGLang sends null for a tool that has no parameters.
        schema = {} if node.is_null(field) else node.get(field, dict, bool, str)
        style = node.get("style", str, default=style)
        any_order, excludes = node.flag("any_order"), node.markers("excludes")
        most_blanks = node.count("max_whitespace_cnt")
        with errors_within(f"{node.place}/{field}"):
            return lower_styled(
                self._builder,
                self._allowance,
                schema,
                style,
                any_order,
                most_blanks,
                excludes,
                self._json_options,
                ends.texts,
            )

    def _repeat(self, node: Node, ends: Ends) -> Symbol:
        kind = node.get("type", str)
        least, most = _COUNTS.get(kind) or (node.get("min", int), node.get("max", int))
        most = None if most == -1 else most
        if least < 0 or (most is not None and most < least):
            raise ConstraintError("min must be 0 or more, and max -1 or at least min", node.place)
        return self._builder.repeat(self._format(node.child("content"), ends), least, most)

    def _tag(self, node: Node) -> tuple[str | tuple[Token], Symbol]:
        """Gives the tag's beginning too: a string, or a token in a tuple."""
        _expect_type(node, "tag")
        begin = node.get("begin", str, dict)
        if isinstance(begin, str):
            first = self._text(begin)
        else:
            token, first = self._token(node.child("begin"))
            begin = (token,)
        end = node.get("end", str, list, dict)
        if isinstance(end, Mapping):
            token, last = self._token(node.child("end"))
            ends = Ends(tokens=(token,))
        else:
            texts = [end] if isinstance(end, str) else node.items("end", str, required=True)
            last = self._builder.choice([self._text(text) for text in texts])
            ends = Ends(texts=tuple(filter(None, texts)))
        content = self._format(node.child("content"), ends)
        node.finish()
        return begin, self._builder.sequence([first, content, last])

    def _structure(self, node: Node) -> tuple[str, Symbol]:
        begin, end = node.get("begin", str), node.get("end", str)
        parts = [self._text(begin), self._json("schema", "json", node, Ends()), self._text(end)]
        node.finish()
        return begin, self._builder.sequence(parts)

    def _tags_with_separator(self, node: Node, _: Ends) -> Symbol:
        tag = self._builder.choice([self._tag(child)[1] for child in node.children("tags")])
        separator = self._text(node.get("separator", str))
        most = 1 if node.flag("stop_after_first") else None
        return separated(self._builder, tag, separator, int(node.flag("at_least_one")), most)

    def _triggered_tags(self, node: Node, ends: Ends) -> Symbol:
        return self._triggered(node, [self._tag(child) for child in node.children("tags")], ends)

    def _triggered(self, node: Node, tags: Sequence[tuple[Any, Symbol]], ends: Ends) -> Symbol:
        triggers = set(node.markers("triggers", required=True))
        lengths = sorted(set(map(len, triggers)))
        branches = []
        for begin, symbol in tags:
            found = {begin[:length] for length in lengths[: bisect(lengths, len(begin))]} & triggers
            if len(found) != 1:
                raise ConstraintError(
                    f"the tag {begin!r} must begin with exactly one of the triggers", node.place
                )
            branches.append((found.pop(), symbol))
        loop = not node.flag("stop_after_first")
        return self._first_then(
            node, tags, self._in_text(node, branches, triggers, ends.texts, loop), loop
        )

    def _dispatch(self, node: Node, ends: Ends) -> Symbol:
        branches = [
            (trigger, self._builder.sequence([self._text(trigger), self._format(child, ends)]))
            for trigger, child in node.pairs("rules", str)
        ]
        triggers = {trigger for trigger, _ in branches}
        return self._in_text(node, branches, triggers, (), node.flag("loop", True))

    def _in_text(
        self,
        node: Node,
        branches: Sequence[tuple[str, Symbol]],
        triggers: set[str],
        ends: Sequence[str],
        loop: bool,
    ) -> Symbol:
        """Free text, in which each trigger leads into a branch that begins with it."""
        own = node.markers("excludes")
        excludes = [*own, *ends]
        markers = [*triggers, *excludes]
        self._allowance.spend(sum(len(text) ** 2 for text in markers) // _STEPS_PER_RULE)
        endings = early_endings(triggers, markers, self._limits)
        states = {frozenset[str](): 2}
        edges: list[Edge] = []
        self._allowance.spend(len(triggers) * len(excludes) // _STEPS_PER_RULE)
        barred = {trigger for trigger in triggers if any(text in trigger for text in excludes)}
        for trigger, symbol in branches:
            if trigger in barred:
                continue
            state = states.setdefault(endings[trigger], len(states) + 2)
            edges.append(Edge(state, symbol, 0 if loop else 1))
        for avoided, state in states.items():
            edges.append(Edge(0, self._free_text(node, markers, own, avoided), state))
        return self._builder.rule(edges, [1, 2])

    def _token_triggered_tags(self, node: Node, ends: Ends) -> Symbol:
        triggers = node.items("trigger_tokens", int, str, required=True)
        tags = [self._tag(child) for child in node.children("tags")]
        listed = set(triggers)
        for begin, _ in tags:
            if isinstance(begin, str) or begin[0] not in listed:
                raise ConstraintError(
                    "each tag must begin with one of trigger_tokens, given in the same way",
                    node.place,
                )
        loop = not node.flag("stop_after_first")
        other = self._other_token(node, ends, triggers)
        rest = self._in_tokens([symbol for _, symbol in tags], other, loop)
        return self._first_then(node, tags, rest, loop)

    def _token_dispatch(self, node: Node, ends: Ends) -> Symbol:
        rules = node.pairs("rules", int, str)
        other = self._other_token(node, Ends(), [trigger for trigger, _ in rules])
        branches = [
            self._builder.sequence([self._builder.tokens([trigger]), self._format(child, ends)])
            for trigger, child in rules
        ]
        return self._in_tokens(branches, other, node.flag("loop", True))

    def _in_tokens(self, branches: Sequence[Symbol], other: Symbol, loop: bool) -> Symbol:
        edges = [Edge(0, branch, 0 if loop else 1) for branch in branches]
        return self._builder.rule([Edge(0, other, 0), *edges], [0] if loop else [0, 1])

    def _first_then(
        self, node: Node, tags: Sequence[tuple[Any, Symbol]], rest: Symbol, loop: bool
    ) -> Symbol:
        """With `at_least_one`, a tag comes before any free text."""
        if not node.flag("at_least_one"):
            return rest
        first = self._builder.choice([symbol for _, symbol in tags])
        return self._builder.sequence([first, rest]) if loop else first


def _expect_type(node: Node, expected: str) -> None:
    if node.get("type", str, default=expected) != expected:
        raise ConstraintError(f"the type here must be {expected!r}", f"{node.place}/type")
