import csv
import io
import json
import random

import pytest

import maskwright as mw
from maskwright.batch import rows, table
from maskwright.batch.table import Table, read_rows
from maskwright.batch.template import Template

NASTY = [*',;\t|"\n {}\\\x0c\u2028', "text"]
CELLS = [
    {"id": "1", "text": "My card, lost; é"},
    {"id": "2", "text": 'two\nlines, "quoted" {id}'},
    {"id": "3", "text": "开心 | 🐈"},
]


def written(records=None, **dialect):
    text = io.StringIO()
    records = records or [["id", "text"], *(row.values() for row in CELLS)]
    csv.writer(text, lineterminator="\n", **dialect).writerows(records)
    return text.getvalue()


def read(content, name="t.csv", columns=("id", "text"), **options):
    data = content if isinstance(content, bytes) else content.encode()
    return Table(read_rows(io.BytesIO(data), name, columns, **options), io.BytesIO(), io.BytesIO())


def cells_of(table):
    return [cells for _, cells in table.cells()]


CLEAN = written()
LINES = "".join(json.dumps({**row, "id": int(row["id"])}) + "\n" for row in CELLS)
SAME_FILE = {
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "no final line end": str.rstrip,
    "blank lines": lambda text: "\n \n" + text.replace("\n", "\n\n  \n", 1) + "\n\n",
    "accents apart": lambda text: text.replace("é", "e\u0301").replace("\\u00e9", "e\\u0301"),
}
SAME_TABLE = {
    "semicolons": written(delimiter=";"),
    "tabs": written(delimiter="\t"),
    "bars": written(delimiter="|"),
    "all quoted": written(quoting=csv.QUOTE_ALL),
    "Excel's hint": "sep=:\n" + written(delimiter=":"),
    "header in capitals": CLEAN.replace("id,text", "ID, Text ", 1),
    "spaces after separators": CLEAN.replace('1,"', '1, "').replace("3,", "3 , "),
    "rows of separators": CLEAN + ",\n,\n",
    "an empty last column": written([["id", "text", ""], *([*r.values(), ""] for r in CELLS)]),
    "pandas' index": written([["", "id", "text"], *([0, *row.values()] for row in CELLS)]),
}


@pytest.mark.parametrize(("name", "text"), [("t.csv", CLEAN), ("t.JSONL", LINES), ("-", LINES)])
@pytest.mark.parametrize("saving", SAME_FILE)
def test_how_a_file_was_saved_changes_neither_its_cells_nor_its_digest(name, text, saving):
    found = read(SAME_FILE[saving](text), name)
    assert list(found.cells()) == [[index, row] for index, row in enumerate(CELLS)]
    assert found.digest == read(text, name).digest


@pytest.mark.parametrize("saving", SAME_TABLE)
def test_tables_as_spreadsheets_write_them(saving):
    assert cells_of(read(SAME_TABLE[saving])) == CELLS


@pytest.mark.parametrize("title", ["Tickets\n\n", "Tickets,\n,\n", '"Tickets, ""all"""\n'])
def test_a_title_is_left_out_with_a_word(title):
    with pytest.warns(UserWarning, match=r"line \d is the header"):
        assert cells_of(read(title + CLEAN)) == CELLS


def test_whatever_the_csv_module_writes_is_read_back():
    rng = random.Random(0)
    for _ in range(200):
        names = ["text", *rng.sample(["a b", "c.d", "é"], rng.randint(0, 3))]
        rng.shuffle(names)
        records = [
            [f"x{''.join(rng.choices(NASTY, k=rng.randint(0, 6)))}y" for _ in names]
            for _ in range(4)
        ]
        text = written([names, *records], delimiter=rng.choice(",;\t|"))
        expected = [{"text": record[names.index("text")]} for record in records]
        assert cells_of(read(text, columns=["text"])) == expected, text


def test_one_column_keeps_its_unquoted_commas():
    found = read('text\nlost, or stolen; help\n"a\nb"\n', columns=["text"])
    assert cells_of(found) == [{"text": "lost, or stolen; help"}, {"text": "a\nb"}]


def test_the_exact_spelling_wins_over_another_case():
    assert cells_of(read("Text,text\na,b\n", columns=["text"])) == [{"text": "b"}]


def test_the_ways_out_work():
    assert cells_of(read('id\ttext\n1\t"Hi" I said\n', quotes=False))[0]["text"] == '"Hi" I said'
    assert cells_of(read("id^text\n1^a,b\n", separator="^"))[0]["text"] == "a,b"


