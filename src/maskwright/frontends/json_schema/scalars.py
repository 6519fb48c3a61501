"""Membership, intersection and complement of string and number alternatives."""

from __future__ import annotations

import math
from collections.abc import Collection, Iterable, Iterator
from fractions import Fraction
from itertools import pairwise

from ...errors import LimitError
from .shapes import ALL_NUMBERS, ALL_STRINGS, Exact, Limit, Numbers, Strings, smaller

_MOST_STEP_BITS = 7_000


def has_text(strings: Strings, text: str) -> bool | None:
    """None where a format or a pattern cannot tell."""
    if len(text) < strings.least or (strings.most is not None and len(text) > strings.most):
        return False
    if text in strings.excluded or strings.only not in (None, text):
        return False
    known: bool | None = True
    for languages, wanted in ((strings.matching, True), (strings.avoiding, False)):
        for language in languages:
            holds = language.holds(text)
            if holds is None:
                known = None
            elif holds != wanted:
                return False
    return known


def steps_to_judge(texts: Collection[str], alternatives: tuple[Strings, ...]) -> int:
    """What `has_text` costs for each of the texts in each of the alternatives."""
    languages = sum(len(each.matching) + len(each.avoiding) for each in alternatives)
    steps = len(texts) * (1 + 2 * len(alternatives)) // 2
    return steps + (languages and languages * (4 * len(texts) + sum(map(len, texts)) // 16))


def meet_strings(first: Strings, second: Strings) -> Strings | None:
    if second is ALL_STRINGS:
        return first
    least, most = max(first.least, second.least), smaller(first.most, second.most)
    matching = tuple(dict.fromkeys(first.matching + second.matching))
    avoiding = tuple(dict.fromkeys(first.avoiding + second.avoiding))
    if (most is not None and least > most) or not set(matching).isdisjoint(avoiding):
        return None
    only = second.only if first.only is None else first.only
    excluded = first.excluded or second.excluded
    if first.excluded and second.excluded:
        excluded = first.excluded | second.excluded
    met = Strings(least, most, matching, avoiding, excluded, only)
    if only is not None and (second.only not in (None, only) or has_text(met, only) is False):
        return None
    return first if met == first else met


def other_strings(strings: Strings) -> Iterator[Strings]:
    """The complement of what one subschema's own keywords allow."""
    if strings.least:
        yield Strings(most=strings.least - 1)
    if strings.most is not None:
        yield Strings(least=strings.most + 1)
    for language in strings.matching:
        yield Strings(strings.least, strings.most, avoiding=(language,))


def has_figure(numbers: Numbers, value: Exact) -> bool:
    integer, low, high, step, avoided_steps = numbers
    return not (
        (integer and value.denominator != 1)
        or (low and (value <= low.value if low.exclusive else value < low.value))
        or (high and (value >= high.value if high.exclusive else value > high.value))
        or (step and value % step)
        or any(value % avoided == 0 for avoided in avoided_steps)
    )


def steps_for_figures(figures: Iterable[Exact]) -> int:
    """What it costs to hash, compare or spell each once."""
    return sum(
        (1 if isinstance(value, int) else 6)
        + (value.numerator.bit_length() + value.denominator.bit_length()) // 128
        for value in figures
    )


def meet_numbers(first: Numbers, second: Numbers) -> Numbers | None:
    if second is ALL_NUMBERS:
        return first
    integer = first.integer or second.integer
    low, high = tighter(first.low, second.low, 1), tighter(first.high, second.high, -1)
    step = common_multiple(first.step, second.step)
    avoided_steps = tuple(dict.fromkeys(first.avoided_steps + second.avoided_steps))
    met = Numbers(integer, low, high, step, avoided_steps)
    if low and high and low.value >= high.value and not has_figure(met, low.value):
        return None
    grid = common_multiple(step, 1 if integer else None)
    if grid and any(grid % avoided == 0 for avoided in avoided_steps):
        return None
    return first if met == first else met


def tighter(first: Limit | None, second: Limit | None, sign: int) -> Limit | None:
    """`sign` is 1 for lower limits and -1 for upper ones."""
    if first is None or second is None:
        return first or second
    return max(first, second, key=lambda limit: (sign * limit.value, limit[1:]))


def common_multiple(first: Exact | None, second: Exact | None) -> Exact | None:
    if first is None or second is None:
        return first or second
    numerator = math.lcm(first.numerator, second.numerator)
    if numerator.bit_length() > _MOST_STEP_BITS:
        raise LimitError("grammar_size", "several multipleOf combine to thousands of digits")
    return Fraction(numerator, math.gcd(first.denominator, second.denominator))


def other_numbers(numbers: Numbers) -> Iterator[Numbers]:
    """The complement of what one subschema's bounds and step allow."""
    if numbers.low:
        yield Numbers(high=numbers.low._replace(exclusive=not numbers.low.exclusive))
    if numbers.high:
        yield Numbers(low=numbers.high._replace(exclusive=not numbers.high.exclusive))
    if numbers.step:
        yield Numbers(avoided_steps=(numbers.step,))


def numbers_between(figures: Iterable[Exact]) -> tuple[Numbers, ...]:
    """All numbers but these."""
    ends = [None, *(Limit(value, True, True) for value in sorted(figures)), None]
    return tuple(Numbers(low=low, high=high) for low, high in pairwise(ends))
