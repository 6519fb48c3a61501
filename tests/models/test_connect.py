"""`connect` against a server that misbehaves. `tests/stacks` has it against `maskwright serve`."""

import asyncio
import base64
import gc
import io
import itertools
import json
import multiprocessing
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from typing import Annotated

import pytest
from PIL import Image
from pydantic import AfterValidator, BaseModel
from support.other_server import Raw, other_server

import maskwright as mw

DIGITS = mw.regex("[0-9]{3}")


class Pet(BaseModel):
    name: str
    age: int


@pytest.fixture
def server():
    with other_server() as server:
        yield server


@pytest.fixture
def remote(server):
    return mw.connect(server.url)


def test_a_valid_reply_becomes_a_value(remote, server):
    assert remote.generate('{"name": "Tom", "age": 3}', Pet) == Pet(name="Tom", age=3)
    assert remote.generate(["123", "456"], DIGITS) == ["123", "456"]
    assert asyncio.run(remote.agenerate("free")) == "free"
    result = remote.run("<think>Hm.</think>123", mw.reasoning(DIGITS))
    assert (result.reasoning, result.value) == ("Hm.", "123")
    assert {body["model"] for body in server.bodies} == {"echo"}


def test_the_validators_of_a_whole_batch_may_call_the_model(remote):
    together = threading.Barrier(32)

    def ask_again(number):
        together.wait(30)
        return remote.generate(f"00{number}", DIGITS)

    assert remote.generate(["7"] * 32, Annotated[int, AfterValidator(ask_again)]) == ["007"] * 32


@pytest.mark.parametrize("text", ["12x", "12", "1234", ""])
def test_an_invalid_reply_is_an_error(remote, text):
    with pytest.raises(mw.OutputError, match="does not obey the constraint") as caught:
        remote.generate(text, DIGITS)
    assert caught.value.text == text


def test_a_stream_gives_no_invalid_piece(remote):
    pieces = []
    with pytest.raises(mw.OutputError, match="found 'x'"):
        pieces += remote.stream("12x", DIGITS)
    assert "".join(pieces) == "12"


def test_partial_values(remote):
    *growing, last = remote.stream('{"name": "Tom", "age": 31}', Pet, partial=True)
    assert last == Pet(name="Tom", age=31)
    assert growing and all(each.get("age", 31) == 31 for each in growing)


def test_a_stream_that_breaks_off_is_not_taken_for_an_answer(remote, server):
    server.answer = lambda prompt: ["Hel", None]
    with pytest.raises(mw.ServerError, match="mid-reply"):
        list(remote.stream("Hi"))


def test_in_map_a_fault_is_its_rows(remote, server):
    server.answer = lambda prompt: Raw(400) if prompt == "long" else prompt
    results = list(remote.map(iter(["123", "long", "abc", "456"]), DIGITS))
    assert [(each.index, each.value, type(each.error)) for each in results] == [
        (0, "123", type(None)),
        (1, None, mw.UsageError),
        (2, None, mw.OutputError),
        (3, "456", type(None)),
    ]


def test_requests_are_bounded_over_all_threads(server):
    running, counts, together = [], [], threading.Barrier(12, timeout=60)

    def answer(prompt):
        running.append(prompt)
        together.wait()
        time.sleep(0.05)
        counts.append(len(running))
        running.remove(prompt)
        return prompt

    server.answer = answer
    remote = mw.connect(server.url, concurrency=12)
    prompts = [str(number) for number in range(24)]
    assert remote.generate(prompts) == prompts
    with ThreadPoolExecutor(24) as pool:
        assert list(pool.map(remote.generate, prompts)) == prompts
    assert max(counts) == 12


def test_a_passing_fault_is_retried_as_often_as_was_asked(server):
    answers = itertools.cycle([Raw(503), Raw(429), "123"])
    server.answer = lambda prompt: next(answers)
    assert mw.connect(server.url).generate("", DIGITS) == "123"
    with pytest.raises(mw.ServerError, match="429: It went wrong") as caught:
        mw.connect(server.url, max_retries=1).generate("", DIGITS)
    assert (caught.value.status, len(server.bodies)) == (429, 5)


def test_a_silent_server_times_out(server):
    released = threading.Event()
    server.answer = lambda prompt: released.wait(60) and prompt
    with pytest.raises(mw.ServerError, match=r"did not answer within 0\.1 seconds"):
        mw.connect(server.url, model="echo", timeout=0.1, max_retries=0).generate("Hi")
    released.set()


def test_a_server_that_is_gone_is_named(server):
    server.shutdown()
    server.server_close()
    with pytest.raises(mw.ServerError, match=f"cannot reach {server.url}"):
        mw.connect(server.url, max_retries=0)


def test_cancelling_a_call_frees_its_place(server):
    arrived, released = threading.Event(), threading.Event()

    def answer(prompt):
        if prompt == "slow":
            arrived.set()
            released.wait(120)
        return prompt

    async def main():
        slow = asyncio.ensure_future(remote.agenerate("slow"))
        await asyncio.to_thread(arrived.wait, 60)
        slow.cancel()
        return await asyncio.wait_for(remote.agenerate("next"), 60)

    server.answer = answer
    remote = mw.connect(server.url, concurrency=1)
    assert asyncio.run(main()) == "next"
    released.set()


@pytest.mark.parametrize(
    "body", ["<html>", "[]", "{}", '{"choices": []}', '{"choices": [{"message": {"content": 1}}]}']
)
def test_a_reply_in_another_format_is_named(remote, server, body):
    server.answer = lambda prompt: Raw(200, body)
    with pytest.raises(mw.ServerError, match="not OpenAI's format"):
        remote.generate("Hi")