def test_a_cell_may_be_longer_than_the_csv_module_likes():
    assert cells_of(read(f"id,text\n1,{'a' * 200_000}\n"))[0]["text"] == "a" * 200_000


def test_json_values_become_text():
    found = read('{"ID": [1.5, "é"], "text": null, "more": 1}', "t.jsonl")
    assert cells_of(found) == [{"id": '[1.5, "é"]', "text": ""}]


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("t.csv", "\n \n", "it is empty"),
        ("t.csv", "id,text\n", "a header and no rows"),
        ("t.csv", "id;body\n1;a\n", "line 1: there is no column 'text' among 'id', 'body'"),
        ("t.csv", "id,text,text\n1,a,b\n", "line 1: columns 2 and 3 are both named 'text'"),
        ("t.csv", 'id,text\n1,a\n2,"b\n3,c\n', "line 3: a cell that begins with a quote"),
        ("t.tsv", 'id\ttext\n1\t"Hi" I said\n', "line 2: .* --no-quotes"),
        ("t.csv", "key,kind\nid,text\n1,a\n", "line 1: .* line 2 has"),
        ("t.csv", "id,text,a;id;text\n1,2,3\n", "line 1: the separator could be ',' or ';'"),
        ("t.csv", "```csv\nid,text\n1,a\n```\n", "line 1: this is a Markdown code fence"),
        ("t.csv", "id,text\n1,é\n".encode("cp1252"), "line 2: this is not UTF-8"),
        ("t.csv", "id,text\n1,a\n".encode("utf-16"), "line 1: this is not UTF-8"),
        ("t.json", '[{"id": 1, "text": "a"}]', "line 1: .* is not an object"),
        ("t.json", '{\n"id": 1}', "line 1: column 2: this is not JSON"),
        ("t.jsonl", '{"id": 1, "body": "a"}', "no row can be used; line 1: there is no key 'text'"),
    ],
)
def test_what_leaves_the_table_in_doubt_is_refused(name, content, words):
    with pytest.raises((mw.UsageError, UnicodeError), match=words):
        read(content, name)


def test_a_line_past_the_limit_is_refused(monkeypatch):
    monkeypatch.setattr(table, "MOST_CHARACTERS", rows.MOST_CHARACTERS // 10_000)
    with pytest.raises(mw.UsageError, match="line 2: it has over 1,600 characters"):
        read("id,text\n" + "a" * 2000)


@pytest.mark.parametrize(
    ("name", "row", "words"),
    [
        ("t.csv", "2,lost, or stolen,x", "it has 4 cells and the header has 3"),
        ("t.csv", "stolen", "it has 1 cells"),
        ("t.csv", ",,x", "there is nothing in 'id' or 'text'"),
        ("t.jsonl", '{"id": 2, "text": "a",}', "this is not JSON"),
        ("t.jsonl", '{"id": 2}', "there is no key 'text'"),
        ("t.jsonl", '{"id": 2, "Text": 1, "TEXT": 2}', "more than one key 'text'"),
        ("t.jsonl", "[" * 5000, "nested over"),
    ],
    ids=lambda value: value[:20],
)
def test_a_bad_row_keeps_its_place(name, row, words):
    good = "1,a,x" if name == "t.csv" else '{"id": 1, "text": "a"}'
    first = "id,text,more" if name == "t.csv" else ""
    with pytest.warns(UserWarning, match="1 of 3 rows cannot be used; line 3"):
        found = read("\n".join([first, good, row, good]), name)
    ((index, fault),) = found.faults()
    assert index == 1 and fault.startswith("line 3: ") and words in fault
    assert [index for index, _ in found.cells()] == [0, 2]


def test_a_cell_is_text_whatever_braces_it_holds():
    template = Template('{{"a": {a.b}}} {x: y[0]!r} {a.b}', "--prompt")
    cells = {"a.b": "{x: y[0]!r} {{ \\1 }", "x: y[0]!r": "{0.__class__}"}
    assert template.fill(cells) == f'{{"a": {cells["a.b"]}}} {{0.__class__}} {cells["a.b"]}'


@pytest.mark.parametrize("text", ["a {", "a } b", "a {}", 'a {"b": {c}}'])
def test_a_stray_brace_is_named(text):
    with pytest.raises(mw.UsageError, match=r"--prompt: character 3: .* \{\{ or \}\}"):
        Template(text, "--prompt")
