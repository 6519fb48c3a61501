"""SQLite judges which texts `grammars.sql` takes, and what it makes of a database."""

import pickle
import random
import sqlite3
import subprocess
import sys

import pytest
from support.sql_drafts import TABLES, Drafter
from support.sql_queries import AWKWARD_NAMES, database, quoted, refusal

import maskwright as mw

SHOP = {"users": ["id", "name", "city"], "orders": ["id", "user_id", "total", "Due Date"]}


@pytest.fixture(scope="module")
def shop():
    return mw.grammars.sql(SHOP)


def lines(text):
    return [line.strip() for line in text.strip().splitlines()]


PREPARED = """
SELECT name, SUM(total) AS spend FROM users JOIN orders GROUP BY name ORDER BY spend DESC;
sElEcT/* a note */U.NAME from Users u
SELECT a.name, b.name FROM users a, users AS b WHERE a.city = b.city AND a.id < b.id
SELECT "Due Date", [due date], `DUE DATE` FROM orders LIMIT 5 OFFSET 2
SELECT name FROM users u WHERE NOT EXISTS (SELECT 1 FROM orders WHERE user_id = u.id)
SELECT (SELECT max(total) FROM orders WHERE user_id = u.id) FROM users u
SELECT id FROM users UNION SELECT user_id FROM orders EXCEPT SELECT 3 ORDER BY id
WITH big(who) AS (SELECT user_id FROM orders WHERE total > 1e3) SELECT who FROM big
WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 9) SELECT i FROM n
SELECT CASE WHEN total > 9 THEN 'O''K' ELSE CAST(total AS TEXT) END FROM orders
SELECT rank() OVER (PARTITION BY user_id ORDER BY total ROWS 2 PRECEDING) FROM orders
SELECT sum(total) OVER w FROM orders WINDOW w AS (ORDER BY id)
SELECT id FROM users JOIN orders USING (id)
SELECT s.n FROM (SELECT count(*) n, city FROM users GROUP BY 2 HAVING n > 1) s
SELECT strftime('%Y', "Due Date"), round(avg(DISTINCT total), 2) FROM orders
SELECT * FROM (SELECT count(*) FROM users) NATURAL JOIN (SELECT id FROM orders)
SELECT "match" FROM (SELECT 1 AS match)
"""
REFUSED = """
SELECT total FROM users
SELECT id FROM users, orders
SELECT users.name FROM users u
SELECT T2.name FROM users T1 JOIN orders T2
SELECT name FROM users WHERE count(*) > 1
SELECT count(*) AS n FROM users WHERE n > 1
SELECT max(count(*)) FROM users
SELECT id FROM users WHERE rank() OVER () = 1
SELECT id FROM users ORDER BY 2
SELECT id FROM users UNION SELECT * FROM users
SELECT id FROM users UNION SELECT id FROM orders ORDER BY name
SELECT id FROM users WHERE id IN (SELECT * FROM orders)
SELECT name FROM (SELECT id FROM users)
SELECT 1 FROM users u, (SELECT u.id)
WITH w(a, b) AS (SELECT 1) SELECT * FROM w
SELECT sum(total) OVER w FROM orders
SELECT sum(total) OVER "w" FROM orders WINDOW w AS ()
SELECT abs(1, 2)
SELECT year(total) FROM orders
SELECT *
SELECT 1; SELECT 2
"""
# Each is a row of "What is left out" in docs/reference/sql.md.
LEFT_OUT = """
DELETE FROM users
PRAGMA user_version
SELECT id FROM users WHERE city = "Paris"
SELECT load_extension('x')
SELECT 1 FROM users, users
SELECT id FROM main.users
SELECT * FROM (users JOIN orders)
SELECT * FROM json_each('[]')
VALUES (1)
SELECT (1, 2) = (1, 2)
SELECT (SELECT max(u.id)) FROM users u
SELECT id AS n FROM users WHERE EXISTS (SELECT n)
SELECT 1 FROM users a JOIN users b ON c.id = 1 JOIN users c
SELECT 1 FROM users WHERE id = 1 AND 0
WITH w AS (SELECT nothing_here) SELECT 1
SELECT 2 AS k GROUP BY k
SELECT rank() OVER "w" WINDOW "w" AS ()
SELECT rowid FROM users
SELECT CAST(1 AS money)
SELECT 1 -- no line end
"""


