"""Parses a Lark grammar's text, with what llguidance and XGrammar add to the notation.

Lark's own loader is not used. It unrolls counts and optional parts, which can take exponential
time, as can its scanner on an unclosed string, and it opens files wherever it runs.
A long run of plain strings between bars is scanned as one word, `STRINGS`, for speed.

A tree's `data` says what it is, and what its children are:

    define, override, extend    NAME, parameters, attributes, body
    parameters                  each NAME of a template, or the sign :: of a parametric rule
    attributes, attribute       each attribute; its NAME and, if it has one, its value
    ignore, declare, options    body; each NAME; JSON
    import                      path, and then names or alias if there is one
    choice, sequence, both      the parts; `both` is A & B
    maybe, not, repeat, count   the part, and then an OPERATOR or one or two of NUMBER
    range, template             two of STRING; NAME and its arguments
    nested                      the word %lark, and then the statements
    instance, conditional       NAME and the value after ::; a sequence and the test after %if
    call, bits                  NAME and its arguments; two of NUMBER, for [0:3]
"""

from __future__ import annotations

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple, cast

from ...errors import ConstraintError
from ..cfg.source import TOKEN_REFERENCE, Source, Word
from ..cfg.tree import Budget


@dataclass(eq=False, slots=True)
class Tree:
    data: str
    children: list[Syntax]


Syntax = Tree | Word


class Parsed(NamedTuple):
    statements: list[Tree]
    is_extended: bool
    """Whether it has syntax that only llguidance or XGrammar reads."""
    grammar_names: frozenset[str] = frozenset()
    """Each that is used as `@name`."""


SCHEMA_SIGN, SUBSTRING_SIGN = "%json", "%regex"
OPTION_SIGNS = ("%llguidance", "%grammar_options")
_WORDS = re.compile(
    rf"""
    [ ]? (?:
      (?P<NAME> [A-Za-z_]\w* (?:-(?!>)\w*)* )
    | (?P<STRING> "[^"\\\n]*(?:\\[^\n][^"\\\n]*)*"i? )
    | (?P<STRINGS> \| (?: [ \t]* "[^"\\\n]+" \s* \| ){{16,1000}} )
    | (?P<NEWLINE> \n\s* )
    | (?P<SKIP> (?: [ \t]+ | (?://|\#)[^\n]* | \\[ ]*\n ){{1,100}} )
    | (?P<REGEXP> /[^/\\]*(?:\\.[^/\\]*)*/[imslux]* )
    | (?P<TOKEN> {TOKEN_REFERENCE} )
    | (?P<NUMBER> 0[xX][0-9a-fA-F]+ | [+-]?[0-9]+ (?:\.[0-9]+)? (?:[eE][+-][0-9]+)? )
    | (?P<OPERATOR> [*+?] )
    | (?P<JSON> (?:{"|".join([SCHEMA_SIGN, SUBSTRING_SIGN, *OPTION_SIGNS])}) \b \s* )
    | (?P<SIGN> -> | \.\. | ::=? | [|()\[\]{{}}:,.~&=!] | %[a-z_]+ )
    | (?P<GRAMMAR> @[\w-]+ )
    | (?P<STRAY> .+ )
    )
    """,
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_LARK_NAME = re.compile(r"_?(?:[a-z][_a-z0-9]*|[A-Z][_A-Z0-9]*)")
_OPERATORS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}
_DIRECTIVES = {"%ignore", "%import", "%declare", "%override", "%extend", "%lark", "%if"}
_AFTER_SEQUENCE = {"|", "STRINGS", "&", "->", "%if", ")", "]", "}", "NEWLINE", "END"}
_AFTER_PLAIN_WORD = {*_AFTER_SEQUENCE, "NAME", "STRING", "REGEXP", "(", "["}
"""Whatever of these follows a name or a string, it is not a part of that."""
_ENDLESS = "9" * 20
"""A count that no text can reach."""


