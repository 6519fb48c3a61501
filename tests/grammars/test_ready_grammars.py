"""Python's parser, its csv module and SQLite judge the ready grammars."""

import ast
import csv
import io
import json
import random
import re
import sqlite3
from pathlib import Path

import lark
import pytest
from support.languages import all_texts, check_texts, sample_texts

import maskwright as mw

ARITHMETIC = """
    start: operand (" "? ("+" | "-" | "*" | "/" | "**") " "? operand)*
    operand: "-"? (NUMBER | "x" | "größe" | "(" start ")")
    %import common.NUMBER
"""
CSV = r"""
    start: (row /\r?\n/)* row?
    row: FIELD? ("," FIELD?)~3
    FIELD: /[^",\r\n]+/ | /"([^"]|"")*"/
"""
# The benchmark's grammar of SQL, with what sql_select has beyond it.
SQL = (
    (Path(__file__).parents[2] / "benchmarks/languages/sql.lark").read_text("utf-8")
    + r"""
%override start: query ";"?
%extend test: "!=" sum
%extend product: product "%" product
%extend NAME: /"([^"]|"")*"/
"""
)
TABLES = {
    "customers": ["id", "name", "city"],
    "order": ["ID", "customer_id", "total price", 'odd"name', "true"],
    "items": ["order_id", "größe", "count"],
}


def test_arithmetic_parses():
    constraint = mw.grammars.arithmetic(variables=["x", "größe"], operators=[*"+-*/", "**"])
    check_texts(constraint, ["-(1.5 + x) ** 2/größe"], ["y", "01", "1 % 2", "1 +", "(1", ""])
    oracle = lark.Lark(ARITHMETIC)
    for text in sample_texts(constraint, 20, max_tokens=25):
        ast.parse(text, mode="eval")
        oracle.parse(text)


def test_short_arithmetic_parses():
    valid = list(filter(mw.grammars.arithmetic().matches, all_texts("01-*(). ", 4)))
    assert "1--0" in valid
    for text in valid:
        ast.parse(text, mode="eval")


def read_csv(text, delimiter=","):
    return list(csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, strict=True))


@pytest.mark.parametrize("delimiter", [",", "\t", "|"])
def test_csv_parses(delimiter):
    columns = {'a,"b"': str, "n": int, "x": float, "kind": ["", "one|two", "line\nbreak"]}
    constraint = mw.grammars.csv(columns, min_rows=2, max_rows=3, delimiter=delimiter)
    for text in sample_texts(constraint, 10):
        lark.Lark(CSV.replace(",", delimiter.encode("unicode_escape").decode())).parse(text)
        header, *rows = read_csv(text, delimiter)
        assert header == list(columns)
        assert len(rows) in (2, 3)
        for _, n, x, kind in rows:
            assert isinstance(json.loads(n), int)
            assert isinstance(json.loads(x), int | float)
            assert kind in columns["kind"]


@pytest.mark.parametrize("width", [1, 2])
def test_short_csv_has_the_right_shape(width):
    constraint = mw.grammars.csv(["a", "b"][:width], header=False, min_rows=0, max_rows=2)
    valid = list(filter(constraint.matches, all_texts('a,"\n\r', 5)))
    assert {len(read_csv(text)) for text in valid} == {0, 1, 2}
    assert {len(row) for text in valid for row in read_csv(text)} == {width}


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
def test_csv_accepts_what_python_writes(quoting):
    stream = io.StringIO()
    csv.writer(stream, quoting=quoting).writerows([["a", "b c"], ["", 'x,"y"\n'], [" é", "1"]])
    assert mw.grammars.csv(["a", "b c"]).matches(stream.getvalue())


@pytest.fixture(scope="module")
def database():
    def quoted(name):
        return '"' + name.replace('"', '""') + '"'

    connection = sqlite3.connect(":memory:")
    for table, columns in TABLES.items():
        connection.execute(f"CREATE TABLE {quoted(table)} ({', '.join(map(quoted, columns))})")
    yield connection
    connection.close()


@pytest.fixture(scope="module")
def select():
    return mw.grammars.sql_select(TABLES, joins=2)


def test_sql_accepts_usual_queries(select, database):
    queries = [
        "SELECT * FROM customers;",
        "select name, city from customers where city like 'O''%' order by name desc limit 5",
        'SELECT city, ROUND(AVG("total price"), 2) AS mean\nFROM customers\n'
        'LEFT JOIN "order" ON customers.id = "order".customer_id\n'
        "GROUP BY city HAVING COUNT(*) > 1 ORDER BY COUNT(DISTINCT name)",
        'SELECT name FROM customers WHERE NOT (id IN (SELECT customer_id FROM "order") OR id < -1)',
        'SELECT count FROM items JOIN "order" ON items.order_id = "order".ID '
        'JOIN customers ON customers.id = "order".customer_id',
    ]
    check_texts(select, queries)
    for query in queries:
        database.execute(query)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT name FROM items",
        'SELECT id FROM customers JOIN "order" ON customers.id = "order".ID',
        "SELECT id FROM customers JOIN customers ON customers.id = customers.id",
        "SELECT id FROM customers WHERE COUNT(*) > 1",
        "SELECT id FROM customers ORDER BY COUNT(*)",
        "SELECT id FROM customers ORDER BY 2",
        "SELECT MAX(COUNT(*)) FROM customers",
        "SELECT id AS Table FROM customers",
        "SELECT id--1 FROM customers",
        "SELECT ID FROM order",
        "SELECT id FROM customers WHERE id IN (SELECT * FROM items)",
    ],
)
def test_sql_rejects_what_sqlite_rejects(select, database, query):
    with pytest.raises(sqlite3.OperationalError):
        database.execute(query)
    assert not select.matches(query)


