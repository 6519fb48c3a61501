"""Reads CSV and TSV.

Nothing is guessed from statistics. The columns that the prompt names say which line is the header,
and the header says what the separator is.
"""

from __future__ import annotations

import csv
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from typing import NamedTuple

from ..errors import UsageError, brief
from .rows import MOST_CHARACTERS, Row, listed, mistake, places_of, tidy

_SEPARATORS = ",;\t|"
# Lines never hold one, so with it a line is a single cell.
_NO_SEPARATOR = "\ud800"
_EXCEL_HINT = re.compile(r'"?sep=(.)"?\s*', re.IGNORECASE)
_HEADER_WITHIN = 50


class _Record(NamedTuple):
    line: int
    cells: list[str]


class _Header(NamedTuple):
    separator: str
    record: _Record
    above: list[_Record]


def read_delimited(
    lines: Iterator[str], columns: Sequence[str], separator: str | None, quotes: bool
) -> Iterator[Row]:
    csv.field_size_limit(MOST_CHARACTERS)
    top = list(islice(lines, _HEADER_WITHIN))
    if hint := _EXCEL_HINT.fullmatch(top[0]):
        separator, top[0] = separator or hint[1], "\n"
    header = _find_header(top, columns, separator, quotes)
    _check_title(header)
    first, names = header.record
    places = {column: _place(column, header.record) for column in columns}
    named = max(place for place, name in enumerate(names) if name) + 1
    records = _records(chain(top[first - 1 :], lines), header.separator, quotes, first)
    for line, cells in islice(records, 1, None):
        content = _without_empty_end(cells)
        if len(cells) < named or len(content) > len(names):
            cause = f"it has {len(cells):,} cells and the header has {len(names):,}"
            yield Row(line, content, {}, f"{cause}; quote a cell that holds a separator or a break")
        else:
            yield Row(line, content, {column: cells[place] for column, place in places.items()})


def _records(
    lines: Iterable[str], separator: str, quotes: bool, first: int = 1, *, strict: bool = True
) -> Iterator[_Record]:
    """Those that are not empty."""
    reader = csv.reader(
        lines,
        delimiter=separator,
        quoting=csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE,
        skipinitialspace=separator != " ",
        strict=strict,
    )
    line = first
    try:
        for cells in reader:
            if any(cells := list(map(tidy, cells))):
                yield _Record(line, cells)
            line = first + reader.line_num
    except csv.Error as error:
        raise mistake(
            line,
            f"a cell that begins with a quote must end with one ({error}); double the quotes "
            "inside it or, if this file never quotes its cells, pass --no-quotes",
        ) from error


def _find_header(
    top: list[str], columns: Sequence[str], separator: str | None, quotes: bool
) -> _Header:
    readings: dict[str, list[_Record]] = {}
    for each in separator or _SEPARATORS:
        readings[each] = []
        with suppress(UsageError):
            readings[each] += _records(top, each, quotes, strict=False)
    found = [
        _Header(each, record, records[:place])
        for each, records in readings.items()
        for place, record in enumerate(records)
        if all(places_of(column, record.cells) for column in columns)
    ]
    if not found:
        raise _no_header(readings.values(), columns)
    line = min(header.record.line for header in found)
    found = [header for header in found if header.record.line == line]
    split = [header for header in found if len(header.record.cells) > 1]
    if len(split) > 1:
        both = " or ".join(repr(header.separator) for header in split)
        raise mistake(line, f"the separator could be {both}; say which with --separator")
    if split or separator:
        return (split or found)[0]
    # One column: a comma in a row is a part of its text.
    return found[0]._replace(separator=_NO_SEPARATOR)


def _no_header(readings: Iterable[list[_Record]], columns: Sequence[str]) -> UsageError:
    records = [record for records in readings for record in records]
    if not records:
        return UsageError(f"there is no header in its first {_HEADER_WITHIN} lines")

    def likeness(record: _Record) -> tuple[int, int, int]:
        known = sum(bool(places_of(column, record.cells)) for column in columns)
        return known, -record.line, len(record.cells)

    line, names = max(records, key=likeness)
    column = next(column for column in columns if not places_of(column, names))
    return mistake(
        line,
        f"there is no column {brief(column)} among {listed(names)}; name one of the header's, "
        "write {{ and }} for braces that are text, or give --separator if it is an unusual one",
    )


def _check_title(header: _Header) -> None:
    """Rows above the header are passed over only if they cannot be a part of the table."""
    line, names = header.record
    for above, cells in header.above:
        is_title = len(cells) < len(_without_empty_end(names)) or not any(cells[1:])
        if not is_title or sum(map(bool, names)) == 1:
            raise mistake(
                above,
                f"this lacks a column of the prompt, which line {line} has; if that is the "
                "header, delete the lines above it",
            )
    if header.above:
        warnings.warn(f"line {line} is the header; what is above it is left out", stacklevel=1)


def _place(column: str, header: _Record) -> int:
    first, *others = places_of(column, header.cells)
    if others:
        raise mistake(
            header.line,
            f"columns {first + 1} and {others[0] + 1} are both named {brief(column)}; rename one",
        )
    return first


def _without_empty_end(cells: list[str]) -> list[str]:
    end = len(cells)
    while not cells[end - 1]:
        end -= 1
    return cells[:end]
