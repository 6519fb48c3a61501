"""What is malformed, unsupported, unsatisfiable or too large is an error that names its place."""

import json
import random

import pytest
from support.schemas import random_schema

import maskwright as mw


def member(schema):
    return {"type": "object", "properties": {"a/b": schema}, "required": ["a/b"]}


def nested(wrap, depth):
    schema = {"type": "integer"}
    for _ in range(depth):
        schema = wrap(schema)
    return schema


@pytest.mark.parametrize(
    ("schema", "error", "place"),
    [
        ("string", mw.ConstraintError, ""),
        ({"type": "float"}, mw.ConstraintError, "/type"),
        ({"type": "string", "required": True}, mw.ConstraintError, "/required"),
        ({"properties": {1: {}}}, mw.ConstraintError, "/properties"),
        ({"minLength": -1}, mw.ConstraintError, "/minLength"),
        ({"maximum": float("nan")}, mw.ConstraintError, "/maximum"),
        ({"multipleOf": 0}, mw.ConstraintError, "/multipleOf"),
        ({"pattern": "("}, mw.ConstraintError, "/pattern"),
        ({"enum": [{1, 2}]}, mw.ConstraintError, "/enum"),
        ({"const": "\ud800"}, mw.ConstraintError, ""),
        ({"$ref": "#/$defs/missing"}, mw.ConstraintError, "/$ref"),
        ({"allOf": [{"$ref": "#/properties/a~1b"}]}, mw.ConstraintError, ""),
        ({"$ref": "https://example.com/other"}, mw.UnsupportedError, "/$ref"),
        ({"pattern": r"(a)\1"}, mw.UnsupportedError, "/pattern"),
        ({"not": {"format": "regex"}}, mw.UnsupportedError, "/not/format"),
        ({"not": {"uniqueItems": True}, "maxItems": 5}, mw.UnsupportedError, "/not/uniqueItems"),
        ({"multipleOf": 10**19 + 1}, mw.UnsupportedError, "/multipleOf"),
        (False, mw.UnsatisfiableError, ""),
        ({"type": "integer", "minimum": 0.2, "maximum": 0.8}, mw.UnsatisfiableError, ""),
        ({"type": "string", "pattern": "^(ab)+$", "maxLength": 1}, mw.UnsatisfiableError, ""),
        (
            {"type": "array", "items": {"enum": [1, 2]}, "uniqueItems": True, "minItems": 3},
            mw.UnsatisfiableError,
            "",
        ),
        ({"type": "array", "minItems": 1, "items": {"enum": []}}, mw.UnsatisfiableError, "/items"),
    ],
)
def test_an_error_points_at_its_cause(schema, error, place):
    with pytest.raises(mw.ConstraintError) as caught:
        mw.json_schema(member(schema))
    assert type(caught.value) is error
    assert caught.value.place == "#/properties/a~1b" + place


def test_endless_recursion_is_unsatisfiable():
    with pytest.raises(mw.UnsatisfiableError, match="without end"):
        mw.json_schema(member({"$ref": "#"}))


@pytest.mark.parametrize("schema", [{"$ref": "#"}, {"not": {"$ref": "#"}}])
def test_a_schema_that_is_only_itself_is_malformed(schema):
    with pytest.raises(mw.ConstraintError, match="applies itself"):
        mw.json_schema(schema)


@pytest.mark.parametrize(
    ("schema", "shown"),
    [
        ({"$ref": "#/components/schemas/ShippingAddress/properties/country"}, "ShippingAddress"),
        ({"minLength": [1, "a"]}, "not [1, 'a']"),
        ({"minLength": 10**5_000}, "a huge integer"),
        ({"minLength": nested(lambda value: [value] * 10, 50)}, "[[[...], "),
        ({"type": "a" * 10**6}, "a...a"),
    ],
)
def test_an_error_shows_a_short_form_of_the_value(schema, shown):
    with pytest.raises(mw.ConstraintError) as caught:
        mw.json_schema(schema)
    assert shown in str(caught.value)
    assert len(str(caught.value)) < 500


def test_bad_json_names_its_line():
    with pytest.raises(mw.ConstraintError, match="line 2, column 9"):
        mw.json_schema('{\n"type": string}')


def names(count):
    return [f"k{n}" for n in range(count)]


def narrowed_often(shared):
    uses = {key: {"$ref": "#/$defs/a", "minLength": 1, "minProperties": 1} for key in names(5_000)}
    return {"properties": uses, "$defs": {"a": shared}}


HOSTILE = {
    "brackets": lambda: "[" * 50_000,
    "members": lambda: nested(member, 5_000),
    "negations": lambda: nested(lambda schema: {"not": schema}, 5_000),
    "constant": lambda: {"const": nested(lambda value: [value], 5_000)},
    "forty conditions on one value": lambda: {
        "dependentSchemas": {
            f"a{n}": {"properties": {"b": {"required": [f"c{n}"]}}} for n in range(40)
        }
    },
    "overlapping patterns": lambda: {
        "patternProperties": {f"k{n}": {"required": [f"c{n}"]} for n in range(40)}
    },
    "two large counts": lambda: {"contains": {"const": 0}, "maxContains": 10**5, "maxItems": 10**6},
    "constants against patterns": lambda: {
        "enum": names(50_000),
        "not": {"anyOf": [{"pattern": f"z{n}"} for n in range(50)]},
    },
    "constants against ranges": lambda: {
        "enum": list(range(20_000)),
        "not": {"anyOf": [{"minimum": -n, "maximum": -n} for n in range(1_000)]},
    },
    "keys against patterns": lambda: {
        "properties": {key: {} for key in names(20_000)},
        "propertyNames": {"anyOf": [{"pattern": f"z{n}"} for n in range(200)]},
    },
    "copies of a long constant": lambda: narrowed_often({"const": "a" * 10**6}),
    "copies of a long key": lambda: narrowed_often({"properties": {"a" * 10**6: {}}}),
    "copies of long numbers": lambda: narrowed_often({"enum": [10**990 + n for n in range(999)]}),
    "ids under a long id": lambda: {
        "$id": "urn:x/" + "a" * 10**6,
        "$defs": {key: {"$id": key} for key in names(20_000)},
        "$ref": "k1",
    },
}


