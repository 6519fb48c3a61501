"""`explain` says where a text goes wrong, and what could stand there."""

import pytest

import maskwright as mw

END = "the end of the text"


def test_a_valid_text():
    explanation = mw.regex("a+").explain("aa")
    assert explanation
    assert str(explanation) == "the text is valid"


@pytest.mark.parametrize(
    ("pattern", "text", "position", "found", "expected"),
    [
        ("ab", "ax", 1, "x", ["'b'"]),
        ("ab", "a", 1, "", ["'b'"]),
        ("ab", "", 0, "", ["'a'"]),
        ("ab", "abc", 2, "c", [END]),
        ("a[0-9xy]?", "a!", 1, "!", ["'0' to '9'", "'x'", "'y'", END]),
        ("🐈é[🐈🐕]", "🐈é🐉", 2, "🐉", ["'🐈'", "'🐕'"]),
        ("[α-ω]", "a", 0, "a", ["characters beyond ASCII"]),
        ("a.", "a\ud800", 1, "\ud800", None),
        ("a(?!b)[a-c]", "ab", 1, "b", ["'a'", "'c'"]),
    ],
)
def test_the_place_is_in_characters(pattern, text, position, found, expected):
    explanation = mw.regex(pattern).explain(text)
    assert not explanation
    assert (explanation.position, explanation.found) == (position, found)
    assert expected in (None, list(explanation.expected))


def test_the_message_has_the_line_and_column():
    constraint = mw.json_schema({"additionalProperties": {"type": "boolean"}})
    message = str(constraint.explain('{\n  "é": true,\n  "b": trux\n}'))
    assert message == "line 3, column 11: found 'x', expected 'e'"
    assert str(mw.regex("ab").explain("a")) == f"line 1, column 2: found {END}, expected 'b'"


def test_a_repeated_key_goes_wrong_at_its_closing_quote():
    assert mw.JSON.explain('{"a": 1, "a": 2}').position == len('{"a": 1, "a')


def test_a_long_list_is_cut_short():
    explanation = mw.choice(map(chr, range(33, 127, 2))).explain(" ")
    assert len(explanation.expected) == 47
    assert str(explanation).endswith("and 23 more")


@pytest.mark.parametrize("text", [None, b"a", ["a"]])
def test_the_text_must_be_a_str(text):
    for call in (mw.JSON.explain, mw.JSON.matches):
        with pytest.raises(mw.UsageError, match="str"):
            call(text)
