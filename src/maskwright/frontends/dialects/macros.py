"""The macros of XGrammar's EBNF, such as `Regex("a+")` and `TagDispatch(("<f>", call))`."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable
from typing import Any

from ...constraint import Constraint
from ...errors import ConstraintError, UnsupportedError
from ...ir import expr
from ...ir.program import Builder
from ..cfg import tree
from ..cfg.source import Source, Word
from ..cfg.tree import Budget, Embedded, Node, Pattern, Reference, Tokens
from ..combinators.free_text import early_endings, without
from ..regex.characters import DOTALL, IGNORECASE
from ..regex.rust import XGrammarParser
from .substrings import LONGEST_AS_PATTERN, quoted_substrings, substrings

_DISPATCH = {"loop_after_dispatch": bool, "excludes": tuple}
MACROS: dict[str, dict[str, type]] = {
    "Token": {},
    "ExcludeToken": {},
    "Substring": {},
    "Regex": {"json_string": bool, "flags": str},
    "TagDispatch": _DISPATCH,
    "TokenTagDispatch": _DISPATCH,
}
"""Each with its options."""
_EXAMPLES = {bool: "true or false", str: "a string", int: "a token id", tuple: "a list in ( )"}
_FLAGS = {"i": IGNORECASE, "s": DOTALL, "u": 0}
_UNESCAPED_IN_JSON = expr.chars(expr.invert_ranges([(0, 0x1F), (0x22, 0x22), (0x5C, 0x5C)]))
# In the budget's parts.
_PATTERN_COST = 8
_TAG_COST = 30
_STEPS_A_PART = 100


class Macro:
    """Reads one call, from the bracket at `words[at]`, and leaves `at` after it.

    `text_of` gives a string's text, and `rule_of` the rule that a name stands for.
    """

    def __init__(
        self,
        words: list[Word],
        at: int,
        source: Source,
        budget: Budget,
        text_of: Callable[[Word], str],
        rule_of: Callable[[Word], Node],
    ) -> None:
        self._words, self.at = words, at
        self._source, self._budget = source, budget
        self._text_of, self._rule_of = text_of, rule_of
        self._head = words[at - 1]
        self._options: dict[str, Any] = {}
        self._arguments = self._list(1)

    def node(self) -> Node:
        name = self._head.text
        with self._source.errors_at(self._head.offset):
            if name == "Regex":
                return self._regex()
            if name == "Substring":
                chunks = self._each(self._arguments, str)
                if sum(map(len, chunks)) > LONGEST_AS_PATTERN:
                    return quoted_substrings(chunks, self._budget)
                return Pattern(substrings(chunks, self._budget), 1 + len(chunks), sealed=True)
            if name == "TagDispatch":
                return self._in_text()
            if name == "TokenTagDispatch":
                return self._in_tokens()
            if not self._arguments:
                raise ConstraintError(f"{name} needs a token id")
            return Tokens(self._each(self._arguments, int), exclude=name != "Token")

    def _list(self, depth: int) -> tuple[Any, ...]:
        opening = self._next()
        self._source.check_nesting(depth, opening.offset)
        values = []
        while self._words[self.at].kind not in ("CLOSE", "END"):
            if depth == 1 and self._words[self.at + 1].kind == "EQUALS":
                self._option()
            else:
                values.append(self._value(depth))
            if self._words[self.at].kind != "COMMA":
                break
            self.at += 1
        if (closing := self._next()).kind == "END":
            raise self._source.error("this ( is never closed; add a )", opening.offset)
        if closing.kind != "CLOSE":
            raise self._source.error("expected a comma or a )", closing.offset)
        return tuple(values)

    def _option(self) -> None:
        name, _ = self._next(), self._next()
        known = MACROS[self._head.text]
        if name.text not in known:
            others = f"it has {' and '.join(known)}" if known else "it has none"
            cause = f"the option {name.text[:40]} of {self._head.text} is not supported; {others}"
            raise self._source.unsupported(cause, name.offset)
        value = self._options[name.text] = self._value(1)
        if type(value) is not known[name.text]:
            cause = f"{name.text} takes {_EXAMPLES[known[name.text]]}"
            raise self._source.error(cause, name.offset)

    def _value(self, depth: int) -> Any:
        if self._words[self.at].kind == "OPEN":
            return self._list(depth + 1)
        word = self._next()
        if word.kind == "STRING":
            return self._text_of(word)
        if word.text.isdigit() and word.kind == "NAME":
            return self._source.token_id(word.text, word.offset)
        if word.text in ("true", "false"):
            return word.text == "true"
        if word.kind == "NAME" and depth > 1:
            return self._rule_of(word)
        cause = "expected a string, a token id, true, false or a list in ( )"
        raise self._source.error(cause, word.offset)

    def _next(self) -> Word:
        self.at += 1
        return self._words[self.at - 1]

    def _each(self, values: tuple[Any, ...], kind: type) -> tuple[Any, ...]:
        if any(type(value) is not kind for value in values):
            raise ConstraintError(f"in {self._head.text}, expected {_EXAMPLES[kind]}")
        return values

    def _regex(self) -> Node:
        if len(self._each(self._arguments, str)) != 1:
            raise ConstraintError("Regex takes one pattern")
        # A dot matches a line break too, unless there are flags that do not ask for it.
        letters = set(self._options.get("flags", "s"))
        if unknown := letters - _FLAGS.keys():
            raise UnsupportedError(f"the flag {min(unknown)} is not supported; there are i, s, u")
        flags = sum(_FLAGS[letter] for letter in letters)
        parser = XGrammarParser(self._arguments[0], self._budget.limits, flags)
        pattern = parser.parse()
        self._budget.spend(_PATTERN_COST + parser.pieces)
        if self._options.get("json_string"):
            pattern = expr.intersect(pattern, expr.repeat(_UNESCAPED_IN_JSON))
        return Pattern(pattern, parser.pieces, sealed=True)

    def _branches(self, kind: type) -> tuple[dict[Any, Node], tuple[Any, ...]]:
        """What follows each tag, and what is excluded."""
        rules = defaultdict(list)
        for pair in self._arguments:
            if type(pair) is not tuple or list(map(type, pair)) != [kind, Reference]:
                wanted = f"pairs of {_EXAMPLES[kind]} and a rule's name, each in ( )"
                raise ConstraintError(f"{self._head.text} takes {wanted}")
            rules[pair[0]].append(pair[1])
        excludes = self._each(self._options.get("excludes", ()), kind)
        if "" in (*rules, *excludes):
            raise ConstraintError("a tag or an excluded text cannot be empty")
        self._budget.spend(_TAG_COST * len(rules))
        return {tag: tree.choice(each) for tag, each in rules.items()}, excludes

    def _in_text(self) -> Node:
        branches, excludes = self._branches(str)
        markers = [*branches, *excludes]
        size = sum(map(len, markers))
        self._budget.spend(
            (sum(len(text) ** 2 for text in markers) + size * len(branches)) // _STEPS_A_PART
        )
        endings = early_endings(branches, markers, self._budget.limits)
        calls = defaultdict(list)
        for tag, rule in branches.items():
            if not any(text in tag for text in excludes):
                calls[endings[tag]].append(tree.sequence([self._tag(tag), rule]))

        def free_text(avoided: frozenset[str]) -> Node:
            self._budget.spend(_PATTERN_COST + (size + sum(map(len, avoided))) // 8)
            return Pattern(without(markers, avoided), size, sealed=True)

        rounds = [tree.sequence([free_text(key), tree.choice(each)]) for key, each in calls.items()]
        return self._dispatch(tree.choice(rounds), free_text(frozenset()))

    def _tag(self, text: str) -> Node:
        """As in a structural tag, it may name a control token."""
        builder = Builder(self._budget.limits)
        return Embedded(Constraint(builder.finish(builder.marker(text)), self._budget.limits))

    def _in_tokens(self) -> Node:
        branches, excludes = self._branches(int)
        if both := branches.keys() & set(excludes):
            raise ConstraintError(f"the token {min(both)} is both a tag and excluded; remove one")
        others = Tokens((*branches, *excludes), exclude=True)
        calls = [tree.sequence([Tokens((token,)), rule]) for token, rule in branches.items()]
        free = tree.repeat(others)
        return self._dispatch(tree.sequence([free, tree.choice(calls)]), free)

    def _dispatch(self, up_to_a_call: Node, free: Node) -> Node:
        if self._options.get("loop_after_dispatch", True):
            return tree.sequence([tree.repeat(up_to_a_call), free])
        return tree.choice([up_to_a_call, free])
