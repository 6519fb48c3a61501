import collections
import dataclasses
import datetime as dt
import enum
import ipaddress
import json
import math
import pathlib
import pickle
import random
import re
import sys
import typing
import uuid
from collections.abc import Hashable
from decimal import Decimal
from fractions import Fraction
from typing import Annotated, Any, Literal

import pydantic
import pytest
import typing_extensions
from pydantic import AfterValidator, AliasChoices, AliasPath, BaseModel, ConfigDict, Field
from support.tokenizers import load_tokenizer, load_vocabulary
from support.walks import accepts, random_walk, spelled

import maskwright as mw
from maskwright.frontends.python_types import as_constraint

PIECES = [bytes([byte]) for byte in range(256)] + [text.encode() for text in "开é²٣\u3000\u0301"]
BYTES = mw.Vocabulary.from_bytes([*PIECES, None], stop_tokens=[len(PIECES)])
UTC = dt.timezone.utc


class Mood(enum.Enum):
    HAPPY = "开心"
    SAD = "难过"


class Level(enum.IntEnum):
    LOW = 1
    HIGH = 20


class Cat(BaseModel):
    kind: Literal["cat"] = "cat"
    lives: int = Field(9, ge=1, le=9)


class Dog(BaseModel):
    kind: Literal["dog"] = "dog"
    good: bool = True


class Aliased(BaseModel):
    mood: Mood = Field(alias="心情")
    size: int = Field(validation_alias=AliasChoices(AliasPath("a", 0), "b"))
    deep: int = Field(0, validation_alias=AliasPath("c", "d"))
    default: dict[str, str] = {"$ref": "nowhere"}


class OneKey(BaseModel):
    whole: int = Field(alias="x")
    small: float = Field(alias="x", gt=0, lt=5)


class Open(BaseModel):
    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, int]
    name: str


class Stripped(BaseModel):
    model_config = ConfigDict(str_strip_whitespace=True, str_min_length=2, str_max_length=3)
    name: str


class Strict(BaseModel):
    model_config = ConfigDict(strict=True)
    when: dt.datetime
    span: dt.timedelta
    price: Decimal
    ratio: float
    counts: dict[int, tuple[Mood, bool]]


class Encoded(BaseModel):
    model_config = ConfigDict(val_json_bytes="base64")
    data: bytes


class Tree(BaseModel):
    children: list["Tree"] = Field([], max_length=2)


class Movie(typing.TypedDict):
    title: str
    year: typing_extensions.NotRequired[int]


@dataclasses.dataclass
class Shelf:
    movies: list[Movie]
    count: int = dataclasses.field(init=False, default=0)


@dataclasses.dataclass(frozen=True)
class Point:
    x: bool
    y: Level


class Pair(typing.NamedTuple):
    left: int
    right: str = ""


def bounded(kind, **constraints):
    return Annotated[kind, Field(**constraints)]


Pet = bounded(Cat | Dog, discriminator="kind")

