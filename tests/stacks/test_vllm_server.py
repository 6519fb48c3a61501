"""SmolLM2 behind `maskwright serve`, with n-gram speculation and a tool parser."""

import asyncio
import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import openai
import psutil
import pytest
import vllm_server
from stack_cases import SMOLLM2, STORY, STORY_PROMPT, UNIQUE, Person, run_page, valid
from vllm_server import NGRAM, accepted_drafts, schema_format, served, streamed

import maskwright as mw
from maskwright.cli import main

TOOLS = [
    {
        "type": "function",
        "function": {
            "name": "paint",
            "strict": True,
            "parameters": {
                "type": "object",
                "properties": {"colours": UNIQUE},
                "required": ["colours"],
                "additionalProperties": False,
            },
        },
    }
]
OPEN = {"type": "object", "properties": {"a": {"const": 1}}, "required": ["a"]}


@pytest.fixture(scope="module")
def client():
    tools = ["--enable-auto-tool-choice", "--tool-call-parser", "hermes"]
    with served(SMOLLM2, "--speculative-config", NGRAM, "--api-key", "key", *tools) as client:
        yield client


@pytest.fixture
def chat(client):
    return partial(vllm_server.chat, client, SMOLLM2)


def text_of(reply):
    assert reply.choices[0].finish_reason == "stop"
    return reply.choices[0].message.content


def test_listens_on_loopback_alone(client):
    port = client.base_url.port
    sockets = [each for child in psutil.Process().children() for each in child.net_connections()]
    assert {each.laddr.ip for each in sockets if each.laddr.port == port} == {"127.0.0.1"}


def test_the_cat(chat):
    body = {"guided_choice": ["🐈"], "guided_decoding_backend": "lm-format-enforcer"}
    assert text_of(chat("", body=body)) == "🐈"


@pytest.mark.parametrize("spelling", ["guided", "structured_outputs"])
@pytest.mark.parametrize(
    ("kind", "value", "pattern"),
    [
        ("regex", r"\d{3}-é", r"\d{3}-é"),
        ("choice", ['a"b', "c\\d"], r'a"b|c\\d'),
        ("json", {"enum": ["开心"]}, '"开心"'),
        ("json", '{"const": 7}', "7"),
        ("grammar", 'root ::= "(" [xy] ")"', r"\([xy]\)"),
        ("grammar", 'start: "<" /[pq]/ ">"', "<[pq]>"),
    ],
)
def test_each_kind(chat, spelling, kind, value, pattern):
    body = {f"guided_{kind}": value} if spelling == "guided" else {spelling: {kind: value}}
    assert re.fullmatch(pattern, text_of(chat("Hi", body=body)))


def test_json_object(chat):
    reply = chat("Hi", response_format={"type": "json_object"}, max_tokens=12)
    assert isinstance(json.loads(text_of(reply)), dict)


def test_structural_tag(chat):
    content = {"type": "json_schema", "json_schema": {"const": 5}}
    tag = {"type": "tag", "begin": "<n>", "content": content, "end": "</n>"}
    reply = chat("Hi", response_format={"type": "structural_tag", "format": tag})
    assert text_of(reply) == "<n>5</n>"


@pytest.mark.parametrize(
    ("option", "expected"),
    [
        ({"disable_any_whitespace": True}, '{"a":1}'),
        ({"whitespace_pattern": " "}, '{ "a" : 1 }'),
    ],
)
def test_json_options(chat, option, expected):
    outputs = {"json": OPEN, "disable_additional_properties": True, **option}
    prompt = 'Repeat: {"a": 1, "b": 2}'
    assert text_of(chat(prompt, body={"structured_outputs": outputs})) == expected


def test_unique_items_against_drafts_that_repeat(client, chat):
    before = accepted_drafts(client)
    prompt = 'Repeat: ["red", "red", "red", "green", "green"]'
    valid(text_of(chat(prompt, response_format=schema_format(UNIQUE))), UNIQUE)
    assert accepted_drafts(client) > before


def test_stream(chat):
    valid(streamed(chat("Colours?", response_format=schema_format(UNIQUE), stream=True)), UNIQUE)


@pytest.mark.parametrize(
    "choice", ["required", {"type": "function", "function": {"name": "paint"}}]
)
def test_tool_call(chat, choice):
    reply = chat("Paint.", tools=TOOLS, tool_choice=choice, max_tokens=50)
    call = reply.choices[0].message.tool_calls[0].function
    assert call.name == "paint"
    valid(call.arguments, TOOLS[0]["function"]["parameters"])


def test_either_a_tool_call_or_the_format(chat):
    reply = chat("Colours?", tools=TOOLS, response_format=schema_format(UNIQUE), max_tokens=50)
    message = reply.choices[0].message
    if message.tool_calls:
        valid(message.tool_calls[0].function.arguments, TOOLS[0]["function"]["parameters"])
    else:
        valid(message.content, UNIQUE)


