"""The terminals of `python.gbnf`, other than the insides of strings."""

from __future__ import annotations

from functools import cache
from importlib import resources

from ..frontends.cfg.tree import Literals, Pattern, Rules
from ..frontends.regex import python_expr
from ..ir import expr
from ..ir.expr import ANY_TEXT, Expr, Ranges, concat
from ..limits import DEFAULT_LIMITS

_CONSTANTS = ("None", "True", "False")
# Those of Python 3.10, whichever Python runs this. `match`, `case` and `_` are names too.
_KEYWORDS = """
    and as assert async await break class continue def del elif else except finally for from global
    if import in is lambda nonlocal not or pass raise return try while with yield
"""
_OPERATORS = ("+", "-", "*", "/", "//", "%", "**", "@", "<<", ">>", "&", "|", "^")
# CPython refuses to convert a longer decimal integer.
_MOST_DIGITS = 4300

_DIGITS = "[0-9](?:_?[0-9])*"
_EXPONENT = f"(?:[eE][-+]?{_DIGITS})"
_REAL = rf"(?:{_DIGITS}\.(?:{_DIGITS})?|\.{_DIGITS}){_EXPONENT}?|{_DIGITS}{_EXPONENT}"
_INTEGER = "[1-9](?:_?[0-9])*|0(?:_?0)*|0[xX](?:_?[0-9a-fA-F])+|0[oO](?:_?[0-7])+|0[bB](?:_?[01])+"

# CPython reads a lone \r as a line break, so none may stand in a comment.
_COMMENT = r"#[^\r\n\0]*"
_REST_OF_LINE = rf"[ \t\f]*(?:{_COMMENT})?"
_BLANK_LINES = rf"(?:{_REST_OF_LINE}\r?\n)"

SPACE_IN_LINE = r"[ \t\f]|\\\r?\n"
SPACE_IN_BRACKETS = rf"{SPACE_IN_LINE}|(?:{_COMMENT})?\r?\n"


def regex(pattern: str) -> Expr:
    return python_expr(pattern, DEFAULT_LIMITS)


def without(texts: Expr, barred: Expr) -> Expr:
    return expr.intersect(texts, expr.complement(barred))


def word_characters() -> Ranges:
    first, later = _identifier_characters()
    return expr.merge_ranges(first + later)


def terminals() -> Rules:
    word = concat(
        expr.chars(_identifier_characters()[0]), expr.repeat(expr.chars(word_characters()))
    )

    def words_but(*texts: str) -> Pattern:
        return Pattern(without(word, expr.union(*map(expr.literal, (*_KEYWORDS.split(), *texts)))))

    last_lines = regex(f"{_BLANK_LINES}*{_REST_OF_LINE}")
    return {
        "name": words_but(*_CONSTANTS),
        "name-or-constant": words_but(),
        "capture": words_but(*_CONSTANTS, "_"),
        "constant": Literals(_CONSTANTS),
        "integer": Pattern(regex(_INTEGER), sealed=True, length=(1, _MOST_DIGITS)),
        "real": Pattern(regex(_REAL)),
        "imaginary": Pattern(regex(f"(?:{_REAL}|{_DIGITS})[jJ]")),
        "sign": Literals(("-", "+", "~")),
        "operator": Literals(_OPERATORS),
        "augmented": Literals(tuple(f"{operator}=" for operator in _OPERATORS)),
        "comparison": Literals(("==", "!=", "<", "<=", ">", ">=")),
        "unicode-prefix": Pattern(regex("[uU]")),
        "raw-prefix": Pattern(regex("[rR]")),
        "bytes-prefix": Pattern(regex("[bB]")),
        "raw-bytes-prefix": Pattern(regex("[bB][rR]|[rR][bB]")),
        "format-prefix": Pattern(regex("[fF]")),
        "raw-format-prefix": Pattern(regex("[fF][rR]|[rR][fF]")),
        "line-break": Pattern(regex(f"{_BLANK_LINES}+")),
        "last-lines": Pattern(without(last_lines, expr.EMPTY)),
        "opening-lines": Pattern(without(regex(f"{_BLANK_LINES}+"), _other_encoding())),
        "only-comments": Pattern(without(last_lines, expr.union(expr.EMPTY, _other_encoding()))),
    }


def _other_encoding() -> Expr:
    """Comments that declare any encoding but UTF-8, under which a saved module would be misread."""
    declaration = regex(r"(?:[^\n]*\n)?[^\n]*coding[:=][ \t]*")
    encoding = concat(regex("[-_.a-zA-Z0-9]"), ANY_TEXT)
    return concat(
        declaration, without(encoding, regex(r"(?s:(?:utf|UTF)-?8(?:[^-_.a-zA-Z0-9].*)?)"))
    )


@cache
def _identifier_characters() -> tuple[Ranges, Ranges]:
    table = (resources.files(__package__) / "python_identifiers.txt").read_text(encoding="ascii")
    first, later = (
        tuple((int(run.split("-")[0], 16), int(run.split("-")[-1], 16)) for run in runs.split())
        for runs in table.split("\n\n")[1:]
    )
    return first, later
