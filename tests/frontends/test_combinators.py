import itertools
import pickle
import re

import pytest

import maskwright as mw

CONTROLS = {"<|go|>": 256, "<|to|>": 257, "<eos>": 258}
BYTES = [bytes([byte]) for byte in range(256)]
VOCABULARY = mw.Vocabulary.from_bytes(
    [*BYTES, None, None, None, b"<think>"], special_tokens=CONTROLS, stop_tokens=[258]
)


def texts(alphabet, most):
    for length in range(most + 1):
        yield from map("".join, itertools.product(alphabet, repeat=length))


def takes(constraint, *pieces):
    tokens = [
        t for piece in pieces for t in (piece.encode() if isinstance(piece, str) else [piece])
    ]
    matcher = constraint.compile(VOCABULARY).matcher()
    return matcher.accept_all(tokens) and matcher.is_complete()


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda: mw.sequence(), ""),
        (lambda: mw.sequence("a", mw.regex("[ab]*"), "", "b"), "a[ab]*b"),
        (lambda: mw.one_of("ab", mw.repeat("b"), ""), "ab|b*"),
        (lambda: mw.repeat(mw.regex("a?"), at_least=2, at_most=3), "a{0,3}"),
        (lambda: mw.repeat("a", separator=","), "(a(,a)*)?"),
        (lambda: mw.repeat("a", at_least=2, at_most=3, separator=mw.regex(",?")), "a(,?a){1,2}"),
        (lambda: mw.repeat(mw.regex("a?"), at_most=2, separator=","), "a?(,a?)?"),
        (lambda: mw.repeat("a", at_most=0, separator=","), ""),
        (lambda: mw.repeat(mw.text_until(","), at_least=2, at_most=2), "([ab]*,){2}"),
    ],
)
def test_agrees_with_re(make, expected):
    constraint = make()
    for text in texts("ab,", 6):
        assert constraint.matches(text) == bool(re.fullmatch(expected, text)), text


@pytest.mark.parametrize("marker", ["a", "aa", "ab", "aba", "aabaa", "abab"])
def test_text_until_ends_at_the_first_marker(marker):
    constraint = mw.text_until(marker)
    for text in texts("ab", 9):
        first = text.find(marker)
        assert constraint.matches(text) == (0 <= first == len(text) - len(marker)), text


def test_text_until_counts_tokens():
    constraint = mw.text_until("END", max_tokens=2)
    assert takes(constraint, 259, 259, "END")
    assert not takes(constraint, "abc", "END")
    assert not takes(mw.text_until("END", max_tokens=0), "a", "END")


def test_a_control_token_in_a_marker_stands_for_the_token():
    constraint = mw.sequence(mw.text_until("<|go|>on<|to|>"), "!")
    assert takes(constraint, "hi", 256, "on", 257, "!")
    assert not takes(constraint, "hi<|go|>on<|to|>!")
    assert not takes(constraint, 257, 256, "on", 257, "!")
    assert constraint.matches("hi<|go|>on<|to|>!")
    assert takes(mw.text_until("<|other|>"), "hi<|other|>")


def test_special_tokens():
    assert takes(mw.sequence(mw.special_token("<|go|>"), mw.special_token(257)), 256, 257)
    assert takes(mw.special_token("<think>"), 259)
    assert not takes(mw.special_token("<think>"), "<think>")
    for missing in ("<|missing|>", 1000):
        with pytest.raises(mw.ConstraintError, match=re.escape(str(missing))):
            mw.special_token(missing).compile(VOCABULARY)


def test_one_of_gives_the_value_of_the_option_that_fits():
    constraint = pickle.loads(pickle.dumps(mw.one_of(list[int], "none", mw.JSON)))
    assert [constraint.parse(text) for text in ("[1]", "none", "null")] == [[1], "none", None]


