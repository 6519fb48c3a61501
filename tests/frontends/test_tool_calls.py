import datetime as dt
import json
import pickle
import random
import sys
from functools import cache
from importlib import metadata
from typing import Annotated, Literal

import jsonschema
import pytest
import referencing
from pydantic import AfterValidator, BaseModel, Field
from support.tokenizers import load_tokenizer, load_vocabulary
from support.walks import accepts, random_walk

import maskwright as mw

WEATHER = {
    "type": "object",
    "properties": {"city": {"type": "string"}, "unit": {"enum": ["C", "F"]}},
    "required": ["city"],
}
TOOLS = [
    {"type": "function", "function": {"name": "weather", "parameters": WEATHER}},
    {"type": "function", "function": {"name": "weather_now"}},
]
# The first call's text looks like the markers of every format.
CALLS = [
    mw.ToolCall("weather", {"city": '北京 🐈 "}</tool> {"name": "weather_now", ', "unit": "C"}),
    mw.ToolCall("weather_now", {}),
]
FORMATS = ["hermes", "llama3", "mistral", "mistral-v11"]


def check_accepted(vocabulary, tokens, calls, **options):
    text = vocabulary._text(tokens, False).decode()
    for tool_choice in ("auto", "required"):
        constraint = mw.tool_calls(TOOLS, tool_choice=tool_choice, **options)
        assert accepts(constraint.compile(vocabulary), tokens), text
        assert not accepts(constraint.compile(vocabulary), tokens[:-2]), text
        assert constraint.parse(text) == calls


def published_template(name):
    """TRL ships the chat templates of these models, whose own files are not open to everyone."""
    if sys.version_info < (3, 11):
        pytest.skip("TRL needs Python 3.11")
    path = metadata.distribution("trl").locate_file(f"trl/chat_templates/{name}.jinja")
    return path.read_text(encoding="utf-8")


def templated_reply(tokenizer, template, calls, stop, **fields):
    question = [{"role": "user", "content": "Weather?"}]
    functions = [{"type": "function", "function": vars(call)} for call in calls]
    reply = {"role": "assistant", "content": "", "tool_calls": functions, **fields}
    options = {"chat_template": published_template(template), "tokenize": False}
    prompt = tokenizer.apply_chat_template(question, add_generation_prompt=True, **options)
    whole = tokenizer.apply_chat_template([*question, reply], **options)
    assert whole.startswith(prompt)
    return prompt, whole[len(prompt) :].rpartition(stop)[0]


@pytest.mark.parametrize("tokenizer_name", ["smollm2", "qwen2"])
def test_qwen_template(tokenizer_name):
    tokenizer = load_tokenizer(tokenizer_name)
    _, text = templated_reply(tokenizer, "qwen2_5", CALLS, "<|im_end|>")
    check_accepted(load_vocabulary(tokenizer_name), tokenizer.encode(text), CALLS, format="qwen")


@pytest.mark.parametrize("format", ["hermes", "qwen"])
def test_hermes_calls_in_a_real_tokenizer(format):
    """Needs no template package. The Llama and Mistral formats have their makers' encoders."""
    functions = [{"name": call.name, "arguments": call.arguments} for call in CALLS]
    text = "\n".join(
        f"<tool_call>\n{json.dumps(function, ensure_ascii=False)}\n</tool_call>"
        for function in functions
    )
    tokens = load_tokenizer("smollm2").encode(text)
    check_accepted(load_vocabulary("smollm2"), tokens, CALLS, format=format)


@pytest.mark.parametrize("template", ["qwen3", "qwen3_thinking_2507"])
def test_qwen_thinks_then_talks_then_calls(template):
    tokenizer = load_tokenizer("smollm2")
    prompt, text = templated_reply(
        tokenizer, template, CALLS, "<|im_end|>", content="Let me see.", reasoning_content="Hm."
    )
    constraint = mw.reasoning(mw.tool_calls(TOOLS))._after_prompt(prompt)
    assert accepts(constraint.compile(load_vocabulary("smollm2")), tokenizer.encode(text))
    assert constraint._parse_with_thinking(text) == (CALLS, "Hm.")


@cache
def llama3():
    from llama_models.llama3.tokenizer import Tokenizer

    tokenizer = Tokenizer.get_instance()
    return tokenizer, mw.Vocabulary.from_tiktoken(
        tokenizer.model, stop_tokens=tokenizer.stop_tokens
    )


