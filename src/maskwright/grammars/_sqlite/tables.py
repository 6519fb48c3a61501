"""A table, and how SQLite compares and quotes names."""

from __future__ import annotations

from typing import NamedTuple

MOST_COLUMNS = 2000
MOST_JOINED_TABLES = 64
CATALOG = "sqlite_master"


class Table(NamedTuple):
    name: str
    columns: list[str]
    hidden: list[str]
    """Columns that `*` leaves out."""
    weight: int = 1
    """How many tables it brings into a join."""


def folded(name: str) -> bytes:
    """SQLite ignores the case of ASCII letters only."""
    return name.encode().lower()


def quoted(text: str, quote: str = '"') -> str:
    return quote + text.replace(quote, 2 * quote) + quote
