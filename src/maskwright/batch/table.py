"""A whole table, read and judged before any model is loaded.

The cells that are needed go to temporary files. So memory stays flat, the input may be a pipe, and
the rows that are answered are the ones that were hashed, whatever happens to the file meanwhile.
"""

from __future__ import annotations

import hashlib
import json
import warnings
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import PurePath
from typing import IO

from ..errors import UsageError, brief
from ..text_files import read_lines
from .delimited import read_delimited
from .json_lines import read_json_lines
from .rows import MOST_CHARACTERS, Row, mistake

_JSON_SUFFIXES = (".jsonl", ".ndjson", ".json")
_DELIMITED_SUFFIXES = (".csv", ".tsv", ".tab")


def read_rows(
    file: IO[bytes],
    name: str,
    columns: Sequence[str],
    *,
    separator: str | None = None,
    quotes: bool = True,
) -> Iterator[Row]:
    """Every row that is not empty."""
    lines = _checked_lines(file)
    blank = 0
    for first in lines:
        if first.strip():
            break
        blank += 1
    else:
        raise UsageError("it is empty")
    if first.startswith("```"):
        raise mistake(blank + 1, "this is a Markdown code fence; delete it, and the one at the end")
    lines = chain(("\n" for _ in range(blank)), [first], lines)
    suffix = PurePath(name).suffix.lower()
    looks_like_json = suffix not in _DELIMITED_SUFFIXES and first.lstrip().startswith("{")
    if suffix not in _JSON_SUFFIXES and not looks_like_json:
        return read_delimited(lines, columns, separator, quotes)
    if separator is not None or not quotes:
        raise UsageError("--separator and --no-quotes are for CSV and TSV, and this is JSON Lines")
    return read_json_lines(lines, columns)


def _checked_lines(file: IO[bytes]) -> Iterator[str]:
    for line, text in enumerate(read_lines(file, most=MOST_CHARACTERS + 1), 1):
        if len(text) > MOST_CHARACTERS:
            raise mistake(line, f"it has over {MOST_CHARACTERS:,} characters; shorten it")
        yield text


class Table:
    def __init__(self, rows: Iterator[Row], cells: IO[bytes], faults: IO[bytes]) -> None:
        self._cells, self._faults = cells, faults
        self.size = 0
        digest = hashlib.sha256()
        unusable, first_fault = 0, None
        for row in rows:
            digest.update(_json_line(row.content))
            fault = _fault(row)
            (faults if fault else cells).write(_json_line([self.size, fault or row.cells]))
            self.size += 1
            unusable += fault is not None
            first_fault = first_fault or fault
        self.digest = digest.hexdigest()
        if not self.size:
            raise UsageError("it has a header and no rows")
        if unusable == self.size:
            raise UsageError(f"no row can be used; {first_fault}")
        if unusable:
            warnings.warn(
                f"{unusable:,} of {self.size:,} rows cannot be used; {first_fault}",
                stacklevel=1,
            )

    def cells(self) -> Iterator[tuple[int, dict[str, str]]]:
        self._cells.seek(0)
        return map(json.loads, self._cells)

    def faults(self) -> Iterator[tuple[int, str]]:
        self._faults.seek(0)
        return map(json.loads, self._faults)


def _fault(row: Row) -> str | None:
    cause = row.fault
    if cause is None and not any(row.cells.values()):
        cause = f"there is nothing in {' or '.join(map(brief, row.cells))}"
    return None if cause is None else f"line {row.line:,}: {cause}"


def _json_line(value: object) -> bytes:
    return json.dumps(value, separators=(",", ":")).encode() + b"\n"
