"""What may stand between the quotes of a Python string."""

from __future__ import annotations

from functools import cache

from ...ir import expr
from ...limits import DEFAULT_LIMITS
from ..regex import python_expr

QUOTES = ("'", '"')
_ESCAPE = (
    r"""\\[\\'"abfnrtv]|\\x[0-9a-f]{2}|\\u(?:[0-9a-ce-f][0-9a-f]{3}|d[0-7][0-9a-f]{2})"""
    r"|\\U00(?:0[1-9a-f]|10)[0-9a-f]{4}"
)


@cache
def plain(quote: str) -> expr.Expr:
    """Texts that need no escape."""
    return _expr(rf"[^{quote}\\\n\r\0]*")


@cache
def escaped(quote: str) -> expr.Expr:
    return _expr(rf"(?:[^{quote}\\\n\r\0]|{_ESCAPE})*")


@cache
def loosely_escaped(quote: str) -> expr.Expr:
    """For templates that put a string between quotes as it is. A quote ends such a string only if
    a comma or a closing bracket follows, and a backslash that begins no escape is itself."""
    stray = r"""\\[^\\'"abfnrtvxuUN0-7\n\r]"""
    inner_quotes = rf"{quote}[{quote} \t\r\n]*"
    other = rf"[^{quote}\\ \t\r\n,)]|{_ESCAPE}|{stray}"
    return _expr(rf"(?:[ \t\r\n,)]|(?:{inner_quotes})?(?:{other}))*(?:{inner_quotes})?")


def _expr(source: str) -> expr.Expr:
    return python_expr(source, DEFAULT_LIMITS)
