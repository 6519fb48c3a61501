"""Formats that are learned from a template, or named. What a template writes is the oracle."""

import datetime
import json
import pickle
import random
from decimal import Decimal

import jinja2
import jsonschema
import pytest
from support.chat_templates import JSON_CALL, STYLES, THINKER, chat_template
from support.tool_arguments import BYTES, SCHEMA, random_text, random_value

import maskwright as mw
from maskwright.frontends.tools.families import FAMILIES
from maskwright.models.partial import PartialValues
from maskwright.templates import sandbox

TOOLS = [{"name": name, "parameters": SCHEMA} for name in ("find", "find_all")]


def written(style, calls, text=""):
    environment = jinja2.Environment(trim_blocks=True, lstrip_blocks=True)
    environment.filters["tojson"] = lambda value: json.dumps(value, ensure_ascii=False)
    show = environment.filters["tojson"] if style == "arguments as text" else dict
    listed = [
        {"id": f"call_{number}", "function": {"name": name, "arguments": show(arguments)}}
        for number, (name, arguments) in enumerate(calls)
    ]
    message = {"role": "assistant", "content": text, "tool_calls": listed}
    turn = environment.from_string(STYLES[style]).render(messages=[message])
    return turn.removeprefix("<|im_start|>assistant\n").removesuffix("<|im_end|>\n")


def read(constraint, text):
    return [(call.name, call.arguments) for call in constraint.parse(text)]


def one_tool(properties, required=(), **options):
    schema = {"type": "object", "properties": properties, "required": list(required)}
    return mw.tool_calls([{"name": "f", "parameters": schema}], tool_choice="required", **options)


@pytest.mark.parametrize("style", STYLES)
def test_what_a_template_writes_is_read_back(style):
    rng = random.Random(style)
    required = mw.tool_calls(TOOLS, template=STYLES[style], tool_choice="required")
    free = pickle.loads(pickle.dumps(mw.tool_calls(TOOLS, template=STYLES[style])))
    for _ in range(12):
        calls = [(rng.choice(TOOLS)["name"], random_value(SCHEMA, rng)) for _ in range(3)]
        del calls[rng.randint(1, 3) :]
        text = written(style, calls)
        assert read(required, text) == read(free, text) == calls
    assert free.parse("Nothing to call.") == "Nothing to call."
    assert not required.matches("Nothing to call.")
    if style != "pythonic":
        assert read(free, written(style, calls, "Let me look.")) == calls


@pytest.mark.parametrize("style", STYLES)
def test_arguments_are_held_to_their_schema(style):
    constraint = mw.tool_calls(TOOLS, template=STYLES[style], parallel=False)
    good = {"text": "a"}
    assert read(constraint, written(style, [("find", good)])) == [("find", good)]
    wrong = [{"count": 5001}, {"code": "A-1"}, {"unit": "K"}, {"more": 1}, {"origin": {}}]
    for calls in [
        *([("find", good | each)] for each in [*wrong, {"tags": list("abcd")}]),
        [("find", {})],
        [("lose", good)],
        [("find", good), ("find", good)],
    ]:
        assert not constraint.matches(written(style, calls)), calls


@pytest.mark.parametrize("form", [*STYLES, *FAMILIES])
def test_walks_are_read_as_valid_calls(form):
    options = {"template": STYLES[form]} if form in STYLES else {"format": form}
    constraint = mw.tool_calls(TOOLS, tool_choice="required", **options)
    compiled, rng = constraint.compile(BYTES), random.Random(form)
    for _ in range(2):
        calls = constraint.parse(random_text(compiled, rng))
        assert calls
        for call in calls:
            jsonschema.validate(call.arguments, SCHEMA)


@pytest.mark.parametrize("style", STYLES)
def test_partial_arguments_only_grow(style):
    arguments = {"text": 'é "b"\n\n<c', "count": 123, "tags": ["xy", "z"], "origin": {"x": 1.5}}
    stream = PartialValues(mw.tool_calls(TOOLS, template=STYLES[style]))
    values = [
        value[0]["arguments"]
        for character in written(style, [("find", arguments)])
        for value in stream.after(character)
        if "arguments" in value[0]
    ]
    assert values[-1] == arguments
    texts = {value["text"] for value in values if "text" in value}
    assert len(texts) > 5
    assert all(map(arguments["text"].startswith, texts))
    assert {value["count"] for value in values if "count" in value} == {123}


def test_ids_are_read():
    constraint = mw.tool_calls(TOOLS, template=STYLES["json with ids"])
    calls = constraint.parse(written("json with ids", [("find", {"text": ""})] * 2))
    assert [call.id for call in calls] == ["call_0", "call_1"]


@pytest.mark.parametrize("style", ["tags", "tags around Python", "pythonic", "braces"])
def test_values_of_any_type_and_unlisted_keys(style):
    constraint = one_tool({"any": {}, "name": {"type": "string"}}, template=STYLES[style])
    for arguments in [
        {"any": 12, "name": "12"},
        {"name": "true", "any": [{"a": [None, "b"]}, True]},
        {"any": "words", "unlisted": {"b": 1.5}},
    ]:
        assert read(constraint, written(style, [("f", arguments)])) == [("f", arguments)]


def test_a_key_waits_for_the_required_keys_before_it():
    properties = {key: {"type": "integer"} for key in "abc"}
    constraint = one_tool(properties, ["b"], template=STYLES["tags"], extra_keys=False)
    for keys, is_valid in [("abc", True), ("bca", True), ("cb", False), ("a", False)]:
        assert constraint.matches(written("tags", [("f", dict.fromkeys(keys, 1))])) == is_valid