TYPES = [
    *(int, float, str, bool, None, bytes, Any, complex, Fraction, pathlib.PurePosixPath),
    *(Mood, Level, Literal["a", 1, None], Aliased, Open, Stripped, Strict, Encoded, Tree),
    *(Movie, Shelf, Pair, Pet, Cat | Dog | None, pydantic.RootModel[list[Pet]]),
    *(tuple[int, str], tuple[bool, ...], tuple[()], collections.deque[int], typing.Sequence[Mood]),
    *(set, set[Mood], frozenset[Point], bounded(set[Level | Mood], min_length=2)),
    *(Hashable, set[Hashable], dict[Hashable, bool], set[tuple], set[tuple[Any, int] | None]),
    set[bounded(Any, default=1)],
    bounded(dt.datetime, gt=dt.date(2020, 1, 1), lt=dt.date(2020, 1, 2)),
    bounded(dt.timedelta, ge=1, le=2),
    bounded(pydantic.EmailStr, json_schema_extra={"format": "idn-email"}),
    OneKey,
    *(dict[int, bool], dict[float, bool], dict[bool, bool], dict[Mood, int], dict[Level, bool]),
    *(dict[dt.date, bool], dict[uuid.UUID, bool], dict[Decimal, bool], dict[int | None, bool]),
    *(dict[Literal["a", "b"], int], collections.Counter[int], collections.OrderedDict[int, bool]),
    dict[bounded(int, gt=-120, le=307), bool],
    dict[bounded(str, pattern="^a", max_length=3), bool],
    *(dt.date, dt.time, dt.datetime, dt.timedelta),
    *(pydantic.AwareDatetime, pydantic.NaiveDatetime, pydantic.PastDate, pydantic.FutureDate),
    *(pydantic.PastDatetime, pydantic.FutureDatetime),
    bounded(dt.date, gt=dt.date(2023, 12, 30), le=dt.date(2024, 3, 1)),
    bounded(dt.time, ge=dt.time(9, 0, 58, 5), lt=dt.time(9, 1, 1)),
    bounded(
        dt.datetime,
        gt=dt.datetime(2024, 1, 1, 1, tzinfo=dt.timezone(dt.timedelta(hours=2))),
        le=dt.datetime(2023, 12, 31, 23, 0, 3, tzinfo=UTC),
    ),
    bounded(dt.datetime, ge=dt.datetime(2024, 1, 1), lt=dt.datetime(2024, 1, 2)),
    bounded(dt.timedelta, gt=dt.timedelta(0), le=dt.timedelta(minutes=1)),
    *(uuid.UUID, pydantic.UUID4, Decimal),
    bounded(Decimal, max_digits=5, decimal_places=2),
    bounded(Decimal, max_digits=2, decimal_places=2),
    bounded(Decimal, max_digits=30, decimal_places=20),
    bounded(Decimal, max_digits=3),
    bounded(Decimal, decimal_places=1),
    bounded(Decimal, gt=0, lt=Decimal("0.3")),
    bounded(Decimal, multiple_of=Decimal("0.05")),
    bounded(Fraction, gt=Fraction(1, 3), lt=9),
    *(pydantic.AnyUrl, pydantic.HttpUrl, pydantic.FileUrl, pydantic.PostgresDsn),
    Annotated[pydantic.AnyUrl, pydantic.UrlConstraints(max_length=12, allowed_schemes=["ws"])],
    *(ipaddress.IPv4Address, ipaddress.IPv6Address, pydantic.IPvAnyInterface),
    *(pydantic.EmailStr, pydantic.NameEmail, pydantic.Base64Bytes, pydantic.ByteSize),
    *(bounded(pydantic.SecretStr, max_length=2), bounded(bytes, min_length=1, max_length=2)),
    *(bounded(float, gt=0, lt=1), bounded(float, multiple_of=0.5), pydantic.PositiveInt),
    Annotated[int, AfterValidator(abs), Field(gt=-3, lt=3)],
    Annotated[str, AfterValidator(str), Field(pattern="^a+$", max_length=2)],
    *(bounded(str, pattern=text) for text in [r"^\w+$", r"^\W+$", r"^[^\d\s]\D$", r"^.\b.$"]),
    bounded(str, pattern=r"^[[:upper:][0-9]&&[^A5]][]a\-][^]]\B$"),
    bounded(str, pattern=re.compile(r"^\w[\W_]\S$")),
    bounded(str, pattern=r"(?i)\Aab\pL\x{41}\z"),
]


def walked_texts(constraint, count):
    compiled = constraint.compile(BYTES)
    rng = random.Random(0)
    walks = [random_walk(compiled.matcher(), BYTES, rng, limit=600) for _ in range(count)]
    return [spelled(BYTES, walk).decode() for walk in walks if walk is not None]


@pytest.mark.parametrize("annotation", TYPES, ids=range(len(TYPES)))
def test_pydantic_loads_what_the_mask_allows(annotation):
    constraint = mw.from_type(annotation, whitespace="compact")
    texts = walked_texts(constraint, 20)
    assert len(texts) >= 5
    for text in texts:
        value = constraint.parse(text)
        assert not isinstance(value, float) or math.isfinite(value)


