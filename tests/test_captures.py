"""Spans say which bytes of a text, finished or not, are which part of its value."""

import json
import random

import pytest
from reference.matcher import ReferenceMatcher
from support.walks import random_walk

import maskwright as mw

BYTES = mw.Vocabulary.from_bytes(
    [*(bytes([byte]) for byte in range(256)), None, None],
    special_tokens={"<|a|>": 256, "<|b|>": 257},
)
TOOLS = [{"name": name, "parameters": {"type": "object"}} for name in ("f", 'é"')]
CALL = '<tool_call>{"name": "f", "arguments": {"a/b": [1, "猫"]}}</tool_call>'
CONSTRAINTS = {
    "json": mw.JSON,
    "one_of": mw.one_of("none", list[int], mw.json_schema({"items": {"type": "number"}}), mw.JSON),
    "reasoning": mw.reasoning(
        mw.one_of(dict[str, list[bool]], mw.regex(r" ?\{a*")), end="aba", max_tokens=3
    ),
    "hermes": mw.reasoning(mw.tool_calls(TOOLS, tool_choice="required"), max_tokens=3),
    "mistral": mw.tool_calls(TOOLS, format="mistral", tool_choice="required"),
}


def whole(constraint, text):
    reader = constraint._span_reader()
    assert reader.feed(text.encode())
    return reader.spans(whole=True)


def unfinished(constraint, text):
    reader = constraint._span_reader()
    assert reader.feed(text.encode())
    return [(span.name, span.text, span.is_finished) for span in reader.spans().walk()][1:]


def outline(root):
    return [(span.name, span.path, span.start, span.end, span.is_finished) for span in root.walk()]


def texts(constraint, count=40):
    compiled, rng = constraint.compile(BYTES), random.Random(0)
    for _ in range(count):
        tokens = random_walk(compiled.matcher(max_tokens=200), BYTES, rng, wander=100)
        yield bytes(tokens).decode()


def follow(value, path):
    for step in path:
        value = getattr(value, step) if isinstance(value, mw.ToolCall) else value[step]
    return value


def count_members(value):
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return sum(1 + count_members(member) for member in inner)


def test_pointers_lead_into_the_value():
    constraint = mw.reasoning(mw.one_of(int, mw.tool_calls(TOOLS)))
    root = whole(constraint, f"<think>Hm.</think>\n\nSo: {CALL}{CALL}")
    spans = [(span.name, span.pointer, span.text) for span in root.walk()]
    assert spans[1:10] == [
        ("thinking", None, "Hm."),
        ("answer", "", f"So: {CALL}{CALL}"),
        ("option", "", f"So: {CALL}{CALL}"),
        ("call", "/0", CALL),
        ("name", "/0/name", '"f"'),
        ("arguments", "/0/arguments", '{"a/b": [1, "猫"]}'),
        ("field", "/0/arguments/a~1b", '[1, "猫"]'),
        ("item", "/0/arguments/a~1b/0", "1"),
        ("item", "/0/arguments/a~1b/1", '"猫"'),
    ]
    assert spans[-1] == ("item", "/1/arguments/a~1b/1", '"猫"')


def test_nothing_within_a_sequence_is_part_of_its_value():
    root = whole(mw.sequence(mw.reasoning(list[int]), "!"), "</think>[1]!")
    assert [span.pointer for span in root.walk()] == ["", None, None, None, None]


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_each_json_span_holds_what_its_path_leads_to(name):
    constraint, checked = CONSTRAINTS[name], 0
    for text in texts(constraint):
        try:
            value = constraint.parse(text)
        except mw.OutputError as error:
            assert "too large for a float" in str(error)
            continue
        for span in whole(constraint, text).walk():
            assert span.is_finished
            if span.is_json:
                assert json.loads(span.text) == follow(value, span.path)
                assert len(list(span.walk())) == 1 + count_members(json.loads(span.text))
                checked += 1
    assert checked > 10


@pytest.mark.parametrize("name", CONSTRAINTS)
def test_a_growing_text_gives_what_each_beginning_does_and_keeps_its_word(name):
    constraint = CONSTRAINTS[name]
    for text in texts(constraint, 12):
        data, reader = text.encode(), constraint._span_reader()
        final = outline(whole(constraint, text))
        for end in range(1, len(data) + 1):
            fresh = constraint._span_reader()
            assert reader.feed(data[end - 1 : end]) and fresh.feed(data[:end])
            root = reader.spans()
            assert outline(root) == outline(fresh.spans())
            certain = [root]
            for span in certain:
                certain += [child for child in span.children if child.is_certain]
                known = (span.name, span.path, span.start, span.end)[: 3 + span.is_finished]
                assert any(entry[: len(known)] == known for entry in final)
        assert outline(reader.spans(whole=True)) == final


