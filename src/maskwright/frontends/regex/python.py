"""Python's dialect, matched whole."""

from __future__ import annotations

import re
import unicodedata

from ...ir.expr import ANY_CHAR, Expr, ahead, chars, concat, literal, optional, union
from .assertions import Side, look, trim
from .characters import ASCII
from .parser import Parser
from .unicode import Folding, other_than, python_shorthand

_CHARACTER_NAME = re.compile(r"\{([ -|]{1,200})\}")
# Before Python 3.14, \B does not match the empty text.
_NON_BOUNDARY_NEEDS_TEXT = re.fullmatch(r"\B", "") is None
_IN_SOME_TEXT = union(look(ANY_CHAR, Side.LEFT), look(ANY_CHAR, Side.RIGHT))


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
