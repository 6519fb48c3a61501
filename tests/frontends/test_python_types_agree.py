"""Types whose JSON Schema, as Pydantic writes it, admits texts that Pydantic does not load."""

import datetime as dt
import enum
from decimal import Decimal
from typing import Annotated, Literal

import pytest
from pydantic import (
    AfterValidator,
    AliasChoices,
    AliasPath,
    BaseModel,
    BeforeValidator,
    Field,
    TypeAdapter,
    ValidationError,
    v1,
)
from pydantic.json_schema import SkipJsonSchema

import maskwright as mw


class Open(BaseModel, extra="allow", populate_by_name=True):
    first_name: int = Field(1, alias="firstName")
    either: int = Field(1, validation_alias=AliasChoices("a", "b"))
    deep: int = Field(1, validation_alias=AliasPath("c", 0))
    hidden: SkipJsonSchema[int] = 1


class Plain(enum.Enum):
    A = "a"


class Pairs(enum.Enum):
    A = (1, 2)


class Tree(BaseModel):
    children: list["Tree"]


def late(kind, **constraints):
    return Annotated[kind, AfterValidator(lambda value: value), Field(**constraints)]


@pytest.mark.parametrize(
    ("annotation", "good", "bad"),
    [
        (Open, '{"first_name": 2}', '{"first_name": "x"}'),
        (Open, '{"b": 2}', '{"b": "x"}'),
        (Open, '{"d": ["x"]}', '{"c": ["x"]}'),
        (Open, "{}", '{"hidden": "x"}'),
        (Annotated[str | list[str], Field(max_length=1)], '["ab"]', '["a", "b"]'),
        (late(list[int] | None, min_length=1, max_length=1), "[1]", "[1, 2]"),
        (late(dict[str, int], min_length=1), '{"a": 1}', "{}"),
        (late(dt.date, gt=dt.date(2020, 1, 1)), '"2020-01-02"', '"2020-01-01"'),
        (late(Decimal, gt=0), "0.5", '"-1"'),
        (late(Decimal, max_digits=2), "12", "123"),
        (Literal["a", b"b"], '"a"', '"b"'),
        (Annotated[Literal[Plain.A], BeforeValidator(lambda value: Plain(value))], '"a"', '"b"'),
    ],
)
def test_we_and_pydantic_agree(annotation, good, bad):
    constraint, adapter = mw.from_type(annotation), TypeAdapter(annotation)
    adapter.validate_json(good)
    with pytest.raises(ValidationError):
        adapter.validate_json(bad)
    assert constraint.matches(good)
    assert not constraint.matches(bad)


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Literal[Plain.A], "from str or int"),
        (Pairs, "plain strings"),
        (Open(), "the class Open"),
        (v1.create_model("Old", x=(int, ...)), "pydantic.v1"),
        (set[Tree], "hashable"),
        (set[tuple[int, list[int]] | None], "hashable"),
    ],
)
def test_what_pydantic_cannot_load_is_refused(annotation, message):
    with pytest.raises(mw.ConstraintError, match=message):
        mw.from_type(annotation)