def test_a_long_answer_stops_within_its_limit(chat):
    reply = chat(STORY_PROMPT, response_format=schema_format(STORY), max_tokens=24)
    valid(text_of(reply), STORY)
    assert reply.usage.completion_tokens <= 24
    assert reply.choices[0].stop_reason == "budget"


def test_a_reply_that_the_model_ended_is_not_blamed_on_the_budget(chat):
    assert chat("Pick.", body={"guided_choice": ["A", "B"]}).choices[0].stop_reason is None


def test_a_request_can_turn_the_budget_off(chat):
    body = {"guided_json": STORY, "vllm_xargs": {"finish_in_budget": False}}
    choice = chat(STORY_PROMPT, body=body, max_tokens=3).choices[0]
    assert (choice.finish_reason, choice.stop_reason) == ("length", None)


def test_parse(client):
    messages = [{"role": "user", "content": "Invent a person."}]
    reply = client.chat.completions.parse(
        model=SMOLLM2, messages=messages, response_format=Person, max_tokens=16
    )
    assert isinstance(reply.choices[0].message.parsed, Person)


def test_responses(client):
    reply = client.responses.parse(
        model=SMOLLM2, input="Invent a person.", text_format=Person, max_output_tokens=20
    )
    assert isinstance(reply.output_parsed, Person)


def test_completions_with_several_samples(client):
    body = {"guided_regex": "[a-c]{4}"}
    prompts = ["a b c", "c b a"]
    reply = client.completions.create(model=SMOLLM2, prompt=prompts, n=2, extra_body=body)
    assert [bool(re.fullmatch("[a-c]{4}", each.text)) for each in reply.choices] == [True] * 4


def test_one_token_is_enough_for_a_label(chat):
    reply = chat("Pick.", body={"guided_choice": ["A", "B"]}, max_tokens=1)
    assert reply.choices[0].message.content in ("A", "B")


@pytest.mark.parametrize("option", [{"ignore_eos": True}, {"min_tokens": 6}])
def test_no_free_text_follows_the_answer(chat, option):
    reply = chat("Tell a story.", body={"guided_choice": ["yes"], **option}, max_tokens=8)
    assert reply.choices[0].message.content == "yes"


def test_a_request_without_a_constraint_is_free(chat):
    assert chat("Hi", max_tokens=3).choices[0].finish_reason == "length"


@pytest.mark.parametrize("stream", [False, True])
@pytest.mark.parametrize(
    ("body", "message"),
    [
        ({"guided_json": {"properties": {"a": {"type": "text"}}}}, "/properties/a/type"),
        ({"guided_json": "{"}, "line 1"),
        ({"guided_regex": r"(a)\1"}, "reference"),
        ({"guided_choice": []}, "at least one label"),
        ({"guided_grammar": "root ::= missing"}, "missing"),
        ({"guided_choice": ["a"], "guided_regex": "a"}, "one kind"),
        ({"guided_json": {}, "guided_whitespace_pattern": "x"}, "whitespace_pattern"),
        ({"guided_json": STORY, "max_tokens": 3}, "allow at least"),
        ({"guided_grammar": '%maskwright {"version": 2, "nodes": [7], "start": 0}'}, "#/nodes/0"),
        ({"guided_choice": ["a"], "vllm_xargs": {"finish_in_budget": "no"}}, "true or false"),
        ({"guided_choice": ["a"], "use_beam_search": True}, "beam search"),
        ({"structured_outputs": {"json_object": False}}, "json_object"),
        ({"response_format": {"type": "structural_tag", "format": {"type": "poem"}}}, "poem"),
    ],
)
def test_refusals(chat, body, message, stream):
    with pytest.raises(openai.BadRequestError, match=message):
        chat("Hi", body=body, stream=stream)


def test_the_advised_limit_is_enough(chat):
    with pytest.raises(openai.BadRequestError) as refusal:
        chat("Hi", response_format=schema_format(STORY), max_tokens=2)
    needed = int(re.search(r"at least (\d+)", str(refusal.value))[1])
    valid(text_of(chat("Hi", response_format=schema_format(STORY), max_tokens=needed)), STORY)


def test_authentication_comes_before_our_verdict(client):
    stranger = client.with_options(api_key="other")
    body = {"guided_regex": "a", "structured_outputs": {"regex": "b"}}
    with pytest.raises(openai.AuthenticationError):
        vllm_server.chat(stranger, SMOLLM2, body=body)


