"""Each keyword, with valid and invalid texts. `jsonschema` checks the labels."""

import pytest
from support.schemas import judge

import maskwright as mw

DRAFT_4 = "http://json-schema.org/draft-04/schema#"
DRAFT_7 = "http://json-schema.org/draft-07/schema#"
INTEGER, STRING = {"type": "integer"}, {"type": "string"}
TREE = {"properties": {"n": INTEGER, "next": {"$ref": "#/$defs/tree"}}, "type": "object"}

CASES = {
    "boolean exclusiveMinimum": (
        {"$schema": DRAFT_4, "minimum": 1, "exclusiveMinimum": True},
        ["2", "1.5", '"x"'],
        ["1", "1.0"],
    ),
    "const is no keyword of draft 4": ({"$schema": DRAFT_4, **INTEGER, "const": 1}, ["2"], ["2.5"]),
    "draft 7 ignores what is beside $ref": (
        {
            "$schema": DRAFT_7,
            "$ref": "#/definitions/n",
            "maximum": 1,
            "definitions": {"n": INTEGER},
        },
        ["5"],
        ['"5"'],
    ),
    "2020-12 does not": (
        {"$ref": "#/$defs/n", "maximum": 1, "$defs": {"n": INTEGER}},
        ["1"],
        ["5", "0.5"],
    ),
    "items as a list": (
        {"$schema": DRAFT_7, "items": [INTEGER], "additionalItems": STRING},
        ["[]", '[1, "a"]'],
        ['["a"]', "[1, 2]"],
    ),
    "dependencies": (
        {"$schema": DRAFT_7, "dependencies": {"a": ["b"], "c": {"maxProperties": 1}}},
        ['{"a": 1, "b": 1}', '{"c": 1}', '{"b": 1}'],
        ['{"a": 1}', '{"c": 1, "b": 1}'],
    ),
    "dependencies between two counts": (
        {"dependentRequired": {"a": ["b", "c"]}, "minProperties": 1, "maxProperties": 2},
        ['{"b": 1, "c": 1}'],
        ["{}", '{"a": 1, "b": 1}', '{"a": 1, "b": 1, "c": 1}'],
    ),
    "oneOf of numbers": ({"oneOf": [INTEGER, {"minimum": 2}]}, ["1", "2.5"], ["3", "3.0", "1.5"]),
    "a fraction never rounds to an integer": (
        {"type": "number", "not": INTEGER},
        ["0.30000000000000004", "-1.5", "1e-07"],
        ["1.00000000000000000001", "12345678901234567890.5"],
    ),
    "oneOf of open objects": (
        {"oneOf": [{"properties": {"a": INTEGER}}, {"properties": {"b": INTEGER}}]},
        ['{"a": "x"}', '{"a": 1, "b": "x"}'],
        ["{}", '{"a": 1}', '{"a": "x", "b": "x"}'],
    ),
    "oneOf with an inexact format": (
        {**STRING, "oneOf": [{"format": "email"}, {"format": "date"}]},
        ['"a@b.org"', '"2024-02-29"'],
        ['"2023-02-29"'],
    ),
    "not through recursion": (
        {"not": {"$ref": "#/$defs/tree"}, "$defs": {"tree": TREE}},
        ['{"next": {"next": {"n": "x"}}}', "1"],
        ['{"next": {"next": {"n": 1}}}', "{}"],
    ),
    "not of constants": (
        {"not": {"enum": [1, "a", [1], {"k": None}]}},
        ["2", '"ab"', "[1, 1]", '{"k": 0}', '{"k": null, "j": 0}'],
        ["1", "1.0", '"\\u0061"', "[1.0]", '{"k": null}'],
    ),
    "if, then, else": (
        {"if": {"required": ["a"]}, "then": {"required": ["b"]}, "else": {"maxProperties": 0}},
        ["{}", '{"b": 1, "a": 1}'],
        ['{"a": 1}', '{"b": 1}'],
    ),
    "overlapping patternProperties": (
        {
            "properties": {"ab": {"maximum": 5}},
            "patternProperties": {"^a": INTEGER, "b$": {"minimum": 3}},
            "additionalProperties": False,
        },
        ['{"ab": 4, "a": 1, "b": 3.5, "axb": 9}'],
        ['{"ab": 6}', '{"ab": 2}', '{"axb": 3.5}', '{"c": 1}', '{"\\u0061": "x"}'],
    ),
    "propertyNames holds for listed keys": (
        {"properties": {"long": True}, "propertyNames": {"maxLength": 2}},
        ['{"ab": 1}'],
        ['{"long": 1}', '{"abc": 1}'],
    ),
    "no key comes twice": (
        {"properties": {"a": True}},
        ['{"a": 1, "b": 1}'],
        ['{"a": 1, "a": 1}', '{"b": 1, "b": 1}', '{"a": 1, "\\u0061": 1}'],
    ),
    "one key breaks two schemas": (
        {
            "maxProperties": 1,
            "not": {"anyOf": [{"additionalProperties": INTEGER}, {"additionalProperties": STRING}]},
        },
        ['{"k": null}'],
        ['{"k": 1}', '{"k": 1, "j": "x"}', "{}"],
    ),
    "a witness among few keys": (
        {"not": {"patternProperties": {"^[xy]$": INTEGER}}},
        ['{"x": 1, "y": null}'],
        ['{"x": 1, "y": 1, "z": null}'],
    ),
    "unevaluatedProperties": (
        {
            "anyOf": [{"properties": {"a": INTEGER}}, {"properties": {"b": INTEGER}}],
            "unevaluatedProperties": False,
        },
        ['{"a": 1, "b": 1}', '{"b": 1}'],
        ['{"a": 1, "b": "x"}', '{"c": 1}'],
    ),
    "unevaluatedItems": (
        {"prefixItems": [True], "contains": STRING, "unevaluatedItems": INTEGER},
        ['[null, "a", 1]'],
        ['[null, "a", null]', "[null, 1]"],
    ),
    "contains with counts": (
        {"contains": INTEGER, "minContains": 2, "maxContains": 3},
        ["[1, null, 2]", "[1, 2, 3]"],
        ["[1]", "[1, 2, 3, 4]", "[1, 2, 3, 4.0]"],
    ),
    "uniqueItems": (
        {"uniqueItems": True},
        ['[1, true, "1", [1], {"a": 1}]'],
        ["[1, 1.0]", '["a", "\\u0061"]', '[{"a": 1, "b": 2}, {"b": 2, "a": 1}]'],
    ),
    "a later item needs a value": (
        {
            "prefixItems": [{"enum": [1, 2]}, {"const": 1}],
            "minItems": 2,
            "maxItems": 2,
            "uniqueItems": True,
        },
        ["[2, 1]"],
        ["[1, 1]"],
    ),
    "a negated uniqueItems": (
        {"items": {"enum": [1, 2, 3]}, "not": {"uniqueItems": True}},
        ["[1, 2, 1]"],
        ["[1, 2, 3]", "[]"],
    ),
    "decimal steps": ({"multipleOf": 0.01}, ["0.07", "19.99", "3"], ["0.075"]),
    "bounds hold after rounding": (
        {"exclusiveMinimum": 0, "exclusiveMaximum": 1},
        ["0.9999999999999999", "1e-05", "5.5e-300"],
        ["0.99999999999999999999", "1e-400", "0", "1e0", "-1e-05"],
    ),
    "large bounds": (
        {"minimum": 0, "maximum": 2**63 - 1},
        ["9223372036854775807", "1e+16"],
        ["9223372036854775808", "9223372036854775807.0", "1e+19"],
    ),
    "ids and anchors": (
        {
            "$id": "urn:example:root",
            "properties": {"a": {"$ref": "#n"}, "b": {"$ref": "urn:example:inner#/$defs/s"}},
            "$defs": {
                "n": {"$anchor": "n", **INTEGER},
                "inner": {"$id": "urn:example:inner", "$defs": {"s": STRING}},
            },
        },
        ['{"a": 1, "b": "x"}'],
        ['{"a": "x"}', '{"b": 1}'],
    ),
    "$dynamicRef": (
        {
            "$id": "https://example.com/numbers",
            "$ref": "list",
            "$defs": {
                "item": {"$dynamicAnchor": "item", **INTEGER},
                "list": {
                    "$id": "list",
                    "items": {"$dynamicRef": "#item"},
                    "$defs": {"item": {"$dynamicAnchor": "item"}},
                },
            },
        },
        ["[1]"],
        ['["x"]'],
    ),
    "an impossible branch is left out": (
        {"anyOf": [{**INTEGER, "minimum": 2, "maximum": 1}, STRING]},
        ['"x"'],
        ["1"],
    ),
}


