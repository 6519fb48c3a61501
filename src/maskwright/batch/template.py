"""A text with `{column}` in it.

This is not `str.format`: a column's name may hold dots, colons and brackets, and a cell is put in
as it is, whatever braces it holds.
"""

from __future__ import annotations

import re
from collections.abc import Mapping

from ..errors import UsageError

_MARK = re.compile(r"\{\{|\}\}|\{([^{}]*)\}|[{}]")


class Template:
    def __init__(self, text: str, flag: str) -> None:
        self._text = text
        self.columns: list[str] = []
        for mark in _MARK.finditer(text):
            if mark[1] and mark[1].strip():
                self.columns.append(mark[1])
            elif mark[0] not in ("{{", "}}"):
                raise UsageError(
                    f"{flag}: character {mark.start() + 1}: {mark[0]!r} names no column; write "
                    "{column} for a cell, and {{ or }} for a brace"
                )

    def fill(self, cells: Mapping[str, str]) -> str:
        return _MARK.sub(lambda mark: cells[mark[1]] if mark[1] else mark[0][0], self._text)
