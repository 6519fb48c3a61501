"""Which texts are quotes, in schemas and types. Masks are among the properties in `core/`."""

import json
import pickle
import random

import pytest
from support.quotes import PARTS, quotes_of, random_text, spans_of
from support.tokenizers import load_tokenizer, load_vocabulary
from support.walks import accepts, mask_of, random_walk, spelled

import maskwright as mw
from maskwright.ir.lexeme import Spelling
from maskwright.ir.source import quotable
from maskwright.stored.programs import program_from_data, program_to_data

QUOTE = {"type": "string", "x-quote": True}
TEXT = "Ana met Bo at the party, and Ana left."


@pytest.mark.parametrize(
    ("text", "quotes", "others"),
    [
        (TEXT, ["Ana", "the party,", ", and", TEXT], ["", " ", "Ana ", " met", "art", "An", "ana"]),
        ("Denver's l'été 10km a_b", ["Denver", "été", "10km"], ["Den", "té", "10", "a"]),
        ("$1,250.00 or 6½ m²", ["1,250.00", "250", "6½"], ["25", "6", "m"]),
        ("我在2016年去Paris玩", ["在", "2016", "年去", "Paris"], ["201", "Par"]),
        ("東京タワーへ", ["東京", "タワー", "タ"], ["東へ"]),
        ("ฉันดื่มน้ำ", ["น้ำ", "ดื่ม"], ["ด", "ดื"]),
        ("서울에서 हिन्दी Москва", ["서울에서", "हिन्दी", "Москва"], ["서울", "हि", "Моск"]),
        (
            "cafe\u0301 👍🏽 👩‍💻 🇫🇷🇩🇪",
            ["cafe\u0301", "👍🏽", "👩‍💻", "🇩🇪"],
            ["cafe", "👍", "💻", "🇷🇩"],
        ),
        ("\ufeffone\r\ntwo\xa0x", ["one", "one\r\ntwo", "x"], ["\ufeffone", "one\r", "\xa0x"]),
        ("Donau\xaddampf", ["Donau\xaddampf"], ["Donau"]),
        ("a \ud800 b", ["a", "b"], ["a \ud800 b", "\ud800"]),
    ],
)
def test_words_and_clusters_are_not_cut(text, quotes, others):
    bare, in_json = mw.quote(text), mw.json_schema(QUOTE, source=text)
    for phrase in quotes + others:
        assert bare.matches(phrase) == (phrase in quotes), phrase
        for escaped in (False, True):
            written = json.dumps(phrase, ensure_ascii=escaped)
            assert in_json.matches(written) == (phrase in quotes), written


@pytest.mark.parametrize("seed", range(20))
def test_boundaries_agree_with_the_slow_way(seed):
    text = "".join(random.Random(seed).choices(PARTS, k=40))
    source = quotable(text)
    spans = [(start, end) for start in source.starts for end in source.ends if start < end]
    assert spans == spans_of(text)


@pytest.mark.parametrize("seed", range(30))
def test_the_core_counts_and_lists_what_the_slow_way_does(seed):
    """The texts are long enough for the runs that are sorted by counting, and remembered."""
    rng = random.Random(seed)
    text = random_text(rng, 200)
    least = rng.choice([0, 1, 4, 9])
    most = rng.choice([None, least + rng.randint(0, 6)])
    expected = {
        each
        for each in quotes_of(text)
        if least <= len(each) <= (len(text) if most is None else most)
    }
    lexeme = quotable(text).lexeme(Spelling.RAW).with_length(least, most)
    for cap in (3, 50, 10**9):
        assert lexeme.count_texts(cap, mw.Limits()) == min(cap, len(expected))
    assert sorted(lexeme.texts(10**6, mw.Limits())) == sorted(expected)


@pytest.mark.parametrize("name", ["gpt2", "smollm2"])
@pytest.mark.parametrize("escaped", [False, True])
def test_a_tokenizers_own_spelling_is_taken(name, escaped):
    text = 'He said "开心 👩‍💻"\n\tin C:\\temp, twice.'
    compiled = mw.json_schema(QUOTE, source=text).compile(load_vocabulary(name))
    for phrase in [text, '"开心', "👩‍💻", "C:\\temp", "sai", "👩", "开开"]:
        written = json.dumps(phrase, ensure_ascii=escaped)
        tokens = load_tokenizer(name).encode(written, add_special_tokens=False)
        assert accepts(compiled, tokens) == (phrase in quotes_of(text)), written


@pytest.mark.parametrize(
    ("schema", "valid", "invalid"),
    [
        (QUOTE | {"minLength": 3, "maxLength": 6}, ["Ana", "met Bo"], ["Bo", "Ana met", "part"]),
        ({"x-quote": True}, ["Ana", 1, None], ["Eve"]),
        ({"x-quote": False}, ["Eve"], []),
        (QUOTE | {"enum": ["Ana", "Eve", "art"]}, ["Ana"], ["Eve", "art", "Bo"]),
        ({"allOf": [QUOTE, {"x-quote": True, "maxLength": 2}]}, ["Bo"], ["Ana", "An"]),
        ({"oneOf": [QUOTE, {"const": "none"}, {"type": "null"}]}, ["Bo", "none", None], ["Eve"]),
        ({"enum": ["Ana", "Eve"], "not": QUOTE}, ["Eve"], ["Ana"]),
        ({"items": QUOTE, "uniqueItems": True}, [["Ana", "Bo"]], [["Ana", "Ana"], ["Eve"]]),
        ({"propertyNames": QUOTE}, [{"Ana": 1}], [{"Eve": 1}]),
        ({"$schema": "draft-04", "items": QUOTE}, [["Bo"]], [["Eve"]]),
    ],
)
def test_the_keyword(schema, valid, invalid):
    in_schema = json.dumps(schema | {"x-source": TEXT})
    for constraint in (mw.json_schema(schema, source=TEXT), mw.json_schema(in_schema)):
        for value in valid + invalid:
            assert constraint.matches(json.dumps(value)) == (value in valid), value


