"""Compares the texts that a template writes, without ever cutting a marker in two.

A marker may be one control token, and half of its name would be plain text.
"""

from __future__ import annotations

import re
from itertools import takewhile

MARKER = re.compile(
    r"<\|(?:open|close)\|>\w{1,80}<\|sep\|>|<[^<>\s]{1,80}>|\[/?[A-Z][A-Z_ ]{0,80}\]"
)
_UNIT = re.compile(rf"{MARKER.pattern}|\w+|.", re.DOTALL)


def common_start(one: str, other: str) -> str:
    return "".join(_alike(_UNIT.findall(one), _UNIT.findall(other)))


def common_end(one: str, other: str) -> str:
    return "".join(reversed(_alike(_UNIT.findall(one)[::-1], _UNIT.findall(other)[::-1])))


def first_marker(text: str) -> str:
    """The text as far as the end of its first marker, or else its first line."""
    found = MARKER.search(text)
    return (text[: found.end()] if found else text.strip().partition("\n")[0]).strip()


def trimmed(text: str) -> str:
    """Without the white space before it, unless that is a space that keeps two words apart."""
    return text if re.match(r" \w", text) else text.lstrip()


def _alike(these: list[str], those: list[str]) -> list[str]:
    pairs = zip(these, those, strict=False)
    return [unit for unit, _ in takewhile(lambda pair: pair[0] == pair[1], pairs)]
