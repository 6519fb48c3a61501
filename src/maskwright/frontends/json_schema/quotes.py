"""`x-quote`, which makes a string a piece of the document's source."""

from __future__ import annotations

from ...errors import ConstraintError
from ...ir.lexeme import Spelling
from ...ir.source import Quotable, check_source, quotable
from ..quotes.value import QUOTE_KEYWORD, SOURCE_KEYWORD
from .document import Document
from .languages import Language
from .nodes import Subschema
from .shapes import Strings

_PROBLEM = (
    "a quote goes with minLength, maxLength, enum and const, but cannot be negated or combined "
    "with a pattern, a format or an excluded value; check that in a validator"
)
NO_SOURCE = (
    "a quote needs the text that it is taken from; pass source=text, as in "
    f'from_type(T, source=text), or give the root of the schema "{SOURCE_KEYWORD}": text'
)
# `Limits.source_size` pays for marking the source. This is for each question put to the core.
_CHARACTERS_PER_STEP = 1_000


class Quotes(Language):
    """No expression stands for them, so they are refused wherever they do not stand alone."""

    def __init__(self, source: Quotable, document: Document) -> None:
        super().__init__(QUOTE_KEYWORD, None, None, document.limits, _PROBLEM)
        self.source = source
        self.cacheable = False
        self._spend = document.spend

    def holds(self, text: str) -> bool:
        self._spend(len(self.source.text) // _CHARACTERS_PER_STEP)
        return self.source.lexeme(Spelling.JSON_STRING).matches(text, self._limits)


def read_quotes(document: Document, node: Subschema) -> list[Language]:
    wanted = node.schema[QUOTE_KEYWORD]
    if not isinstance(wanted, bool):
        raise node.malformed(QUOTE_KEYWORD, f'true or false, with the text in "{SOURCE_KEYWORD}"')
    if not wanted:
        return []
    if document.source is None:
        raise ConstraintError(NO_SOURCE, node.place())
    document.has_quotes = True
    source = check_source(document.source, document.limits, f"#/{SOURCE_KEYWORD}")
    return [Quotes(quotable(source), document)]


def sole_source(strings: Strings) -> Quotable | None:
    """The source, if the strings are just its quotes of some lengths."""
    quotes = [each for each in strings.matching if isinstance(each, Quotes)]
    if not quotes or len(quotes) < len(strings.matching) or strings.avoiding:
        return None
    if strings.only is not None or any(map(quotes[0].holds, strings.excluded)):
        return None
    return quotes[0].source
