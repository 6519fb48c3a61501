"""The tiny SentencePiece model behind `maskwright serve`, with reasoning and speculation."""

import json
import re
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import openai
import pytest
import vllm_server
from stack_cases import FOODS, SPACE_P, STATE_LIMIT, STORY, TINY, valid
from transformers import AutoTokenizer
from vllm_server import NGRAM, schema_format, served, streamed

import maskwright as mw

THINK_END = 32_001
# Quick to finish, so it is admitted, but the tiny model goes on into ever new states.
GROWS = "P(?: P){0,2000}"
DIRECT = {"chat_template_kwargs": {"enable_thinking": False}, "return_token_ids": True}


@pytest.fixture(scope="module")
def client():
    config = json.dumps(
        {"disable_any_whitespace": True, "limits": {"automaton_states": STATE_LIMIT}}
    )
    flags = ["--reasoning-parser", "qwen3", "--structured-outputs-config", config]
    with served(TINY, *flags, "--speculative-config", NGRAM) as client:
        yield client


@pytest.fixture
def chat(client):
    return partial(vllm_server.chat, client, TINY)


def test_a_label_may_begin_with_its_space_token(chat):
    body = {**DIRECT, "structured_outputs": {"choice": FOODS}}
    choice = chat("Dinner?", body=body).choices[0]
    assert (choice.token_ids[0], choice.message.content) == (SPACE_P, "Pizza")
    assert streamed(chat("Dinner?", body=body, stream=True)) == "Pizza"


def test_a_space_that_the_constraint_asks_for_is_kept(chat):
    body = {**DIRECT, "guided_choice": [" Pizza"]}
    assert chat("Dinner?", body=body).choices[0].message.content == " Pizza"


def test_reasoning_comes_out_of_the_budget(chat):
    def ask(seed):
        # The prompt makes the drafts hold the end of the reasoning.
        options = {"max_tokens": 80, "temperature": 1, "seed": seed}
        body = {"return_token_ids": True}
        return chat(
            "P P P</think>{ <think>", response_format=schema_format(STORY), body=body, **options
        )

    # Seeds do not fix what a batch samples, so it goes on until it has met the rare case.
    in_time = []
    for first in range(0, 256, 32):
        with ThreadPoolExecutor(16) as pool:
            choices = [reply.choices[0] for reply in pool.map(ask, range(first, first + 32))]
        in_time += [choice for choice in choices if THINK_END in choice.token_ids[:60]]
        if len(in_time) >= 2 and any("</think>" in choice.message.content for choice in in_time):
            break
    assert len(in_time) >= 2
    tokenizer = AutoTokenizer.from_pretrained(TINY)
    for choice in in_time:
        assert choice.finish_reason == "stop"
        assert choice.message.content.startswith('{"story":"')
        answer = choice.token_ids[choice.token_ids.index(THINK_END) + 1 :]
        valid(tokenizer.decode(answer, skip_special_tokens=True), STORY)
        valid(choice.message.content, STORY)
        assert choice.message.content.count("</think>") == answer.count(THINK_END)
    assert any("</think>" in choice.message.content for choice in in_time)
    assert max(len(choice.token_ids) for choice in in_time) == 80
    assert {choice.finish_reason for choice in choices} == {"stop", "length"}


def test_several_samples_under_speculation(client):
    body = {"guided_regex": "[a-c]{4}"}
    reply = client.completions.create(
        model=TINY, prompt=["a</think>", "b</think>"], n=8, extra_body=body
    )
    assert [bool(re.fullmatch("[a-c]{4}", each.text)) for each in reply.choices] == [True] * 16


def test_an_older_field_may_not_contradict_the_newer(chat):
    with pytest.raises(openai.BadRequestError, match="conflicts"):
        chat(body={"guided_regex": "a", "structured_outputs": {"regex": "b"}})


def test_the_context_bounds_the_budget(chat):
    reply = chat("P " * 460, response_format=schema_format(STORY), body=DIRECT, max_tokens=None)
    assert (reply.choices[0].finish_reason, reply.usage.total_tokens) == ("stop", 512)
    valid(reply.choices[0].message.content, STORY)


def test_a_limit_in_mid_text_fails_that_request_alone(chat):
    with ThreadPoolExecutor(2) as pool:
        doomed = pool.submit(chat, body={**DIRECT, "guided_regex": GROWS}, max_tokens=480)
        other = pool.submit(chat, body=DIRECT, response_format=schema_format(STORY), max_tokens=400)
    with pytest.raises(openai.InternalServerError):
        doomed.result()
    valid(other.result().choices[0].message.content, STORY)


def test_for_connect_the_constraint_holds_for_the_whole_reply(client):
    remote = mw.connect(str(client.base_url))
    assert remote.generate("Dinner?", mw.choice(FOODS)) == "Pizza"
    assert remote.generate("Dinner?", mw.choice([" Pizza"]), chat=False) == " Pizza"
    thinking = mw.reasoning(mw.choice(FOODS), max_tokens=3)
    result = remote.run("Dinner?", thinking)
    assert result.text.startswith("<think>") and result.reasoning.endswith("P P")
    assert result.value == "Pizza"
    assert "".join(remote.stream("Dinner?", thinking)) == result.text


def test_a_program_is_held_to_the_servers_limits(client):
    with pytest.raises(mw.ConstraintError, match="automaton_states"):
        mw.connect(str(client.base_url)).generate("Hi", mw.regex("[a-z]*a[a-z]{300}(?<=a.*b)c"))
