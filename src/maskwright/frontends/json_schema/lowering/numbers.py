"""Lexemes for numbers.

The core's number lexeme is exact in decimal and has no exponent. Three things are added here:
bounds move inwards until they also hold after rounding to float64; exponents come back, as a
pattern, for the powers of ten that lie wholly within the bounds; and a number that must not be an
integer is kept from rounding to one.
"""

from __future__ import annotations

import math
import sys
from collections.abc import Iterator
from decimal import Decimal
from fractions import Fraction
from functools import lru_cache
from typing import NamedTuple

from ....ir.expr import EMPTY, Expr, chars, concat, literal, optional, repeat, union
from ....ir.lexeme import Bound, Lexeme, decimal_places, number, pattern
from ..scalars import common_multiple, has_figure
from ..shapes import ALL_NUMBERS, AS_FLOAT, AS_INTEGER, Exact, Limit, Numbers

_DIGITS = 100
_FLOAT_DIGITS = 15
"""Different decimals of this many digits are different floats."""
_EXACT_INTEGERS = 2**53
_LARGEST_FLOAT = int(sys.float_info.max)
_LOWEST_POWER, _HIGHEST_POWER = -323, 307
_ABOVE_ZERO = Bound(Fraction(10) ** _LOWEST_POWER)
_FINITE = Bound(Fraction(_LARGEST_FLOAT))
_PLAIN_POWERS = range(-4, 16)
"""Those that `json.dumps` writes with no exponent."""
_MOST_TRIED = 1_000


class _Extras(NamedTuple):
    """Spellings of one sign that the decimal lexeme lacks."""

    powers: tuple[int, int] | None
    """The least and the greatest exponent."""
    long_fractions: bool


def _digit(first: int = 0, last: int = 9) -> Expr:
    return chars([(ord("0") + first, ord("0") + last)])


_DIGIT = _digit()
_MINUS, _PLUS, _POINT = map(literal, "-+.")
_E = union(literal("e"), literal("E"))
_SOME_DIGITS = repeat(_DIGIT, 1, _DIGITS)
_FRACTION = optional(concat(_POINT, _SOME_DIGITS))


@lru_cache(maxsize=1024)
def number_lexemes(numbers: Numbers, exponents: bool, finite: bool) -> tuple[Lexeme, ...]:
    if numbers == ALL_NUMBERS and exponents:
        return (pattern(_any_number(finite)),)
    if numbers.integer:
        return (
            _decimal(numbers, _integer_bound(numbers.low, 1), _integer_bound(numbers.high, -1)),
        )
    limits = [limit for limit in (numbers.low, numbers.high) if limit]
    low, high = _float_bound(numbers.low, 1), _float_bound(numbers.high, -1)
    if _digits_needed(numbers) > _HIGHEST_POWER:
        # So many digits can spell what rounds to zero, or to infinity.
        low = _ABOVE_ZERO if low == Bound(Fraction(0), True) else low
        high = _mirror(_ABOVE_ZERO) if high == Bound(Fraction(0), True) else high
        if finite:
            low, high = low or _mirror(_FINITE), high or _FINITE
    fractional = 1 in numbers.avoided_steps
    large = any(_size(limit.value) >= _EXACT_INTEGERS for limit in limits)
    if exponents or fractional or (low and high and not large):
        lexemes = [_decimal(numbers, low, high)]
    else:
        # Among distinct items, `n.0` must not round away from `n` and so pass for another value.
        lexemes = [_decimal(numbers, _within_exact(low, 1), _within_exact(high, -1))]
        large = True
    if large and not fractional:
        # Integers are read without rounding, so they may go further.
        lexemes += number_lexemes(numbers._replace(integer=True), False, finite)
    if numbers.step is None and set(numbers.avoided_steps) <= {1}:
        positive = _extras(low, high, exponents, fractional)
        negative = _extras(_mirror(high), _mirror(low), exponents, fractional)
        if any(positive + negative):
            lexemes.append(_extra_lexeme(positive, negative))
    return tuple(lexemes)


