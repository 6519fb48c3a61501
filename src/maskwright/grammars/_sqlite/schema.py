"""The tables that a query may read, from a dict or from a database."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, TypeAlias

from ...errors import ConstraintError, LimitError, brief
from ...limits import Limits, check_source_size
from .._arguments import text_list
from .tables import CATALOG, MOST_COLUMNS, Table, folded

if TYPE_CHECKING:
    import sqlite3

Source: TypeAlias = "Mapping[str, Iterable[str]] | sqlite3.Connection"
Values = bool | Mapping[str, Iterable[str] | Mapping[str, Iterable[str]]]


def distinct_names(names: Iterable[str], what: str, limits: Limits) -> list[str]:
    listed = text_list(names, what, limits)
    if not listed or not all(listed) or len(set(map(folded, listed))) < len(listed):
        raise ConstraintError(f"{what} must be one or more names that differ in more than case")
    return listed


def read_tables(source: object, limits: Limits) -> list[Table]:
    import sqlite3

    from .database import stored_tables

    if isinstance(source, sqlite3.Connection):
        tables = stored_tables(source)
    elif isinstance(source, Mapping) and source:
        names = distinct_names(source, "tables", limits)
        tables = [_listed_table(name, source[name], limits) for name in names]
    else:
        raise ConstraintError(
            "tables must be a sqlite3.Connection, or a dict from table names to lists of column "
            f"names, not {brief(source)}"
        )
    check_source_size(sum(len(name) for one in tables for name in (one.name, *one.columns)), limits)
    if (count := sum(len(table.columns) + 1 for table in tables)) > limits.grammar_size:
        raise LimitError("grammar_size", f"{count:,} tables and columns are too many")
    return tables


def _listed_table(name: str, columns: Iterable[str], limits: Limits) -> Table:
    listed = distinct_names(columns, f"the columns of {brief(name)}", limits)
    if len(listed) > MOST_COLUMNS:
        raise ConstraintError(f"{brief(name)} has more than SQLite's {MOST_COLUMNS:,} columns")
    # A dict does not say which tables have a rowid.
    return Table(name, listed, [])


def read_values(
    values: Values, source: Source, tables: list[Table], limits: Limits
) -> dict[tuple[str, str], list[str]]:
    """The strings of each column that is held to its own, by table and column."""
    from .database import stored_values

    if values is True:
        values = {table.name: table.columns for table in tables if table.name != CATALOG}
    elif values is False:
        return {}
    if not isinstance(values, Mapping):
        raise ConstraintError(f"values must be True, False or a dict by table, not {brief(values)}")
    by_name = {folded(table.name): table for table in tables}
    found, size, count = {}, 0, 0
    for table_name in text_list(values, "the tables in values", limits):
        if (table := by_name.get(folded(table_name))) is None:
            raise ConstraintError(
                f"values names {brief(table_name)}, which is not among the tables"
            )
        chosen, columns = values[table_name], {folded(name): name for name in table.columns}
        for name in text_list(chosen, f"the columns of {brief(table_name)} in values", limits):
            place = f"{brief(table_name)}.{brief(name)}"
            if (column := columns.get(folded(name))) is None:
                raise ConstraintError(f"values names {place}, which is no column")
            if isinstance(chosen, Mapping):
                texts = text_list(chosen[name], f"the values of {place}", limits)
            elif isinstance(source, Mapping):
                raise ConstraintError(
                    "only a sqlite3.Connection has values to read; with a dict of tables, list "
                    "them as values={table: {column: [value, ...]}}"
                )
            else:
                texts = stored_values(source, table.name, column, limits.grammar_size - count + 1)
            size, count = size + sum(map(len, texts)), count + len(texts)
            if count > limits.grammar_size or size > limits.source_size:
                limit = "source_size" if size > limits.source_size else "grammar_size"
                cause = f"there are too many values by {place}; name fewer columns in values"
                raise LimitError(limit, cause)
            if texts:
                found[table.name, column] = texts
    return found
