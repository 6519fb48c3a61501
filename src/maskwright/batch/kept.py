"""Carries cells such as an id from each row to its line of the output, past the model."""

from __future__ import annotations

import json
from collections.abc import Iterable, Iterator, Sequence
from typing import IO, Any

from .rows import Row


class KeptCells:
    """They wait in a temporary file, which has a line for each row."""

    def __init__(self, columns: Sequence[str], file: IO[bytes]) -> None:
        self.columns = columns
        self._file = file

    def taken_from(self, rows: Iterable[Row], asked: Sequence[str]) -> Iterator[Row]:
        """The rows go on with only the columns that are `asked` about."""
        for row in rows:
            self._file.write(json.dumps(_only(self.columns, row)).encode() + b"\n")
            yield row._replace(cells=_only(asked, row))

    def added_to(self, lines: Iterable[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """The lines are in the order of their rows, and may skip some."""
        self._file.seek(0)
        rows = enumerate(self._file)
        for line in lines:
            cells = next(json.loads(kept) for index, kept in rows if index == line["index"])
            yield {"index": line["index"], "row": cells} | line if cells else line


def _only(columns: Sequence[str], row: Row) -> dict[str, str]:
    """A row that could not be read has no cells."""
    return {column: row.cells[column] for column in columns if column in row.cells}
