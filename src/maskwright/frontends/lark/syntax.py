"""Parses a Lark grammar's text, with a parser that the `lark` package builds.

Lark's own loader is not used. It unrolls counts and optional parts, which can take exponential
time, as can its scanner on an unclosed string, and it opens files wherever it runs.
A long run of plain strings between bars is scanned as one word, `STRINGS`, for speed.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from functools import cache

from lark import Lark, Token, Tree, UnexpectedToken

from ...errors import ConstraintError
from ..cfg.source import TOKEN_REFERENCE, Source, Word
from ..cfg.tree import Budget

Syntax = Tree[Token] | Token

SCHEMA_SIGN = "%json"
"""llguidance's addition to Lark: a JSON Schema follows."""
_WORDS = re.compile(
    rf"""
      (?P<SKIP> (?: [ \t]+ | (?://|\#)[^\n]* | \\[ ]*\n ){{1,100}} )
    | (?P<STRING> "[^"\\\n]*(?:\\[^\n][^"\\\n]*)*"i? )
    | (?P<STRINGS> \| (?: [ \t]* "[^"\\\n]+" \s* \| ){{16,1000}} )
    | (?P<OR> \| )
    | (?P<NEWLINE> \n\s* )
    | (?P<NAME> [A-Za-z_]\w* )
    | (?P<REGEXP> /[^/\\]*(?:\\.[^/\\]*)*/[imslux]* )
    | (?P<TOKEN> {TOKEN_REFERENCE} )
    | (?P<MODIFIERS> (?:!\??|\?!?)(?=[_a-z]) )
    | (?P<NUMBER> [+-]?[0-9]+ )
    | (?P<OPERATOR> [*+?] )
    | (?P<JSON> {SCHEMA_SIGN} \b \s* )
    | (?P<SIGN> -> | \.\. | [()\[\]{{}}:,.~] | %[a-z]+ )
    | (?P<STRAY> .+ )
    """,
    re.VERBOSE | re.ASCII | re.DOTALL,
)
_NAME = re.compile(r"_?(?:[a-z][_a-z0-9]*|[A-Z][_A-Z0-9]*)")
_SIGNS = {
    "->": "_ARROW",
    "..": "_TO",
    "(": "_LPAR",
    ")": "_RPAR",
    "[": "_LSQB",
    "]": "_RSQB",
    "{": "_LBRACE",
    "}": "_RBRACE",
    ":": "_COLON",
    ",": "_COMMA",
    ".": "DOT",
    "~": "_TILDE",
    "%ignore": "_IGNORE",
    "%import": "_IMPORT",
    "%declare": "_DECLARE",
    "%override": "_OVERRIDE",
    "%extend": "_EXTEND",
}
_DROPPED = {"OR": "_OR", "NEWLINE": "_NEWLINE", "MODIFIERS": "_MODIFIERS"}
_CLOSERS = {"(": ")", "[": "]", "{": "}"}

_GRAMMAR = f"""
start: (_statement? _NEWLINE)*
_statement: define | override | extend | ignore | declare | import

define: _definition
override: _OVERRIDE _definition
extend: _EXTEND _definition
_definition: _MODIFIERS? NAME parameters priority _COLON choice
parameters: (_LBRACE _names _RBRACE)?
priority: (DOT NUMBER)?
ignore: _IGNORE choice
declare: _DECLARE NAME+
import: _IMPORT path (names | alias)?
path: DOT? NAME (DOT NAME)*
names: _LPAR _names _RPAR
_names: NAME (_COMMA NAME)*
alias: _ARROW NAME

?choice: sequence (_OR sequence)*
?sequence: item* alias?
?item: atom | atom OPERATOR -> repeat | atom _TILDE NUMBER (_TO NUMBER)? -> count
?atom: _LPAR choice _RPAR | _LSQB choice _RSQB -> maybe | value
?value: NAME | STRING | STRINGS | REGEXP | TOKEN | JSON
    | STRING _TO STRING -> range
    | NAME _LBRACE value (_COMMA value)* _RBRACE -> template

%declare NAME STRING STRINGS REGEXP TOKEN JSON NUMBER OPERATOR
%declare {" ".join([*_SIGNS.values(), *_DROPPED.values()])}
"""


