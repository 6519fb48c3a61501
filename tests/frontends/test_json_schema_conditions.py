"""Objects with many independent conditions, and arrays that must repeat an item."""

import json
import pickle
import random
from functools import reduce

import pytest
from support import forms, schemas
from support.schemas import judge
from support.vocabularies import byte_vocabulary
from support.walks import random_walk, smallest_budget, spelled

import maskwright as mw
from maskwright.frontends.json_schema import conditions
from maskwright.frontends.json_schema.lowering import frames
from maskwright.ir.nodes import Object
from maskwright.stored.programs import program_from_data, program_to_data

PIECES = [
    *'{}[]:,"-.012356abcéflnrstue',
    "null",
    "true",
    '"a"',
    '"b"',
    '"ab"',
    '":',
    '"]',
    "1]",
    "1,",
]
STRING, INTEGER = {"type": "string"}, {"type": "integer"}


@pytest.fixture(scope="module")
def vocabulary():
    tokens = [piece.encode() for piece in PIECES]
    return mw.Vocabulary.from_bytes([*tokens, None], stop_tokens=[len(tokens)])


def has_conditions(constraint):
    return any(type(node) is Object and node.conditions for node in constraint._program.nodes)


def check(schema, values, vocabulary, rng):
    """Gives the constraint, or None if it is refused."""
    fault = judge(schema)
    texts = [json.dumps(value, ensure_ascii=False) for value in values]
    valid = [text for text in texts if fault(text) is None]
    try:
        constraint = mw.json_schema(schema, key_order="any")
        ordered = mw.json_schema(schema)
    except mw.UnsatisfiableError:
        assert not valid, schema
        return None
    except (mw.UnsupportedError, mw.LimitError):
        return None
    assert [text for text in texts if constraint.matches(text)] == valid, schema
    for each in (constraint, ordered):
        compiled = each.compile(vocabulary)
        budget = smallest_budget(compiled) + rng.choice([0, 3, 20])
        for max_tokens in (None, None, budget):
            matcher = compiled.matcher(max_tokens=max_tokens)
            tokens = random_walk(matcher, vocabulary, rng, wander=30, limit=max_tokens or 150)
            assert tokens is not None or max_tokens is None, schema
            if tokens is not None:
                assert fault(spelled(vocabulary, tokens).decode()) is None, schema
    return constraint


def check_seed(make, seed, vocabulary):
    rng = random.Random(seed)
    records = [forms.random_record(rng) for _ in range(60)]
    return check(make(rng), [*records, *forms.VALUES], vocabulary, rng)


@pytest.mark.parametrize(
    ("make", "count"), [(forms.random_form, 70), (forms.random_loose_union, 20)]
)
def test_many_conditions_agree_with_jsonschema(make, count, vocabulary):
    made = filter(None, (check_seed(make, seed, vocabulary) for seed in range(count)))
    assert sum(map(has_conditions, made)) >= 8


@pytest.mark.parametrize("make", [forms.random_patterns, forms.random_repeats])
def test_patterns_and_repeats_agree_with_jsonschema(make, vocabulary):
    assert sum(bool(check_seed(make, seed, vocabulary)) for seed in range(30)) >= 25


def test_any_schema_agrees_when_nothing_is_multiplied_out(vocabulary, monkeypatch):
    monkeypatch.setattr(conditions, "are_too_many", lambda count, *_: count > 1)
    monkeypatch.setattr(frames, "has_many_overlaps", lambda *_: True)
    tied = 0
    for seed in range(150):
        rng = random.Random(seed)
        values = [schemas.random_value(rng) for _ in range(40)]
        constraint = check(schemas.random_schema(rng), values, vocabulary, rng)
        tied += bool(constraint and has_conditions(constraint))
    assert tied >= 10


def switch(number, then=None, **more):
    test = {"properties": {f"on{number}": {"const": True}}, "required": [f"on{number}"]}
    return {"if": test, "then": then or {"required": [f"v{number}"]}, **more}


def form(count=20, **more):
    return {"type": "object", "allOf": [switch(number) for number in range(count)], **more}


