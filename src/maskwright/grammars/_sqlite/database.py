"""Reads tables and values from a connection. It is imported late, as some Pythons lack sqlite3."""

from __future__ import annotations

import sqlite3
from typing import Any

from ...errors import ConstraintError, brief
from .tables import CATALOG, MOST_JOINED_TABLES, Table, folded, quoted


def stored_tables(connection: sqlite3.Connection) -> list[Table]:
    try:
        return _database_tables(connection)
    except sqlite3.Error as error:
        raise ConstraintError(f"the database cannot be read: {error}") from error


def stored_values(connection: sqlite3.Connection, table: str, column: str, most: int) -> list[str]:
    value = f"t.{quoted(column)}"
    distinct = f"SELECT DISTINCT {value} COLLATE BINARY AS v FROM {quoted(table)} AS t"
    rest = f"FROM ({distinct} WHERE typeof({value}) = 'text' LIMIT {most})"
    try:
        return _texts(connection, "v", rest)
    except sqlite3.Error as error:
        raise ConstraintError(f"the values of {brief(table)} cannot be read: {error}") from error


def _rows(connection: sqlite3.Connection, statement: str, *arguments: str) -> list[Any]:
    """Plain tuples, whatever `row_factory` the connection has."""
    cursor = sqlite3.Cursor(connection)
    cursor.row_factory = None
    return cursor.execute(statement, arguments).fetchall()


def _texts(connection: sqlite3.Connection, column: str, rest: str, *arguments: str) -> list[str]:
    """Read as hexadecimal, past the connection's `text_factory` and converters."""
    (encoding,) = _rows(connection, "SELECT hex('a')")[0]
    codec = {"6100": "utf-16-le", "0061": "utf-16-be"}.get(_ascii(encoding), "utf-8")
    rows = _rows(connection, f"SELECT hex({column}) {rest}", *arguments)
    texts = (bytes.fromhex(_ascii(text)).decode(codec, "replace") for (text,) in rows)
    return [text for text in texts if "\0" not in text]


def _ascii(value: object) -> str:
    return value.decode() if isinstance(value, bytes | bytearray) else str(value)


def _database_tables(connection: sqlite3.Connection) -> list[Table]:
    """In the order in which SQLite looks for a name: temporary ones, main, and then attached."""
    tables: dict[bytes, Table | None] = {}
    order = "FROM pragma_database_list ORDER BY name != 'temp', seq"
    for database in _texts(connection, "name", order):
        catalog = f"FROM {quoted(database)}.{CATALOG} WHERE name NOT LIKE 'sqlite\\_%' ESCAPE '\\'"
        for kind in ("table", "view"):
            for name in _texts(connection, "name", f"{catalog} AND type = ?", kind):
                if name and folded(name) not in tables:
                    tables[folded(name)] = _database_table(connection, name, kind == "view")
    if not any(tables.values()):
        raise ConstraintError("the database has no tables")
    return list(filter(None, [*tables.values(), _database_table(connection, CATALOG, False)]))


def _database_table(connection: sqlite3.Connection, name: str, is_view: bool) -> Table | None:
    """None if no query can read it, as when a view names a table that is gone."""
    try:
        plan = _rows(connection, f"EXPLAIN QUERY PLAN SELECT * FROM {quoted(name)}")
    except sqlite3.OperationalError as error:
        if str(error).startswith(("no such", "view ", "expected ")):
            return None
        raise
    listed = "FROM pragma_table_xinfo(?) WHERE hidden"
    columns = _texts(connection, "name", f"{listed} != 1", name)
    hidden = _texts(connection, "name", f"{listed} = 1", name)
    if not is_view and b"rowid" not in map(folded, columns + hidden):
        try:
            _rows(connection, f"EXPLAIN SELECT rowid FROM {quoted(name)}")
            hidden.append("rowid")
        except sqlite3.OperationalError:
            pass
    return Table(name, columns, hidden, min(len(plan), MOST_JOINED_TABLES) if is_view else 1)