def parse(source: Source, budget: Budget) -> Parsed:
    scanned = source.scan(_WORDS, budget)
    texts: dict[str, list[str]] = defaultdict(list)
    for word in scanned:
        texts[word.kind].append(word.text)
    # A word costs more here than in GBNF, and a `STRINGS` word is many alternatives.
    budget.spend(2 * len(scanned) + sum(text.count("|") for text in texts["STRINGS"]))
    parser = _Parser(source, scanned)
    statements = parser.statements("END")
    is_extended = parser.is_extended or not all(map(_LARK_NAME.fullmatch, set(texts["NAME"])))
    return Parsed(statements, is_extended, frozenset(text[1:] for text in texts["GRAMMAR"]))


def subtrees(node: Tree) -> list[Tree]:
    return [child for child in node.children if isinstance(child, Tree)]


def words(node: Tree, kind: str = "NAME") -> list[Word]:
    return [child for child in node.children if isinstance(child, Word) and child.kind == kind]


def first_offset(node: Syntax) -> int:
    """Of its first word. An empty sequence has none, and gives the start of the text."""
    stack = [node]
    while stack:
        node = stack.pop()
        if isinstance(node, Word):
            return node.offset
        stack += reversed(node.children)
    return 0


def sign_of(word: Word) -> str:
    """The directive with which a word of the kind `JSON` begins."""
    return next(filter(word.text.startswith, (SCHEMA_SIGN, SUBSTRING_SIGN, *OPTION_SIGNS)))


def is_terminal(name: str) -> bool:
    return name.lstrip("_")[:1].isupper()


def counts(node: Tree, source: Source) -> tuple[int, int | None]:
    """The bounds of a `repeat`, `count` or `maybe`."""
    if node.data == "maybe":
        return 0, 1
    if node.data == "repeat":
        return _OPERATORS[cast(Word, node.children[1]).text]
    numbers = words(node, "NUMBER")
    least, most = (source.count(word.text, word.offset) for word in (numbers[0], numbers[-1]))
    source.check_counts(least, most, numbers[0].offset)
    return least, None if numbers[-1].text == _ENDLESS else most