def variants(count, **more):
    def variant(number):
        members = {"kind": {"const": f"k{number}"}, f"a{number}": STRING, f"b{number}": INTEGER}
        return {"properties": members, **more}

    return {"type": "object", "oneOf": list(map(variant, range(count)))}


def tagged(number):
    return {
        "if": {"properties": {"kind": {"const": number}}},
        "then": {"properties": {"settings": {"required": [f"s{number}"]}}},
    }


EXAMPLES = {
    "else narrows another key": (
        {"allOf": [switch(n, **{"else": {"properties": {f"v{n}": STRING}}}) for n in range(20)]},
        [{"v3": "a"}, {"v3": 1}, {"v3": 1, "on3": True}, {"v3": 1, "on3": False}, {"on3": True}],
    ),
    "all narrow one key": (
        {"allOf": [switch(n, {"properties": {"age": {"minimum": n}}}) for n in range(20)]},
        [{"age": 7, "on7": True}, {"age": 7, "on7": True, "on8": True}, {"on19": True}],
    ),
    "a chain": (
        {"allOf": [switch(n, {"required": [f"on{n + 1}"]}) for n in range(60)]},
        [{"on7": True, "on8": False}, {"on7": True, "on8": True}],
    ),
    "a tag beside switches": (
        {"allOf": [*form()["allOf"], *map(tagged, range(20))]},
        [{"kind": 3, "settings": {"s3": 1}}, {"settings": {"s3": 1}}, {"kind": 3, "on1": True}],
    ),
    "each base adds one": (
        reduce(lambda base, n: {"allOf": [base], **switch(n)}, range(20), {"type": "object"}),
        [{"on1": True, "v1": 1, "on19": False}, {"on1": True}, {"on19": True}],
    ),
    "counts": (
        form(minProperties=2, maxProperties=3),
        [{"on1": True, "v1": 1}, {"v1": 1}, {"on1": True, "v1": 1, "on2": True, "v2": 1}],
    ),
    "keys that only a branch evaluates": (
        {
            "allOf": [switch(n, {"properties": {f"v{n}": INTEGER}}) for n in range(20)],
            "unevaluatedProperties": False,
        },
        [{"v1": 1, "on1": True}, {"v1": 1}, {"on1": True, "v1": "a"}, {"other": 1}],
    ),
    "a format is not negated": (
        {
            "dependentSchemas": {
                f"a{n}": {"properties": {f"b{n}": {"format": "regex"}}} for n in range(12)
            }
        },
        [{"b1": "("}, {"b1": "(", "a1": 0}, {"b1": "a", "a1": 0}],
    ),
    "pairs of which one is needed": (
        {
            "allOf": [
                {"oneOf": [{"required": [f"a{n}"]}, {"required": [f"b{n}"]}]} for n in range(20)
            ]
        },
        [{f"{'ab'[n % 2]}{n}": 0 for n in range(20)}, {f"a{n}": 0 for n in range(19)}],
    ),
    "many open variants": (
        variants(120),
        [{"a3": "x", "kind": "k3"}, {"kind": "k3", "a3": 1}, {"kind": "k3", "b4": 1.0}, {}],
    ),
    "closed variants": (
        variants(12, additionalProperties=False),
        [{"a3": "x"}, {"a3": "x", "kind": "k3"}, {"a3": "x", "a4": "x"}, {"kind": "k12"}, {}],
    ),
    "unanchored patterns": (
        {"patternProperties": {letter: {"minimum": n} for n, letter in enumerate("abcdefghijkl")}},
        [{"cab": 2, "x": -1}, {"cab": 1}, {"lb": 11, "bl": 10}],
    ),
    "a set with a bound in a variant": (
        {
            "oneOf": [
                {"required": ["count"]},
                {"properties": {"ids": {"items": INTEGER, "uniqueItems": True, "maxItems": 3}}},
            ]
        },
        [{"count": 1, "ids": [7, 12, 7]}, {"count": 1, "ids": [7, 12]}, {"ids": [7, 7]}],
    ),
}


