import json
import math
import pickle

import pytest

import maskwright as mw
from maskwright.frontends.json_schema import lower_schema
from maskwright.ir.expr import literal

ANSWER = {
    "properties": {"note": {}, "reasoning": {}, "answer": {}},
    "required": ["answer", "reasoning"],
}


def keys(*names):
    return json.dumps(dict.fromkeys(names, 0))


def nested(depth):
    return {"k": [1, {}, []]} if depth == 2 else [0, nested(depth - 1)]


def test_a_key_waits_for_the_required_keys_before_it():
    constraint = mw.json_schema(ANSWER)
    assert constraint.matches(keys("reasoning", "answer", "other", "note"))
    assert not constraint.matches(keys("answer", "reasoning"))
    assert not constraint.matches(keys("reasoning", "other", "answer"))
    assert mw.json_schema(ANSWER, key_order="any").matches(keys("other", "answer", "reasoning"))


def test_inherited_keys_stand_where_they_are_written():
    base = {"allOf": [{"properties": {"id": {}}, "required": ["id"]}]}
    assert mw.json_schema(base | ANSWER).matches(keys("id", "reasoning", "answer"))
    assert mw.json_schema(ANSWER | base).matches(keys("reasoning", "answer", "id"))


def test_extra_keys_leaves_what_the_schema_describes():
    schema = {
        "allOf": [{"properties": {"a": {}}}, {"properties": {"free": {"type": "object"}}}],
        "patternProperties": {"^x-": {}},
    }
    constraint = mw.json_schema(schema, extra_keys=False)
    assert constraint.matches('{"a": 1, "free": {"any": 1}, "x-y": 1}')
    assert not constraint.matches('{"b": 1}')


@pytest.mark.parametrize("dependent", [True, {"type": "object"}, {"required": ["b"]}])
def test_extra_keys_leaves_a_key_whose_dependent_schema_asks_nothing(dependent):
    schema = {"properties": {"a": {}}, "dependentSchemas": {"b": dependent}}
    constraint = mw.json_schema(schema, extra_keys=False)
    assert constraint.matches(keys("a", "b"))
    assert not constraint.matches(keys("a", "c"))


def test_bounded_white_space():
    assert mw.JSON.matches(json.dumps(nested(10), indent=4))
    assert mw.JSON.matches('{\r\n\t"a" : [ ]\r\n}')
    for text in (" 1", "1\n", "[\n\n]", "[1\n\n]", f"[{' ' * 100}]"):
        assert not mw.JSON.matches(text)
    assert mw.json_schema({}, whitespace="any").matches(f"[\n\n{' ' * 100}]")


@pytest.mark.parametrize("indent", [0, 2, 4])
def test_an_indent_is_the_layout_of_json_dumps(indent):
    constraint = mw.json_schema({}, whitespace=indent)
    for depth in (2, 20, 40):
        assert constraint.matches(json.dumps(nested(depth), indent=indent))
    assert not constraint.matches(json.dumps(nested(3), indent=indent + 1))
    assert not constraint.matches(json.dumps(nested(3)))


def test_compact_and_patterned_white_space():
    compact = mw.json_schema({}, whitespace="compact")
    assert compact.matches('{"a":[1,2]}')
    assert not compact.matches('{"a": 1}')
    assert mw.json_schema({}, whitespace=literal(" ")).matches('{ "a" : [ ] }')


def test_formats():
    schema = {"type": "string", "format": "date"}
    assert not mw.json_schema(schema).matches('"2023-02-29"')
    assert mw.json_schema(schema, formats=False).matches('"2023-02-29"')
    assert mw.json_schema({"format": "colour"}).matches('"x"')


@pytest.mark.parametrize("draft", [4, "4", "draft-04", "http://json-schema.org/draft-04/schema#"])
def test_draft_overrides_the_schema(draft):
    schema = {"$schema": "http://json-schema.org/draft-07/schema#", "const": 1}
    assert mw.json_schema(schema, draft=draft).matches("2")


def test_resources():
    resources = {"https://example.com/a/n.json": '{"$defs": {"n": {"type": "integer"}}}'}
    schema = {"$id": "https://example.com/a/b/root.json", "$ref": "../n.json#/$defs/n"}
    constraint = mw.json_schema(schema, resources=resources)
    assert constraint.matches("1")
    assert not constraint.matches("null")


def test_strict_false_skips_and_reports():
    schema = {
        "properties": {
            "a": {"type": "string", "pattern": r"(.)\1", "maxLength": 2},
            "b": {"not": {"$ref": "other.json"}},
        }
    }
    constraint = mw.json_schema(schema, strict=False)
    assert {(each.keyword, each.pointer) for each in constraint.skipped} == {
        ("pattern", "#/properties/a/pattern"),
        ("$ref", "#/properties/b/not/$ref"),
    }
    assert constraint.matches('{"a": "xy", "b": 1}')
    assert not constraint.matches('{"a": "xyz"}')
    assert pickle.loads(pickle.dumps(constraint)).skipped == constraint.skipped
    assert mw.JSON.skipped == []


def test_json_text_keeps_its_digits():
    constraint = mw.json_schema('\ufeff{"minimum": 0.10000000000000000001}\r\n')
    assert constraint.matches("0.10000000000000000001")
    assert not constraint.matches("0.1")


def test_later_changes_to_the_dict_do_nothing():
    schema = {"enum": ["a"]}
    constraint = mw.json_schema(schema)
    schema["enum"][0] = "b"
    assert pickle.loads(pickle.dumps(constraint)).matches('"a"')


def test_a_parsed_number_is_finite():
    assert mw.JSON.parse('{"a": [1.5]}') == {"a": [1.5]}
    with pytest.raises(mw.OutputError, match="too large") as caught:
        mw.JSON.parse("[1e999]")
    assert caught.value.text == "[1e999]"


def test_finite_floats():
    program, _ = lower_schema({"type": "number"}, finite_floats=True)
    constraint = mw.Constraint(program, mw.Limits())
    for text in ("1e+307", "1e309", "9" * 100 + "e207", "9" * 100 + "e209", "1e-320"):
        assert constraint.matches(text) == math.isfinite(float(text))


@pytest.mark.parametrize(
    "option",
    [
        {"draft": "5"},
        {"key_order": "sorted"},
        {"whitespace": True},
        {"whitespace": -1},
        {"strict": "no"},
        {"resources": []},
        {"limits": None},
    ],
)
def test_a_wrong_option_is_named(option):
    with pytest.raises(mw.UsageError, match=next(iter(option))):
        mw.json_schema({}, **option)
