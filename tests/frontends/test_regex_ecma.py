"""JSON Schema's `pattern`, against a JavaScript engine and the official suite."""

import json
import random
import subprocess

import pytest
from reference.expressions import decode
from support.patterns import random_pattern, short_texts
from support.shared import data_path, require_program

import maskwright as mw
from maskwright.frontends.regex import ecma_search_expr
from maskwright.ir import lexeme
from maskwright.ir.expr import Op, encode

LIMITS = mw.Limits()
SEARCH = """
const [patterns, texts] = JSON.parse(require("fs").readFileSync(0));
console.log(JSON.stringify(patterns.map(p => texts.map(t => new RegExp(p, "u").test(t)))));
"""


def found_in(pattern, texts):
    compiled = lexeme.pattern(ecma_search_expr(pattern, LIMITS))
    return [compiled.matches(text, LIMITS) for text in texts]


def assert_as_javascript(patterns, texts):
    require_program("node")
    source = json.dumps([patterns, texts]).encode()
    output = subprocess.check_output(["node", "-e", SEARCH], input=source, timeout=60)
    for pattern, expected in zip(patterns, json.loads(output), strict=True):
        assert found_in(pattern, texts) == expected, pattern


@pytest.mark.parametrize("seed", range(2))
def test_random_patterns_on_every_short_text(seed):
    rng = random.Random(seed)
    patterns = [random_pattern(rng, python=False) for _ in range(100)]
    assert_as_javascript(patterns, list(short_texts(3)))


def test_classes_hold_the_characters_that_they_do_in_javascript():
    texts = [chr(code) for code in [*range(0x180), *range(0x2000, 0x2060), 0x1680, 0x3000, 0xFEFF]]
    patterns = [".", r"\s", r"\S", r"\w", r"\D", r"\b", "[]", "[^]", r"\cJ", r"\p{Lu}", r"\P{L}"]
    assert_as_javascript([*patterns, r"\p{Script=Latin}", r"[^\p{Zs}\0]"], [*texts, "🐈"])


@pytest.mark.parametrize(
    ("pattern", "valid", "invalid"),
    [
        ("b", "abc", "ac"),
        ("^a$", "a", "a\n"),
        ("^up$|^down$", "down", "updown"),
        (r"^\u{1F408}\ud83d\udc15.$", "🐈🐕🐘", "🐈🐕"),
        (r"^[\ud83d\udc08-\ud83d\udc15]$", "🐉", "🐘"),
        ("^(?<year>[0-9]+)(?<!0+)$", "21", "20"),
        (r"^\-\_\ \é]{a}$", "-_ é]{a}", "-"),
        (r"^[\w-.]+$", "a-.", "a/"),
        (r"^[+-\d]+$", "+-1", ","),
        (r"\A(?P<n>a){,2}\z", "aa", "aaa"),
        ("(?i)^[a-z]é$", "IÉ", "ıé"),
        ("^(?i:a)b$", "Ab", "AB"),
        ("(?m)^b$", "a\rb\nc", "ab"),
    ],
)
def test_spellings_that_schemas_use(pattern, valid, invalid):
    assert found_in(pattern, [valid, invalid]) == [True, False]


@pytest.mark.parametrize(
    "pattern", ["^a$", "^a$|^b$|c", "(^a|b)c(d$|e)", "^(^a$|^b$)$", "^$", "(^|,)a"]
)
def test_anchors_at_the_ends_leave_no_look_around(pattern):
    nodes = decode(encode(ecma_search_expr(pattern, LIMITS)))
    assert not {Op.AHEAD, Op.BEHIND} & {op for op, _, _ in nodes}


@pytest.mark.parametrize(
    ("pattern", "message"),
    [
        (r"(a)\1", "column 4: a back-reference"),
        (r"(?<n>a)\k<n>", "column 8: a back-reference"),
        ("^[[:alpha:]]$", "column 2: .* POSIX"),
        (r"\h", r"column 1: \\h is no escape"),
        (r"\u{110000}", "beyond the last code point"),
    ],
)
def test_refusals(pattern, message):
    with pytest.raises(mw.ConstraintError, match=message):
        ecma_search_expr(pattern, LIMITS)


@pytest.mark.parametrize("name", ["pattern", "optional/ecmascript-regex", "optional/non-bmp-regex"])
def test_the_official_suite(name):
    path = data_path("json-schema-test-suite", "tests", "draft2020-12", f"{name}.json")
    groups = [group for group in json.loads(path.read_bytes()) if "pattern" in group["schema"]]
    assert groups
    for group in groups:
        tests = [test for test in group["tests"] if isinstance(test["data"], str)]
        found = found_in(group["schema"]["pattern"], [test["data"] for test in tests])
        assert found == [test["valid"] for test in tests], group["description"]
