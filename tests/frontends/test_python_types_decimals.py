"""A `Decimal` keeps the digits that were written, and everything else is as Pydantic reads it."""

import collections
import dataclasses
import datetime as dt
from collections.abc import Mapping, Sequence
from decimal import Decimal
from typing import Annotated, Any, Literal, NamedTuple

import pydantic
import pytest
from pydantic import BaseModel, ConfigDict, Field
from typing_extensions import TypeAliasType, TypedDict

import maskwright as mw

SPELLINGS = ["19.90", "12345678901234567.89", "-0.000000000000000000001230", "100.00", "1.50E+30"]
Money = TypeAliasType("Money", Decimal)


class Line(BaseModel):
    price: Decimal = Field(alias="type")
    rest: "Line | None" = None


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)
    day: dt.date
    default: str | Decimal


class Watched(BaseModel):
    line: Line

    @pydantic.model_validator(mode="before")
    @classmethod
    def sees_a_number(cls, data):
        assert isinstance(data["line"]["type"], float)
        return data


class Extras(BaseModel):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Decimal]


class Cash(BaseModel):
    kind: Literal["cash"]
    amount: Decimal


class Weight(BaseModel):
    kind: Literal["weight"]
    amount: float


@dataclasses.dataclass
class Data:
    price: Decimal


class Pair(NamedTuple):
    weight: float
    price: Decimal


class Typed(TypedDict):
    price: Decimal


def first(values):
    return next(iter(values))


def itself(value):
    return value


@pytest.mark.parametrize(
    ("annotation", "text", "find"),
    [
        *[(kind, "N", itself) for kind in (Decimal, Money, Decimal | None, Decimal | int)],
        (str | Decimal, "N", itself),
        (Annotated[Decimal, pydantic.Strict()], "N", itself),
        (Annotated[Decimal, pydantic.BeforeValidator(itself)], "N", itself),
        (Annotated[Decimal, pydantic.WrapValidator(lambda value, then: then(value))], "N", itself),
        (Annotated[Decimal, pydantic.AfterValidator(str)], "N", Decimal),
        (Annotated[Decimal, pydantic.WithJsonSchema({"type": "number"})], "N", itself),
        (pydantic.RootModel[Decimal], "N", lambda model: model.root),
        *[(kind[Decimal], "[N]", first) for kind in (list, tuple, Sequence, collections.deque)],
        (tuple[Money, ...], "[1, N]", lambda items: items[1]),
        (tuple[Money, str | Money], "[1, N]", lambda items: items[1]),
        *[
            (kind[str, Decimal], '{"a": N}', lambda prices: prices["a"])
            for kind in (dict, Mapping, collections.OrderedDict)
        ],
        (Line, '{"type": 1, "rest": {"type": N}}', lambda line: line.rest.price),
        (Strict, '{"day": "2024-02-29", "default": N}', lambda model: model.default),
        (Watched, '{"line": {"type": N}}', lambda model: model.line.price),
        (Extras, '{"tip": N}', lambda model: model.tip),
        (Data, '{"price": N}', lambda data: data.price),
        (Pair, "[1.5, N]", lambda pair: pair.price),
        (Typed, '{"price": N}', lambda typed: typed["price"]),
        (Weight | Cash, '{"kind": "cash", "amount": N}', lambda cash: cash.amount),
        (
            Annotated[Weight | Cash, Field(discriminator="kind")],
            '{"kind": "cash", "amount": N}',
            lambda cash: cash.amount,
        ),
    ],
)
def test_every_digit_is_kept(annotation, text, find):
    constraint = mw.from_type(annotation)
    for spelling in SPELLINGS:
        found = find(constraint.parse(text.replace("N", spelling)))
        assert repr(found) == repr(Decimal(spelling))


@pytest.mark.parametrize("kind", [set, frozenset])
def test_the_items_of_a_set(kind):
    assert sorted(map(str, mw.from_type(kind[Decimal]).parse("[19.90, 5.00]"))) == ["19.90", "5.00"]


def test_numbers_that_are_one_float_stay_apart():
    spellings = ["1.5", "1.50", "12345678901234567.88", "12345678901234567.89"]
    parsed = mw.from_type(list[Decimal]).parse(f"[{', '.join(spellings)}]")
    assert list(map(str, parsed)) == spellings
    rivals = mw.from_type(list[str | Decimal])
    assert rivals.parse("[1.5, 1.50]") == [Decimal("1.5")] * 2
    with pytest.raises(mw.OutputError, match="cannot tell them apart"):
        rivals.parse(f"[{', '.join(spellings[2:])}]")


def test_other_values_are_as_pydantic_reads_them():
    annotation = tuple[Decimal, float, Any, str, float | Decimal, dict[str, Any], Weight | Cash]
    text = (
        r'[1.50, 1.50, 1.50, "\" 1.50", 1.50, {"1.50": [1.50]}, {"kind": "weight", "amount": 1.50}]'
    )
    ours = mw.from_type(annotation).parse(text)
    assert str(ours[0]) == "1.50"
    assert repr(ours[1:]) == repr(pydantic.TypeAdapter(annotation).validate_json(text)[1:])


def test_a_float_as_a_bound_stands_for_its_spelling():
    share = mw.from_type(Annotated[Decimal, Field(ge=0.1, le=0.2)])
    assert share.matches("0.1") and share.parse("0.10") == Decimal("0.1")
    assert not share.matches("0.200000000000000001")


def test_a_tools_arguments():
    def pay(total: Decimal, lines: list[Line]):
        pass

    arguments = '{"total": 12345678901234567.89, "lines": [{"type": 19.90}]}'
    text = f'<tool_call>\n{{"name": "pay", "arguments": {arguments}}}\n</tool_call>'
    (call,) = mw.tool_calls([pay]).parse(text)
    assert str(call.arguments["total"]) == "12345678901234567.89"
    assert str(call.arguments["lines"][0].price) == "19.90"