@pytest.mark.parametrize("query", lines(PREPARED))
def test_queries_as_people_write_them(shop, query):
    assert refusal(database(SHOP), query) is None
    assert shop.matches(query)


@pytest.mark.parametrize("query", lines(REFUSED))
def test_what_sqlite_refuses(shop, query):
    assert refusal(database(SHOP), query)
    assert not shop.matches(query)


@pytest.mark.parametrize("query", lines(LEFT_OUT))
def test_what_is_left_out(shop, query):
    assert refusal(database(SHOP), query) is None
    assert not shop.matches(query)


def test_no_group_is_a_constant_that_sqlite_may_take_for_a_number(shop):
    assert not shop.matches("SELECT 2 GROUP BY 1 ORDER BY rank() OVER ()")
    assert shop.matches("SELECT 2, city FROM users GROUP BY 2 ORDER BY rank() OVER ()")


def test_a_query_is_taken_exactly_if_its_names_are_in_scope():
    constraint, connection = mw.grammars.sql(TABLES), database(TABLES)
    drafter, left = Drafter(random.Random(0)), {True: 300, False: 300}
    while any(left.values()):
        query = drafter.query()
        if left[prepares := refusal(connection, query) is None]:
            left[prepares] -= 1
            assert constraint.matches(query) == prepares, query


@pytest.mark.parametrize("name", AWKWARD_NAMES)
def test_any_name_works_in_quotes(name):
    constraint, word = mw.grammars.sql({name: [name]}), quoted(name)
    assert constraint.matches(f"SELECT {word}.{word} FROM {word} WHERE {word} > 0")
    bare = f"SELECT {word} FROM {name}"
    assert not (constraint.matches(bare) and refusal(database({name: [name]}), bare))


@pytest.mark.parametrize(
    "grow",
    [
        lambda n: "SELECT " + "(" * n + "1" + ")" * n,
        lambda n: "SELECT " + "1 OR 1 AND NOT 1 = 1 + 1 * abs(" * n + "1" + ")" * n,
        lambda n: "SELECT " + "CASE WHEN 1 THEN 1 WHEN 1 THEN " * n + "1" + " END" * n,
        lambda n: "SELECT 1 FROM (" * n + "SELECT 1" + ")" * n,
        lambda n: "SELECT 1 UNION SELECT 1 WHERE 1 NOT IN (" * n + "SELECT 1" + ")" * n,
        lambda n: "WITH w AS (" * n + "SELECT 1" + ") SELECT 1" * n,
        lambda n: "SELECT 1" + " + 1" * n,
        lambda n: "SELECT 1" + " UNION SELECT 1" * n,
        lambda n: "SELECT max(1" + ", 1" * n + ")",
        lambda n: "SELECT 1 FROM users" + "".join(f", users u{at}" for at in range(n)),
        lambda n: "SELECT *" + ", *" * n + " FROM orders",
    ],
)
def test_the_largest_query_is_within_sqlites_limits(shop, grow):
    taken, not_taken = 1, 1024
    while not_taken - taken > 1:
        size = (taken + not_taken) // 2
        taken, not_taken = (size, not_taken) if shop.matches(grow(size)) else (taken, size)
    assert 3 < taken < 1023
    assert refusal(database(SHOP), grow(taken)) is None


@pytest.fixture
def connection():
    connection = sqlite3.connect(":memory:")
    connection.executescript("""
        CREATE TABLE users (id, city, name);
        INSERT INTO users VALUES (1, 'Paris', 'Al'), (2, 'L''Aquila', 'Bo'), (3, NULL, 'Cy');
        CREATE TABLE pairs (a, b, PRIMARY KEY (a, b)) WITHOUT ROWID;
        CREATE VIEW cities AS SELECT DISTINCT city AS place FROM users;
        CREATE TABLE gone (x); CREATE VIEW broken AS SELECT x FROM gone; DROP TABLE gone;
        CREATE TABLE notes (old); CREATE TEMP TABLE notes (new);
    """)
    yield connection
    connection.close()


