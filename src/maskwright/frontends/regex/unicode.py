"""Sets of characters by Unicode property, and case folding.

No table is stored. Each is found on first use, by one scan of the code points with the library
whose meaning it must have, so it always agrees with the running Python.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator
from enum import Enum
from functools import cache, lru_cache

import numpy as np

from ...ir.expr import MAX_CODE_POINT, Expr, chars, invert_ranges

# The planes above hold only tags, variation selectors and private use.
_END_OF_LETTERS = 0x40000
_BLOCK = 256


class Folding(Enum):
    """Which characters are the same but for case."""

    ASCII = 0
    SIMPLE = 1
    """Unicode's simple case folding."""
    PYTHON = 2
    """Also joins the Turkish dotted and dotless i to the Latin one."""


def ranges_of(characters: Expr) -> Iterator[tuple[int, int]]:
    ends = iter(characters.numbers)
    return zip(ends, ends, strict=True)


def other_than(characters: Expr) -> Expr:
    return chars(invert_ranges(ranges_of(characters)))


@cache
def python_shorthand(letter: str, ascii_only: bool) -> Expr:
    r"""What `re` means by `\d`, `\s`, `\w` or their capitals."""
    if letter.isupper():
        return other_than(python_shorthand(letter.lower(), ascii_only))
    runs = re.compile(rf"\{letter}+", re.ASCII if ascii_only else re.UNICODE)
    text = _code_points(128 if ascii_only else _END_OF_LETTERS)
    return chars((run.start(), run.end() - 1) for run in runs.finditer(text))


@lru_cache(maxsize=256)
def with_property(name: str) -> Expr | None:
    r"""What `\p{name}` matches, or None if there is no such property."""
    import regex

    if not re.fullmatch(r"[A-Za-z][\w &.-]{0,60}(=[\w &.-]{1,60})?", name, re.ASCII):
        return None
    try:
        runs = regex.compile(rf"\p{{{name}}}+", cache_pattern=False)
    except (regex.error, OverflowError):  # A value such as "inf" is read as a number.
        return None
    text = _code_points(MAX_CODE_POINT + 1)
    return chars((run.start(), run.end() - 1) for run in runs.finditer(text))


def other_cases(ranges: Iterable[tuple[int, int]], folding: Folding) -> list[tuple[int, int]]:
    """The characters that fold together with some character in the ranges."""
    cased, variants = _case_table(folding)
    return [
        (variant, variant)
        for first, last in ranges
        for index in range(bisect_left(cased, first), bisect_right(cased, last))
        for variant in variants[index]
    ]


@lru_cache(maxsize=1024)
def in_any_case(character: str, folding: Folding) -> Expr:
    itself = [(ord(character), ord(character))]
    return chars(itself + other_cases(itself, folding))


@cache
def _case_table(folding: Folding) -> tuple[list[int], list[list[int]]]:
    """The characters that have other cases, in order, and those other cases."""
    text = _code_points(128 if folding is Folding.ASCII else _END_OF_LETTERS)
    groups = defaultdict(list)
    for start in range(0, len(text), _BLOCK):
        block = text[start : start + _BLOCK]
        if block.lower() != block or block.upper() != block:
            for character in block:
                if folding is not Folding.SIMPLE or character not in "İı":
                    # `re` compares lower cases, and joins those that share an upper case.
                    groups[character.lower()[0].upper()].append(ord(character))
    others = {
        code: [other for other in group if other != code]
        for group in groups.values()
        if len(group) > 1
        for code in group
    }
    cased = sorted(others)
    return cased, [others[code] for code in cased]


@cache
def _code_points(count: int) -> str:
    """A text whose every index is the code point that stands there."""
    # NumPy's fixed-width strings turn into a str without a Python step for each surrogate.
    return str(np.arange(count, dtype=np.uint32).view(f"U{count}").item())
