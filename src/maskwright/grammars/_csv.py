"""A table of comma-separated values, quoted as RFC 4180 says."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ..constraint import Constraint
from ..errors import ConstraintError, brief
from ..frontends.cfg import tree
from ..frontends.cfg.lowering import lower
from ..frontends.cfg.tree import Budget, Literals, Node, Pattern, Reference
from ..frontends.combinators.composite import check_count
from ..frontends.regex import python_expr
from ..limits import DEFAULT_LIMITS, Limits
from ._arguments import text_list

_DELIMITERS = (",", ";", "\t", "|")
_INTEGER = "-?(?:0|[1-9][0-9]*)"
_LINE_END = Literals(("\n", "\r\n"))
_PARTS_A_COLUMN = 12


def csv(
    columns: Iterable[str] | Mapping[str, Any],
    *,
    header: bool = True,
    min_rows: int = 1,
    max_rows: int | None = None,
    delimiter: str = ",",
    limits: Limits = DEFAULT_LIMITS,
) -> Constraint:
    """A line with the columns' names, unless `header` is false, and rows of as many fields.

    A dict gives each column a type: `str`, `int`, `float` or a list of labels.
    """
    names = text_list(columns, "columns", limits)
    if not names:
        raise ConstraintError("csv needs at least one column")
    if delimiter not in _DELIMITERS:
        raise ConstraintError(f"delimiter must be one of {_DELIMITERS}, not {brief(delimiter)}")
    min_rows = check_count("min_rows", min_rows)
    if max_rows is not None:
        max_rows = check_count("max_rows", max_rows)
        if max_rows < min_rows:
            raise ConstraintError(
                f"max_rows={brief(max_rows)} is below min_rows={brief(min_rows)}; raise it"
            )
    Budget(limits).spend(_PARTS_A_COLUMN * len(names))

    fields = _Fields(delimiter, len(names) == 1, limits)
    types = columns if isinstance(columns, Mapping) else dict.fromkeys(names, str)
    row = Reference("row")
    next_row = tree.sequence([_LINE_END, row])
    last_line_end = tree.repeat(_LINE_END, 0, 1)
    if header:
        heading = fields.line([fields.labels([name]) for name in names])
        table = tree.sequence([heading, tree.repeat(next_row, min_rows, max_rows), last_line_end])
    elif max_rows == 0:
        table = tree.EMPTY
    else:
        more = tree.repeat(next_row, max(min_rows - 1, 0), max_rows and max_rows - 1)
        table = tree.repeat(tree.sequence([row, more, last_line_end]), min(min_rows, 1), 1)
    rules = {"table": table, "row": fields.line([fields.of(name, types[name]) for name in names])}
    return Constraint(lower(rules, "table", limits), limits)


class _Fields:
    """A field that is `alone` on its line needs quotes to be empty, or the line would be blank."""

    def __init__(self, delimiter: str, alone: bool, limits: Limits) -> None:
        self._delimiter = delimiter
        self._alone = alone
        self._limits = limits
        plain = rf'[^"\r\n\x00{delimiter}]{"+" if alone else "*"}'
        # Sealed, so that all columns of a type share one lexeme and its masks.
        self._typed = {
            kind: Pattern(python_expr(pattern, limits), sealed=True)
            for kind, pattern in (
                (str, rf'{plain}|"(?:[^"\x00]|"")*"'),
                (int, _INTEGER),
                (float, rf"{_INTEGER}(?:\.[0-9]+)?"),
            )
        }

    def of(self, name: str, kind: Any) -> Node:
        if isinstance(kind, type) and kind in self._typed:
            return self._typed[kind]
        if isinstance(kind, list | tuple) and kind:
            return self.labels(text_list(kind, f"the labels of {name!r:.60}", self._limits))
        raise ConstraintError(
            f"the type must be str, int, float or a list of labels, not {brief(kind)}",
            f"column {name!r:.60}",
        )

    def labels(self, labels: list[str]) -> Node:
        special = set('"\r\n' + self._delimiter)
        quoted = ['"' + label.replace('"', '""') + '"' for label in labels]
        plain = [text for text in labels if special.isdisjoint(text) and (text or not self._alone)]
        return Literals((*plain, *quoted))

    def line(self, fields: list[Node]) -> Node:
        delimiter = Literals((self._delimiter,))
        return tree.sequence([part for field in fields for part in (delimiter, field)][1:])