def test_what_is_finished_in_an_unfinished_text():
    assert unfinished(mw.JSON, '[true, "a\\"", {"k": 12') == [
        ("item", "true", True),
        ("item", '"a\\""', True),
        ("item", '{"k": 12', False),
        ("field", "12", False),
    ]
    thinks = mw.reasoning(list[str])
    assert unfinished(thinks, "<think>a</th") == [("thinking", "a", False)]
    assert unfinished(thinks, '<think>a</think>\n["b') == [
        ("thinking", "a", True),
        ("answer", '["b', False),
        ("item", '"b', False),
    ]


def test_an_option_is_uncertain_while_another_may_fit():
    reader = mw.one_of(list[int], list[float])._span_reader()
    reader.feed(b"[1, 2")
    (option,) = reader.spans().children
    assert (option.label, option.is_certain, len(option.children)) == (0, False, 2)
    reader.feed(b".5")
    (option,) = reader.spans().children
    assert (option.label, option.is_certain, option.children[1].text) == (1, True, "2.5")
    assert reader.spans(whole=True) is None


def test_a_character_that_is_not_yet_whole_is_left_out():
    reader = mw.JSON._span_reader()
    reader.feed('["a猫'.encode()[:-1])
    assert reader.spans().children[0].text == '"a'


def test_the_value_is_that_of_the_first_option_that_fits():
    rng = random.Random(0)
    pool = [mw.from_type(kind) for kind in (int, float, bool, list[int], set[int], str)]
    pool += [mw.regex(r"[\d.]+"), mw.regex(""), mw.reasoning(int, end="1"), mw.one_of(bool, "1")]
    for _ in range(40):
        options = rng.sample(pool, 4)
        constraint = mw.one_of(*options)
        for text in ("1", "11", "1.5", "true", "[1, 2]", "[1, 1]", '"1"', ""):
            if first := next((option for option in options if option.matches(text)), None):
                assert repr(constraint.parse(text)) == repr(first.parse(text))
            else:
                with pytest.raises(mw.OutputError):
                    constraint.parse(text)


def test_options_that_nothing_reads_may_be_empty_in_a_loop():
    assert mw.one_of(mw.repeat(mw.one_of("", "a")), int).parse("aa") == "aa"


def test_a_token_given_by_id_shows_in_an_output_by_name():
    token = mw.special_token(256)
    assert mw.one_of(token, int)._parse("<|a|>") == "<|a|>"
    assert mw.one_of(token, int)._parse("12") == 12
    thinks = mw.reasoning(mw.one_of(token, int))
    assert thinks._parse_with_thinking("<think>Hm</think>\n<|a|>") == ("<|a|>", "Hm")
    assert thinks.parse("</think><[256]>") == "<[256]>"
    with pytest.raises(mw.OutputError):
        thinks.parse("</think><|a|>")


@pytest.mark.parametrize(
    "constraint", [mw.JSON, mw.one_of("a", mw.regex("b")), mw.sequence(mw.one_of(int, bool))]
)
def test_an_output_is_not_matched_again_where_no_capture_is_needed(constraint):
    assert constraint._parse("1.5") in (1.5, "1.5")


@pytest.mark.parametrize(
    "constraint", [mw.from_type(list[int]), mw.one_of(list[int], "no"), mw.regex(r"\[1,\n \d\]")]
)
def test_parse_says_where_a_text_goes_wrong(constraint):
    with pytest.raises(mw.OutputError, match="line 2, column 2: found 'x', expected") as caught:
        constraint.parse("[1,\n x]")
    assert caught.value.text == "[1,\n x]"
    with pytest.raises(mw.OutputError, match="found the end of the text"):
        constraint.parse("[1,")
    with pytest.raises(mw.UsageError, match="must be a str"):
        constraint.parse(b"[1]")


def test_captures_do_not_count_as_rules():
    labels = [str(number) for number in range(50)]
    assert mw.one_of(*labels, limits=mw.Limits(grammar_size=51)).parse("7") == "7"


@pytest.mark.parametrize(
    "constraint",
    [
        mw.one_of(mw.one_of("a", ""), mw.reasoning(mw.one_of("b"), end="/", max_tokens=0)),
        mw.sequence(mw.reasoning(bool, end="/", max_tokens=2), mw.repeat(mw.one_of("", "a"))),
        mw.tool_calls([{"name": "f"}], format="mistral-v11", tool_choice="required"),
    ],
)
def test_captures_change_no_mask(constraint):
    matcher = constraint.compile(BYTES).matcher()
    reference = ReferenceMatcher(constraint._program, BYTES)
    for seed in range(3):
        rng, steps = random.Random(seed), 0
        while steps < 40 and (allowed := matcher.allowed_tokens()):
            assert set(allowed) == set(reference.allowed_tokens())
            token = rng.choice(allowed)
            assert matcher.accept(token) and reference.accept(token)
            steps += 1
        assert matcher.is_complete() == reference.is_complete()
        matcher.reset()
        reference.rollback(steps)
