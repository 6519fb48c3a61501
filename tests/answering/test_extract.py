"""`Source` and `extract`. A random network shows that answers are valid, and SmolLM2 right."""

import asyncio
import math
from decimal import Decimal
from html.parser import HTMLParser
from typing import Annotated

import jsonschema
import pydantic
import pytest
from support.tiny_models import real_model, tiny_model, tiny_network
from support.tokenizers import load_tokenizer

import maskwright as mw
from maskwright.models.answering.merging import merged
from maskwright.models.answering.pieces import cut
from maskwright.models.answering.quote_search import Found
from maskwright.models.answering.reading import Value
from maskwright.models.answering.settling import settle

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")

TEXT = 'Ana said "hi" to 李雷 🐈\nand <b>Ana</b> left C:\\tmp.'
LONG = " ".join(f"Word{number} and" for number in range(150))


class Note(pydantic.BaseModel):
    who: mw.Quote = pydantic.Field(description="Who spoke")
    whom: mw.Quote | None = None
    urgent: bool = False


class Nested(pydantic.BaseModel):
    note: Note
    names: list[mw.Quote] = pydantic.Field(min_length=1, max_length=2)


class Invoice(pydantic.BaseModel):
    vendor: mw.Quote = pydantic.Field(description="Who sent it")
    phone_number: mw.Quote | None = None
    total: Decimal


def quotes_in(value):
    if isinstance(value, mw.Quote):
        return [value]
    members = vars(value).values() if isinstance(value, pydantic.BaseModel) else value
    is_container = isinstance(value, pydantic.BaseModel | list)
    return [quote for member in members for quote in quotes_in(member)] if is_container else []


@pytest.mark.parametrize("text", [TEXT, LONG], ids=["short", "long"])
@pytest.mark.parametrize(
    "output", [mw.Quote, Note, Nested, Annotated[list[mw.Quote], pydantic.Field(min_length=1)]]
)
def test_every_quote_stands_at_its_offsets(output, text):
    result = tiny_model("smollm2").run(mw.Source(text), output, max_tokens=28)
    assert mw.from_type(output, source=text).parse(result.text) == result.value
    quotes = quotes_in(result.value)
    assert quotes and all(text[quote.start : quote.end] == quote for quote in quotes)
    assert list(result.places.values()) == [(quote.start, quote.end) for quote in quotes]
    assert load_tokenizer("smollm2").decode(result.tokens) == result.text
    assert math.exp(result.logprob) == pytest.approx(result.fields[""].probability, 1e-6, 0)


def test_a_phrase_that_a_lists_items_repeat_takes_its_occurrences_in_turn():
    class Row(pydantic.BaseModel):
        day: mw.Quote = pydantic.Field(json_schema_extra={"const": "May May"})

    rows = Annotated[list[Row], pydantic.Field(min_length=3, max_length=3)]
    found = tiny_model("smollm2").extract("May May May, bus; May May, taxi", rows, max_tokens=48)
    assert [row.day.start for row in found] == [0, 18, 0]


@pytest.mark.parametrize("name", ["gpt2", "t5"])
@pytest.mark.parametrize("options", [{}, {"temperature": 1}, {"particles": 2}, {"draft": 2}])
def test_models_without_a_chat_template_and_other_options(name, options):
    model = tiny_model(name, "t5" if name == "t5" else "llama")
    text = "Ana met Bo"
    quote = model.extract(text, mw.Quote, instructions="Who?", max_tokens=8, **options)
    assert text[quote.start : quote.end] == quote


@pytest.mark.parametrize("max_tokens", [3, 4, 6])
def test_a_tight_budget_holds(max_tokens):
    result = tiny_model("smollm2").run(mw.Source(TEXT), mw.Quote, max_tokens=max_tokens)
    assert len(result.tokens) <= max_tokens and result.value in TEXT


