import json
import os
import shutil
import subprocess
import sys
import tracemalloc

import pytest
from support.other_server import other_server
from support.tiny_models import tiny_model

import maskwright as mw

SCHEMA = """{
  "type": "object",
  "properties": {
    "心情": {"enum": ["开心", "no"]}
  },
  "required": ["心情"],
  "additionalProperties": false
}
"""
YAML = """# A mood.
type: object
properties:
  心情:
    enum: [开心, no]
required: [心情]
additionalProperties: false
"""
SOURCES = [
    ("--schema", "mood.json", SCHEMA),
    ("--schema", "mood.YAML", YAML),
    ("--grammar", "mood.lark", 'start: "{\\"心情\\": \\"" MOOD "\\"}"\nMOOD: "开心"\n  | "no"\n'),
    ("--grammar", "mood.gbnf", 'root ::= "{\\"心情\\": \\"" mood "\\"}"\nmood ::= "开心" | "no"\n'),
    (
        "--grammar",
        "mood.ebnf",
        'root ::= "{\\"心情\\": " mood "}"\nmood ::= Regex("\\"(开心|no)\\"")\n',
    ),
    (
        "--grammar",
        "guided.lark",
        '%llguidance {\n}\nstart: "{\\"心情\\": " a-mood "}"\n'
        'a-mood[capture]: %json {\n  "enum": ["开心", "no"]\n}\n',
    ),
]
SAVINGS = {
    "clean": lambda text: text,
    "byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text[:-1].replace("\n", "\r") + "\n",
    "no final newline": str.rstrip,
}


@pytest.mark.parametrize(("flag", "name", "text"), SOURCES, ids=[name for _, name, _ in SOURCES])
@pytest.mark.parametrize("saving", SAVINGS)
def test_files_as_people_save_them(run, flag, name, text, saving):
    files = {name: SAVINGS[saving](text), "text": SAVINGS[saving]('{"心情": "no"}\n')}
    assert run("check", flag, name, files=files) == (0, "the constraint compiles\n", "")
    assert run("check", flag, name, "--file", "text") == (0, "the text is valid\n", "")
    assert run("check", flag, name, "-", stdin='{"心情": "开"}\n') == (
        1,
        "line 1, column 10: found '\"', expected '心'\n",
        "",
    )


def test_a_final_line_end_is_kept_where_the_constraint_wants_it(run):
    assert run("check", "--regex", r"a\n", "-", stdin="a\n")[0] == 0
    assert run("check", "--regex", "a", "a\n")[0] == 1


@pytest.mark.parametrize(
    ("scalar", "value"),
    [
        *[(text, text) for text in ("on", "No", "2024-01-01", "12:30", "1_000", "=", "开心")],
        *[("010", 10), ("0x1F", 31), ("1e3", 1000), ("+.5", 0.5), ("~", None), ("True", True)],
        *[("'1'", "1"), ("!!str 1", "1"), ("{200: a}", {"200": "a"})],
        ("{&x a: *x, b: [], c: {}}", {"a": "a", "b": [], "c": {}}),
        ("[&x {a: 1, b: 1}, {b: 2, <<: *x}]", [{"a": 1, "b": 1}, {"b": 2, "a": 1}]),
    ],
)
def test_yaml_scalars_mean_what_they_do_in_json_schema(scalar, value):
    from maskwright.cli.yaml_source import read_yaml

    assert json.loads(read_yaml(f"const: {scalar}").json) == {"const": value}


def test_flags_reach_the_constraint(run):
    files = {
        "s.json": '{"properties": {"a": {"$ref": "urn:x"}}}',
        "x.yaml": "type: integer",
        "g.lark": 'start: "x"\nother: "a" "b"\n%ignore " "',
    }
    schema = ("check", "--schema", "s.json", "--resource", "urn:x", "x.yaml")
    assert run(*schema, '{"a": 1, "b": 2}', files=files)[0] == 0
    assert run(*schema, '{"a": true}')[0] == 1
    assert run(*schema, "--no-extra-keys", '{"a": 1, "b": 2}')[0] == 1
    assert run("check", "--json", "--whitespace", "compact", "[1, 2]")[0] == 1
    assert run("check", "--json", "--whitespace", "2", "[\n  1\n]")[0] == 0
    grammar = ("check", "--grammar", "g.lark", "--start", "other")
    assert run(*grammar, "ab")[0] == 0
    assert run(*grammar, "--separate-words", "ab")[0] == 1


def test_python_and_other_indented_texts(run):
    assert run("check", "--python", "if a:\n  b")[0] == 0
    assert run("check", "--python", "if a:\nb")[0] == 1
    tree = 'start: "a" _NL [_INDENT start _DEDENT]\n_NL: /\\n */\n%declare _INDENT _DEDENT'
    grammar = ("check", "--grammar", "g.lark", "--indenter")
    assert run(*grammar, "_NL", "a\n a\n", files={"g.lark": tree})[0] == 0
    assert run(*grammar, "_NL", "a\na\n")[0] == 1
    assert "g.lark: the grammar has no terminal _NEWLINE" in run(*grammar, "_NEWLINE")[2]