def test_a_schema_stands_in_a_sequence():
    constraint = mw.sequence("```json\n", mw.json_schema({"type": "array", "maxItems": 1}), "\n```")
    assert constraint.matches("```json\n[{}]\n```")
    assert not constraint.matches("```json\n[1, 2]\n```")


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: mw.one_of(), "at least one"),
        (lambda: mw.sequence("a", ["b"]), "part 1"),
        (lambda: mw.sequence("\ud800"), "surrogate"),
        (lambda: mw.repeat("a", at_least=-1), "at_least"),
        (lambda: mw.repeat("a", at_least=2, at_most=1), "at_most"),
        (lambda: mw.text_until(""), "marker"),
        (lambda: mw.text_until("\ud800"), "surrogate"),
        (lambda: mw.text_until("a", max_tokens=1.5), "max_tokens"),
        (lambda: mw.special_token(True), "name"),
        (lambda: mw.special_token(-1), "ids"),
    ],
)
def test_mistakes_are_named(make, message):
    with pytest.raises(mw.ConstraintError, match=message):
        make()


def test_limits():
    with pytest.raises(mw.LimitError, match="compile_work"):
        mw.text_until("a" * 1_000_000)
    constraint = "a"
    with pytest.raises(mw.LimitError, match="nesting"):
        for _ in range(50_000):
            constraint = mw.sequence(constraint, constraint)
    assert mw.repeat("a", at_most=10**9, separator=",").matches("a,a")


@pytest.mark.parametrize(("make", "text"), [(mw.lark, "start: x"), (mw.gbnf, "root ::= x")])
def test_a_marker_keeps_its_control_tokens_inside_a_grammar(make, text):
    constraint = make(text, rules={"x": mw.text_until("<|go|>on<|to|>")})
    assert takes(constraint, "a", 256, "on", 257)
    assert not takes(constraint, "a<|go|>on<|to|>")


@pytest.mark.parametrize(
    ("make", "arguments"),
    [
        (mw.lark, ['start: "a"']),
        (mw.gbnf, ['root ::= "a"']),
        (mw.from_type, [int]),
        (mw.sequence, []),
        (mw.one_of, [mw.JSON]),
        (mw.repeat, [mw.JSON]),
        (mw.text_until, ["a"]),
        (mw.special_token, [1]),
        (mw.reasoning, [mw.JSON]),
        (mw.tool_calls, [[{"name": "f"}]]),
        (mw.structural_tag, [{"type": "any_text"}]),
        (mw.grammars.arithmetic, []),
        (mw.grammars.csv, [["a"]]),
        (mw.grammars.sql_select, [{"a": ["b"]}]),
    ],
)
def test_limits_of_the_wrong_type_are_named(make, arguments):
    with pytest.raises(mw.UsageError, match="limits must be"):
        make(*arguments, limits=None)


def test_many_tokens_are_named_at_once():
    names = ["<|go|>", "<think>", "a"] * 2000
    constraint = mw.structural_tag({"type": "exclude_token", "exclude_tokens": names})
    assert takes(constraint, "b")
    assert not takes(constraint, "a")
    assert not takes(constraint, 259)


@pytest.mark.parametrize(
    "make",
    [
        lambda value: mw.tool_calls([{"name": "f"}], format=value),
        lambda value: mw.tool_calls([{"name": "f"}], parallel=value),
        lambda value: mw.lark('start: "a"', start=value),
        lambda value: mw.lark('start: "a"', import_from=value),
        lambda value: mw.gbnf('root ::= "a"', start=value),
        lambda value: mw.text_until(value),
        lambda value: mw.repeat("a", at_least=value, at_most=1),
        lambda value: mw.grammars.arithmetic(operators=[value]),
        lambda value: mw.grammars.csv({"a": value}),
        lambda value: mw.grammars.csv(["a"], delimiter=value),
        lambda value: mw.grammars.csv(["a"], min_rows=value, max_rows=1),
    ],
)
def test_a_wrong_argument_that_python_cannot_print_is_refused(make):
    deep = []
    for _ in range(100_000):
        deep = [deep]
    for value in (10**5000, deep):
        with pytest.raises((mw.ConstraintError, mw.UsageError)):
            make(value)