def figure_spellings(value: Exact, spellings: int, exponents: bool) -> Iterator[str]:
    """A constant as `json.dumps` writes it. An integral float may also be written as an integer."""
    as_float = spellings & AS_FLOAT
    if spellings & AS_INTEGER and not (
        as_float and _size(value) > _EXACT_INTEGERS and _rounds(value)
    ):
        yield str(value)
    if as_float:
        places = decimal_places(value)
        digits = Decimal(f"{int(value * 10**places)}e-{places}")
        shortest = repr(float(digits))
        if Decimal(shortest) == digits and (exponents or "e" not in shortest):
            yield shortest
        else:
            yield f"{digits:f}" if places else f"{digits:f}.0"


def count_numbers(numbers: Numbers, cap: int) -> tuple[int, bool]:
    """At least how many differ even as floats, and whether that is all of them."""
    grid = common_multiple(numbers.step, 1 if numbers.integer else None)
    low = numbers.low.value if numbers.low else None
    high = numbers.high.value if numbers.high else None
    if low is not None and low == high:
        return int(has_figure(numbers, low)), True
    nearest = max(0, low or 0, -(high or 0))
    finest = Fraction(10) ** (len(str(int(nearest))) + 3 - _FLOAT_DIGITS)
    step = grid or finest
    reach = Fraction(10) ** (_FLOAT_DIGITS - decimal_places(step)) - 1
    first = math.ceil(Fraction(-reach if low is None else max(low, -reach)) / step)
    last = math.floor(Fraction(reach if high is None else min(high, reach)) / step)
    whole = bool(grid) and low is not None and high is not None and -reach <= low <= high <= reach
    if last - first < _MOST_TRIED or numbers.avoided_steps:
        tried = range(first, min(last + 1, first + _MOST_TRIED))
        count = sum(has_figure(numbers, index * step) for index in tried)
        return min(count, cap), whole and last - first < _MOST_TRIED
    ends = sum(has_figure(numbers, index * step) for index in (first, last))
    return min(last - first - 1 + ends, cap), whole


def _decimal(numbers: Numbers, low: Bound | None, high: Bound | None) -> Lexeme:
    return number(
        integer=numbers.integer,
        low=low,
        high=high,
        multiple_of=None if numbers.step is None else Fraction(numbers.step),
        not_multiple_of=map(Fraction, numbers.avoided_steps),
        max_digits=_FLOAT_DIGITS if 1 in numbers.avoided_steps else _digits_needed(numbers),
    )


def _digits_needed(numbers: Numbers) -> int:
    values = [limit.value for limit in (numbers.low, numbers.high) if limit] + [numbers.step or 0]
    whole = max(len(str(int(_size(value)))) for value in values)
    return max(_DIGITS, whole + max(map(decimal_places, values)) + 1)


def _size(value: Exact) -> Exact:
    return max(value, -value)


def _rounds(value: Exact) -> bool:
    return _size(value) <= _LARGEST_FLOAT and float(value) != value


def _integer_bound(limit: Limit | None, sign: int) -> Bound | None:
    """`sign` is 1 for a lower bound and -1 for an upper one."""
    if limit is None:
        return None
    value = sign * limit.value
    if limit.from_float and _size(value) > _EXACT_INTEGERS and _rounds(value):
        value = max(value, int(float(value)))
    return Bound(Fraction(sign * (math.floor(value) + 1 if limit.exclusive else math.ceil(value))))


def _float_bound(limit: Limit | None, sign: int) -> Bound | None:
    if limit is None:
        return None
    value = Fraction(sign * limit.value)
    if _size(value) >= _LARGEST_FLOAT:
        return Bound(sign * value, limit.exclusive)
    rounded = float(value)
    large = _size(value) > _EXACT_INTEGERS
    if limit.exclusive or (large and rounded < value and not limit.from_float):
        # Up to halfway to the next float, a number would be read as this one.
        halfway = (Fraction(rounded) + Fraction(math.nextafter(rounded, math.inf))) / 2
        return Bound(sign * max(value, halfway) if value else value, True)
    return Bound(sign * (max(value, Fraction(rounded)) if large else value))


