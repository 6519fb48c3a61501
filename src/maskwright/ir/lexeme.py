"""Terminals. Equal `code` means one shared automaton and one set of masks in the whole process."""

from __future__ import annotations

import math
from array import array
from collections.abc import Iterable, Sequence
from enum import IntEnum
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from .. import _core
from ..errors import ConstraintError, UnsupportedError
from ..limits import Limits, core_limits
from .expr import (
    UNBOUNDED,
    Expr,
    decode,
    encode,
    encode_bounds,
    intersect,
    is_well_formed,
)

# The core keeps remainders in 64 bits, with room for one more digit.
_MAX_MODULUS = 10**18
# Several times what any front end asks for.
_MOST_DIGITS = 10_000
_MOST_CACHED_BYTES = 2**15
_QUOTE_BYTES_PER_WEIGHT = 256


class Kind(IntEnum):
    """The first word of a lexeme's code, as in the core's table in `lexeme/machine.h`."""

    PATTERN = 0
    NUMBER = 1
    QUOTE = 2
    """Made by `source.py`."""


_QUOTE_HEAD = array("I", [Kind.QUOTE]).tobytes()


class Spelling(IntEnum):
    """How a lexeme's characters are written as bytes."""

    RAW = 0
    """UTF-8."""
    JSON_STRING = 1
    """In quotes, with any well-formed escapes."""
    JSON_KEY = 2
    """In quotes, as `json.dumps(..., ensure_ascii=False)` writes it."""


class Lexeme(NamedTuple):
    """An automaton, and bounds on the number of decoded characters."""

    code: bytes
    min_length: int = 0
    max_length: int = UNBOUNDED

    @property
    def is_quote(self) -> bool:
        return self.code.startswith(_QUOTE_HEAD)

    @property
    def weight(self) -> int:
        """What a use of it costs, in bytes of a pattern's code. A source is shared by its uses."""
        return len(self.code) // _QUOTE_BYTES_PER_WEIGHT if self.is_quote else len(self.code)

    @property
    def spelling(self) -> Spelling | None:
        """None for a number."""
        kind, spelling = array("I", self.code[:8])
        return None if kind == Kind.NUMBER else Spelling(spelling)

    def narrowed(self, spelling: Spelling, *others: Expr) -> Lexeme:
        """The texts of a pattern that the other expressions match too, in the given spelling."""
        if self.is_quote:
            raise UnsupportedError("a quote cannot be written in this style; use plain JSON")
        own = decode(array("I", self.code[8:]))
        return self._replace(code=pattern(intersect(own, *others), spelling).code)

    def with_length(self, least: int, most: int | None) -> Lexeme:
        return Lexeme(self.code, *encode_bounds(least, most))

    def count_texts(self, cap: int, limits: Limits) -> int:
        """How many decoded texts match, or `cap` if more do. Numbers count by spelling."""
        return _core.count_texts(*self, cap, core_limits(limits))

    def is_empty(self, limits: Limits) -> bool:
        return self.count_texts(1, limits) == 0

    def texts(self, cap: int, limits: Limits) -> list[str]:
        """Up to `cap` decoded texts that match."""
        return _core.list_texts(*self, cap, core_limits(limits))

    def matches(self, decoded: str, limits: Limits) -> bool:
        return _core.text_matches(*self, list(map(ord, decoded)), core_limits(limits))


def pattern(expr: Expr, spelling: Spelling = Spelling.RAW) -> Lexeme:
    return Lexeme(array("I", [Kind.PATTERN, spelling, *encode(expr)]).tobytes())


class Bound(NamedTuple):
    value: Fraction
    """Must have a finite decimal expansion."""
    exclusive: bool = False


def number(
    *,
    integer: bool,
    low: Bound | None = None,
    high: Bound | None = None,
    multiple_of: Fraction | None = None,
    not_multiple_of: Iterable[Fraction] = (),
    max_digits: int = 100,
) -> Lexeme:
    """JSON numbers with no exponent, and with no fraction if `integer`. `-0` is a zero.

    `max_digits` caps the digits before and after the point together.
    """
    avoided = list(not_multiple_of)
    steps = avoided if multiple_of is None else [multiple_of, *avoided]
    if integer:
        # An integer is a multiple of p/q, in lowest terms, exactly when it is a multiple of p.
        steps = [Fraction(step.numerator) for step in steps]
    step_scale = max(map(decimal_places, steps), default=0)
    scaled_steps = [int(step * 10**step_scale) for step in steps]
    if math.lcm(*scaled_steps) > _MAX_MODULUS:
        raise UnsupportedError("multipleOf needs more than 18 digits; use a smaller or rounder one")
    if multiple_of is None:
        scaled_steps.insert(0, 0)

    code = [Kind.NUMBER, Spelling.RAW, integer, max_digits, step_scale, len(scaled_steps)]
    for step in scaled_steps:
        code += divmod(step, 2**32)
    code += _encode_bound(low) + _encode_bound(high)
    return Lexeme(array("I", code).tobytes())


def decimal_places(value: int | Fraction) -> int:
    """For a value with a finite decimal expansion."""
    twos = (value.denominator & -value.denominator).bit_length() - 1
    return max(twos, round(math.log(value.denominator >> twos, 5)))


def _encode_bound(bound: Bound | None) -> list[int]:
    """Present, negative, exclusive, decimal places, digit count, digits."""
    if bound is None:
        return [0, 0, 0, 0, 0]
    places = decimal_places(bound.value)
    digits = str(int(abs(bound.value) * 10**places))
    return [1, bound.value < 0, bound.exclusive, places, len(digits), *map(int, digits)]


def checked_code(words: Sequence[int]) -> bytes:
    """The code of a lexeme that came from outside, if `pattern` or `number` could have made it."""
    try:
        code = array("I", words).tobytes()
        if (_is_sound if len(code) <= _MOST_CACHED_BYTES else _is_sound.__wrapped__)(code):
            return code
    except (TypeError, OverflowError, ValueError, IndexError):
        pass
    raise ConstraintError("a lexeme's code is malformed; write the program again")


# Most programs share their punctuation, strings and numbers.
@lru_cache(maxsize=256)
def _is_sound(code: bytes) -> bool:
    kind, spelling, *rest = array("I", code)
    if kind == Kind.PATTERN:
        return spelling < len(Spelling) and is_well_formed(rest)
    return (kind, spelling) == (Kind.NUMBER, Spelling.RAW) and _is_number_code(rest)


def _is_number_code(code: Sequence[int]) -> bool:
    integer, max_digits, step_scale, step_count, *rest = code
    steps = [rest[2 * at] << 32 | rest[2 * at + 1] for at in range(step_count)]
    rest = rest[2 * step_count :]
    modulus = steps[0] or 1
    for step in steps[1:]:
        modulus = math.lcm(modulus, step)
        if modulus > _MAX_MODULUS:
            return False
    for _ in ("low", "high"):
        present, negative, exclusive, places, count, *rest = rest
        digits, rest = rest[:count], rest[count:]
        if max(present, negative, exclusive) > 1 or max(places, count) > _MOST_DIGITS:
            return False
        if len(digits) != count or bool(present) != bool(digits) or max(digits, default=0) > 9:
            return False
    in_range = integer <= 1 and max(max_digits, step_scale) <= _MOST_DIGITS
    return in_range and 0 < modulus <= _MAX_MODULUS and not rest
