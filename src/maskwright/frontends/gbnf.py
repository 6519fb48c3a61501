"""GBNF: llama.cpp's grammar notation, and XGrammar's variant of it.

The two differ in where lines may break. Here a rule runs until the next `name ::=`, which reads
every grammar of either kind as its own engine does.
"""

from __future__ import annotations

import re
from collections.abc import Iterator, Mapping
from itertools import pairwise
from typing import Any

from ..errors import ConstraintError, brief
from ..ir import expr
from ..limits import DEFAULT_LIMITS, Limits
from .cfg import tree
from .cfg.lowering import lower
from .cfg.source import TOKEN_REFERENCE, Source, Word, given_rules, stack_guard
from .cfg.tree import Budget, Literals, Node, Pattern, Reference, Rules
from .dialects.attributes import without_attributes
from .dialects.captures import Grammar
from .dialects.macros import MACROS, Macro
from .dialects.steps import apply_attributes

# Lowering each of these takes as long as reading this many words.
_RULE_COST = 8
_TOKEN_COST = 4
_CLASS_COST = 2
_WORDS = re.compile(
    rf"""
    [ ]? (?:
      (?P<NAME> [\w-]+ (?:\.[\w-]+)* )
    | (?P<STRING> "[^"\\]*(?:\\.[^"\\]*)*" )
    | (?P<OR> \| )
    | (?P<SKIP> (?: [ \t\r\n]+ | \#[^\r\n]* ){{1,100}} )
    | (?P<CLASS> \[[^\]\\]*(?:\\.[^\]\\]*)*\] )
    | (?P<DEFINE> ::= )
    | (?P<HINT> \(= )
    | (?P<OPEN> \( )
    | (?P<CLOSE> \) )
    | (?P<REPEAT> [*+?] | \{{[^{{}}]*\}} )
    | (?P<TOKEN> {TOKEN_REFERENCE} )
    | (?P<ANY> \. )
    | (?P<COMMA> , )
    | (?P<EQUALS> = )
    | (?P<STRAY> .+ )
    )
    """,
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_COUNTS = re.compile(r"\{\s*([0-9]+)\s*(?:(,)\s*(?:([0-9]+|-1)\s*)?)?\}")
_ESCAPE = r"\\(?:x[0-9a-fA-F]{1,2}|u[0-9a-fA-F]{4}|U[0-9a-fA-F]{8}|.)"
_ESCAPES = re.compile(_ESCAPE, re.DOTALL)
_MEMBERS = re.compile(rf"({_ESCAPE}|.)(?:-({_ESCAPE}|.))?", re.DOTALL)
_CONTROLS = dict(zip("abefnrtv0", "\a\b\x1b\f\n\r\t\v\0", strict=True))
_OPERATORS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_UNCLOSED = {'"': "string", "[": "character class", "{": "count", "<": "token"}
_ANY = Pattern(expr.ANY_CHAR)


def gbnf(
    text: str,
    *,
    start: str = "root",
    rules: Mapping[str, Any] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Grammar:
    """The texts of a GBNF grammar.

    `rules` maps names that the grammar uses, and does not define, to constraints or Python types.
    """
    with stack_guard():
        parser = _Parser(Source(text, limits), dict(given_rules(rules)))
        parsed = parser.parse()
        if not isinstance(start, str) or start not in parsed:
            raise ConstraintError(
                f"the grammar has no rule {brief(start)}; define it, or pass start="
            )
        reading = None
        if parser.attributes or rules:
            parsed, reading = apply_attributes(parsed, start, parser.attributes, [], Budget(limits))
        return Grammar(lower(parsed, start, limits), limits, start, reading)


def gbnf_rules(text: str, given: Rules, limits: Limits) -> Rules:
    return _Parser(Source(text, limits), given).parse()


class _Parser:
    def __init__(self, source: Source, given: Rules) -> None:
        self._source = source
        self._given = given
        self._budget = Budget(source.limits)
        words = source.scan(_WORDS, self._budget)
        words, self.attributes = without_attributes(words, source)
        heads = [head for head, word in pairwise(words) if word.kind == "DEFINE"]
        self._names = {head.text for head in heads} | set(given)
        self._unused = set(given)
        end = Word("END", "", len(source.text))
        self._words = [*self._split_names(words), end, end, end]
        self._at = 0

    def _split_names(self, words: list[Word]) -> Iterator[Word]:
        """XGrammar allows a dot in a name. To llama.cpp, `a.b` is `a`, any character, `b`."""
        for word in words:
            if word.kind != "NAME" or "." not in word.text or word.text in self._names:
                yield word
                continue
            for part in re.finditer(r"\.|[^.]+", word.text):
                self._budget.spend()
                yield Word("ANY" if part[0] == "." else "NAME", part[0], word.offset + part.start())

    def parse(self) -> Rules:
        self._budget.spend(_RULE_COST * len(self._names))
        rules = dict(self._given)
        while self._peek().kind != "END":
            name = self._take("NAME", "the name of a rule")
            if name.text in self._given:
                cause = f"{name.text!r} is also given in rules=; remove one of the two"
                raise self._source.error(cause, name.offset)
            self._take("DEFINE", f"::= after {name.text[:40]!r}")
            rules[name.text] = self._choice(0)[0]
            if self._peek().kind == "HINT":
                # XGrammar's note of what follows a rule. It restates the grammar, for speed.
                self._group(0)
        if self._unused:
            raise ConstraintError(f"the grammar never uses {min(self._unused)!r}, given in rules=")
        return rules

    def _choice(self, depth: int) -> tuple[Node, int]:
        """A node, and the deepest level of groups and repeats that it reaches."""
        options = []
        parts: list[Node] = []
        deepest = depth
        words = self._words
        while True:
            kind = words[self._at].kind
            if kind == "OR":
                self._at += 1
                options.append(tree.sequence(parts))
                parts = []
            elif kind in ("CLOSE", "HINT", "END") or words[self._at + 1].kind == "DEFINE":
                last = tree.sequence(parts)
                return tree.choice([*options, last]) if options else last, deepest
            else:
                part, reached = self._group(depth) if kind == "OPEN" else (self._atom(), depth)
                stacked = False
                while (word := words[self._at]).kind == "REPEAT":
                    self._at += 1
                    reached += stacked
                    stacked = True
                    self._source.check_nesting(reached, word.offset)
                    part = tree.repeat(part, *self._counts(word))
                parts.append(part)
                if reached > deepest:
                    deepest = reached

    def _group(self, depth: int) -> tuple[Node, int]:
        opening = self._peek()
        self._at += 1
        self._source.check_nesting(depth + 1, opening.offset)
        inside = self._choice(depth + 1)
        if self._peek().kind != "CLOSE":
            raise self._source.error("this ( is never closed; add a )", opening.offset)
        self._at += 1
        return inside

    def _atom(self) -> Node:
        word = self._peek()
        if word.kind not in ("STRING", "NAME", "CLASS", "TOKEN", "ANY"):
            raise self._unexpected("a string, a character class, a name or a group")
        self._at += 1
        if word.kind == "STRING":
            return Literals((text,)) if (text := self._text(word)) else tree.EMPTY
        if word.kind == "NAME":
            return self._reference(word)
        if word.kind == "CLASS":
            return self._class(word)
        if word.kind == "ANY":
            return _ANY
        self._budget.spend(_TOKEN_COST)
        return self._source.tokens(word.text, word.offset)

    def _reference(self, word: Word) -> Node:
        name = word.text
        if name in self._names:
            self._unused.discard(name)
            return Reference(name)
        if name in MACROS and self._words[self._at - 1] is word and self._peek().kind == "OPEN":
            macro = Macro(
                self._words, self._at, self._source, self._budget, self._text, self._reference
            )
            self._at = macro.at
            return macro.node()
        cause = f"the rule {name[:40]!r} is not defined; define it, or put text in double quotes"
        raise self._source.error(cause, word.offset)

    def _text(self, word: Word) -> str:
        if "\\" not in word.text:
            return word.text[1:-1]

        def unescape(match: re.Match[str]) -> str:
            self._budget.spend()
            offset = word.offset + 1 + match.start()
            code = self._code_point(match[0], offset)
            if 0xD800 <= code <= 0xDFFF:
                cause = f"{match[0]} is a surrogate; write the whole character, as in \\U0001F600"
                raise self._source.error(cause, offset)
            return chr(code)

        return _ESCAPES.sub(unescape, word.text[1:-1])

    def _class(self, word: Word) -> Node:
        self._budget.spend(_CLASS_COST)
        negated = word.text.startswith("[^")
        ranges = []
        for member in _MEMBERS.finditer(word.text, 1 + negated, len(word.text) - 1):
            offset = word.offset + member.start()
            first = self._code_point(member[1], offset)
            last = self._code_point(member[2], offset) if member[2] else first
            if last < first:
                cause = f"the range {member[0]} is reversed; swap its ends, or write \\- for a dash"
                raise self._source.error(cause, offset)
            ranges.append((first, last))
            if len(ranges) % 4 == 0:
                self._budget.spend()
        if not ranges and not negated:
            raise self._source.error('[] is empty; write "" for the empty text', word.offset)
        members = expr.chars(expr.invert_ranges(ranges) if negated else ranges)
        return Pattern(members, 1 + len(members.numbers) // 16)

    def _code_point(self, spelled: str, offset: int) -> int:
        if len(spelled) == 1:
            return ord(spelled)
        letter = spelled[1]
        if len(spelled) > 2:
            if int(spelled[2:], 16) > expr.MAX_CODE_POINT:
                raise self._source.error(f"{spelled} is past the last character, U+10FFFF", offset)
            return int(spelled[2:], 16)
        if letter in "xuU":
            cause = "too few hex digits; write \\xXX, \\uXXXX or \\UXXXXXXXX"
            raise self._source.error(cause, offset)
        if letter.isalnum() and letter not in _CONTROLS:
            cause = f"GBNF has no escape {spelled}; list the characters, as in [0-9]"
            raise self._source.error(cause, offset)
        return ord(_CONTROLS.get(letter, letter))

    def _counts(self, word: Word) -> tuple[int, int | None]:
        if word.text in _OPERATORS:
            return _OPERATORS[word.text]
        match = _COUNTS.fullmatch(word.text)
        if match is None:
            raise self._source.error("write a count as {2}, {2,} or {2,5}", word.offset)
        least = self._source.count(match[1], word.offset)
        most = None if match[2] else least
        if match[3] not in (None, "-1"):
            most = self._source.count(match[3], word.offset)
        self._source.check_counts(least, most, word.offset)
        return least, most

    def _peek(self, ahead: int = 0) -> Word:
        return self._words[self._at + ahead]

    def _take(self, kind: str, description: str) -> Word:
        word = self._peek()
        if word.kind != kind:
            raise self._unexpected(description)
        self._at += 1
        return word

    def _unexpected(self, expected: str) -> ConstraintError:
        word = self._peek()
        shown = word.text[0] if word.kind == "STRAY" else word.text[:40]
        if word.kind == "STRAY" and shown in _UNCLOSED:
            return self._source.error(f"this {_UNCLOSED[shown]} is never closed", word.offset)
        if shown == "'":
            return self._source.error('GBNF puts text in double quotes, as in "a"', word.offset)
        found = "the end of the grammar" if word.kind == "END" else repr(shown)
        return self._source.error(f"expected {expected}, but found {found}", word.offset)