@pytest.mark.parametrize(
    ("annotation", "value"),
    [
        (dt.datetime, dt.datetime(2024, 2, 29, 1, 2, 3, 40)),
        (dt.datetime, dt.datetime(2000, 2, 29, tzinfo=UTC)),
        (dt.time, dt.time(23, 59)),
        (dt.timedelta, dt.timedelta(days=-400, microseconds=7)),
        (dt.timedelta, dt.timedelta(0)),
        (Decimal, Decimal("-12.50")),
        (bounded(Decimal, max_digits=5, decimal_places=2), Decimal("123.45")),
        (uuid.UUID, uuid.UUID(int=7)),
        (pydantic.HttpUrl, pydantic.HttpUrl("https://a-b.example.com:8080/x%20y?q=1#top")),
        (pydantic.EmailStr, "first.last+tag@mail.example.org"),
        (ipaddress.IPv6Address, ipaddress.IPv6Address("fe80::1")),
        (dict[Level, set[Mood]], {Level.HIGH: {Mood.SAD, Mood.HAPPY}}),
        (bounded(str, pattern=r"^\w+\s\d$"), "开心\u3000٣"),
        (list[Pet], [Cat(), Dog(good=False)]),
        (complex, 1 - 2j),
        (float, 1.5e-7),
    ],
)
def test_what_pydantic_writes_is_allowed(annotation, value):
    text = pydantic.TypeAdapter(annotation).dump_json(value).decode()
    constraint = mw.from_type(annotation)
    assert constraint.matches(text)
    assert constraint.parse(text) == value


@pytest.mark.parametrize(
    ("annotation", "text"),
    [
        (Cat, '{"tail": 1}'),
        (Movie, '{"title": "", "x": 1}'),
        (Shelf, '{"movies": [], "count": 1}'),
        (Open, '{"name": "", "x": "y"}'),
        (Pet, '{"lives": 3}'),
        (float, "1e999"),
        (Any, "[1e999]"),
        (dt.date, '"2023-02-29"'),
        (dt.date, '"1900-02-29"'),
        (dt.date, '"0000-01-01"'),
        (dt.time, '"23:59:60Z"'),
        (pydantic.HttpUrl, '"http://a:65536"'),
        (bounded(str, pattern=r"^\W$"), '"é"'),
    ],
)
def test_is_not_allowed(annotation, text):
    assert not mw.from_type(annotation).matches(text)


def test_a_class_that_allows_extras_is_open():
    assert mw.from_type(Open).parse('{"name": "", "x": 1}').x == 1
    assert mw.from_type(Open).matches('{"name": "", "x": 1}')


@pytest.mark.parametrize("bounds", [{"gt": -120, "le": 307}, {"ge": 0}, {"lt": -9}, {"ge": 99}])
def test_integer_keys_have_exactly_their_bounds(bounds):
    key = bounded(int, **bounds)
    constraint, adapter = mw.from_type(dict[key, None]), pydantic.TypeAdapter(key)
    for number in range(-1100, 1100):
        try:
            valid = adapter.validate_python(number) == number
        except pydantic.ValidationError:
            valid = False
        assert constraint.matches(json.dumps({number: None})) == valid, number


def test_typing_typed_dict_inside_a_dataclass():
    shelf = mw.from_type(Shelf).parse('{"movies": [{"title": "Up"}]}')
    assert shelf == Shelf([{"title": "Up"}])


def test_typing_typed_dicts_that_inherit_or_are_made_by_a_call():
    class Sequel(Movie, total=False):
        cast: typing.TypedDict("Cast", {"the lead": str})

    constraint, text = mw.from_type(Sequel), '{"title": "Up", "cast": {"the lead": "a"}}'
    assert constraint.parse(text) == json.loads(text)
    assert constraint.matches(text)
    assert not constraint.matches("{}")


@pytest.mark.skipif(sys.version_info >= (3, 12), reason="the switch is not needed")
def test_without_pydantics_switch_only_typing_typed_dicts_are_refused(monkeypatch):
    monkeypatch.setattr("maskwright.frontends.python_types.adapter._SWITCH_MODULE", "gone")
    assert mw.from_type(Cat).matches("{}")
    with pytest.raises(mw.ConstraintError, match=r"typing_extensions\.TypedDict"):
        mw.from_type(Movie)