def test_sql_walks_prepare(select, database):
    oracle = lark.Lark(SQL, g_regex_flags=re.IGNORECASE)
    for query in sample_texts(select, 20, max_tokens=80):
        oracle.parse(query)
        database.execute(f"EXPLAIN {query}")


def test_sql_clauses_prepare(select, database):
    """Walks over tokens seldom get past the results, so this one draws whole words."""
    words = """(SELECT SELECT DISTINCT FROM WHERE GROUP BY HAVING ORDER LIMIT OFFSET JOIN LEFT
        ON AND OR NOT IN IS NULL LIKE BETWEEN AS DESC COUNT( MAX( ROUND( COALESCE( ( ) ) , * - || =
        < 1 'a' "order" "order".ID "true" id name customers customers.id items items.order_id"""
    vocabulary = [text.encode() for word in words.split() for text in (word, " " + word)]
    vocabulary += [bytes([byte]) for byte in range(256)]
    stop = len(vocabulary)
    compiled = select.compile(mw.Vocabulary.from_bytes([*vocabulary, None], stop_tokens=[stop]))
    rng = random.Random(0)
    seen = ""
    for _ in range(80):
        matcher, query = compiled.matcher(max_tokens=90), b""
        while allowed := [token for token in matcher.allowed_tokens() if token != stop]:
            token = rng.choice([token for token in allowed if token < stop - 256] or allowed)
            assert matcher.accept(token)
            query += vocabulary[token]
        database.execute(f"EXPLAIN {query.decode()}")
        seen += query.decode()
    assert {"JOIN", "HAVING", "ORDER", "LIMIT", "(SELECT"} <= set(seen.split())


def test_the_deepest_sql_prepares(select, database):
    def value(operand, depth):
        inner = f"SUBSTR(1, 1, {value(operand, depth - 1)})" if depth else operand
        return f"1 + 1 * 1 || -{inner}{' + 1' * 28}"

    def condition(test, depth=2):
        inner = f"({condition(test, depth - 1)})" if depth else test
        return f"1 = 1 OR 1 = 1 AND NOT {inner}{' OR 1 = 1' * 29}"

    deepest = value(f"MAX(DISTINCT {value('id', 1)})", 2)
    head = "SELECT id FROM customers GROUP BY id"
    key = deepest.replace("1 + 1 * 1", "id + 1 * 1", 1)
    for test in (
        f"1 NOT BETWEEN 1 AND {deepest}",
        f"1 NOT IN (SELECT 1 FROM items WHERE {condition('1 NOT BETWEEN 1 AND ' + value('1', 2))})",
        f"1 NOT IN (SELECT {deepest} FROM customers GROUP BY id ORDER BY id, {key})",
    ):
        query = f"{head} HAVING {condition(test)}"
        assert select.matches(query)
        database.execute(query)


@pytest.mark.parametrize(
    "make",
    [
        lambda: mw.grammars.arithmetic(variables="xy"),
        lambda: mw.grammars.arithmetic(variables=["if"]),
        lambda: mw.grammars.arithmetic(operators=["^"]),
        lambda: mw.grammars.csv([]),
        lambda: mw.grammars.csv({"a": dict}),
        lambda: mw.grammars.csv(["a"], delimiter='"'),
        lambda: mw.grammars.csv(["a"], min_rows=3, max_rows=2),
        lambda: mw.grammars.sql_select(["t"]),
        lambda: mw.grammars.sql_select({"t": ["a", "A"]}),
        lambda: mw.grammars.sql_select({"t": ["a\0"]}),
        lambda: mw.grammars.sql_select({"t": ["a"]}, joins=-1),
    ],
)
def test_wrong_arguments(make):
    with pytest.raises(mw.ConstraintError):
        make()


def test_too_many_kinds_of_join():
    with pytest.raises(mw.LimitError, match="joins=5"):
        mw.grammars.sql_select({f"t{n}": ["a"] for n in range(100)}, joins=5)


@pytest.mark.parametrize(
    "tables",
    [
        {f"t{n}": [f"c{k}" for k in range(3000)] for n in range(19)},
        {"t" * 100_000: [f"c{k}" for k in range(1000)]},
    ],
)
def test_too_many_columns_are_refused_before_they_are_spelled(tables):
    with pytest.raises(mw.LimitError, match="columns' spellings"):
        mw.grammars.sql_select(tables)
