"""The options that llguidance reads from a schema's `x-guidance`. Guidance always writes them."""

from __future__ import annotations

from typing import Any

from ...errors import ConstraintError, UnsupportedError, brief
from ...ir import expr
from ...ir.expr import Expr
from ...json_text import load_document
from ..cfg.tree import Budget
from ..dialects.runs import is_empty
from ..json_schema.options import Separators, Whitespace
from ..regex.rust import RustParser

_KEY = "x-guidance"
_BLANK = r"[ \t\r\n]*"
_PATTERNS = {"key_separator": ":", "item_separator": ",", "whitespace_pattern": ""}
"""Each with the sign that it must hold."""
# These let llguidance enforce less than the schema says, or more escapes than it would.
_NOT_NEEDED = ("coerce_one_of", "lenient", "json_allow_general_unicode_escapes")


def whitespace_of(schema: Any, budget: Budget) -> Whitespace:
    has_none = isinstance(schema, str) and _KEY not in schema
    document = None if has_none else load_document(schema, budget.limits)
    if not isinstance(document, dict) or _KEY not in document:
        return "bounded"
    if not isinstance(document[_KEY], dict):
        raise ConstraintError(f"expected an object, not {brief(document[_KEY])}", f"#/{_KEY}")
    options = {name: value for name, value in document[_KEY].items() if value is not None}
    for name in options:
        if name not in (*_PATTERNS, *_NOT_NEEDED, "whitespace_flexible"):
            raise UnsupportedError(f"{name[:40]} is not supported; remove it", f"#/{_KEY}")
    colon, comma, gap = (
        _pattern(name, options.get(name, sign), sign, budget) for name, sign in _PATTERNS.items()
    )
    if "whitespace_pattern" in options:
        return Separators(colon, comma, expr.optional(gap))
    is_flexible = options.get("whitespace_flexible", True)
    return Separators(colon, comma, "bounded" if is_flexible else "compact")


def _pattern(name: str, text: Any, sign: str, budget: Budget) -> Expr:
    place = f"#/{_KEY}/{name}"
    if not isinstance(text, str):
        raise ConstraintError(f"expected a regular expression, not {brief(text)}", place)
    try:
        written, in_json = (
            RustParser(each, budget.limits, 0) for each in (text, _BLANK + sign + _BLANK)
        )
        both = expr.intersect(written.parse(), in_json.parse())
    except ConstraintError as error:
        raise type(error)(error.cause, f"{place}, {error.place}") from None
    budget.spend(written.pieces)
    if is_empty(both, budget):
        raise UnsupportedError(f"JSON has only {sign or 'white space'} here; remove it", place)
    return both
