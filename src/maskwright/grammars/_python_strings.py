"""Python 3.10's strings from their first quote on, and the text between an f-string's fields.

Python 3.10 finds the end of an f-string before it looks at the fields. So nothing in a field may
hold the quotes around it, a line break that those do not allow, or a backslash.
"""

from __future__ import annotations

from functools import cache
from itertools import chain
from typing import NamedTuple
from unicodedata import ucd_3_2_0

from ..ir import expr
from ..ir.expr import ANY_TEXT, Expr, concat, literal, repeat, union
from ._python_words import regex, without

QUOTES = ("'", '"', "'''", '"""')
# What \N{...} may name: Latin-1, Greek, punctuation, currencies, arrows and mathematics.
_NAMED = (range(0xA0, 0x100), range(0x391, 0x3CA), range(0x2000, 0x20B2), range(0x2190, 0x2266))

Around = tuple[str, ...]
"""The quotes of the f-strings in whose fields something stands."""


class Kind(NamedTuple):
    is_raw: bool = False
    is_bytes: bool = False
    has_fields: bool = False


def quotes_within(around: Around) -> list[str]:
    return [quote for quote in QUOTES if not any(outer in quote for outer in around)]


def spans_lines(around: Around) -> bool:
    return all(len(quote) == 3 for quote in around)


def string(kind: Kind, around: Around) -> Expr:
    return union(
        *(
            concat(literal(quote), text_to_end(quote, kind, around))
            for quote in quotes_within(around)
        )
    )


def text_to_end(quote: str, kind: Kind, around: Around) -> Expr:
    return _within(concat(_text(quote, kind, around), literal(quote)), around)


def text_to_field(quote: str, kind: Kind, around: Around) -> Expr:
    brace = regex(r"\{" if around else r"\\?\{")
    return _within(concat(_text(quote, kind, around), _inner_quotes(quote), brace), around)


def format_specification(around: Around) -> Expr:
    return repeat(_other_than("{}\\\r\n" + "".join(around)), 1)


def _text(quote: str, kind: Kind, around: Around) -> Expr:
    """Characters and escapes. They do not end in a quote."""
    braces = "{}" if kind.has_fields else ""
    line_ends = "" if spans_lines((*around, quote)) else "\r\n"
    single_quotes = "".join(outer for outer in around if len(outer) == 1)
    units = [_other_than("\\" + quote + braces + line_ends + single_quotes, kind.is_bytes)]
    if braces:
        units.append(regex(r"\{\{|\}\}" if around else r"\\?(?:\{\{|\}\})"))
    if not around:
        units.append(_escape(kind))
    return repeat(concat(_inner_quotes(quote), union(*units)))


def _inner_quotes(quote: str) -> Expr:
    return repeat(literal(quote[0]), 0, 2) if len(quote) == 3 else expr.EMPTY


def _within(text: Expr, around: Around) -> Expr:
    for quote in around:
        if len(quote) == 3:
            text = without(text, concat(ANY_TEXT, literal(quote), ANY_TEXT))
    return text


@cache
def _escape(kind: Kind) -> Expr:
    """An escape that Python does not know stands for itself, with a warning."""
    hex_digit = "[0-9a-fA-F]"
    with_arguments = {} if kind.is_raw else {"x": regex(f"{hex_digit}{{2}}")}
    if not (kind.is_raw or kind.is_bytes):
        codes = chain.from_iterable(_NAMED)
        names = filter(None, (ucd_3_2_0.name(chr(code), "") for code in codes))
        with_arguments |= {
            "u": regex(f"{hex_digit}{{4}}"),
            "U": regex(f"00(?:0{hex_digit}|10){hex_digit}{{4}}"),
            "N": concat(literal("{"), union(*map(literal, names)), literal("}")),
        }
    special = "".join(with_arguments) + "\r" + ("{}" if kind.has_fields else "")
    longer = (concat(literal(letter), rest) for letter, rest in with_arguments.items())
    return concat(
        literal("\\"), union(_other_than(special, kind.is_bytes), literal("\r\n"), *longer)
    )


def _other_than(characters: str, only_ascii: bool = False) -> Expr:
    """Python reads no source that holds a null character."""
    barred = [(code, code) for code in map(ord, characters + "\0")]
    return expr.chars(expr.invert_ranges(barred + [(0x80, expr.MAX_CODE_POINT)] * only_ascii))