def _within_exact(bound: Bound | None, sign: int) -> Bound:
    if bound and sign * bound.value >= -_EXACT_INTEGERS:
        return bound
    return Bound(Fraction(-sign * _EXACT_INTEGERS))


def _mirror(bound: Bound | None) -> Bound | None:
    return bound and Bound(-bound.value, bound.exclusive)


def _extras(low: Bound | None, high: Bound | None, exponents: bool, fractional: bool) -> _Extras:
    """For the positive numbers within the bounds."""
    if high and high.value <= 0:
        return _Extras(None, False)
    from_zero = low is None or low.value <= 0
    first = _LOWEST_POWER
    if low and not from_zero:
        first = _power_below(low.value)
        first += low != Bound(Fraction(10) ** first)
    last = _power_below(high.value) - 1 - high.exclusive if high else _HIGHEST_POWER
    first, last = max(first, _LOWEST_POWER), min(last, -2 if fractional else _HIGHEST_POWER)
    useful = exponents and first <= last and not (first in _PLAIN_POWERS and last in _PLAIN_POWERS)
    return _Extras((first, last) if useful else None, fractional and from_zero and high is None)


@lru_cache(maxsize=256)
def _extra_lexeme(positive: _Extras, negative: _Extras) -> Lexeme:
    options = []
    for sign, extras in ((EMPTY, positive), (_MINUS, negative)):
        if extras.powers:
            options.append(concat(sign, _digit(1), _FRACTION, _exponent(*extras.powers)))
        if extras.long_fractions:
            # The first three decimals keep it clear of an integer, if at most twelve come before.
            clear = concat(_natural(_FLOAT_DIGITS - 3), _POINT, _in_range(1, 998, 3))
            small = concat(literal("0.000"), _digit(1))
            options.append(concat(sign, union(clear, small), _SOME_DIGITS))
    return pattern(union(*options))


def _power_below(value: Fraction) -> int:
    """The largest k with 10**k <= value."""
    power = len(str(value.numerator)) - len(str(value.denominator))
    return power if Fraction(10) ** power <= value else power - 1


def _natural(digits: int) -> Expr:
    return union(literal("0"), concat(_digit(1), repeat(_DIGIT, 0, digits - 1)))


def _any_number(finite: bool) -> Expr:
    mantissa = concat(_natural(_DIGITS), _FRACTION)
    if not finite:
        exponent = concat(_E, optional(union(_PLUS, _MINUS)), _SOME_DIGITS)
        return concat(optional(_MINUS), mantissa, optional(exponent))
    return concat(
        optional(_MINUS),
        union(
            concat(mantissa, optional(_exponent(-999, _HIGHEST_POWER - _DIGITS))),
            concat(_DIGIT, _FRACTION, _exponent(0, _HIGHEST_POWER)),
        ),
    )


def _exponent(first: int, last: int) -> Expr:
    options = []
    for sign, least, most in ((optional(_PLUS), first, last), (_MINUS, -last, -first)):
        for width in (1, 2, 3):
            start, end = max(least, 0), min(most, 10**width - 1)
            if start <= end:
                options.append(concat(sign, _in_range(start, end, width)))
    return concat(_E, union(*options))


def _in_range(first: int, last: int, width: int) -> Expr:
    """Exactly `width` digits, with leading zeros."""
    if (first, last) == (0, 10**width - 1):
        return repeat(_DIGIT, width, width)
    unit = 10 ** (width - 1)
    (head, low), (tail, high) = divmod(first, unit), divmod(last, unit)
    if head == tail:
        return concat(_digit(head, head), _in_range(low, high, width - 1))
    return union(
        concat(_digit(head, head), _in_range(low, unit - 1, width - 1)),
        *[concat(_digit(head + 1, tail - 1), _in_range(0, unit - 1, width - 1))]
        * (tail > head + 1),
        concat(_digit(tail, tail), _in_range(0, high, width - 1)),
    )
