"""What the SQLite that Python has can do. Its functions depend on its version and its build."""

from __future__ import annotations

from contextlib import closing
from typing import NamedTuple

Arity = tuple[int, int | None]
"""The fewest and the most arguments."""
Functions = dict[Arity, list[str]]

# Left out are those that act, as `load_extension` does, and `likely` and its kin, which pass their
# argument's name on.
_SCALARS: dict[Arity, str] = {
    (0, 0): "changes last_insert_rowid pi random sqlite_source_id sqlite_version total_changes",
    (1, 1): """abs acos acosh asin asinh atan atanh ceil ceiling cos cosh degrees exp floor hex json
        json_error_position json_quote json_valid length ln log10 log2 lower octet_length quote
        radians randomblob sign sin sinh soundex sqrt tan tanh trunc typeof unicode upper
        zeroblob""",
    (2, 2): "atan2 glob ifnull instr json_patch mod nullif pow power timediff",
    (3, 3): "if iif replace",
    (1, 2): "json_array_length json_type log ltrim round rtrim trim unhex",
    (2, 3): "like substr substring",
    (0, None): """char date datetime format json_array json_extract json_insert json_object
        json_remove json_replace json_set julianday printf strftime time unixepoch""",
    (1, None): "concat",
    (2, None): "coalesce concat_ws max min",
}
_AGGREGATES: dict[Arity, str] = {
    (1, 1): "avg count group_concat json_group_array max min sum total",
    (2, 2): "group_concat json_group_object string_agg",
}
_WINDOW_FUNCTIONS: dict[Arity, str] = {
    (0, 0): "cume_dist dense_rank percent_rank rank row_number",
    (1, 1): "first_value last_value ntile",
    (2, 2): "nth_value",
    (1, 3): "lag lead",
}


class Library(NamedTuple):
    scalars: Functions
    aggregates: Functions
    window_functions: Functions
    has_arrows: bool
    """`->` and `->>`."""
    has_right_join: bool
    """And what came with it in 3.39: `IS DISTINCT FROM`, and `HAVING` with no `GROUP BY`."""


def installed() -> Library:
    import sqlite3

    with closing(sqlite3.connect(":memory:")) as connection:

        def prepares(expression: str) -> bool:
            try:
                connection.execute(f"EXPLAIN SELECT {expression}")
            except sqlite3.Error:
                return False
            return True

        def present(listed: dict[Arity, str], suffix: str = "") -> Functions:
            found: Functions = {}
            for arity, names in listed.items():
                for name in names.split():
                    if prepares(f"{name}({', '.join('1' * arity[0])}){suffix}"):
                        found.setdefault(arity, []).append(name)
            return found

        return Library(
            present(_SCALARS),
            present(_AGGREGATES),
            present(_WINDOW_FUNCTIONS, " OVER ()"),
            prepares("1 -> 1"),
            prepares("1 IS DISTINCT FROM 1"),
        )