@pytest.mark.parametrize("make", HOSTILE.values(), ids=HOSTILE)
def test_hostile_schemas_reach_a_limit(make):
    with pytest.raises(mw.LimitError):
        mw.json_schema(make())


def tagged(n):
    return {"type": "object", "properties": {"tag": {"const": f"t{n}"}}, "required": ["tag"]}


CLOSED = {"additionalProperties": False}
LARGE = {
    "maxLength": (lambda: {"type": "string", "maxLength": 10**7}, "x", 1),
    "maxItems": (lambda: {"type": "array", "maxItems": 10**6}, [1], 1),
    "enum": (lambda: {"enum": [f"v{n}" for n in range(50_000)]}, "v49999", "v50000"),
    "properties": (
        lambda: {"properties": {f"k{n}": {"maximum": n} for n in range(2_000)}},
        {"k1999": 1999, "k0": 0},
        {"k0": 1},
    ),
    "oneOf of constants": (lambda: {"oneOf": [{"const": n} for n in range(3_000)]}, 2999, 3000),
    "oneOf of tags": (lambda: {"oneOf": list(map(tagged, range(1_000)))}, {"tag": "t9"}, {}),
    "oneOf of numbered tags": (
        lambda: {"oneOf": [member({"const": n}) for n in range(2_000)]},
        {"a/b": 1999},
        {"a/b": 2000},
    ),
    "oneOf of closed keys": (
        lambda: {
            "oneOf": [
                {"type": "object", "properties": {key: {}}, "required": [key]} | CLOSED
                for key in names(2_000)
            ]
        },
        {"k9": 1},
        {"k9": 1, "k10": 1},
    ),
    "oneOf under an enum": (
        lambda: {"enum": names(3_000), "oneOf": [{"const": key} for key in names(3_000)[1:]]},
        "k1",
        "k0",
    ),
    "allOf of required keys": (
        lambda: {"allOf": [{"properties": {key: {}}, "required": [key]} for key in names(3_000)]},
        dict.fromkeys(names(3_000)),
        dict.fromkeys(names(2_999)),
    ),
    "none of fifty tags": (
        lambda: {"not": {"anyOf": [tagged(n) | {"minProperties": 2} for n in range(50)]}},
        {"tag": "t9"},
        {"tag": "t9", "a": 1},
    ),
    "keys that depend on a tag": (
        lambda: {
            "dependentSchemas": {
                f"k{n}": {"properties": {"tag": {"enum": [n % 4, 9]}}} for n in range(24)
            }
        },
        {"k1": 0, "k5": 0, "tag": 1},
        {"k1": 0, "k6": 0, "tag": 1},
    ),
    "schemas that only require keys": (
        lambda: {"dependentSchemas": {key: {"required": [key * 2]} for key in names(500)}},
        {"k1": 0, "k1k1": 0},
        {"k1": 0, "k2k2": 0},
    ),
    "maxContains": (lambda: {"contains": {"const": 1}, "maxContains": 10**9}, [0, 1, 1], [0]),
    "a hundred conditions": (
        lambda: {
            "required": ["tag"],
            "allOf": [{"if": tagged(n), "then": {"required": [f"k{n}"]}} for n in range(100)],
        },
        {"tag": "t9", "k9": 1},
        {"tag": "t9", "k8": 1},
    ),
    "a hundred key patterns": (
        lambda: {"patternProperties": {f"^k{n}:": {"maximum": n} for n in range(100)}},
        {"k9:a": 9, "k99:a": 99},
        {"k9:a": 10},
    ),
    "shared definitions": (
        lambda: nested(lambda schema: {"allOf": [schema, schema]}, 60),
        1,
        None,
    ),
}


@pytest.mark.parametrize(("make", "valid", "invalid"), LARGE.values(), ids=LARGE)
def test_large_schemas_work(make, valid, invalid):
    constraint = mw.json_schema(make())
    assert constraint.matches(json.dumps(valid))
    assert not constraint.matches(json.dumps(invalid))


def test_any_junk_gives_a_constraint_or_one_of_our_errors():
    junk = [None, -1, 1.5, 10**5000, "x", "#", "http://[", [], [[]], {}, {1: 2}, b"x", True, ["a"]]
    keywords = ["$id", "$ref", "$schema", "$anchor", "$dynamicRef", "format", "then", "items"]
    outcomes = set()
    for seed in range(500):
        rng = random.Random(seed)
        schema = place = random_schema(rng)
        if isinstance(schema, bool):
            continue
        while True:
            key = rng.choice(list(place) if isinstance(place, dict) else range(len(place)))
            if not place[key] or not isinstance(place[key], dict | list) or rng.random() < 0.2:
                break
            place = place[key]
        place[rng.choice([key, key, *keywords]) if isinstance(place, dict) else key] = rng.choice(
            junk
        )
        try:
            outcomes.add(isinstance(mw.json_schema(schema), mw.Constraint))
        except mw.MaskwrightError:
            outcomes.add(False)
    assert outcomes == {True, False}
