"""Whose reading of the notation a grammar gets, and the options that it sets for itself."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...errors import ConstraintError, UnsupportedError, brief
from ...json_text import load_document
from ...limits import Limits
from ..cfg.source import Source, Word
from ..dialects.rivals import with_dispatch, with_precedence
from ..dialects.steps import Precedence
from ..regex.python import PythonParser
from ..regex.rust import RustParser, XGrammarParser
from .syntax import Parsed, sign_of, words


class Dialect(NamedTuple):
    parser: type[PythonParser] | None
    """For its regular expressions. Lark has none, as it joins them before it reads them."""
    ignores_at_start: bool
    ignores_at_end: bool
    """Even where nothing more could come."""
    ignores_once: bool = False
    ignores_greedily: bool = True
    shares_stops: bool = True
    """Whether the text after a rule with `stop` may stand for the stop."""
    precedence: Precedence = with_precedence


LARK = Dialect(None, ignores_at_start=True, ignores_at_end=True)
LLGUIDANCE = Dialect(RustParser, ignores_at_start=False, ignores_at_end=False)
XGRAMMAR = Dialect(
    XGrammarParser,
    ignores_at_start=False,
    ignores_at_end=True,
    ignores_greedily=False,
    shares_stops=False,
    precedence=with_dispatch,
)

_DECLARED = {"%llguidance": LLGUIDANCE, "%grammar_options": XGRAMMAR}
_FIELDS = {"allow_initial_skip": "ignores_at_start", "ignore_once": "ignores_once"}
# It says whether llguidance may choose the tokens of a fixed text. Masks never do.
_NO_FORCING = "no_forcing"


def dialect_of(parsed: Parsed, source: Source, otherwise: Dialect) -> Dialect:
    """`otherwise` is for a grammar that does not say, and has nothing that Lark lacks."""
    dialect = LLGUIDANCE if parsed.is_extended and otherwise is LARK else otherwise
    options: dict[str, Any] = {}
    for statement in parsed.statements:
        if statement.data == "options":
            (word,) = words(statement, "JSON")
            dialect = _DECLARED[sign_of(word)]
            with source.errors_at(word.offset):
                options |= _read_options(object_after(word, source.limits))
    return dialect._replace(**options) if options else dialect


def inherited(outer: Dialect) -> Dialect:
    """A grammar inside another has options of its own."""
    return XGRAMMAR if outer.parser is XGrammarParser else LLGUIDANCE


def object_after(word: Word, limits: Limits) -> dict[str, Any]:
    sign = sign_of(word)
    value = load_document(word.text.removeprefix(sign), limits, kind="value")
    if not isinstance(value, dict):
        raise ConstraintError(f"{sign} takes a JSON object, not {brief(value)}")
    return value


def _read_options(written: dict[str, Any]) -> dict[str, bool]:
    for name, value in written.items():
        if name == "allow_invalid_utf8":
            if value is not False:
                raise UnsupportedError("output is always UTF-8; remove allow_invalid_utf8")
        elif name not in (*_FIELDS, _NO_FORCING):
            raise UnsupportedError(
                f"the option {name[:40]} is not supported; "
                f"there are {', '.join(_FIELDS)} and {_NO_FORCING}"
            )
        elif not isinstance(value, bool):
            raise ConstraintError(f"{name} must be true or false, not {brief(value)}")
    return {field: written[name] for name, field in _FIELDS.items() if name in written}
