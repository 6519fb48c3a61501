"""The database that `--sqlite` names."""

from __future__ import annotations

import json
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from ..errors import UsageError
from .files import STANDARD_INPUT, opened


@contextmanager
def read_only(name: str) -> Iterator[sqlite3.Connection]:
    path = Path(name)
    if name == STANDARD_INPUT or path.is_fifo():
        raise UsageError("--sqlite needs a file; a database cannot be read from a pipe")
    # SQLite does not say why it cannot open a file.
    with opened(name):
        pass
    try:
        with closing(sqlite3.connect(f"{path.resolve().as_uri()}?mode=ro", uri=True)) as connection:
            yield connection
    except sqlite3.Error as error:
        raise UsageError(f"cannot read {name}: {error}") from error


def schema_text(name: str) -> str:
    """It stays the same when rows or indexes come and go."""
    statement = "SELECT hex(sql) FROM sqlite_master WHERE type IN ('table', 'view') ORDER BY name"
    with read_only(name) as connection:
        return json.dumps(connection.execute(statement).fetchall())
