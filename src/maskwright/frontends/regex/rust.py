"""The dialect of Rust's `regex` crate, which llguidance reads, and XGrammar's. Both match whole.

What the two engines refuse and Python has, such as look-around, keeps Python's meaning.
"""

from __future__ import annotations

import re
from contextlib import suppress
from functools import cache

from ...errors import ConstraintError
from ...ir.expr import END, Expr, Ranges, chars, invert_ranges, merge_ranges, repeat
from .characters import ASCII, DOTALL, IGNORECASE, MULTILINE, RANGES_PER_PIECE, VERBOSE
from .ecma import ECMA_SHORTHANDS
from .python import POSIX_RANGES, PythonParser
from .unicode import Folding, other_than, python_shorthand, ranges_of, with_property

_BRACED_HEX = re.compile(r"\\[xuU]\{([0-9A-Fa-f]+)\}")
_CONTROL_LETTER = re.compile(r"[A-Za-z]")
_COUNTS = re.compile(r"\{\s*(?:([0-9]+)|([0-9]*)\s*,\s*([0-9]*))\s*\}")
_FLAGS = re.compile(r"(?=[-a-zU])([imsuxU]*)(?:-([imsuxU]+))?([:)])")
# U swaps lazy and greedy repeats, which match the same texts.
_FLAG_BITS = {"i": IGNORECASE, "m": MULTILINE, "s": DOTALL, "x": VERBOSE, "u": 0, "U": 0}
_POSIX_CLASS = re.compile(rf"\[:(\^?)({'|'.join(POSIX_RANGES)}):\]")
_SET_OPERATOR = re.compile(r"&&|--|~~")
_SPACE_OR_COMMENT = re.compile(r"(?:\s+|#[^\n]*){1,100}")
_PROPERTIES = {"d": "Nd", "s": "White_Space", "w": "Word"}


class _EngineParser(PythonParser):
    dollar = END

    def read_escape(self, *, in_class: bool) -> int | Expr:
        start = self.position
        if braced := self.scan(_BRACED_HEX):
            return self.code_point(braced[1], start)
        return super().read_escape(in_class=in_class)

    def _read_special(self) -> None:
        start = self.position
        if counts := self.scan(_COUNTS):
            return self._repeat(*self._bounds(counts), start)
        return super()._read_special()

    def _repeat(self, least: int, most: int | None, start: int) -> None:
        """A repeat may be repeated, so `a++` is not possessive."""
        self._check_has_operand(start)
        self.take("?")
        self._add(repeat(self._group.pop(), least, most))

    def _read_extension(self, start: int) -> str | None:
        """Flags may change anywhere, and then hold to the end of their group."""
        flags = self.scan(_FLAGS)
        if flags is None:
            return super()._read_extension(start)
        for letter in flags[1]:
            self.flags |= _FLAG_BITS[letter]
            self.flags &= ~ASCII if letter == "u" else ~0
        for letter in flags[2] or "":
            self.flags &= ~_FLAG_BITS[letter]
            self.flags |= ASCII if letter == "u" else 0
        return ":" if flags[3] == ":" else None


class XGrammarParser(_EngineParser):
    def shorthand(self, letter: str) -> Expr:
        return ECMA_SHORTHANDS[letter]

    def folding(self) -> Folding:
        return Folding.ASCII

    def read_own_escape(self, letter: str, start: int) -> int | None:
        if letter == "c" and (control := self.scan(_CONTROL_LETTER)):
            return ord(control[0]) % 32
        return super().read_own_escape(letter, start)

    def check_range_of_sets(self, start: int) -> None:
        """The hyphen stands for itself."""


class RustParser(_EngineParser):
    def shorthand(self, letter: str) -> Expr:
        return python_shorthand(letter, True) if self.flags & ASCII else _shorthand(letter)

    def folding(self) -> Folding:
        return Folding.ASCII if self.flags & ASCII else Folding.SIMPLE

    def check_range_of_sets(self, start: int) -> None:
        """Only XGrammar takes such a class, and there the hyphen stands for itself."""

    def _parse_class(self) -> Expr:
        """A class that Rust cannot read, such as `[^[]`, was written for another dialect."""
        start = self.position
        with suppress(ConstraintError):
            return chars(self._read_set(0))
        self.position = start
        return super()._parse_class()

    def _read_set(self, depth: int) -> Ranges:
        """From an opening bracket. `&&`, `--` and `~~` bind equally, from the left."""
        start = self.position
        self.check_depth(depth)
        self.position += 1
        negated = self.take("^")
        found = self._read_members(start, depth, is_first=True)
        while operator := self.scan(_SET_OPERATOR):
            others = self._read_members(start, depth, is_first=False)
            self.charge((len(found) + len(others)) // RANGES_PER_PIECE)
            if operator[0] == "~~":
                found = merge_ranges(_without(found, others) + _without(others, found))
            else:
                found = _without(found, others if operator[0] == "--" else invert_ranges(others))
        self.position += 1
        return invert_ranges(found) if negated else found

    def _read_members(self, start: int, depth: int, *, is_first: bool) -> Ranges:
        """Up to an operator or the closing bracket. Either stands for itself if it comes first."""
        listed: list[tuple[int, int]] = []
        sets: list[tuple[int, int]] = []
        while True:
            self._skip_space()
            if not is_first and self._is_at(("]", "&&", "--", "~~")):
                return merge_ranges(self._fold(listed) + sets)
            is_first = is_first and self._is_at("--")
            if posix := self.scan(_POSIX_CLASS):
                named = self._fold(list(ranges_of(self._posix_class(posix[2]))))
                sets += invert_ranges(named) if posix[1] else named
            elif self._is_at("["):
                nested = self._read_set(depth + 1)
                self.charge(1 + len(nested) // RANGES_PER_PIECE)
                sets += nested
            elif isinstance(first := self._read_class_item(start), Expr):
                self.charge(len(first.numbers) // (2 * RANGES_PER_PIECE))
                sets += ranges_of(first)
            else:
                listed.append((first, first if is_first else self._end_of_range(first, start)))

    def _end_of_range(self, first: int, start: int) -> int:
        self._skip_space()
        if self._is_at(("-]", "--")) or not self.take("-"):
            return first
        self._skip_space()
        last = self._read_class_item(start)
        if isinstance(last, Expr) or last < first:
            self.fail("a range must run from one character up to another", start)
        return last

    def _posix_class(self, name: str) -> Expr:
        return PythonParser(f"[{POSIX_RANGES[name]}]", self.limits, ASCII).parse()

    def _skip_space(self) -> None:
        while self.flags & VERBOSE and self.scan(_SPACE_OR_COMMENT):
            self.charge(1)

    def _is_at(self, texts: str | tuple[str, ...]) -> bool:
        return self.pattern.startswith(texts, self.position)


@cache
def _shorthand(letter: str) -> Expr:
    if letter.isupper():
        return other_than(_shorthand(letter.lower()))
    characters = with_property(_PROPERTIES[letter])
    assert characters is not None
    return characters


def _without(some: Ranges, others: Ranges) -> Ranges:
    return invert_ranges(invert_ranges(some) + others)