class _Parser:
    """A sign's kind is its text here. A line that starts with `|` is joined to the one before."""

    def __init__(self, source: Source, scanned: list[Word]) -> None:
        self._source = source
        self._words: list[Word] = []
        for word in scanned:
            if self._words and self._words[-1].kind == "NEWLINE":
                if word.kind == "NEWLINE":
                    continue
                if word.text[0] == "|":
                    self._words.pop()
            self._words.append(word)
        self._words += [Word("END", "", len(source.text))] * 2
        self._kinds = [word.text if word.kind == "SIGN" else word.kind for word in self._words]
        self._at = 0
        self._depth = 0
        self.is_extended = False

    def statements(self, closer: str) -> list[Tree]:
        found = []
        while (kind := self._kinds[self._at]) not in (closer, "END"):
            if kind != "NEWLINE":
                found.append(self._statement())
            if self._kinds[self._at] not in (closer, "END"):
                self._take("NEWLINE", "the end of the line")
        return found

    def _statement(self) -> Tree:
        word = self._words[self._at]
        if word.kind == "JSON" and word.text.startswith(OPTION_SIGNS):
            return self._extension("options", [self._next()])
        if self._skip("%ignore"):
            return Tree("ignore", [self._choice()])
        if self._skip("%import"):
            return self._import()
        if self._skip("%declare"):
            names: list[Syntax] = [self._name()]
            while self._kinds[self._at] == "NAME":
                names.append(self._name())
            return Tree("declare", names)
        how = self._next().text[1:] if word.text in ("%override", "%extend") else "define"
        # These marks shape only a parse tree, as a priority does.
        while self._words[self._at].text in ("?", "!"):
            self._at += 1
        name = self._name("a definition, a directive, or | to go on with the last line")
        parameters = Tree("parameters", [])
        if self._kinds[self._at] == "::":
            parameters = self._extension("parameters", [self._next()])
            if self._words[self._at].text != "_":
                raise self._unexpected("_, as in name::_")
            self._at += 1
        elif self._kinds[self._at] == "{":
            parameters.children += self._listed(self._name)
        if self._skip("."):
            self._integer()
        attributes = Tree("attributes", [])
        if self._kinds[self._at] == "[":
            attributes = self._extension("attributes", self._listed(self._attribute))
        self._take(":", "a colon after the name")
        return Tree(how, [name, parameters, attributes, self._choice()])

    def _import(self) -> Tree:
        path: list[Syntax] = [self._next()] if self._kinds[self._at] == "." else []
        path.append(self._name())
        while self._skip("."):
            path.append(self._name())
        found = Tree("import", [Tree("path", path)])
        if self._kinds[self._at] == "(":
            found.children.append(Tree("names", self._listed(self._name)))
        elif self._skip("->"):
            found.children.append(Tree("alias", [self._name()]))
        return found

    def _attribute(self) -> Tree:
        found = Tree("attribute", [self._take("NAME", "an attribute, such as lazy or capture")])
        if self._skip("="):
            is_number = self._kinds[self._at] == "NUMBER"
            found.children.append(self._next() if is_number else self._value())
        return found

    def _choice(self) -> Syntax:
        options = [self._option()]
        while (kind := self._kinds[self._at]) in ("|", "STRINGS"):
            bar = self._next()
            options += [bar, self._option()] if kind == "STRINGS" else [self._option()]
        return options[0] if len(options) == 1 else Tree("choice", options)

    def _option(self) -> Syntax:
        option = self._sequence()
        if self._kinds[self._at] not in ("&", "->", "%if"):
            return option
        if self._kinds[self._at] == "&":
            option = self._extension("both", [option])
            while self._skip("&"):
                option.children.append(self._sequence())
        if self._skip("->"):
            self._name()  # An alias only names a parse tree's node.
        if self._skip("%if"):
            return self._extension("conditional", [option, self._formula()])
        return option

    def _sequence(self) -> Syntax:
        items: list[Syntax] = []
        kinds = self._kinds
        while (kind := kinds[self._at]) not in _AFTER_SEQUENCE:
            if kind in ("NAME", "STRING") and kinds[self._at + 1] in _AFTER_PLAIN_WORD:
                items.append(self._words[self._at])
                self._at += 1
            else:
                items.append(self._item())
        return items[0] if len(items) == 1 else Tree("sequence", items)

    def _item(self) -> Syntax:
        atom = self._extension("not", [self._atom()]) if self._skip("~") else self._atom()
        kind = self._kinds[self._at]
        if kind == "OPERATOR":
            return Tree("repeat", [atom, self._next()])
        if kind == "~" and self._kinds[self._at + 1] == "NUMBER":
            self._at += 1
            least = self._integer()
            return Tree("count", [atom, least, self._integer() if self._skip("..") else least])
        if kind == "{":
            return self._extension("count", [atom, *self._braces()])
        return atom

    def _braces(self) -> list[Word]:
        opening = self._next()
        has_least = self._kinds[self._at] != ","
        bounds = [self._integer() if has_least else Word("NUMBER", "0", opening.offset)]
        if self._skip(","):
            has_most = self._kinds[self._at] != "}"
            bounds.append(self._integer() if has_most else Word("NUMBER", _ENDLESS, opening.offset))
        self._take("}", "a count such as {2}, {2,} or {2,5}")
        return bounds

    def _atom(self) -> Syntax:
        kind = self._kinds[self._at]
        if kind not in ("(", "["):
            return self._value()
        opening = self._open()
        inside = self._choice()
        self._close(opening)
        return inside if kind == "(" else Tree("maybe", [inside])

    def _value(self) -> Syntax:
        kind, word = self._kinds[self._at], self._words[self._at]
        if kind == "NAME":
            self._name()
            if self._kinds[self._at] == "{" and self._kinds[self._at + 1] not in ("NUMBER", ","):
                return Tree("template", [word, *self._listed(self._value)])
            if self._skip("::"):
                return self._extension("instance", [word, self._formula()])
            return word
        if kind == "%lark":
            self._at += 1
            if self._kinds[self._at] != "{":
                raise self._unexpected("a { after %lark")
            opening = self._open()
            nested = self._extension("nested", [word, *self.statements("}")])
            self._close(opening)
            return nested
        if kind == "GRAMMAR" or word.text.startswith(SUBSTRING_SIGN):
            self.is_extended = True
        elif kind not in ("STRING", "REGEXP", "TOKEN") and not word.text.startswith(SCHEMA_SIGN):
            raise self._unexpected("a name, a string, a regular expression or a group")
        self._at += 1
        if kind == "STRING" and self._skip(".."):
            return Tree("range", [word, self._take("STRING", "a string")])
        return word

    def _formula(self) -> Syntax:
        """A value or a test of a parametric rule, or an argument in one."""
        if self._kinds[self._at] == "NUMBER":
            return self._next()
        if self._kinds[self._at] == "[":
            opening = self._open()
            first = self._integer()
            self._take(":", "a range of bits, such as [0:3]")
            bits = Tree("bits", [first, self._integer()])
            self._close(opening)
            return bits
        name = self._take("NAME", "a number, _ or a function such as set_bit(0)")
        if name.text == "_":
            return name
        has_arguments = self._kinds[self._at] == "("
        return Tree("call", [name, *(self._listed(self._formula) if has_arguments else ())])

    def _listed(self, read: Callable[[], Syntax]) -> list[Syntax]:
        """From an opening bracket: items with commas between them."""
        opening = self._open()
        items = []
        while self._kinds[self._at] not in (_CLOSERS[opening.text], "NEWLINE", "END"):
            items.append(read())
            if not self._skip(","):
                break
        self._close(opening)
        return items

    def _open(self) -> Word:
        self._depth += 1
        opening = self._next()
        self._source.check_nesting(self._depth, opening.offset)
        return opening

    def _close(self, opening: Word) -> None:
        sign, closer = opening.text, _CLOSERS[opening.text]
        if self._kinds[self._at] in ("NEWLINE", "END"):
            cause = f"this {sign} is not closed; add {closer}, or start the next line with |"
            raise self._source.error(cause, opening.offset)
        self._take(closer, f"a {closer}")
        self._depth -= 1

    def _extension(self, data: str, children: list[Syntax]) -> Tree:
        self.is_extended = True
        return Tree(data, children)

    def _name(self, wanted: str = "a name") -> Word:
        return self._take("NAME", wanted)

    def _integer(self) -> Word:
        if not self._words[self._at].text.lstrip("+-").isdigit():
            raise self._unexpected("a whole number")
        return self._take("NUMBER", "a whole number")

    def _next(self) -> Word:
        self._at += 1
        return self._words[self._at - 1]

    def _skip(self, kind: str) -> bool:
        found = self._kinds[self._at] == kind
        self._at += found
        return found

    def _take(self, kind: str, wanted: str) -> Word:
        if self._kinds[self._at] != kind:
            raise self._unexpected(wanted)
        self._at += 1
        return self._words[self._at - 1]

    def _unexpected(self, wanted: str) -> ConstraintError:
        source, word = self._source, self._words[self._at]
        kind, text, offset = word.kind, word.text, word.offset
        if kind == "SIGN" and text[0] == "%" and text not in _DIRECTIVES:
            cause = f"{text[:40]} is not supported; remove it, or pass a constraint in rules="
            return source.unsupported(cause, offset)
        if kind == "STRAY" and text[0] in '"/':
            what = "string" if text[0] == '"' else "regular expression"
            cause = f"this {what} is never closed; add a {text[0]}"
        elif kind == "STRAY":
            cause = f"unexpected {text[0]!r}; put text in double quotes"
        elif text == "::=":
            cause = "::= is how GBNF defines a rule; write a colon, or read the grammar as GBNF"
        elif kind == "OPERATOR" and self._kinds[self._at - 1] in ("OPERATOR", "NUMBER", "}"):
            cause = "a repeat is repeated; put the first one in round brackets"
        else:
            found = "the end of the line" if kind in ("NEWLINE", "END") else repr(text[:40])
            cause = f"expected {wanted}, but found {found}"
        return source.error(cause, offset)