def test_nothing_from_the_environment_is_sent(server, monkeypatch):
    for name in ("API_KEY", "ADMIN_KEY", "ORG_ID", "PROJECT_ID"):
        monkeypatch.setenv(f"OPENAI_{name}", "ambient")
    monkeypatch.setenv("OPENAI_CUSTOM_HEADERS", "Authorization: ambient\nX-Key: ambient")
    with other_server() as elsewhere:
        monkeypatch.setenv("OPENAI_BASE_URL", elsewhere.url)
        monkeypatch.setenv("http_proxy", elsewhere.url.removesuffix("/v1"))
        monkeypatch.setenv("no_proxy", "")
        mw.connect(server.url).generate("Hi")
        mw.connect(server.url, api_key="meant").generate("Hi")
    assert not elsewhere.headers and "ambient" not in "".join(map(str, server.headers))
    assert [each["Authorization"] for each in server.headers] == [None] * 2 + ["Bearer meant"] * 2


def test_a_redirect_is_not_followed(remote, server):
    with other_server() as elsewhere:
        moved = Raw(307, "", [("Location", f"{elsewhere.url}/chat/completions")])
        server.answer = lambda prompt: moved
        with pytest.raises(mw.ServerError, match="redirects are not followed"):
            remote.generate("Hi")
    assert not elsewhere.headers


def test_an_image_goes_as_its_pixels(remote, server, tmp_path):
    Image.new("RGB", (3, 2), "red").save(tmp_path / "red.bmp")
    server.answer = lambda prompt: "red"
    text = {"type": "text", "text": "Colour?"}
    content = [{"type": "image", "image": tmp_path / "red.bmp"}, text]
    remote.generate([{"role": "user", "content": content}])
    image, sent_text = server.bodies[0]["messages"][0]["content"]
    data = base64.b64decode(image["image_url"]["url"].removeprefix("data:image/png;base64,"))
    assert Image.open(io.BytesIO(data)).tobytes() == b"\xff\0\0" * 6 and sent_text == text


@pytest.mark.parametrize("part", ["image", "image_url", "audio"])
def test_the_server_is_never_asked_to_fetch(remote, server, part):
    content = [{"type": part, part: f"{server.url}/cat.png"}]
    with pytest.raises(mw.UsageError):
        remote.generate([{"role": "user", "content": content}])
    assert not server.bodies


def test_each_row_has_a_seed_of_its_own(remote, server):
    for _ in range(2):
        remote.generate(["a", "b"], temperature=1, seed=5)
    seeds = {(body["messages"][0]["content"], body["seed"]) for body in server.bodies}
    assert len(seeds) == len({seed for _, seed in seeds}) == 2


def test_a_constraint_goes_as_json(remote, server):
    remote.generate("123", DIGITS)
    prefix, _, data = server.bodies[0]["structured_outputs"]["grammar"].partition(" ")
    assert prefix == "%maskwright" and isinstance(json.loads(data), dict)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda remote: remote.classify("Hi", ["a", "b"]), "a server cannot classify"),
        (lambda remote: remote.trace("Hi"), "a server cannot trace"),
        (lambda remote: remote.extract("Hi", mw.Quote), "a server cannot extract"),
        (lambda remote: remote.generate("Hi", int, describe=True), "the option describe"),
        (lambda remote: remote.generate("Hi", beams=2), "the option beams"),
        (lambda remote: remote.generate("Hi", chat=False, heal_prompt=True), "heal_prompt"),
        (lambda remote: remote.vocabulary, "vocabulary"),
        (lambda remote: remote.generate("\ud800"), "cannot be sent as JSON"),
    ],
)
def test_what_a_server_cannot_do_is_refused_by_name(remote, server, call, words):
    with pytest.raises(mw.UsageError, match=words):
        call(remote)
    assert not server.bodies


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda url: {"url": url.removeprefix("http://")}, "is not an address"),
        (lambda url: {"url": None}, "is not an address"),
        (lambda url: {"url": url.replace("//", "//me:secret@")}, "no password"),
        (lambda url: {"api_key": "secret\n"}, "api_key"),
        (lambda url: {"concurrency": 0}, "concurrency"),
        (lambda url: {"timeout": float("nan")}, "timeout"),
        (lambda url: {"max_retries": -1}, "max_retries"),
    ],
)
def test_bad_arguments(server, change, words):
    with pytest.raises(mw.UsageError, match=words) as caught:
        mw.connect(**{"url": server.url, **change(server.url)})
    assert "secret" not in str(caught.value)


def test_one_of_several_models_must_be_named(server):
    server.models = ["a", "b"]
    with pytest.raises(mw.UsageError, match=r"\['a', 'b'\]"):
        mw.connect(server.url)
    assert mw.connect(server.url, model="b").generate("Hi") == "Hi"


def test_after_a_fork_it_says_so_and_does_not_wait_for_ever(remote):
    def child():
        with pytest.raises(mw.UsageError, match="fork"):
            remote.generate("Hi")

    process = multiprocessing.get_context("fork").Process(target=child, daemon=True)
    process.start()
    process.join(60)
    assert process.exitcode == 0


def test_its_thread_ends_with_the_model(server):
    before = set(threading.enumerate())
    remote = mw.connect(server.url)
    (thread,) = (each for each in set(threading.enumerate()) - before if "maskwright" in each.name)
    remote.generate("Hi")
    del remote
    deadline = time.monotonic() + 30
    while thread.is_alive() and time.monotonic() < deadline:
        gc.collect()
        thread.join(0.1)
    assert not thread.is_alive()