def test_32_requests_at_once(chat):
    def ask(number):
        field = {"minimum": number, "maximum": number, "type": "integer" if number % 4 else "whole"}
        schema = {"properties": {f"k{number}": field}, "required": [f"k{number}"]}
        schema |= {"type": "object", "additionalProperties": False}
        try:
            return json.loads(text_of(chat(response_format=schema_format(schema), max_tokens=14)))
        except openai.BadRequestError as error:
            return f"/properties/k{number}/type" in str(error)

    with ThreadPoolExecutor(32) as pool:
        replies = list(pool.map(ask, range(32)))
    assert replies == [{f"k{number}": number} if number % 4 else True for number in range(32)]


def test_the_guide(client):
    address = ("http://127.0.0.1:8000/v1", str(client.base_url))
    names = run_page("guides/serve.md", [address, ('"unused"', '"key"')])
    assert isinstance(names["pet"], names["Pet"])
    assert names["cities"] == ["Paris", "Rome"]


@pytest.fixture(scope="module")
def remote(client):
    return mw.connect(str(client.base_url), api_key="key")


@pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")
def test_connect_sends_every_kind_of_constraint(remote):
    tag = {"type": "tag", "begin": "<n>", "content": {"type": "any_text"}, "end": "</n>"}
    outputs = [
        mw.choice(["🐈", "🐕"]),
        mw.regex(r"\d{3}-é"),
        mw.lark('start: "<" /[pq]/ ">"'),
        mw.gbnf('root ::= "(" [xy] ")"'),
        mw.structural_tag({"type": "structural_tag", "format": tag}),
        mw.sequence("a", mw.special_token("<repo_name>"), mw.repeat(mw.choice(["b"]), at_most=2)),
        mw.grammars.arithmetic(),
        mw.json_schema(UNIQUE),
        mw.tool_calls(TOOLS, tool_choice="required", parallel=False),
        mw.reasoning(Person, max_tokens=3),
    ]
    results = remote.run(["Hi"] * len(outputs), outputs, max_tokens=48)
    assert all(output.matches(each.text) for output, each in zip(outputs, results, strict=True))
    *_, colours, calls, person = results
    valid(colours.text, UNIQUE)
    assert calls.value[0].name == "paint"
    assert isinstance(person.value, Person) and person.reasoning is not None


def test_connect_answers_as_the_same_model_does_here(remote):
    local = mw.load(SMOLLM2, device="cpu")
    for prompt, options in [("Capital of France?", {}), ("France's capital is", {"chat": False})]:
        options |= {"force_tokens": False}
        here, there = (
            model.run(prompt, mw.choice(["Rome", "Paris"]), **options) for model in (local, remote)
        )
        assert (there.value, there.tokens, there.budget_changed) == ("Paris", here.tokens, False)


def test_connect_and_the_budget(remote):
    story = mw.json_schema(STORY)
    with pytest.warns(mw.BudgetWarning):
        result = remote.run(STORY_PROMPT, story, max_tokens=16)
    assert result.budget_changed and len(result.tokens) == 16
    with pytest.warns(mw.BudgetWarning):
        assert len(remote.run(STORY_PROMPT, max_tokens=3).tokens) == 3
    with pytest.raises(mw.TruncatedError):
        remote.generate(STORY_PROMPT, story, max_tokens=3, finish_in_budget=False)
    for too_few in (2, 8):
        with pytest.raises(mw.BudgetError) as caught:
            remote.generate("Hi", mw.regex("[0-9]{9}"), max_tokens=too_few)
        assert (caught.value.max_tokens, caught.value.needed) == (too_few, 9)


def test_connect_streams(remote):
    async def values():
        stream = remote.astream(STORY_PROMPT, mw.json_schema(STORY), partial=True, max_tokens=20)
        return [value async for value in stream]

    with pytest.warns(mw.BudgetWarning):
        *growing, last = asyncio.run(values())
    valid(json.dumps(last), STORY)
    assert len(growing) > 2 and last["story"].startswith(growing[-1]["story"])


def test_connect_keeps_a_fault_to_its_row(remote):
    results = list(remote.map(["Hi", "word " * 600, "Ho"], mw.choice(["yes"])))
    assert [each.value for each in results] == ["yes", None, "yes"]
    assert isinstance(results[1].error, mw.UsageError) and "512" in str(results[1].error)


def test_connect_needs_the_key(client):
    with pytest.raises(mw.ServerError, match=r"401.*API key"):
        mw.connect(str(client.base_url))


def test_batch_on_the_server(client, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("KEY", "key")
    (tmp_path / "t.csv").write_text("land\nFrance\nItaly\n")
    server = "--server", str(client.base_url), "--api-key-env", "KEY"
    question = "--prompt", "What is the capital of {land}?", "--choice", "Rome", "--choice", "Paris"
    assert main(["batch", "t.csv", *server, *question, "--output", "out"]) == 0
    lines = (tmp_path / "out").read_text().splitlines()
    assert [json.loads(line)["value"] for line in lines] == ["Paris", "Rome"]