def test_every_verb_takes_a_source():
    model, source, options = tiny_model("smollm2"), mw.Source(TEXT), {"max_tokens": 40}
    output = pydantic.create_model("Said", who=mw.Quote, loud=bool)
    result = model.run(source, output, **options)
    assert model.extract([TEXT, TEXT], output, **options) == [result.value] * 2
    assert [each.value for each in model.map([source], output, **options)] == [result.value]
    assert asyncio.run(model.agenerate(source, output, **options)) == result.value
    assert "".join(model.stream(source, output, **options)) == result.text
    *growing, last = model.stream(source, output, partial=True, **options)
    assert last == result.value and growing[0]["who"] == last.who
    assert model.trace(source, output, **options).text == result.text
    assert list(model.classify(source, ["a", "b"])) == ["a", "b"]


@pytest.mark.parametrize(
    "output",
    [
        mw.quote(TEXT),
        mw.choice(["yes", "no"]),
        mw.from_type(Note, source=TEXT, whitespace="compact"),
        mw.json_schema({"type": "integer", "maximum": 9, "minimum": 0}),
    ],
)
def test_any_constraint_is_an_output(output):
    result = tiny_model("smollm2").run(mw.Source(TEXT), output, max_tokens=24)
    assert output.parse(result.text) == result.value


QUOTE = {"type": "string", "x-quote": True}
PAIR = {"type": "object", "properties": {"a": QUOTE, "b": QUOTE}, "required": ["a"]}


@pytest.mark.parametrize(
    "schema",
    [
        {**PAIR, "required": [], "maxProperties": 1},
        {**PAIR, "type": "boolean"},
        {
            "$defs": {"pair": PAIR},
            "$ref": "#/$defs/pair",
            "properties": {"b": QUOTE},
            "required": [],
        },
        {**PAIR, "properties": {"a": QUOTE, "b": {"$ref": "#/properties/a"}}},
    ],
)
def test_a_schema_that_is_more_than_its_fields_stays_valid(schema):
    output = mw.json_schema(schema, source=TEXT, extra_keys=False)
    jsonschema.validate(tiny_model("smollm2").extract(TEXT, output, max_tokens=16), schema)


def test_a_long_text_gives_one_answer_where_that_is_no_json():
    assert len(tiny_model("smollm2").extract(LONG, mw.regex(r"\[[0-9]\]"), max_tokens=8)) == 3


def test_a_control_tokens_name_in_the_text_stays_letters():
    model, text = tiny_model("smollm2"), "Ana <|endoftext|> Bo"
    control = load_tokenizer("smollm2").convert_tokens_to_ids("<|endoftext|>")
    read = []
    with tiny_network("smollm2").register_forward_pre_hook(
        lambda _, __, inputs: read.extend(inputs["input_ids"][0].tolist()), with_kwargs=True
    ):
        quote = model.extract(text, mw.Quote, examples=[(text, text)], max_tokens=12)
    assert read and control not in read
    assert text[quote.start : quote.end] == quote


def test_a_blank_text_leaves_optional_quotes_out():
    model = tiny_model("smollm2")
    assert model.extract(["", " \n"], mw.Quote | None) == [None, None]
    first, second = model.map([mw.Source(""), mw.Source("Ana")], mw.Quote)
    assert isinstance(first.error, mw.UnsatisfiableError) and second.value == "Ana"


def test_a_rejected_quote_gives_way_to_another():
    seen = []

    def second(quote):
        seen.append(quote)
        assert len(seen) > 1
        return quote

    output = pydantic.create_model("Said", who=Annotated[mw.Quote, pydantic.AfterValidator(second)])
    said = tiny_model("smollm2").extract(TEXT, output, retries=1, max_tokens=40)
    assert said.who == seen[1] != seen[0]


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda model: model.extract(b"Hi", Note), "a source is a str"),
        (lambda model: model.extract("Hi", Note, examples=["Ana"]), "pairs"),
        (lambda model: model.extract("Hi", Note, examples=[("a", {"what": "a"})]), "does not fit"),
        (lambda model: model.extract("Hi", Note, instructions="and " * 300), "no room"),
        (lambda model: model.extract("Hi", mw.quote("Ho")), "another source"),
        (lambda model: model.extract("1" * 999, mw.Quote), "too long"),
    ],
)
def test_bad_input_is_refused(call, message):
    with pytest.raises(mw.UsageError, match=message):
        call(tiny_model("smollm2"))


