import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from support.other_server import other_server

NAME = "my shop #1 %41 é.db"


def change(script):
    with closing(sqlite3.connect(NAME)) as connection:
        connection.executescript(script)


@pytest.fixture
def check(run):
    change("CREATE TABLE users (id, city); INSERT INTO users VALUES (1, 'Paris')")
    return lambda *arguments: run("check", "--sqlite", NAME, *arguments)


def test_the_database_is_read_and_left_as_it_was(check):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    query = "SELECT id FROM users WHERE city = 'Rome'"
    assert check(query) == (0, "the text is valid\n", "")
    assert check("SELECT id FROM users WHERE age")[0] == 1
    assert check("--values", "users", "city", query)[0] == 1
    assert check("--values", "users", "city", query.replace("Rome", "Paris"))[0] == 0
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["--sqlite", "missing.db"], "cannot read missing.db"),
        (["--sqlite", "."], "cannot read ."),
        (["--sqlite", "-"], "needs a file"),
        (["--sqlite", "schema.sql"], "not a database"),
        (["--sqlite", "empty.db"], "no tables"),
        (["--sqlite", NAME, "--values", "users", "age"], "no column"),
        (["--json", "--values", "users", "city"], "goes with --sqlite"),
    ],
)
def test_a_mistake_gives_one_line(run, check, arguments, words):
    files = {"schema.sql": "CREATE TABLE t (a);\n" * 50, "empty.db": ""}
    status, _, err = run("check", *arguments, files=files)
    assert status == 2 and words in err and err.count("\n") == 1
    assert not Path("missing.db").exists()


def test_a_batch_goes_on_after_new_rows_but_not_after_new_tables(run, check):
    with other_server(lambda prompt: "SELECT 1") as server:
        flags = "--sqlite", NAME, "--server", server.url, "--model", "echo", "--output", "out.jsonl"
        batch = "batch", "t.csv", "--prompt", "{text}", *flags
        assert run(*batch, files={"t.csv": "text\nHow many?\n"})[0] == 0
        change("INSERT INTO users VALUES (2, 'Rome')")
        assert run(*batch)[0] == 0
        change("CREATE TABLE pets (name)")
        assert "constraint has changed" in run(*batch)[2]