@cache
def _parser() -> Lark:
    return Lark(_GRAMMAR, parser="lalr", lexer="basic")


def parse(source: Source, budget: Budget) -> list[Tree[Token]]:
    """The statements of a grammar."""
    parser = _parser().parse_interactive("")
    scanned = source.scan(_WORDS, budget)
    # A word costs much more here than in GBNF, and a `STRINGS` word is many alternatives.
    budget.spend(sum(2 + word.text.count("|") * (word.kind == "STRINGS") for word in scanned))
    try:
        for token in _tokens(source, scanned):
            parser.feed_token(token)
        return subtrees(parser.feed_token(Token("$END", "", len(source.text))))
    except UnexpectedToken as error:
        raise _unexpected(source, error.token, error.expected) from None


def subtrees(node: Tree[Token]) -> list[Tree[Token]]:
    return [child for child in node.children if isinstance(child, Tree)]


def words(node: Tree[Token], kind: str = "NAME") -> list[Token]:
    return [child for child in node.children if isinstance(child, Token) and child.type == kind]


def parts(node: Tree[Token]) -> list[Syntax]:
    """The children that say what matches. An alias only names a parse tree's node."""
    if node.data == "alias":
        return []
    return [child for child in node.children if isinstance(child, Token) or child.data != "alias"]


def offset(word: Token) -> int:
    return word.start_pos or 0


def _tokens(source: Source, scanned: list[Word]) -> Iterator[Token]:
    """Joins a line that starts with `|` to the one before, and pairs the brackets."""
    line_end: Word | None = None
    opened: list[Word] = []
    for word in [*scanned, Word("END", "", len(source.text))]:
        if word.kind == "NEWLINE":
            line_end = line_end or word
            continue
        if word.kind == "END" or (line_end and not word.text.startswith("|")):
            if opened:
                sign = opened[-1].text
                cause = f"this {sign} is not closed; add {_CLOSERS[sign]}, or start the next line "
                raise source.error(cause + "with |", opened[-1].offset)
            yield Token("_NEWLINE", "\n", (line_end or word).offset)
        line_end = None
        if word.text in _CLOSERS:
            opened.append(word)
            source.check_nesting(len(opened), word.offset)
        elif opened and word.text == _CLOSERS[opened[-1].text]:
            opened.pop()
        if word.kind == "STRINGS":
            bar = Token("_OR", "|", word.offset)
            yield from (bar, Token("STRINGS", word.text, word.offset), bar)
        elif word.kind != "END":
            yield Token(_kind(source, word), word.text, word.offset)


def _kind(source: Source, word: Word) -> str:
    if word.kind == "SIGN":
        if word.text not in _SIGNS:
            cause = f"Lark has no {word.text[:40]}; remove it, or pass a constraint in rules="
            raise source.unsupported(cause, word.offset)
        return _SIGNS[word.text]
    if word.kind == "STRAY":
        sign = word.text[0]
        if sign in '"/':
            what = "string" if sign == '"' else "regular expression"
            raise source.error(f"this {what} is never closed; add a {sign}", word.offset)
        raise source.error(f"unexpected {sign!r}; put text in double quotes", word.offset)
    if word.kind == "NAME" and not _NAME.fullmatch(word.text):
        cause = f"{word.text[:40]!r} is no name; write a rule in lower case, a terminal in capitals"
        raise source.error(cause, word.offset)
    return _DROPPED.get(word.kind, word.kind)


def _unexpected(source: Source, word: Token, expected: set[str]) -> ConstraintError:
    found = "the end of the line" if word.type == "_NEWLINE" else repr(word[:40])
    if word.type == "_LBRACE" and "OPERATOR" in expected:
        return source.error("Lark writes a count as ~2 or ~2..5, with no braces", offset(word))
    if "_COLON" in expected:
        wanted = "a colon after the name"
    elif "_IGNORE" in expected:
        wanted = "a definition, a directive, or | to go on with the last line"
    elif "NUMBER" in expected:
        wanted = "a number"
    elif "REGEXP" in expected:
        wanted = "a name, a string, a regular expression or a group"
    elif "NAME" in expected or "STRING" in expected:
        wanted = "a name" if "NAME" in expected else "a string"
    else:
        wanted = "a closing bracket or the end of the line"
    return source.error(f"expected {wanted}, but found {found}", offset(word))