@pytest.mark.parametrize("text", [LONG, "汉字没有空格。" * 100, "a\n\n" * 300 + " " * 900])
def test_pieces_fit_overlap_and_cover_the_text(text):
    pieces = list(cut(text, 100, lambda piece: len(piece.encode()) // 2))
    ends = [piece.start + len(piece.text) for piece in pieces]
    assert all(text.startswith(*piece) and len(piece.text.encode()) <= 201 for piece in pieces)
    assert all(piece.start < end for piece, end in zip(pieces[1:], ends, strict=False))
    assert pieces[0].start == 0 and ends[-1] >= len(text.rstrip())


def test_lists_from_pieces_are_joined_without_what_their_overlap_doubled():
    def listed(*items):
        fields = {f"/{index}": mw.FieldResult(p, False) for index, (*_, p) in enumerate(items)}
        text = "[" + ", ".join(f'"{name}"' for name, *_ in items) + "]"
        starts = {f"/{index}": start for index, (_, start, _) in enumerate(items)}
        return Value(text, {"": mw.FieldResult(0.5, False), **fields}, starts)

    values = [listed(("Ana", 0, 0.9), ("Bo", 9, 0.2)), listed(("Bo", 9, 0.3), ("Ana", 20, 0.8))]
    joined = merged(values, "", lambda _: True)
    assert (joined.text, list(joined.starts.values())) == ('["Ana", "Bo", "Ana"]', [0, 9, 20])
    assert merged(values, "", lambda text: text.count(",") < 2).text == '["Ana", "Ana"]'


def test_fields_compete_for_words():
    found = {
        "start": Found(0, {"Oslo": -0.1}),
        "end": Found(0, {"Oslo": -0.2}),
        "hotel": Found(0, {"Oslo": -0.9}),
        "traveller": Found(0, {"Oslo": -1.0, "Ana": -2.9}),
    }
    settled = settle(found, ["hotel"], "Ana: Oslo to Oslo")
    assert {key: each[:2] for key, each in settled.items()} == {
        "start": ("Oslo", 5),
        "end": ("Oslo", 13),
        "hotel": (None, 0),
        "traveller": ("Ana", 0),
    }


def test_the_trace_marks_the_quotes_in_the_source_which_stays_text():
    class Page(HTMLParser):
        def __init__(self):
            super().__init__()
            self.tags, self.marked = set(), ""

        def handle_starttag(self, tag, attributes):
            self.tags.add(tag)

        def handle_data(self, data):
            self.marked += data if (self.get_starttag_text() or "").startswith("<mark") else ""

    trace = tiny_model("smollm2").trace(mw.Source(TEXT), Note, max_tokens=40)
    page = Page()
    page.feed(trace.html())
    assert "mark" in page.tags and "b" not in page.tags
    assert TEXT[slice(*trace.fields[0].place)] in page.marked
    assert "/who" in str(trace)


def test_a_real_model_fills_in_what_the_text_says():
    model, email = real_model("smollm2"), "Invoice from Acme Tools. Please pay 120.50 by Friday."
    invoice = model.extract(email, Invoice)
    assert (invoice.vendor, invoice.vendor.start) == ("Acme Tools", 13)
    assert (invoice.phone_number, invoice.total) == (None, Decimal("120.50"))
    examples = [("Bo lost to Ana.", "Ana")]
    race = "In the rain, Maria Costa won the race."
    assert (
        model.extract(race, mw.Quote, instructions="Who won?", examples=examples) == "Maria Costa"
    )
