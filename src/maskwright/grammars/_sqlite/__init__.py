"""One SQLite query over given tables, with every name in scope."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping
from functools import cache
from typing import TYPE_CHECKING

from ...constraint import Constraint
from ...frontends.scoped import MoveWriter
from ...ir.program import Builder
from ...ir.scoped import Field, Record, Scoped, Word
from ...limits import DEFAULT_LIMITS, Limits, check_limits
from .expressions import expression_rules
from .library import installed
from .queries import query_rules
from .schema import Values, read_tables, read_values
from .tables import MOST_COLUMNS, MOST_JOINED_TABLES, Table, folded, quoted
from .words import OPERATOR_NAMES, RESERVED, UNEXPORTED, Shape, Spelling

if TYPE_CHECKING:
    import sqlite3


def sql(
    tables: Mapping[str, Iterable[str]] | sqlite3.Connection,
    *,
    values: Values = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Constraint:
    """One read-only query that SQLite can prepare, in which every name is in scope.

    `tables` is a connection, or maps each table's name to those of its columns.

    With `values=True`, a string that is compared with a column by `=`, `!=` or `IN` must be one
    that the column holds. `{table: [column, ...]}` does that for some columns only, and
    `{table: {column: [value, ...]}}` gives the strings too, so it needs no connection.
    """
    listed = read_tables(tables, check_limits(limits))
    held = read_values(values, tables, listed, limits)
    names = {folded(column).decode() for table in listed for column in table.columns}
    syntax = _syntax(has_values=bool(held), has_truth=names.isdisjoint(UNEXPORTED))
    builder = Builder(limits)
    start = builder.scoped(_with_tables(syntax, listed, held))
    return Constraint(builder.finish(start), limits)


@cache
def _syntax(*, has_values: bool, has_truth: bool) -> Scoped:
    library, spelling = installed(), Spelling()
    writer = MoveWriter(spelling.bar_of)
    writer.write(
        query_rules(library, writer.word_list(OPERATOR_NAMES))
        | expression_rules(library, has_values=has_values, has_truth=has_truth)
    )
    return Scoped(
        moves=writer.moves,
        bars=spelling.bars,
        word_lists=writer.word_lists,
        value_lists=[],
        patterns=spelling.patterns,
        blanks=spelling.blanks,
        styles=spelling.styles,
        implicit=spelling.implicit,
        reserved=list(map(str.encode, RESERVED)),
        unexported=list(map(str.encode, UNEXPORTED)),
        records=[],
        owed_values=[],
        most_fields=MOST_COLUMNS,
        most_weight=MOST_JOINED_TABLES,
    )


def _with_tables(
    syntax: Scoped, tables: list[Table], held: dict[tuple[str, str], list[str]]
) -> Scoped:
    bar = syntax.patterns[Shape.STRING].bar
    value_lists: list[list[Word]] = []

    def add_list(words: list[Word]) -> int:
        value_lists.append(words)
        return len(value_lists)

    records = []
    lists_by_name = defaultdict(list)
    for table in tables:
        fields = []
        for column in table.columns + table.hidden:
            words = [
                Word(quoted(text, "'").encode(), bar) for text in held.get((table.name, column), ())
            ]
            fields.append(Field(column.encode(), add_list(words) if words else 0))
            lists_by_name[folded(column)].append(fields[-1].values)
        records.append(Record(table.name.encode(), fields, len(table.columns), table.weight))

    # Before FROM, a column may yet be any table's of that name.
    owed = []
    for name, numbers in lists_by_name.items():
        if all(numbers):
            joined = [word for number in numbers for word in value_lists[number - 1]]
            owed.append(Field(name, numbers[0] if len(numbers) == 1 else add_list(joined)))
    return syntax._replace(records=records, value_lists=value_lists, owed_values=owed)
