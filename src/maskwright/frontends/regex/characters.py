"""The parts of a pattern that stand for one character: escapes and bracketed classes."""

from __future__ import annotations

import re
from abc import ABC, abstractmethod
from typing import ClassVar, Final, NoReturn

from ...errors import ConstraintError, LimitError, UnsupportedError
from ...ir.expr import MAX_CODE_POINT, Expr, chars, invert_ranges, merge_ranges
from ...limits import Limits
from .unicode import Folding, other_cases, other_than, ranges_of, with_property

# Plain integers, as arithmetic on `re.RegexFlag` takes about a microsecond.
ASCII: Final = int(re.ASCII)
DOTALL: Final = int(re.DOTALL)
IGNORECASE: Final = int(re.IGNORECASE)
MULTILINE: Final = int(re.MULTILINE)
VERBOSE: Final = int(re.VERBOSE)

# Work is counted in pieces of a pattern, which take a few microseconds each.
RANGES_PER_PIECE: Final = 4
_PIECES_PER_PROPERTY = 4000

_CONTROLS = {"f": 0xC, "n": 0xA, "r": 0xD, "t": 0x9, "v": 0xB}
_OCTAL = re.compile(r"0[0-7]{0,2}|[0-7]{3}")
_OCTAL_IN_CLASS = re.compile(r"[0-7]{1,3}")
_HEX = re.compile(r"[0-9A-Fa-f]+")
_PROPERTY = re.compile(r"\{(\^?)([^}]*)\}|([A-Z])")
_SHORT_CLASS = re.compile(r"\[\^?(?:[^\\\]]|\\.){1,100}\]", re.DOTALL)
_MAX_CACHED_CLASSES = 512