def test_a_format_in_json_schema_extra_means_what_it_does_in_json_schema():
    class Paint(BaseModel):
        shade: str = Field("", json_schema_extra={"format": "color"})
        mixed: str = Field("", json_schema_extra={"format": "date"})
        coats: list[bounded(int, json_schema_extra={"format": "email"})] = []

    assert mw.from_type(Paint).matches('{"shade": "any", "mixed": "2024-02-29", "coats": [1]}')
    assert not mw.from_type(Paint).matches('{"mixed": "today"}')
    assert mw.from_type(Paint, formats=False).matches('{"mixed": "today"}')


@pytest.mark.parametrize("failure", [ValueError, KeyError])
def test_a_failing_validator_gives_the_text(failure):
    def refuse(value):
        raise failure("not this one")

    with pytest.raises(mw.OutputError, match="not this one") as caught:
        mw.from_type(list[Annotated[int, AfterValidator(refuse)]]).parse("[12]")
    assert caught.value.text == "[12]"


class Nested(BaseModel):
    size: int = Field(validation_alias=AliasPath("a", "b"))


class Holder(BaseModel):
    inner: list[tuple[bool, pydantic.FilePath]]


class Opaque:
    pass


Loose = typing_extensions.TypeAliasType("Loose", int | tuple[Any, ...])


@pytest.mark.parametrize(
    ("annotation", "message"),
    [
        (Nested, "size: .*AliasPath"),
        (Holder, "inner: .*file-path"),
        (pydantic.Json[int], "Json"),
        (dict[tuple[int, int], int], "keys"),
        (set[Cat], "hashable"),
        (set[typing.Sequence[int]], "hashable"),
        (set[pydantic.JsonValue], "hashable"),
        (tuple[set[Loose], Loose], "hashable"),
        (bounded(pydantic.FilePath, json_schema_extra={"format": "path"}), "file-path"),
        (Opaque, "Opaque"),
        (typing.Callable[[], int], "Callable"),
        (list["Missing"], "Missing"),  # noqa: F821
        ("int", "regex"),
        ({"type": "string"}, "json_schema"),
        (["a", "b"], "choice"),
        (3, "3"),
        (len, "len"),
    ],
)
def test_refusals_name_the_cause(annotation, message):
    with pytest.raises(mw.ConstraintError, match=message):
        mw.from_type(annotation)


@pytest.mark.parametrize("mapping", [collections.OrderedDict[str, int], collections.Counter[str]])
def test_a_set_of_mappings_is_refused(mapping):
    if pydantic.TypeAdapter(mapping).core_schema["type"] == "lax-or-strict":
        pytest.skip("this Pydantic builds the mapping in a function of its own")
    with pytest.raises(mw.ConstraintError, match="hashable"):
        mw.from_type(set[mapping])


def test_what_strict_mode_would_refuse_is_reported():
    doubled = bounded(str, pattern=re.compile(r"(a)\1"))
    with pytest.raises(mw.UnsupportedError):
        mw.from_type(doubled)
    assert len(mw.from_type(doubled, strict=False).skipped) == 1


def test_huge_types_meet_a_limit():
    deep = wide = int
    for _ in range(5000):
        deep = list[deep]
    for _ in range(40):
        wide = tuple[wide, wide]
    for annotation in (deep, wide):
        with pytest.raises(mw.LimitError):
            mw.from_type(annotation)


def test_pickling_keeps_the_type():
    constraint = pickle.loads(pickle.dumps(mw.from_type(Shelf)))
    assert constraint.parse('{"movies": []}') == Shelf([])


def test_as_constraint_leaves_a_constraint_alone():
    constraint = mw.choice(["a"])
    assert as_constraint(constraint) is constraint
    assert as_constraint(Mood).parse('"开心"') is Mood.HAPPY


def test_a_real_tokenizer_writes_chinese_keys_unescaped():
    compiled = mw.from_type(Aliased).compile(load_vocabulary("smollm2"))
    for ascii_only in (False, True):
        text = json.dumps({"心情": "开心", "b": 2}, ensure_ascii=ascii_only)
        tokens = load_tokenizer("smollm2").encode(text, add_special_tokens=False)
        assert accepts(compiled, tokens) != ascii_only