def test_llama3_chat_format():
    from llama_models.datatypes import RawMessage, ToolCall, ToolPromptFormat
    from llama_models.llama3.chat_format import ChatFormat

    tokenizer, vocabulary = llama3()
    calls = [ToolCall(call_id="", tool_name=call.name, arguments=call.arguments) for call in CALLS]
    message = RawMessage(role="assistant", content="", tool_calls=calls)
    chat = ChatFormat(tokenizer)
    tokens = chat.encode_message(message, ToolPromptFormat.json)[0]
    tokens = tokens[len(chat._encode_header("assistant")) : -1]
    check_accepted(vocabulary, tokens, CALLS, format="llama3")
    python_tag = tokenizer.special_tokens["<|python_tag|>"]
    check_accepted(vocabulary, [python_tag, *tokens], CALLS, format="llama3")


def test_llama3_template():
    tokenizer, vocabulary = llama3()
    _, text = templated_reply(load_tokenizer("smollm2"), "llama3_1", CALLS[:1], "<|eot_id|>")
    check_accepted(vocabulary, tokenizer.model.encode(text), CALLS[:1], format="llama3")


@cache
def tekken():
    """No later vocabulary is packaged, so the later control tokens take spare places in this."""
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

    tokenizer = MistralTokenizer.v3(is_tekken=True).instruct_tokenizer.tokenizer
    for rank, name in [(32, "[ARGS]"), (33, "[CALL_ID]")]:
        spare = tokenizer._all_special_tokens[rank]
        del tokenizer._special_tokens_reverse_vocab[spare["token_str"]]
        spare["token_str"] = tokenizer._vocab[rank] = name
        tokenizer._special_tokens_reverse_vocab[name] = rank
    return tokenizer, mw.Vocabulary.from_mistral(tokenizer)


def mistral_tokenizer(version):
    from mistral_common.tokens.tokenizers import instruct
    from mistral_common.tokens.tokenizers.mistral import MistralTokenizer

    if version in ("v2", "v3", "v7"):
        packaged = getattr(MistralTokenizer, version)().instruct_tokenizer
        return packaged, mw.Vocabulary.from_mistral(packaged.tokenizer)
    tokenizer, vocabulary = tekken()
    name = "V3" if version == "tekken" else version.upper()
    return getattr(instruct, f"InstructTokenizer{name}")(tokenizer), vocabulary


@pytest.mark.parametrize("version", ["v2", "v3", "v7", "tekken", "v11", "v13"])
def test_mistral_common(version):
    from mistral_common.protocol.instruct.messages import AssistantMessage
    from mistral_common.protocol.instruct.tool_calls import FunctionCall, ToolCall

    instruct, vocabulary = mistral_tokenizer(version)
    written = [
        ToolCall(id="abcDEF123", function=FunctionCall(name=call.name, arguments=call.arguments))
        for call in CALLS
    ]
    tokens = instruct._encode_tool_calls_in_assistant_message(AssistantMessage(tool_calls=written))
    call_id = None if version in ("v2", "v13") else "abcDEF123"
    check_accepted(
        vocabulary,
        tokens,
        [mw.ToolCall(call.name, call.arguments, call_id) for call in CALLS],
        format="mistral-v11" if version in ("v11", "v13") else "mistral",
    )


@pytest.mark.parametrize("format", FORMATS)
@pytest.mark.parametrize("tool_choice", ["auto", "required", "weather"])
def test_walks_give_valid_calls(format, tool_choice):
    pieces = [bytes([byte]) for byte in range(256)] + [b"<tool_call>", b'{"name": "']
    controls = {"[TOOL_CALLS]": 258, "<|python_tag|>": 259, "[ARGS]": 260}
    vocabulary = mw.Vocabulary.from_bytes(
        [*pieces, *[None] * 4], special_tokens=controls, stop_tokens=[261]
    )
    constraint = mw.tool_calls(TOOLS, format=format, tool_choice=tool_choice, extra_keys=False)
    compiled, rng = constraint.compile(vocabulary), random.Random(0)
    for _ in range(20):
        tokens = random_walk(compiled.matcher(max_tokens=150), vocabulary, rng, wander=100)
        text = vocabulary._text(tokens, False).decode()
        value = constraint.parse(text)
        if isinstance(value, str):
            assert tool_choice == "auto" and "weather" not in text
            continue
        assert len(value) == text.count("weather")
        for call in value:
            empty = {"maxProperties": 0}
            schema = WEATHER if call.name == "weather" else empty
            jsonschema.validate(call.arguments, schema, registry=referencing.Registry())