class CharacterReader(ABC):
    """A position in a pattern, the flags in force there, and the work done so far."""

    _classes: ClassVar[dict[tuple[type, str, int], Expr]] = {}

    def __init__(self, pattern: str, limits: Limits, flags: int) -> None:
        self.pattern = pattern
        self.limits = limits
        self.flags = flags
        self.position = 0
        self.pieces = 0
        self.paid_properties: set[str] = set()

    @abstractmethod
    def shorthand(self, letter: str) -> Expr:
        r"""`\d`, `\s`, `\w` or their capitals."""

    @abstractmethod
    def folding(self) -> Folding: ...

    @abstractmethod
    def read_own_escape(self, letter: str, start: int) -> int | None:
        """An escape that only this dialect has, or None if the letter starts none."""

    @abstractmethod
    def check_class_syntax(self, start: int) -> bool:
        """Whether the `]` right after `[` or `[^` closes the class."""

    @abstractmethod
    def check_range_of_sets(self, start: int) -> None:
        r"""Returning lets the hyphen in `[\w-.]` stand for itself."""

    def fail(self, cause: str, at: int) -> NoReturn:
        raise ConstraintError(cause, self._place(at))

    def refuse(self, cause: str, at: int) -> NoReturn:
        raise UnsupportedError(cause, self._place(at))

    def refuse_back_reference(self, at: int) -> NoReturn:
        self.refuse(
            "a back-reference cannot be enforced; repeat the group's pattern, or list the cases", at
        )

    def charge(self, pieces: int) -> None:
        self.pieces += pieces
        if self.pieces > self.limits.grammar_size:
            raise LimitError(
                "grammar_size", f"the pattern expands to over {self.limits.grammar_size:,} pieces"
            )

    def take(self, text: str) -> bool:
        found = self.pattern.startswith(text, self.position)
        if found:
            self.position += len(text)
        return found

    def scan(self, syntax: re.Pattern[str]) -> re.Match[str] | None:
        found = syntax.match(self.pattern, self.position)
        if found:
            self.position = found.end()
        return found

    def read_escape(self, *, in_class: bool) -> int | Expr:
        """From a backslash: a code point, or a set of characters."""
        start = self.position
        letter = self.pattern[start + 1 : start + 2]
        if not letter:
            self.fail(r"the pattern ends in a backslash; write \\ to match one", start)
        self.position += 2
        if not (letter.isascii() and letter.isalnum()):
            return ord(letter)
        if letter in "dDsSwW":
            return self.shorthand(letter)
        if letter in _CONTROLS:
            return _CONTROLS[letter]
        if letter == "b":
            return 0x8
        if letter == "x":
            return self.read_hex(2, start)
        if letter in "pP":
            return self._read_property(letter == "P", start)
        if letter.isdigit():
            return self._read_octal(in_class, start)
        code = self.read_own_escape(letter, start)
        if code is None:
            self.fail(rf"\{letter} is no escape here; drop the backslash, or double it", start)
        return code

    def read_hex(self, count: int, start: int) -> int:
        digits = self.pattern[self.position : self.position + count]
        if len(digits) < count or not _HEX.fullmatch(digits):
            self.fail(f"{self.pattern[start : start + 2]} needs {count} hexadecimal digits", start)
        self.position += count
        return self.code_point(digits, start)

    def code_point(self, digits: str, start: int) -> int:
        if int(digits, 16) > MAX_CODE_POINT:
            self.fail("this escape is beyond the last code point, U+10FFFF", start)
        return int(digits, 16)

    def read_class(self) -> Expr:
        """From an opening bracket. Most classes are ones that other patterns have used."""
        short = _SHORT_CLASS.match(self.pattern, self.position)
        if short is None:
            return self._parse_class()
        key = (type(self), short[0], self.flags)
        characters = self._classes.get(key)
        if characters is None:
            characters = self._parse_class()
            if self.position == short.end():
                if len(self._classes) >= _MAX_CACHED_CLASSES:
                    self._classes.clear()
                self._classes[key] = characters
        else:
            self.position = short.end()
        return characters

    def _parse_class(self) -> Expr:
        start = self.position
        self.position += 1
        negated = self.take("^")
        may_close = self.check_class_syntax(start)
        listed: list[tuple[int, int]] = []
        # Shorthands keep their meaning whatever the case flag says.
        sets: list[tuple[int, int]] = []
        while not (may_close and self.take("]")):
            may_close = True
            item_start = self.position
            items = [self._read_class_item(start)]
            if not self.pattern.startswith("-]", self.position) and self.take("-"):
                first, last = items[0], self._read_class_item(start)
                if isinstance(first, int) and isinstance(last, int):
                    if first > last:
                        self.fail("this range runs backwards; swap its ends", item_start)
                    listed.append((first, last))
                    continue
                self.check_range_of_sets(item_start)
                items += (ord("-"), last)
            for item in items:
                if isinstance(item, int):
                    listed.append((item, item))
                else:
                    self.charge(len(item.numbers) // (2 * RANGES_PER_PIECE))
                    sets += ranges_of(item)
        ranges = self._fold(listed) + sets
        return chars(invert_ranges(ranges) if negated else ranges)

    def _read_class_item(self, class_start: int) -> int | Expr:
        self.charge(1)
        character = self.pattern[self.position : self.position + 1]
        if not character:
            self.fail(r"this [ is never closed; add ], or write \[ to match it", class_start)
        if character == "\\":
            return self.read_escape(in_class=True)
        self.position += 1
        return ord(character)

    def _read_octal(self, in_class: bool, start: int) -> int:
        self.position = start + 1
        digits = self.scan(_OCTAL_IN_CLASS if in_class else _OCTAL)
        if digits is None and not in_class:
            self.refuse_back_reference(start)
        if digits is None or int(digits[0], 8) > 0o377:
            self.fail(r"an octal escape runs from \0 to \377", start)
        return int(digits[0], 8)

    def _read_property(self, negated: bool, start: int) -> Expr:
        found = self.scan(_PROPERTY)
        if found is None:
            self.fail(r"\p needs a property in braces, such as \p{L}", start)
        name = found[3] or found[2]
        if name not in self.paid_properties:
            self.paid_properties.add(name)
            self.charge(_PIECES_PER_PROPERTY)
        characters = with_property(name)
        if characters is None:
            self.fail(f"{name[:60]!r} is no Unicode property; try L, Nd or Script=Greek", start)
        self.charge(len(characters.numbers) // (2 * RANGES_PER_PIECE))
        if self.flags & IGNORECASE:
            characters = chars(self._fold(list(ranges_of(characters))))
        return other_than(characters) if negated != bool(found[1]) else characters

    def _fold(self, ranges: list[tuple[int, int]]) -> list[tuple[int, int]]:
        if not self.flags & IGNORECASE:
            return ranges
        others = other_cases(merge_ranges(ranges), self.folding())
        self.charge(len(others) // RANGES_PER_PIECE)
        return ranges + others

    def _place(self, at: int) -> str:
        column = at - self.pattern.rfind("\n", 0, at)
        if "\n" not in self.pattern:
            return f"column {column}"
        line = self.pattern.count("\n", 0, at) + 1
        return f"line {line}, column {column}"
