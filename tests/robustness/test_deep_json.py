"""Deep JSON is refused before Python's parser can overflow a stack on it."""

import json
import random
import sys

import pytest

import maskwright as mw
from maskwright.json_text import MOST_LEVELS, end_of_json, read_json

if sys.platform != "linux":
    pytest.skip("the caps are Linux's", allow_module_level=True)

from robustness.trials import WORKS, capped

_AWKWARD = '[]{}"\\é🐈\ud800 '


def brackets(levels):
    return "[" * levels + "]" * levels


def with_room_to_recurse(job):
    def run():
        sys.setrecursionlimit(10**6)
        job()

    return capped(run, seconds=20, gigabytes=2).outcome


def call_with(value):
    tools = mw.tool_calls([{"name": "f", "parameters": {"properties": {"a": {}}}}])
    return tools._parse(
        f'<tool_call>\n{{"name": "f", "arguments": {{"a": {value}}}}}\n</tool_call>'
    )


@pytest.mark.parametrize(
    ("read", "error"),
    [
        (lambda value: mw.json_schema(f'{{"default": {value}}}'), "LimitError"),
        (
            lambda value: mw.json_schema({"$ref": "a"}, resources={"a": f'{{"x": {value}}}'}),
            "LimitError",
        ),
        (lambda value: mw.lark(f'start: %json {{"default": {value}}}\n'), "LimitError"),
        (
            lambda value: mw.structural_tag(
                '{"type": "structural_tag", "format": {"type": "json_schema", '
                f'"json_schema": {{"default": {value}}}}}}}'
            ),
            "LimitError",
        ),
        (mw.JSON._parse, "OutputError"),
        (call_with, "OutputError"),
    ],
    ids=["schema", "resource", "lark", "tag", "output", "tool call"],
)
def test_no_reader_depends_on_the_recursion_limit(read, error):
    assert with_room_to_recurse(lambda: read(brackets(MOST_LEVELS - 5))) == WORKS
    assert with_room_to_recurse(lambda: read(brackets(50_000))).startswith(error)


def awkward_value(rng, levels):
    """JSON with exactly so many levels, whose strings are full of brackets, quotes and escapes."""

    def string():
        text = "".join(rng.choices(_AWKWARD, k=rng.randrange(6)))
        return json.dumps(text, ensure_ascii=rng.random() < 0.5)

    text = "1"
    for _ in range(levels):
        text = rng.choice([f"[{string()},{text}]", f"{{{string()}:{text}}}"])
    return text


@pytest.mark.parametrize("seed", range(5))
def test_only_the_brackets_of_the_value_count(seed):
    def check():
        rng = random.Random(seed)
        for levels in (1, 30, 300, MOST_LEVELS):
            text = awkward_value(rng, levels)
            assert read_json(text, float) == json.loads(text)
            assert end_of_json("[{" + text + "[" * 5000, 2) == 2 + len(text)
        text = awkward_value(rng, MOST_LEVELS + 1)
        with pytest.raises(RecursionError):
            read_json(text, float)
        with pytest.raises(RecursionError):
            end_of_json(text + " " * 5000, 0)

    assert with_room_to_recurse(check) == WORKS


def test_a_mistake_in_a_value_is_placed_in_the_whole_text():
    with pytest.raises(json.JSONDecodeError) as caught:
        end_of_json("abc[" + "1," * 200 + "x]" + " " * 5000, 3)
    assert caught.value.pos == 404