@pytest.mark.parametrize(
    "schema",
    [
        QUOTE | {"pattern": "^A"},
        QUOTE | {"format": "date"},
        QUOTE | {"not": {"const": "Ana"}},
        {"not": QUOTE},
        {"propertyNames": {"anyOf": [QUOTE, {"const": "other"}]}},
    ],
)
def test_what_cannot_be_enforced_is_refused_by_name(schema):
    whole = {"properties": {"fine": QUOTE, "odd": json.loads(json.dumps(schema))}}
    with pytest.raises(mw.UnsupportedError, match=r"#/properties/odd.*x-quote"):
        mw.json_schema(whole, source=TEXT)
    lenient = mw.json_schema(whole, source=TEXT, strict=False)
    assert [each.keyword for each in lenient.skipped] == ["x-quote"]
    assert not lenient.matches('{"fine": "Eve"}')


@pytest.mark.parametrize(
    ("make", "error", "words"),
    [
        (lambda: mw.quote(b"Ana"), mw.ConstraintError, "must be a str"),
        (lambda: mw.quote(""), mw.UnsatisfiableError, "nothing to quote"),
        (lambda: mw.quote(" \n"), mw.UnsatisfiableError, "nothing to quote"),
        (lambda: mw.quote(TEXT, limits=mw.Limits(source_size=9)), mw.LimitError, "source_size"),
        (lambda: mw.json_schema(QUOTE), mw.ConstraintError, "x-source"),
        (lambda: mw.json_schema(QUOTE, source=[TEXT]), mw.ConstraintError, "must be a str"),
        (lambda: mw.json_schema(QUOTE | {"x-source": 1}), mw.ConstraintError, "#/x-source"),
        (lambda: mw.json_schema({"x-quote": TEXT}), mw.ConstraintError, "true or false"),
        (
            lambda: mw.json_schema(QUOTE | {"x-source": TEXT}, limits=mw.Limits(source_size=9)),
            mw.LimitError,
            "source_size",
        ),
        (
            lambda: mw.json_schema(QUOTE | {"minLength": 99}, source=TEXT),
            mw.UnsatisfiableError,
            "x-quote",
        ),
        (
            lambda: mw.json_schema(
                {"type": "array", "items": QUOTE, "uniqueItems": True, "minItems": 4}, source="a b"
            ),
            mw.UnsatisfiableError,
            "uniqueItems",
        ),
    ],
)
def test_bad_input(make, error, words):
    with pytest.raises(error, match=words):
        make()


@pytest.mark.parametrize("seed", range(10))
def test_a_passage_that_comes_many_times(seed):
    """Its occurrences are compared as blocks, and one of them differs."""
    rng = random.Random(seed)
    passage = random_text(rng, 6) + "ab "
    parts = [passage] * 40
    parts.insert(rng.randint(0, 40), passage[: rng.randrange(len(passage))] + "b")
    text, least = "".join(parts), rng.choice([0, 3, 7])
    lexeme = quotable(text).lexeme(Spelling.RAW).with_length(least, 30)
    expected = {each for each in quotes_of(text) if least <= len(each) <= 30}
    assert sorted(lexeme.texts(10**6, mw.Limits())) == sorted(expected)


def test_a_program_stores_its_source_once():
    text = TEXT * 100 + " 开心 \ud800"
    fields = {f"f{most}": QUOTE | {"maxLength": most} for most in range(2, 12)}
    constraint = mw.json_schema({"properties": fields}, source=text)
    data = json.loads(json.dumps(program_to_data(constraint._program)))
    assert data["sources"] == [text]
    read = mw.Constraint(program_from_data(data, mw.Limits()), mw.Limits())
    for copy in (read, pickle.loads(pickle.dumps(constraint))):
        assert copy.matches('{"f2": "开心", "f3": "Ana"}')
        assert not copy.matches('{"f2": "Ana"}')
    for sources in ([], [1], text):
        with pytest.raises(mw.ConstraintError):
            program_from_data(data | {"sources": sources}, mw.Limits())
    with pytest.raises(mw.LimitError):
        program_from_data(data, mw.Limits(source_size=100))


def test_many_fields_of_a_large_source_keep_within_the_limits_and_the_budget():
    rng, vocabulary = random.Random(0), load_vocabulary("smollm2")
    words = [
        each.decode()
        for each in vocabulary._tokens
        if each and each[1:].isalpha() and each[0] == 32
    ]
    text = "".join(rng.choices([*words, *["\n", ",", " 开心"] * 500], k=150_000))
    assert len(text) > 1_000_000
    fields = {f"f{most}": QUOTE | {"minLength": 4, "maxLength": most} for most in range(20, 60)}
    fields["set"] = {"type": "array", "items": QUOTE, "uniqueItems": True, "minItems": 2}
    schema = {"type": "object", "properties": fields, "required": ["f20", "set"]}
    compiled = mw.json_schema(schema, source=text, extra_keys=False).compile(vocabulary)
    matcher = compiled.matcher(max_tokens=30)
    tokens = random_walk(matcher, vocabulary, rng, wander=30, limit=30)
    value = json.loads(spelled(vocabulary, tokens))
    assert all(phrase in text for phrase in [value["f20"], *value["set"]])
    assert len(mask_of(mw.quote(text).compile(vocabulary).matcher(), vocabulary)) > 5_000