@pytest.mark.parametrize("name", EXAMPLES)
def test_an_example(name):
    schema, values = EXAMPLES[name]
    assert {judge(schema)(json.dumps(value)) is None for value in values} == {True, False}
    constraint = check(schema, values, byte_vocabulary(), random.Random(0))
    twin = pickle.loads(pickle.dumps(constraint))
    for text in map(json.dumps, values):
        assert twin.matches(text) == constraint.matches(text)


def test_values_that_fit_two_cases_do_not_multiply_the_parses():
    dependents = {f"a{n}": {"properties": {f"b{n}": INTEGER}} for n in range(60)}
    value = {f"{letter}{n}": 1 for letter in "ba" for n in range(60)}
    assert mw.json_schema({"dependentSchemas": dependents}).matches(json.dumps(value))


def test_a_value_is_masked_once_its_condition_could_not_be_met():
    matcher = mw.json_schema(form(maxProperties=1)).compile(byte_vocabulary()).matcher()
    assert matcher.accept_all(b'{"on3":')
    assert matcher.allows(ord("f"))
    assert not matcher.allows(ord("t"))


def test_only_keys_that_are_always_required_keep_their_order():
    constraint = mw.json_schema(form(properties={"why": STRING}, required=["why"]))
    assert constraint.matches('{"why": "", "v1": 1, "on0": false, "on1": true}')
    assert not constraint.matches('{"on0": false, "why": ""}')


def test_a_few_variants_keep_the_order_of_their_required_keys():
    schema = variants(12)
    for number, variant in enumerate(schema["oneOf"]):
        variant["required"] = [f"a{number}", f"b{number}"]
    constraint = mw.json_schema(schema)
    assert has_conditions(constraint)
    assert constraint.matches('{"a3": "x", "b3": 1}')
    assert not constraint.matches('{"b3": 1, "a3": "x"}')


def test_distinct_items_may_have_conditions():
    schema = {"type": "array", "items": form(), "uniqueItems": True, "minItems": 3}
    values = [[{}, {"v1": 1}, {"v1": 2}], [{}, {"v1": 1}, {"v1": 1}]]
    assert check(schema, values, byte_vocabulary(), random.Random(0))


def test_a_structural_tag_excludes_texts_from_conditional_keys():
    tag = {"type": "json_schema", "json_schema": form(), "excludes": ["v3"]}
    constraint = mw.structural_tag({"type": "structural_tag", "format": tag})
    assert constraint.matches('{"on2": true, "v2": 1}')
    assert not constraint.matches('{"on3": true, "v3": 1}')


def test_other_styles_of_a_structural_tag_multiply_conditions_out():
    def styled(count):
        schema = form(count, properties={"on3": {"type": "boolean"}})
        tag = {"type": "json_schema", "json_schema": schema, "style": "qwen_xml"}
        return mw.structural_tag({"type": "structural_tag", "format": tag})

    assert not styled(5).matches("<parameter=on3>true</parameter>")
    assert styled(5).matches("<parameter=on3>true</parameter><parameter=v3>1</parameter>")
    with pytest.raises(mw.LimitError):
        styled(20)


@pytest.mark.parametrize(
    "gates", [[[0, 0, 0], [2, 0, 0]], [[0, 0, 0], [0, 1, 0], [3, 0, 1]], [[4, 0, 0]], []]
)
def test_stored_conditions_are_checked(gates):
    data = program_to_data(mw.json_schema(form())._program)
    next(node for node in data["nodes"] if node[0] == "conditions")[2] = gates
    with pytest.raises(mw.ConstraintError, match="write the program again"):
        program_from_data(data, mw.Limits())


@pytest.mark.parametrize(
    "schema",
    [form(900), {"patternProperties": {f"p{n}_": {"minimum": n} for n in range(90)}}],
    ids=["conditions", "patterns"],
)
def test_what_would_stop_halfway_under_a_tight_budget_is_refused(schema):
    with pytest.raises(mw.LimitError):
        mw.json_schema(schema)


def test_a_repeat_without_room_is_refused():
    schema = {"type": "array", "maxItems": 3, "not": {"uniqueItems": True}}
    with pytest.raises(mw.UnsupportedError, match="maxItems"):
        mw.json_schema(schema)