@pytest.mark.parametrize("style", ["tags", "braces"])
def test_many_keys_keep_the_order_that_the_template_writes(style):
    arguments = dict.fromkeys("zyxwvutsrqponm", 1)
    constraint = one_tool(
        {key: {"type": "integer"} for key in arguments}, "x", template=STYLES[style]
    )
    assert read(constraint, written(style, [("f", arguments)])) == [("f", arguments)]


def test_a_function_gets_values_of_its_types():
    def book(day: datetime.date, price: Decimal, guests: set[int]):
        pass

    constraint = mw.tool_calls([book], format="pythonic")
    (call,) = constraint.parse("[book(day='2025-02-28', price=0.10, guests=[1, 2])]")
    assert call.arguments == {
        "day": datetime.date(2025, 2, 28),
        "price": Decimal("0.10"),
        "guests": {1, 2},
    }
    assert not constraint.matches("[book(day='2025-02-29', price=1, guests=[])]")
    assert not constraint.matches("[book(day='2025-02-28', price=1, guests=[1, 1])]")


@pytest.mark.parametrize(
    ("template", "message"),
    [
        ("qwen", "give the text of a chat template"),
        ("{% if %}", "not a Jinja template"),
        ("{% for m in messages %}{{ m.content }}{% endfor %}", "writes no tool calls"),
        ("{{ ''.__class__.__mro__ }}", "unsafe"),
        (chat_template("{{ name }} {{ arguments.values() | join(' ') }}"), "are not JSON"),
        (chat_template(JSON_CALL.replace("tojson", "tojson | replace('&', '+')")), "read back"),
        ("{{ 'x' * 10**10 }}", "it was stopped"),
        ("{{ 'x' * 10**7 }}", "it was stopped"),
        ("{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}", "1 s"),
    ],
)
def test_a_template_is_refused_by_name(template, message, monkeypatch):
    monkeypatch.setattr(sandbox, "CPU_SECONDS", 1)
    with pytest.raises(mw.ConstraintError, match=f"(?s)^template: .*{message}"):
        mw.tool_calls(TOOLS, template=template)


def test_a_template_as_an_editor_saved_it():
    template = "\ufeff" + STYLES["tags"].replace("\n", "\r\n")
    calls = [("find", {"text": "a\nb"})]
    assert read(mw.tool_calls(TOOLS, template=template), written("tags", calls)) == calls


def test_a_format_and_a_template_are_one_too_many():
    with pytest.raises(mw.ConstraintError, match="not both"):
        mw.tool_calls(TOOLS, format="glm", template=THINKER)
    with pytest.raises(mw.ConstraintError, match="not both"):
        mw.reasoning(int, end="[END]", template=THINKER)


def test_markers_of_thinking_are_learned():
    template = chat_template(JSON_CALL, thought="<muse>{{ message.reasoning_content }}<amused>")
    assert mw.reasoning(int, template=template).parse("<muse>Hm.<amused>\n7") == 7
    spaced = template.replace("<muse>", "{{ '\\n' }}<muse>")
    assert mw.reasoning(int, template=spaced).parse("\n<muse>Hm.<amused>7") == 7
    with pytest.raises(mw.UnsupportedError, match="no markers for thinking"):
        mw.reasoning(int, template=STYLES["json"])


def test_harmony_has_channels_for_thinking_calls_and_text():
    thought = "<|channel|>analysis<|message|>Hm.<|end|><|start|>assistant"
    final = "<|channel|>final<|message|>"
    calls = mw.reasoning(mw.tool_calls(TOOLS, format="harmony"), format="harmony")
    call = '<|channel|>commentary to=functions.find <|constrain|>json<|message|>{"text": "a"}'
    assert read(calls, thought + call) == [("find", {"text": "a"})]
    assert calls.parse(f"{thought}{final}Hello") == "Hello"
    number = mw.reasoning(int, format="harmony")
    assert number.parse(f"{thought}{final}7") == 7
    assert not number.matches(f"{thought}7")
    assert number._after_prompt("Hi<|end|><|start|>assistant").matches(f"{thought}{final}7")


def test_auto_waits_for_a_model():
    auto = mw.one_of(mw.tool_calls(TOOLS, format="auto"), int)
    for use in (auto.matches, auto.parse, auto.explain, lambda _: auto.compile(BYTES)):
        with pytest.raises(mw.UsageError, match="format='auto'"):
            use("7")
    with pytest.raises(mw.ConstraintError, match="cannot be repeated"):
        mw.repeat(auto)


def test_errors_name_the_argument_and_advise_only_what_can_be_done():
    impossible = {"age": {"type": "integer", "minimum": 5, "maximum": 1}}
    for form in ("hermes", "glm"):
        with pytest.raises(mw.UnsatisfiableError, match=r"#/0/parameters/properties/age: .*'f'"):
            one_tool(impossible, ["age"], format=form)
    with pytest.raises(mw.UnsatisfiableError, match="this format cannot write"):
        one_tool({"tag": {"const": "</arg_value>"}}, ["tag"], format="glm")
    with pytest.raises(mw.ConstraintError, match="the type is 'dict'"):
        mw.tool_calls([{"name": "f", "parameters": {"type": "dict"}}])
    with pytest.raises(mw.ConstraintError, match="dict"):
        one_tool({"inner": {"type": "dict"}})
    repeats = {"type": "string", "pattern": r"(a+)\1"}
    tag = {"type": "structural_tag", "format": {"type": "json_schema", "json_schema": repeats}}
    for make in (lambda: one_tool({"a": repeats}), lambda: mw.structural_tag(tag)):
        with pytest.raises(mw.UnsupportedError, match="remove pattern") as caught:
            make()
        assert "strict" not in str(caught.value)