@pytest.mark.parametrize(("schema", "valid", "invalid"), CASES.values(), ids=CASES)
def test_keyword(schema, valid, invalid):
    constraint, fault = mw.json_schema(schema, key_order="any"), judge(schema)
    assert [text for text in valid + invalid if fault(text) is None] == valid
    assert [text for text in valid + invalid if constraint.matches(text)] == valid


def test_older_spellings_hold_where_no_draft_is_named():
    constraint = mw.json_schema(
        {"items": [{"minimum": 1, "exclusiveMinimum": True}], "additionalItems": False}
    )
    assert [constraint.matches(text) for text in ("[2]", "[1]", "[2, 2]")] == [True, False, False]


def test_nullable_holds_only_where_no_draft_is_named():
    schema = {**STRING, "nullable": True}
    assert mw.json_schema(schema).matches("null")
    assert not mw.json_schema({"$schema": DRAFT_7, **schema}).matches("null")


def test_constants_have_one_spelling():
    constraint = mw.json_schema({"enum": ["é\n", 2.0, 1e-07, 3]})
    assert all(map(constraint.matches, ['"é\\n"', "2.0", "2", "1e-07", "3"]))
    assert not any(map(constraint.matches, ['"\\u00e9\\n"', "2.00", "0.0000001", "3.0"]))
