"""Reads JSON Lines: an object on each line, whose keys are the columns."""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from typing import Any

from ..errors import brief
from ..json_text import read_json
from .rows import Row, listed, mistake, places_of, tidy


def read_json_lines(lines: Iterator[str], columns: Sequence[str]) -> Iterator[Row]:
    is_first = True
    for line, text in enumerate(lines, 1):
        if not (text := text.strip()):
            continue
        try:
            members = _members(text)
        except ValueError as error:
            # An array, a comment or a code fence would shift the index of every row.
            if is_first:
                raise mistake(line, str(error)) from error
            yield Row(line, text, {}, str(error))
        else:
            yield _row(line, members, columns)
        is_first = False


def _members(text: str) -> dict[str, Any]:
    advice = "JSON Lines has one whole object on each line, and nothing else"
    try:
        value = read_json(text, parse_float=float)
    except json.JSONDecodeError as error:
        raise ValueError(
            f"column {error.colno}: this is not JSON ({error.msg}); {advice}"
        ) from None
    except RecursionError as error:
        raise ValueError(f"this cannot be read: {error}") from None
    if not isinstance(value, dict):
        raise ValueError(f"{brief(value)} is not an object; {advice}")
    return value


def _row(line: int, members: dict[str, Any], columns: Sequence[str]) -> Row:
    names = list(map(tidy, members))
    values = list(map(_text, members.values()))
    content = sorted(zip(names, values, strict=True))
    cells = {}
    for column in columns:
        places = places_of(column, names)
        if len(places) != 1:
            count = "more than one key" if places else "no key"
            return Row(line, content, {}, f"there is {count} {brief(column)} among {listed(names)}")
        cells[column] = values[places[0]]
    return Row(line, content, cells)


def _text(value: Any) -> str:
    if value is None:
        return ""
    return tidy(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False))
