"""JSON numbers under bounds and steps, judged in exact fractions."""

import math
import re
from fractions import Fraction
from functools import cache

from .terminals import Terminal

_PREFIX = re.compile(r"(-?)(?:(0|[1-9][0-9]*)(?:(\.)([0-9]*))?)?")
# Among this many multiples in a row, one escapes the avoided steps if any multiple does.
_MULTIPLES_TRIED = 100


def _read_bound(code):
    present, negative, exclusive, places, count, *rest = code
    digits = int("".join(map(str, rest[:count])) or 0)
    value = Fraction(-digits if negative else digits, 10**places)
    return ((value, exclusive) if present else None), rest[count:]


class Number(Terminal):
    """A terminal whose state is its text."""

    def __init__(self, code, usable_characters):
        self._integer, self._max_digits, scale, count, *rest = code
        self._step, *self._avoided = (
            Fraction(rest[2 * index] * 2**32 + rest[2 * index + 1], 10**scale)
            for index in range(count)
        )
        self._low, rest = _read_bound(rest[2 * count :])
        self._high, _ = _read_bound(rest)
        self._usable = usable_characters
        self._is_live = cache(self._is_live)
        self.start = "" if any(self.step("", byte) for byte in b"-0123456789") else None

    def step(self, text, byte):
        longer = text + chr(byte)
        return longer if chr(byte) in self._usable and self._is_live(longer) else None

    def accepts(self, text):
        if not text[-1:].isdigit():
            return False
        return self._has_value(Fraction(text), Fraction(text), places=self._max_digits)

    def _is_live(self, text):
        parts = _PREFIX.fullmatch(text)
        if parts is None:
            return False
        minus, whole, point, fraction = parts.groups("")
        if not whole:
            return any(self._is_live(text + digit) for digit in "0123456789")
        if point and self._integer:
            return False
        for more in range(1 if point or whole == "0" else self._max_digits):
            room = self._max_digits - len(whole) - more
            if room < max(len(fraction), len(point)):
                return False
            places = 0 if self._integer else room
            unknown = more + places - len(fraction)
            least = Fraction(int(whole + fraction + "0" * unknown), 10**places)
            most = Fraction(int(whole + fraction + "9" * unknown), 10**places)
            if self._has_value(*((-most, -least) if minus else (least, most)), places=places):
                return True
        return False

    def _has_value(self, least, most, places):
        """Whether a valid number with at most so many decimal places lies between the two."""
        step = Fraction(1, 10**places)
        if self._step:
            step *= (self._step / step).numerator
        if self._low:
            least = max(least, self._low[0])
        if self._high:
            most = min(most, self._high[0])
        multiples = range(math.ceil(least / step), math.floor(most / step) + 1)
        return any(
            (value, True) not in (self._low, self._high)
            and all(value % avoided for avoided in self._avoided)
            for value in (multiple * step for multiple in multiples[:_MULTIPLES_TRIED])
        )
