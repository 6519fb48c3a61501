"""Partial values only gain, and never show a number, label or date that is not whole."""

import asyncio
import datetime
import json
from typing import Literal

import pydantic
import pytest
from support.tiny_models import tiny_model

import maskwright as mw
from maskwright.models.partial import PartialValues

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")


class Order(pydantic.BaseModel):
    note: str
    size: Literal["big", "bigger"]
    day: datetime.date
    counts: list[int]


def weather(city: str, days: int):
    """Gives a forecast."""


ORDER = {"note": 'é "🐈"\n', "size": "bigger", "day": "2025-01-31", "counts": [123, 45]}
CALL = {"name": "weather", "arguments": {"city": "Oslo", "days": 12}}


def partials(constraint, text):
    values = PartialValues(constraint)
    return [value for character in text for value in values.after(character)]


def is_part_of(part, whole):
    if isinstance(whole, dict):
        return isinstance(part, dict) and all(is_part_of(part[key], whole[key]) for key in part)
    if isinstance(whole, list):
        return len(part) <= len(whole) and all(map(is_part_of, part, whole))
    return whole.startswith(part) if isinstance(whole, str) else part == whole


def assert_grow_to(values, whole):
    assert len(values) > 2
    assert all(map(is_part_of, values, [*values[1:], whole]))


@pytest.mark.parametrize("ensure_ascii", [True, False])
@pytest.mark.parametrize(
    ("around", "before"),
    [
        (lambda inner: inner, ""),
        (mw.reasoning, '<think>Not {"this": 1}</think>'),
        (lambda inner: mw.one_of(mw.choice(["none"]), inner), ""),
    ],
)
def test_only_free_strings_show_before_they_are_whole(around, before, ensure_ascii):
    text = before + json.dumps(ORDER, ensure_ascii=ensure_ascii)
    values = partials(around(mw.from_type(Order)), text)
    assert_grow_to(values, ORDER)
    assert {value.get("note", "") for value in values} == {ORDER["note"][:end] for end in range(7)}
    assert {value.get("size") for value in values} == {None, "bigger"}
    assert {value.get("day") for value in values} == {None, "2025-01-31"}
    assert {tuple(value.get("counts", ())) for value in values} == {(), (123,), (123, 45)}


def test_tool_calls_grow_as_dicts():
    text = "\n".join([f"<tool_call>\n{json.dumps(CALL)}\n</tool_call>"] * 2)
    values = partials(mw.tool_calls([weather]), text)
    assert_grow_to(values, [CALL, CALL])
    assert [{"name": "weather", "arguments": {"city": "Os"}}] in values and values[-1] == [CALL] * 2


@pytest.mark.parametrize(
    ("constraint", "text", "expected"),
    [
        (None, "ab", ["a", "ab"]),
        (mw.regex(".*"), "ab", ["a", "ab"]),
        (mw.choice(["ab", "abc"]), "abc", []),
        (mw.from_type(int), "123", []),
        (mw.from_type(str), '"ab"', ["", "a", "ab"]),
        (mw.reasoning(mw.regex(".*")), "<think>hm</think>ab", ["a", "ab"]),
        (mw.reasoning(mw.choice(["yes"])), "<think>hm</think>ye", []),
    ],
)
def test_texts_and_scalars(constraint, text, expected):
    assert partials(constraint, text) == expected


def test_a_stream_ends_with_the_value_itself():
    model, options = tiny_model("smollm2"), {"max_tokens": 60}

    async def awaited():
        return [each async for each in model.astream("Go", Order, partial=True, **options)]

    result = model.run("Go", Order, **options)
    for *growing, last in (
        model.stream("Go", Order, partial=True, **options),
        asyncio.run(awaited()),
    ):
        assert last == result.value
        assert_grow_to(growing, json.loads(result.text))


def test_the_prompt_may_have_opened_the_reasoning():
    output = mw.reasoning(mw.from_type(Order), max_tokens=3)
    *growing, last = tiny_model("gpt2").stream("<think>", output, partial=True, max_tokens=60)
    assert isinstance(last, Order) and growing[-1]["day"] == last.day.isoformat()
