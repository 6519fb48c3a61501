"""`Quote` in types, and the occurrence that each one is given."""

import copy
import dataclasses
import json
import pickle
from typing import Annotated, Literal

import pytest
from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, field_validator
from typing_extensions import TypedDict

import maskwright as mw
from maskwright import Quote

TEXT = "Anabel met Ana at the party. Ana made art, and Ana left."
ANA = [11, 29, 47]


def load(annotation, value, text=TEXT, **dumping):
    return mw.from_type(annotation, source=text).parse(json.dumps(value, **dumping))


def starts(quotes):
    return [quote.start for quote in quotes]


class Person(BaseModel):
    kind: Literal["person"] = "person"
    name: Quote


class Pet(BaseModel):
    kind: Literal["pet"] = "pet"
    name: Quote


class Story(BaseModel):
    title: str = ""
    hero: Person | None = None
    note: Quote | None = None
    short: Annotated[Quote, Field(min_length=3, max_length=5)] | None = None
    people: list[Person] = []
    names: list[Quote] = Field([], alias="Names")
    tags: set[Quote] = set()


def test_a_phrase_takes_its_first_whole_occurrence():
    for phrase, start in [("Ana", 11), ("art", 38), ("Anabel met", 0), (".", 27)]:
        for quote in (mw.quote(TEXT).parse(phrase), load(Quote, phrase)):
            assert type(quote) is Quote
            assert (quote, quote.start, quote.end) == (phrase, start, start + len(phrase))


@pytest.mark.parametrize("escaped", [False, True])
def test_offsets_count_the_characters_of_the_source(escaped):
    text = '👩‍💻 哈哈哈哈 said "a\\b"\n💻 👍🏽 👍'
    phrases = ["哈哈", "哈哈", '"a\\b"\n💻', "💻", "👍"]
    quotes = load(list[Quote], phrases, text, ensure_ascii=escaped)
    assert starts(quotes) == [4, 6, 14, 20, 25]
    assert [text[quote.start : quote.end] for quote in quotes] == phrases


def test_repeats_in_a_list_take_successive_occurrences_and_other_fields_the_first():
    ana = {"name": "Ana"}
    value = {"title": "Ana", "hero": ana, "note": "Ana", "short": "Ana", "people": [ana] * 2}
    story = load(Story, value | {"Names": ["Ana", "art", "Ana", "Ana", "Ana"], "tags": ["Ana"]})
    assert starts([story.hero.name, story.note, story.short, *story.tags]) == [11] * 4
    assert starts(person.name for person in story.people) == ANA[:2]
    assert starts(story.names) == [11, 38, 29, 47, 11]
    assert type(story.title) is str


@pytest.mark.parametrize(
    "item", [Person | Pet, Annotated[Person | Pet, Field(discriminator="kind")]]
)
def test_a_union_that_tries_several_members_uses_up_no_occurrence(item):
    items = [{"kind": kind, "name": "Ana"} for kind in ("pet", "person", "pet")]
    assert starts(each.name for each in load(list[item], items)) == ANA


def test_other_containers():
    @dataclasses.dataclass
    class Pair:
        both: tuple[Quote, Quote]

    class Found(TypedDict):
        pair: Pair
        counts: dict[Quote, int]
        by_name: dict[str, Quote]
        loose: list[Quote | str]

    value = {
        "pair": {"both": ["Ana"] * 2},
        "counts": {"art": 1},
        "by_name": {"a": "Ana", "b": "Ana"},
    }
    found = load(Found, value | {"loose": ["art", "Eve"]})
    assert starts(found["pair"].both) == ANA[:2]
    assert starts(found["counts"]) == [38]
    assert starts(found["by_name"].values()) == [11, 11]
    assert [getattr(each, "start", None) for each in found["loose"]] == [38, None]


def test_validators_see_the_offsets_and_settings_leave_the_text_alone():
    class Late(BaseModel):
        model_config = ConfigDict(str_to_lower=True, str_strip_whitespace=True, strict=True)
        names: list[Annotated[Quote, Field(min_length=2)]]

        def __init__(self, **fields):
            super().__init__(**fields)

        @field_validator("names")
        @classmethod
        def after_the_party(cls, names):
            return [name for name in names if name.start > 27]

    late = load(Late, {"names": ["Ana"] * 3})
    assert (late.names, starts(late.names)) == (["Ana"] * 2, ANA[1:])


def test_lengths_are_in_the_mask():
    constraint = mw.from_type(Story, source=TEXT)
    for phrase, valid in [("party", True), ("at", False), ("Anabel", False), ("Anab", False)]:
        assert constraint.matches(json.dumps({"short": phrase})) == valid


@pytest.mark.filterwarnings("error")
def test_a_quote_survives():
    story = load(Story, {"note": "art", "short": "art", "Names": ["Ana", "Ana"]})
    for twin in (
        copy.deepcopy(story),
        story.model_copy(deep=True),
        pickle.loads(pickle.dumps(story)),
        Story.model_validate(story.model_dump(by_alias=True)),
    ):
        assert twin == story
        assert starts([twin.note, twin.short, *twin.names]) == [38, 38, 11, 29]
    assert copy.copy(story.note).end == 41
    assert b"frontends" not in pickle.dumps(story.note)
    assert json.loads(story.model_dump_json())["note"] == "art"
    assert json.dumps(story.note) == '"art"'


def test_without_a_source():
    note = Story(note="art").note
    assert (type(note), note.start, note.end) == (Quote, None, None)
    assert TypeAdapter(Quote).json_schema() == {"type": "string", "x-quote": True}
    with pytest.raises(mw.ConstraintError, match=r"source=text"):
        mw.from_type(Story)
    for arguments in [(1,), ("a", -1), ("a", 1.5)]:
        with pytest.raises(mw.UsageError):
            Quote(*arguments)


def test_constraints_keep_their_sources_in_pickles_and_compositions():
    pair = mw.sequence(mw.quote(TEXT), "|", mw.from_type(list[Quote], source="Bo, Bo"))
    for constraint in (mw.one_of(mw.quote(TEXT), "none"), mw.reasoning(mw.quote(TEXT))):
        text = "art" if constraint.matches("art") else "<think>hm</think>art"
        assert pickle.loads(pickle.dumps(constraint)).parse(text).start == 38
    assert pickle.loads(pickle.dumps(pair)).matches('art|["Bo"]')
    story = pickle.loads(pickle.dumps(mw.from_type(Story, source=TEXT)))
    assert story.parse('{"note": "art"}').note.start == 38


def greet(names: list[Quote], loudly: bool = False):
    """A tool."""


def test_tool_arguments():
    calls = pickle.loads(pickle.dumps(mw.tool_calls([greet], source=TEXT)))
    text = '<tool_call>\n{"name": "greet", "arguments": {"names": ["Ana", "Ana"]}}\n</tool_call>'
    assert starts(calls.parse(text)[0].arguments["names"]) == ANA[:2]
    assert not calls.matches(text.replace("Ana", "Eve"))


def test_starts_that_the_caller_knows():
    text = json.dumps({"title": "Ana", "note": "Ana", "short": "art", "Names": ["Ana", "Ana"]})
    known = {"/note": 547, "/Names/0": 529, "/Names/1": 511}
    story = mw.from_type(Story, source=TEXT)._parse_at(text, known)
    assert starts([story.note, story.short, *story.names]) == [547, 38, 529, 511]
    assert mw.quote(TEXT)._parse_at("Ana", {"": 47}).end == 50