@pytest.mark.parametrize("format", FORMATS)
def test_every_valid_text_parses_and_damaged_text_is_refused(format):
    vocabulary = mw.Vocabulary.from_bytes([bytes([byte]) for byte in range(256)])
    names = ["f", "f[ARGS]", 'é "', "f[CALL_ID]", ".*"]
    tools = [{"name": name, "parameters": {"type": "object"}} for name in names]
    constraint = mw.tool_calls(tools, format=format, tool_choice="required")
    compiled, rng = constraint.compile(vocabulary), random.Random(0)
    called = set()
    for _ in range(60):
        tokens = random_walk(compiled.matcher(max_tokens=200), vocabulary, rng, wander=100)
        text = bytes(tokens).decode()
        calls = constraint.parse(text)
        assert isinstance(calls, list), text
        called.update(call.name for call in calls)
        for _ in range(10):
            cut = rng.randrange(len(text))
            filling = rng.choice(["", "[", "{", '"', "\ud800", text[:cut]])
            damaged = text[:cut] + filling + text[cut + rng.choice([0, 1, 5, 500]) :]
            if constraint.matches(damaged):
                assert isinstance(constraint.parse(damaged), list), damaged
            else:
                with pytest.raises(mw.OutputError):
                    constraint.parse(damaged)
    assert called == set(names)


def test_a_lark_grammar_with_control_tokens_and_a_schema():
    """The form in which vLLM asks for a Mistral model's calls."""
    tokenizer, vocabulary = tekken()
    opening, middle = (vocabulary.special_tokens[name] for name in ("[TOOL_CALLS]", "[ARGS]"))
    text = f"""
        start: /(.|\\n)+/? (<[{opening}]> "weather" <[{middle}]> GAP? %json {json.dumps(WEATHER)})+
        GAP: /[ \\n]{{1,8}}/
    """
    compiled = mw.lark(text).compile(vocabulary)

    def reply(arguments):
        before, name, after = (
            tokenizer.encode(piece, bos=False, eos=False) for piece in ("So.", "weather", arguments)
        )
        return [*before, opening, *name, middle, *after]

    assert accepts(compiled, reply(' {"city": "Oslo"}'))
    assert not accepts(compiled, reply('{"city": 1}'))


def hermes(name, **arguments):
    return f"<tool_call>\n{json.dumps({'name': name, 'arguments': arguments})}\n</tool_call>"


ONLY_WEATHER = {"mode": "auto", "tools": TOOLS[:1]}
ONE, OTHER = hermes("weather", city="Oslo"), hermes("weather_now")
TEXTS = ["Hello", ONE, OTHER, f"{ONE}\n{OTHER}", f"So: {ONE}", f"{ONE} and", hermes("weather")]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ({}, "1111110"),
        ({"tool_choice": None}, "1111110"),
        ({"tool_choice": {"type": "allowed_tools", "allowed_tools": ONLY_WEATHER}}, "1100110"),
        ({"tool_choice": {"type": "allowed_tools", **ONLY_WEATHER, "mode": "required"}}, "0100000"),
        ({"parallel": False}, "1110100"),
        ({"tool_choice": "required"}, "0111000"),
        ({"tool_choice": "required", "parallel": False}, "0110000"),
        ({"tool_choice": "none"}, "1000000"),
        ({"tool_choice": "weather"}, "0100000"),
        ({"tool_choice": {"type": "function", "function": {"name": "weather_now"}}}, "0010000"),
    ],
)
def test_tool_choice(options, expected):
    constraint = mw.tool_calls(TOOLS, **options)
    assert "".join(str(int(constraint.matches(text))) for text in TEXTS) == expected


def test_llama3_prose_cannot_pass_for_a_call():
    constraint = mw.tool_calls(TOOLS, format="llama3")
    assert not constraint.matches(' {"name": "other", "parameters": {}}')
    prose = 'Try {"name": "weather_now", "parameters": {}}'
    assert constraint.matches(prose)
    assert constraint.parse(prose) == prose


