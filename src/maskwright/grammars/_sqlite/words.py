"""SQLite's tokens: how names, numbers, strings and blanks are written, and what ends each."""

from __future__ import annotations

import string
from enum import IntEnum

from ...frontends.regex import python_expr
from ...ir import lexeme
from ...ir.scoped import Pattern
from ...limits import DEFAULT_LIMITS

# The keywords that cannot be a bare name everywhere. SQLite takes its others as names.
RESERVED = """add all alter and as autoincrement between case cast check collate commit constraint
create cross current_date current_time current_timestamp default deferrable delete distinct drop
else escape except exists false filter foreign from full group having in index indexed inner insert
intersect into is isnull join left limit natural not nothing notnull null on or order outer over
primary raise recursive references returning right select set table then to transaction true union
unique update using values when where window with""".split()  # noqa: SIM905
# After a result, SQLite reads these as operators.
OPERATOR_NAMES = ("like", "glob", "regexp", "match")
# A subquery's column with such a name is called `column1` or the like.
UNEXPORTED = ("true", "false")

_IN_WORDS = string.ascii_letters + string.digits + "_$\x80"
_LONGER_SIGNS = ("--", "->", "->>", "/*", "||", "<=", "<>", "<<", ">=", ">>", "==")
_LETTER = r"A-Za-z0-9_\x80-\U0010ffff"


class Shape(IntEnum):
    """The patterns that moves read."""

    INTEGER = 0
    ZERO = 1
    REAL = 2
    FRACTION = 3
    STRING = 4
    BLOB = 5


class Spelling:
    """Collects the bars as it goes."""

    def __init__(self) -> None:
        self.bars: list[bytes] = []
        number, exponent = _IN_WORDS + ".", "(?:[eE][-+]?[0-9]+)"
        self.patterns = [
            self._pattern("0*[1-9][0-9]*", number),
            # Any hexadecimal number is treated as one that may be 0.
            self._pattern("0+|0[xX][0-9a-fA-F]{1,15}", number),
            self._pattern(rf"[0-9]+(?:\.[0-9]*{exponent}?|{exponent})", number),
            self._pattern(rf"\.[0-9]+{exponent}?", number),
            self._pattern(r"'(?:[^'\0]|'')*'", "'"),
            self._pattern("[xX]'(?:[0-9a-fA-F]{2})*'", ""),
        ]
        self.blanks = [
            self._pattern(r"[ \t\r\n]{1,64}", " \t\r\n"),
            self._pattern(r"--[^\n\0]*\n", ""),
            self._pattern(r"/\*(?:[^*\0]|\*+[^*/\0])*\*+/", ""),
        ]
        # A byte order mark before a word is white space, and x'' is a blob.
        bare = rf"[A-Za-z_\x80-\ufefe\uff00-\U0010ffff][{_LETTER}$]*"
        self.styles = [
            self._pattern(bare, _IN_WORDS + "'"),
            self._quoted('"'),
            self._quoted("`"),
            self._pattern(rf"\[[{_LETTER}][^\]\0]*", "")._replace(
                opening=ord("["), closing=ord("]")
            ),
            self._quoted("'"),
        ]
        # SQLite names a result after its text, unless it is a column or has an alias.
        keywords = "and|between|case|collate|current_(?:date|time|timestamp)|false|glob|in|is"
        keywords += "|isnull|like|not|notnull|null|or|true|column[0-9]+"
        self.implicit = _lexeme(rf"(?s)[0-9].*|.*[^ ${_LETTER}].*|(?:.* )?(?:{keywords})(?: .*)?")

    def bar_of(self, word: str) -> int:
        """What would make a keyword or a sign a longer token."""
        if word[0].isalpha():
            return self.bar(_IN_WORDS)
        if word == ".":
            return self.bar(string.digits)
        return self.bar("".join(sign[-1] for sign in _LONGER_SIGNS if sign[:-1] == word))

    def bar(self, characters: str) -> int:
        if (barred := characters.encode()) not in self.bars:
            self.bars.append(barred)
        return self.bars.index(barred)

    def _pattern(self, pattern: str, barred: str) -> Pattern:
        return Pattern(_lexeme(pattern), self.bar(barred))

    def _quoted(self, quote: str) -> Pattern:
        pattern = self._pattern(
            rf"{quote}[{_LETTER}](?:[^{quote}\0]|{quote}{quote})*{quote}", quote
        )
        return pattern._replace(opening=ord(quote), closing=ord(quote))


def _lexeme(pattern: str) -> lexeme.Lexeme:
    return lexeme.pattern(python_expr(pattern, DEFAULT_LIMITS))