@pytest.mark.parametrize(
    ("name", "content", "place"),
    [
        ("x.yaml", "title: x\ntype: text", "x.yaml: line 2: "),
        ("x.json", "{\n[", "x.json: urn:x line 2"),
    ],
)
def test_a_mistake_in_a_resource_is_named_with_its_own_file(run, name, content, place):
    files = {"s.json": '{"$ref": "urn:x"}', name: content}
    status, _, err = run("check", "--schema", "s.json", "--resource", "urn:x", name, files=files)
    assert status == 2 and err.startswith(f"maskwright: error: {place}")


@pytest.mark.parametrize(
    ("name", "content", "start"),
    [
        (
            "s.yaml",
            "type: object\npropertes: {}",
            "s.yaml: line 2: #/propertes: 'propertes' is not",
        ),
        (
            "s.yaml",
            "anyOf:\n- type: string\n- type: null",
            "s.yaml: line 3: #/anyOf/1/type: a null",
        ),
        (
            "s.json",
            '{"type": "null",\n"type": "string"}',
            "s.json: line 2, column 1: the key 'type'",
        ),
    ],
)
def test_a_likely_mistake_gets_one_line(run, name, content, start):
    status, out, err = run("check", "--schema", name, files={name: content})
    assert (status, out) == (0, "the constraint compiles\n")
    assert err.startswith(f"maskwright: warning: {start}") and err.count("\n") == 1


def test_yaml_is_not_held_once_for_each_level():
    from maskwright.cli.yaml_source import read_yaml

    text = "[" * 150 + '"' + "a" * 100_000 + '"' + "]" * 150
    tracemalloc.start()
    try:
        assert read_yaml(text).json == text
        assert tracemalloc.get_traced_memory()[1] < 20 * len(text)
    finally:
        tracemalloc.stop()


BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("s.json", '{\n"type": "object",\ntitle}', "line 3"),
        ("s.json", '{\n\t"properties": {\n\t\t"a/b": {\n\t\t\t"type": "text"}}}', "line 4"),
        ("s.json", '{\n"title": "é"}'.encode("cp1252"), "line 2: this is not UTF-8"),
        ("s.json", "", "line 1, column 1: the schema is not JSON: it is empty"),
        ("s.json", '{"type": "string",\r\n}', "line 1, column 18: the schema is not JSON: a trail"),
        (
            "s.yaml",
            "```yaml\ntype: string\n```",
            "line 1, column 1: this is not YAML: this is a Ma",
        ),
        ("s.yaml", "type:\xa0object\nproperties: {}", "line 1, column 6: a no-break space"),
        ("g.lark", '```lark\nstart: "a"\n```', "line 1, column 1: this is a Markdown code fence"),
        ("g.gbnf", '```\nroot ::= "a"\n```', "line 1, column 1: this is a Markdown code fence"),
        ("s.json", b"{" + b"\r\n" * 9000 + b'"\xe9"', "line 9001: this is not UTF-8"),
        ("s.json", " " * 8_000_001, "source_size"),
        ("s.json", json.dumps({"properties": {"🐈": {"type": "text"}}}, indent=1), "line 4"),
        ("s.yaml", "type: object\n!!int 1: a\n", "line 2, column 1: the tag"),
        ("s.yaml", "items: !!str {}", "line 1, column 8: the tag"),
        (
            "s.yaml",
            "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}' * (n > 0)}]\n" for n in range(2000)),
            "nest",
        ),
        ("s.json", "[" * 50_000, "nest"),
        ("s.yaml", "properties:\n  a:\n    minLength: many\n", "line 3"),
        ("s.yaml", "type: object\n  properties: {}\n", "line 2"),
        ("s.yaml", "type: object\ntype: array\n", "line 2, column 1: the key 'type' is repeated"),
        ("s.yaml", "type: object\n---\ntype: array\n", "line 2"),
        ("s.yaml", "items: &a\n  items: *a\n", "use $ref"),
        ("s.yaml", "type: object\ntitle: \x00", "line 2"),
        ("s.yaml", "title: 开心\nproperties:\n\ta: {}\n", "use spaces here, not a tab"),
        ("s.yaml", "maximum: .inf", "line 1"),
        ("s.yaml", "# nothing\n", "empty"),
        ("s.yaml", "[" * 50_000, "nest"),
        ("s.yaml", BOMB, "grammar_size"),
        ("s.yaml", "examples:\n" + "- 1\n" * 500_000, "keys and values; give it as JSON"),
        ("g.lark", 'start: a\na: "x" )\n', "line 2, column 8"),
        ("g.gbnf", 'root ::= a\na ::= "x" missing\n', "line 2, column 11"),
        ("g.txt", "", ".lark, .gbnf or .ebnf"),
    ],
    ids=lambda value: repr(value)[:30],
)
def test_a_mistake_in_a_file_is_named_with_its_line(run, name, content, words):
    flag = "--schema" if name.startswith("s") else "--grammar"
    status, out, err = run("check", flag, name, files={name: content})
    assert (status, out) == (2, "")
    assert err.startswith(f"maskwright: error: {name}: ") and words in err and err.count("\n") == 1


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ([], "COMMAND"),
        (["check"], "--schema"),
        (["check", "--schema", "missing.json"], "cannot read missing.json"),
        (["check", "--regex", "("], "--regex"),
        (["check", "--regex", "a", "--choice", "b"], "not allowed with"),
        (["check", "--regex", "a", "--no-formats"], "--no-formats goes with --schema"),
        (["generate", "Hi"], "--model"),
        (["generate", "Hi", "--model", "./missing", "--image", "a.png"], "cannot read the image"),
        (["generate", "Hi", "--model", "x", "--image", "a.png", "--no-chat"], "--image needs"),
        (["generate", "Hi", "--server", "x", "--device", "cpu"], "does not go with --server"),
        (["generate", "Hi", "--server", "x", "--api-key-env", "NOT SET"], "environment variable"),
        (["generate", "Hi", "--model", "./missing"], "cannot load the model"),
        (["generate", "Hi", "--model", "x", "--max-tokens", "-1"], "max_tokens"),
    ],
)
def test_a_mistake_gives_one_line(run, arguments, words):
    status, out, err = run(*arguments)
    assert (status, out) == (2, "") and words in err and err.count("\n") == 1


@pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")
def test_generate_prints_what_the_library_writes(run, model_folder):
    output, flags = mw.regex(r"[a-z ]+\."), ["--regex", r"[a-z ]+\.", "--max-tokens", "4"]
    expected = tiny_model("smollm2").generate("Hi", output, max_tokens=4)
    status, out, err = run("generate", "-", "--model", model_folder, *flags, stdin="Hi\n")
    assert (status, out) == (0, expected + "\n")
    assert "maskwright: warning: the answer was closed early" in err
    assert run("generate", "Hi", "--model", model_folder, *flags, "--stream")[:2] == (0, out)
    status, out, err = run(
        "generate", "Hi", "--model", model_folder, *flags, "--no-finish-in-budget"
    )
    assert (status, out) == (2, "") and "cut off" in err


def test_trace_prints_a_table_and_writes_a_page(run, model_folder, tmp_path):
    flags = ["--choice", "🐈", "--system", "Be brief.", "--html", "trace.html"]
    status, out, _ = run("trace", "Hi", "--model", model_folder, *flags)
    assert status == 0 and "🐈(1/" in out and "forced" in out
    assert "🐈(1/" in (tmp_path / "trace.html").read_text(encoding="utf-8")


def test_generate_on_a_server_with_an_image(run):
    from PIL import Image

    Image.new("RGB", (2, 2)).save("a.png")
    with other_server(lambda parts: " ".join(part["type"] for part in parts)) as server:
        flags = "--server", server.url, "--image", "a.png", "--image", "a.png", "--min-p", "0.1"
        for more in ([], ["--stream"]):
            found = run("generate", "Hi", *flags, "--temperature", "1", *more)
            assert found == (0, "image_url image_url text\n", "")
        assert run("generate", "Hi", *flags[:4], "--choice", "cat")[0] == 2
    assert server.bodies[0]["min_p"] == 0.1


def test_an_image_is_not_dropped_by_a_model_that_reads_only_text(run, model_folder):
    from PIL import Image

    Image.new("RGB", (2, 2)).save("a.png")
    status, out, err = run("generate", "Hi", "--model", model_folder, "--image", "a.png")
    assert (status, out) == (2, "") and "image" in err


def test_check_gives_the_smallest_budget_for_a_model(run, model_folder):
    status, out, _ = run("check", "--regex", "[0-9]{9}", "--model", model_folder)
    assert status == 0 and out.endswith("--max-tokens 9\n")


def test_weights_that_were_cut_short_give_one_line(run, model_folder, tmp_path):
    shutil.copytree(model_folder, tmp_path / "cut")
    os.truncate(tmp_path / "cut" / "model.safetensors", 1000)
    status, out, err = run("generate", "Hi", "--model", "cut")
    assert (status, out) == (2, "") and "cannot load the model" in err and err.count("\n") == 1


@pytest.mark.skipif(not os.path.exists("/dev/full"), reason="needs a device that is always full")
def test_a_full_disk_is_not_taken_for_a_text_that_does_not_fit():
    with open("/dev/full", "wb") as full:
        command = [sys.executable, "-m", "maskwright", "check", "--json", "1"]
        done = subprocess.run(command, stdout=full, stderr=subprocess.PIPE)
    assert done.returncode == 2
    assert done.stderr.startswith(b"maskwright: error: ") and done.stderr.count(b"\n") == 1


def test_it_reads_and_writes_utf8_under_an_ascii_locale():
    locale = {"LC_ALL": "C", "PYTHONCOERCECLOCALE": "0", "PYTHONUTF8": "0"}
    done = subprocess.run(
        [sys.executable, "-m", "maskwright", "check", "--choice", "开心", "开🐈"],
        env=os.environ | locale,
        capture_output=True,
    )
    assert done.returncode == 1
    assert done.stdout.decode() == "line 1, column 2: found '🐈', expected '心'\n"