def test_arguments_are_an_object_even_where_a_reference_hides_the_type():
    parameters = {
        "$schema": "http://json-schema.org/draft-07/schema#",
        "$ref": "#/definitions/tree",
        "definitions": {"tree": {"properties": {"left": {"$ref": "#"}}}},
    }
    constraint = mw.tool_calls([{"name": "f", "parameters": parameters}], tool_choice="required")
    call = '<tool_call>\n{"name": "f", "arguments": %s}\n</tool_call>'
    assert constraint.matches(call % '{"left": 1}')
    assert not constraint.matches(call % "1")


def test_a_call_or_this_schema():
    constraint = mw.one_of(mw.tool_calls(TOOLS, tool_choice="required"), dict[str, int])
    assert constraint.parse(OTHER) == [mw.ToolCall("weather_now", {})]
    assert constraint.parse('{"a": 1}') == {"a": 1}
    assert not constraint.matches("Hello")


def test_a_number_too_large_for_a_float_is_no_argument():
    text = hermes("weather", city="Oslo", more=0).replace("0", "1e999")
    with pytest.raises(mw.OutputError, match="not valid"):
        mw.tool_calls(TOOLS).parse(text)


def not_monday(day):
    assert day.weekday(), "closed on Mondays"
    return day


def book(
    day: Annotated[dt.date, AfterValidator(not_monday)],
    seats: int = Field(2, ge=1),
    *,
    area: "Literal['in', 'out']" = "in",
    note=None,
):
    return day, seats, area, note


def test_a_typed_function_gets_values_of_its_types():
    constraint = pickle.loads(pickle.dumps(mw.tool_calls([book])))
    text = hermes("book", day="2024-02-29", note=[1])
    assert constraint.matches(text)
    (call,) = constraint.parse(text)
    assert book(**call.arguments) == (dt.date(2024, 2, 29), 2, "in", [1])
    for wrong in ({"seats": 0}, {"area": "up"}, {"other": 1}):
        assert not constraint.matches(hermes("book", day="2024-02-29", **wrong))
    with pytest.raises(mw.OutputError, match="Mondays") as caught:
        constraint.parse(monday := hermes("book", day="2024-02-26"))
    assert caught.value.text == monday


def test_a_model_as_a_tool_keeps_its_constraints():
    class Order(BaseModel):
        count: int = Field(ge=1)

    constraint = mw.tool_calls([Order])
    assert constraint.matches(hermes("Order", count=1))
    assert not constraint.matches(hermes("Order", count=0))


def test_a_return_type_need_not_resolve():
    def fetch(day: "dt.date") -> "OnlyForTypeCheckers": ...  # noqa: F821

    assert mw.tool_calls([fetch]).matches(hermes("fetch", day="2024-02-29"))


def test_too_many_tools_are_refused_before_any_is_read():
    with pytest.raises(mw.LimitError, match="50,000 schemas"):
        mw.tool_calls([None] * 50_000)


def defined(parameters):
    return [{"name": "f", "parameters": parameters}]


@pytest.mark.parametrize(
    ("tools", "options", "message"),
    [
        ([], {}, "one or more"),
        (TOOLS[0], {}, "list"),
        (["f"], {}, "#/0: a tool is"),
        ([{"function": {}}], {}, "name"),
        ([{"name": "\ud800"}], {}, "surrogate"),
        ([{"type": "web_search"}], {}, "web_search"),
        (TOOLS * 2, {}, "#/2: two tools"),
        (defined({"type": "string"}), {}, "object"),
        (defined({"properties": {"a": {"type": 1}}}), {}, "#/0/parameters/properties/a/type"),
        (defined({"required": ["a"], "properties": {"a": False}}), {}, "#/0/parameters"),
        ([{"name": "f", "inputSchema": WEATHER}], {}, "inputSchema"),
        (TOOLS, {"tool_choice": {"type": "allowed_tools"}}, "mode"),
        ([divmod], {}, "positional-only"),
        (TOOLS, {"parallel": "no"}, "parallel"),
        (TOOLS, {"format": "other"}, "hermes"),
        (TOOLS, {"tool_choice": "wether"}, "weather"),
    ],
)
def test_mistakes_are_named(tools, options, message):
    with pytest.raises(mw.ConstraintError, match=message):
        mw.tool_calls(tools, **options)
