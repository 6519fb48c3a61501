"""What the readers of each kind of table have in common."""

from __future__ import annotations

import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any, NamedTuple

from ..errors import UsageError, brief

MOST_CHARACTERS = 16_000_000
"""In one line, and in one cell."""


class Row(NamedTuple):
    line: int
    """Where it begins in the file, from 1."""
    content: Any
    """All of it as JSON data, in a form that does not depend on how the file was saved."""
    cells: dict[str, str]
    """The columns that were asked for."""
    fault: str | None = None


def tidy(cell: str) -> str:
    return unicodedata.normalize("NFC", cell).strip()


def places_of(column: str, names: Sequence[str]) -> list[int]:
    """The names that are spelled like the column or, if none is, those in another letter case."""
    wanted = tidy(column)
    exact = [place for place, name in enumerate(names) if name == wanted]
    wanted = wanted.casefold()
    return exact or [place for place, name in enumerate(names) if name.casefold() == wanted]


def listed(names: Iterable[str]) -> str:
    shown = [brief(name) for name in names if name]
    return ", ".join(shown[:20]) + (f" and {len(shown) - 20:,} more" if len(shown) > 20 else "")


def mistake(line: int, cause: str) -> UsageError:
    """Something that leaves the whole table in doubt, and not one row."""
    return UsageError(f"line {line:,}: {cause}")
