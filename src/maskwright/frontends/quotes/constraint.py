"""An output that is one quote and nothing else."""

from __future__ import annotations

from collections.abc import Mapping

from ...captures import Span
from ...constraint import Constraint
from ...errors import UnsatisfiableError
from ...ir.lexeme import Spelling
from ...ir.program import Builder
from ...ir.source import check_source, quotable
from ...limits import DEFAULT_LIMITS, Limits
from ...stored import Fields
from .value import Quote


def quote(text: str, *, limits: Limits = DEFAULT_LIMITS) -> Constraint:
    """A piece of the text that cuts no word. The value is a `Quote`, at its first occurrence."""
    builder = Builder(limits)
    lexeme = quotable(check_source(text, limits)).lexeme(Spelling.RAW)
    constraint = _BareQuote(builder.finish(builder.lexeme(lexeme)), limits)
    constraint._source = text
    return constraint


class _BareQuote(Constraint, kind="quote"):
    _has_value = True
    _source: str

    def _value(self, span: Span) -> Quote:
        return self._parse_at(span.text, {})

    def _parse_at(self, text: str, starts: Mapping[str, int]) -> Quote:
        """As `load_placed`, where the pointer of the whole text is the empty one."""
        if "" in starts:
            return Quote(text, starts[""])
        return Quote(text, next(quotable(self._source).occurrences(text)))

    def _outline(self) -> Fields:
        return {"quote": True}

    def _unsatisfiable(self) -> UnsatisfiableError:
        return UnsatisfiableError("the source has nothing to quote; give one that is not blank")

    def _stored_fields(self) -> Fields:
        return super()._stored_fields() | {"source": self._source}

    def _restore(self, fields: Fields) -> None:
        self._source = fields["source"]
