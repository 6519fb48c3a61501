"""Python's dialect, matched whole."""

from __future__ import annotations

import re
import unicodedata

from ...doubts import doubt
from ...ir.expr import ANY_CHAR, Expr, ahead, chars, concat, literal, optional, union
from .assertions import Side, look, trim
from .characters import ASCII
from .parser import Parser
from .unicode import Folding, other_than, python_shorthand

_CHARACTER_NAME = re.compile(r"\{([ -|]{1,200})\}")
# Before Python 3.14, \B does not match the empty text.
_NON_BOUNDARY_NEEDS_TEXT = re.fullmatch(r"\B", "") is None
_IN_SOME_TEXT = union(look(ANY_CHAR, Side.LEFT), look(ANY_CHAR, Side.RIGHT))
_ESCAPE_OR_CLASS = re.compile(r"\\.|\[\^?\]?[^\\\]]*(?:\\.[^\\\]]*)*\]?", re.DOTALL)
_POSIX_CLASS = re.compile(r"(?<!\\)\[:\^?([a-z]{4,6}):\]\Z")
POSIX_RANGES = {
    "alnum": "a-zA-Z0-9",
    "alpha": "a-zA-Z",
    "ascii": r"\x00-\x7f",
    "blank": r" \t",
    "cntrl": r"\x00-\x1f\x7f",
    "digit": "0-9",
    "graph": "!-~",
    "lower": "a-z",
    "print": " -~",
    "punct": r"!-/:-@\[-`{-~",
    "space": r"\s",
    "upper": "A-Z",
    "word": r"\w",
    "xdigit": "0-9a-fA-F",
}


def doubt_posix_classes(pattern: str) -> None:
    """`re` reads `[[:alpha:]]` as one of the characters `[:alph`, and then a `]`."""
    if ":]" not in pattern:
        return
    for piece in _ESCAPE_OR_CLASS.finditer(pattern):
        if (found := _POSIX_CLASS.search(piece[0])) and found[1] in POSIX_RANGES:
            cause = (
                f"Python has no POSIX classes, so {found[0]} stands for its own characters; "
                f"write [{'^' * ('^' in found[0])}{POSIX_RANGES[found[1]]}]"
            )
            doubt(cause, f"column {piece.start() + found.start() + 1}")
            return


class PythonParser(Parser):
    within_line = other_than(chars([(0xA, 0xA)]))
    dollar = ahead(optional(literal("\n")))
    large_sets = (*Parser.large_sets, r"\w", r"\W")

    def as_whole_text(self, expr: Expr) -> Expr:
        return trim(trim(expr, Side.LEFT), Side.RIGHT)

    def shorthand(self, letter: str) -> Expr:
        return python_shorthand(letter, bool(self.flags & ASCII))

    def folding(self) -> Folding:
        return Folding.ASCII if self.flags & ASCII else Folding.PYTHON

    def boundary(self, negative: bool) -> Expr:
        boundary = super().boundary(negative)
        if negative and _NON_BOUNDARY_NEEDS_TEXT:
            return concat(_IN_SOME_TEXT, boundary)
        return boundary

    def read_own_escape(self, letter: str, start: int) -> int | None:
        if letter == "a":
            return 0x7
        if letter in "uU":
            return self.read_hex(4 if letter == "u" else 8, start)
        if letter != "N":
            return None
        name = self.scan(_CHARACTER_NAME)
        try:
            # A name may also stand for a sequence, which `ord` refuses.
            return ord(unicodedata.lookup(name[1] if name else ""))
        except (KeyError, TypeError):
            self.fail(r"\N needs the name of a character, such as \N{EM DASH}", start)

    def check_class_syntax(self, start: int) -> bool:
        return False

    def check_range_of_sets(self, start: int) -> None:
        self.fail(r"a range must run between two characters; write \- to match a hyphen", start)
