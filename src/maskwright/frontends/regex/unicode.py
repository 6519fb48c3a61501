"""Sets of characters by Unicode property, and case folding.

No table is stored. Each is found on first use, by one scan of the code points with the library
whose meaning it must have, so it agrees with the running Python. The sets that most grammars need
are found by looking at few code points, as a whole scan takes longer than the rest of a compile.
"""

from __future__ import annotations

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from enum import IntEnum
from functools import cache, lru_cache

import numpy as np

from ...ir.expr import MAX_CODE_POINT, Expr, Ranges, chars, invert_ranges

# The planes above hold only tags, variation selectors and private use.
_END_OF_LETTERS = 0x40000
_END_OF_SPACES = 0x3001
_BLOCK = 256
_ASCII = "".join(map(chr, range(128)))
# Outside ASCII, only these fold together with a letter in it. The last is the Kelvin sign.
_KIN_OF_ASCII = "\u0130\u0131\u017f\u212a"
_RUNS = {letter: re.compile(rf"\{letter}+") for letter in "dsw"}
_ASCII_RUNS = {letter: re.compile(rf"\{letter}+", re.ASCII) for letter in "dsw"}


class Folding(IntEnum):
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
    if letter == "d" and not ascii_only:
        return _decimal_digits()
    end = 128 if ascii_only else _END_OF_SPACES if letter == "s" else _END_OF_LETTERS
    runs = (_ASCII_RUNS if ascii_only else _RUNS)[letter].finditer(_code_points(end))
    return chars((run.start(), run.end() - 1) for run in runs)


def _decimal_digits() -> Expr:
    """Unicode promises that digits come in runs from 0 to 9, so every tenth code point will do."""
    found = "".join(_RUNS["d"].findall(_code_points(_END_OF_LETTERS, 10)))
    zeros = (ord(digit) - int(digit) for digit in found)
    return chars((zero, zero + 9) for zero in zeros)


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


def other_cases(ranges: Ranges, folding: Folding) -> list[tuple[int, int]]:
    """The characters that fold together with some character in the ranges."""
    cased, variants = _case_table(folding, all(last < 128 for _, last in ranges))
    return [
        (variant, variant)
        for first, last in ranges
        for index in range(bisect_left(cased, first), bisect_right(cased, last))
        for variant in variants[index]
    ]


@lru_cache(maxsize=1024)
def in_any_case(character: str, folding: Folding) -> Expr:
    itself = ord(character), ord(character)
    return chars([itself, *other_cases((itself,), folding)])


@cache
def _case_table(folding: Folding, for_ascii: bool) -> tuple[list[int], list[list[int]]]:
    """The characters that have other cases, in order, and those other cases."""
    if folding is Folding.ASCII:
        text = _ASCII
    else:
        text = _ASCII + _KIN_OF_ASCII if for_ascii else _code_points(_END_OF_LETTERS)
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
def _code_points(end: int, step: int = 1) -> str:
    """With a step of 1, a text whose every index is the code point that stands there."""
    codes = np.arange(0, end, step, dtype=np.uint32)
    # NumPy's fixed-width strings turn into a str without a Python step for each surrogate.
    return str(codes.view(f"U{len(codes)}").item())
