"""A SELECT statement over given tables. `select.lark` has all of it but their names."""

from __future__ import annotations

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from importlib import resources
from itertools import combinations

from ..constraint import Constraint
from ..errors import ConstraintError, LimitError, brief
from ..frontends.choice import choice
from ..frontends.combinators.composite import check_count
from ..frontends.lark import lark
from ..frontends.regex import regex
from ..limits import DEFAULT_LIMITS, Limits
from ..text_files import read_text
from ._sqlite.schema import distinct_names
from ._sqlite.tables import folded, quoted

# SQLite's keywords, and the two names that it reads as constants.
_RESERVED = frozenset(
    re.findall(
        r"\w+",
        """abort action add after all alter always analyze and as asc attach autoincrement before
        begin between by cascade case cast check collate column commit conflict constraint create
        cross current current_date current_time current_timestamp database default deferrable
        deferred delete desc detach distinct do drop each else end escape except exclude exclusive
        exists explain fail false filter first following for foreign from full generated glob group
        groups having if ignore immediate in index indexed initially inner insert instead intersect
        into is isnull join key last left like limit match materialized natural no not nothing
        notnull null nulls of offset on or order others outer over partition plan pragma preceding
        primary query raise range recursive references regexp reindex release rename replace
        restrict returning right rollback row rows savepoint select set table temp temporary then
        ties to transaction trigger true unbounded union unique update using vacuum values view
        virtual when where window with without""",
    )
)
_PLAIN_NAME = "[A-Za-z_][A-Za-z0-9_]*"
_TERMINALS = {
    "SPACE": r"[ \t\n]{1,32}",
    "STRING": r"'(?:[^'\x00]|'')*'",
    "NUMBER": r"[0-9]+(?:\.[0-9]+)?",
    "ALIAS": rf"(?!(?ai:{'|'.join(sorted(_RESERVED))})\Z){_PLAIN_NAME}",
}
# About what the grammar spends of `Limits.grammar_size` on one set of tables.
_PARTS_A_SCOPE = 900
# A column is spelled with and without quotes and its table's name, for the results and for ON.
_SPELLINGS_A_COLUMN = 10
_SIGNS_A_SPELLING = 5


def sql_select(
    tables: Mapping[str, Iterable[str]], *, joins: int = 1, limits: Limits = DEFAULT_LIMITS
) -> Constraint:
    """One SELECT that SQLite can prepare. `tables` maps each table's name to those of its columns.

    A query has at most `joins` JOINs, and names only columns of the tables that it reads. It
    cannot use a result's alias, so a model that wants `ORDER BY total_spend` must order by
    something else. `sql` has no such gap.
    """
    if not isinstance(tables, Mapping) or not tables:
        raise ConstraintError("tables must be a dict from table names to lists of column names")
    joins = check_count("joins", joins)
    names = distinct_names(tables, "tables", limits)
    sizes = range(1, min(joins + 1, len(names)) + 1)
    scope_count = 0
    for size in sizes:
        scope_count += math.comb(len(names), size)
        if (scope_count + len(names)) * _PARTS_A_SCOPE > limits.grammar_size:
            cause = f"{len(names):,} tables with joins={brief(joins)} make too many kinds of query"
            raise LimitError("grammar_size", cause)
    scopes_a_table = sum(math.comb(len(names) - 1, size - 1) for size in sizes)
    columns = _read_columns(tables, scopes_a_table, limits)

    with (resources.files(__package__) / "select.lark").open("rb") as file:
        fixed = read_text(file)
    given = {name: regex(pattern, limits=limits) for name, pattern in _TERMINALS.items()}
    for word in set(re.findall(r"\bk_([a-z]+)", fixed)):
        given[f"k_{word}"] = choice([word.upper(), word])

    lines = [fixed]
    queries = []
    for scope in (scope for size in sizes for scope in combinations(range(len(names)), size)):
        label = _label(scope)
        given[f"column{label}"] = choice(_columns_in([names[at] for at in scope], columns))
        queries.append(f"query{{column{label}, source{label}}}")
        if len(scope) == 1:
            given[f"source{label}"] = choice(_spellings(names[scope[0]]))
            continue
        # A later table could make a bare name ambiguous, so ON names each column's table.
        qualified = [text for at in scope for text in _qualified(names[at], columns[names[at]])]
        given[f"qualified{label}"] = choice(qualified)
        orders = [f"source{_label(set(scope) - {at})} join source_{at}" for at in scope]
        lines.append(f"source{label}: ({' | '.join(orders)}) on{{qualified{label}}}")
    subqueries = [f"scalar_query{{column_{at}, source_{at}}}" for at in range(len(names))]
    lines.append(f"subquery: {' | '.join(subqueries)}")
    lines.append(f'start: ({" | ".join(queries)}) ";"?')
    return lark("\n".join(lines), rules=given, limits=limits)


def _read_columns(
    tables: Mapping[str, Iterable[str]], copies: int, limits: Limits
) -> dict[str, list[str]]:
    """Refuses them before they are spelled out, which each of `copies` sets of tables does."""
    columns = {}
    size = 0
    for table, given in tables.items():
        listed = columns[table] = distinct_names(given, f"the columns of {table!r:.60}", limits)
        size += len(listed) * (len(table) + _SIGNS_A_SPELLING) + sum(map(len, listed))
        if size * copies * _SPELLINGS_A_COLUMN > limits.source_size:
            cause = f"the columns' spellings would take over {limits.source_size:,} characters"
            raise LimitError("source_size", cause)
    return columns


def _label(scope: Iterable[int]) -> str:
    return "".join(f"_{at}" for at in sorted(scope))


def _spellings(name: str) -> list[str]:
    is_plain = re.fullmatch(_PLAIN_NAME, name) and name.lower() not in _RESERVED
    return [name, quoted(name)] if is_plain else [quoted(name)]


def _qualified(table: str, columns: list[str]) -> list[str]:
    return [
        f"{prefix}.{name}"
        for prefix in _spellings(table)
        for column in columns
        for name in _spellings(column)
    ]


def _columns_in(scope: list[str], columns: dict[str, list[str]]) -> list[str]:
    """Every column with its table's name, and without it where only one table has it."""
    listed = [column for table in scope for column in columns[table]]
    uses = Counter(map(folded, listed))
    bare = [name for column in listed if uses[folded(column)] == 1 for name in _spellings(column)]
    return bare + [text for table in scope for text in _qualified(table, columns[table])]