def test_a_connection_gives_what_its_queries_can_see(connection):
    connection.row_factory, connection.text_factory = lambda cursor, row: None, bytes
    constraint = mw.grammars.sql(connection)
    columns = "id rowid a place x old new sql".split()  # noqa: SIM905
    for table in ("users", "pairs", "cities", "broken", "notes", "sqlite_master"):
        for query in (f"SELECT {column} FROM {table}" for column in columns):
            if query != "SELECT rowid FROM cities":
                assert constraint.matches(query) == (refusal(connection, query) is None), query


def test_rowid_needs_its_table_in_a_join(connection):
    constraint = mw.grammars.sql(connection)
    assert constraint.matches("SELECT users.rowid FROM users, (SELECT 1)")
    assert not constraint.matches("SELECT rowid FROM users, (SELECT 1)")
    assert not constraint.matches("SELECT (SELECT rowid FROM (SELECT 1), (SELECT 2)) FROM users")


@pytest.mark.parametrize("values", [True, {"Users": ["CITY"]}])
@pytest.mark.parametrize(
    ("query", "is_taken"),
    [
        ("SELECT id FROM users WHERE city = 'Paris'", True),
        ("SELECT id FROM users u WHERE u.city NOT IN ('L''Aquila', 'Paris')", True),
        ("SELECT id FROM users WHERE city LIKE 'Lon%' OR city = name OR id = 'x'", True),
        ("SELECT city = 'Paris' FROM users", True),
        ("SELECT id FROM users WHERE city = 'paris'", False),
        ("SELECT id FROM users WHERE city IN ('Paris', 'Rome')", False),
        ("SELECT 1 FROM (SELECT city FROM users) WHERE city != 'Al'", False),
        ("SELECT city = 'Rome' FROM users", False),
    ],
)
def test_a_string_is_one_of_its_columns_values(connection, values, query, is_taken):
    assert mw.grammars.sql(connection, values=values).matches(query) == is_taken


def test_a_pickle_needs_no_database(connection):
    stored = pickle.dumps(mw.grammars.sql(connection, values=True))
    connection.close()
    constraint = pickle.loads(stored)
    assert constraint.matches("SELECT place FROM cities WHERE place = 'Paris'")
    assert not constraint.matches("SELECT place FROM cities WHERE place = 'Rome'")
    with pytest.raises(mw.ConstraintError, match="cannot be read"):
        mw.grammars.sql(connection)


@pytest.mark.parametrize(
    ("tables", "values", "words"),
    [
        ("shop.db", False, "must be a sqlite3.Connection"),
        ({}, False, "must be a sqlite3.Connection"),
        ({"t": []}, False, "one or more names"),
        ({"t": ["a", "A"]}, False, "more than case"),
        ({"t": "ab"}, False, "list of str"),
        ({"t": ["a\0"]}, False, "no NUL"),
        ({"t": map(str, range(2001))}, False, "2,000 columns"),
        (SHOP, True, "only a sqlite3.Connection has values"),
        (SHOP, ["users"], "True, False or a dict"),
        (SHOP, {"pets": {}}, "not among the tables"),
        (SHOP, {"users": {"age": ["1"]}}, "no column"),
        (SHOP, {"users": {"id": [1]}}, "must each be a str"),
    ],
)
def test_wrong_arguments(tables, values, words):
    with pytest.raises(mw.ConstraintError, match=words):
        mw.grammars.sql(tables, values=values)


def test_too_many_values(connection):
    connection.executemany("INSERT INTO users (name) VALUES (?)", zip(map(str, range(21_000))))
    with pytest.raises(mw.LimitError, match="name fewer columns"):
        mw.grammars.sql(connection, values=True, limits=mw.Limits(grammar_size=20_000))


def test_the_package_loads_in_a_python_without_sqlite():
    code = "import sys; sys.modules['sqlite3'] = None; import maskwright.cli.commands"
    subprocess.run([sys.executable, "-c", code], check=True)
