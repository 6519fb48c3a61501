"""Where floats, validators or skipped keywords blur the line between valid and invalid."""

import gc
import tracemalloc
from decimal import Decimal

import pytest

import maskwright as mw

BACK_REFERENCE = r"(a)\1"
HOST_NAME = "a." * 126 + "a"


@pytest.mark.parametrize("items", [True, {"type": "number"}, {"minimum": 0}, {"multipleOf": 0.5}])
def test_large_distinct_numbers_differ_as_decimals_and_as_floats(items):
    distinct = mw.json_schema({"items": items, "uniqueItems": True})
    for large in (2**53 + 1, 10**23):
        assert distinct.matches(f"[{large}, {large + 1}, 1.5, {2**53}.0]")
        assert not distinct.matches(f"[{large}, {large}.0]")
        assert not distinct.matches(f"[-{large}.0, -{large}]")


@pytest.mark.parametrize(
    ("name", "disputed", "invalid"),
    [
        ("date", "0000-01-01", "2023-02-29"),
        ("time", "23:59:60Z", "23:59:61Z"),
        ("date-time", "1998-12-31T23:59:60.5Z", "1998-12-31T24:00:00Z"),
        ("date-time", "0000-01-01T00:00:00Z", "0000-01-01"),
        ("uri", "http://[V1.a]", "http://[w1.a]"),
    ],
)
def test_a_disputed_string_neither_has_a_format_nor_fails_it(name, disputed, invalid):
    failing = mw.json_schema({"not": {"format": name}})
    assert not mw.json_schema({"format": name}).matches(f'"{disputed}"')
    assert not failing.matches(f'"{disputed}"')
    assert failing.matches(f'"{invalid}"')


def test_formats_still_tell_branches_apart():
    branches = [
        {"type": "array", "minItems": 1, "uniqueItems": True, "items": items}
        for items in ({"type": "string", "format": name} for name in ("date", "date-time"))
    ]
    assert mw.json_schema({"oneOf": branches}).matches('["2024-02-29"]')


@pytest.mark.parametrize(
    ("schema", "template"),
    [
        ({"format": "hostname"}, '"%s"'),
        ({"format": "hostname", "maxLength": 300}, '"%s"'),
        ({"propertyNames": {"format": "hostname"}}, '{"%s": 1}'),
        ({"propertyNames": {"anyOf": [{"format": "hostname"}, {"const": "!"}]}}, '{"%s": 1}'),
        ({"format": "hostname", "enum": [HOST_NAME, HOST_NAME + "a"]}, '"%s"'),
    ],
)
def test_a_host_name_has_at_most_253_characters(schema, template):
    constraint = mw.json_schema(schema)
    assert constraint.matches(template % HOST_NAME)
    assert not constraint.matches(template % (HOST_NAME + "a"))


def test_formats_are_told_apart_in_few_states():
    schema = {"oneOf": [{"format": "hostname"}, {"format": "uri-reference"}]}
    constraint = mw.json_schema(schema, limits=mw.Limits(automaton_states=20_000))
    assert constraint.matches('"/a"')
    assert not constraint.matches('"a.b"')


def test_a_bound_that_is_a_power_of_ten_can_be_written_as_json_dumps_does():
    assert mw.json_schema({"minimum": 1e-5}).matches("1e-05")
    assert mw.json_schema({"maximum": -1e-5}).matches("-1e-05")
    assert not mw.json_schema({"minimum": 1e-5}).matches("9.9e-06")
    assert not mw.json_schema({"exclusiveMinimum": 1e-5}).matches("1e-05")


@pytest.mark.parametrize(
    ("schema", "sign"),
    [
        ({"exclusiveMinimum": 0, "maximum": 10**500}, ""),
        ({"exclusiveMaximum": 0, "minimum": -(10**500)}, "-"),
    ],
)
def test_an_excluded_zero_is_not_reached_by_rounding(schema, sign):
    constraint = mw.json_schema(schema)
    assert constraint.matches(f"{sign}0.{'0' * 300}1")
    assert not constraint.matches(f"{sign}0.{'0' * 400}1")


@pytest.mark.parametrize(
    ("keyword", "text"), [("maxLength", '"a"'), ("maxItems", "[1]"), ("maxProperties", '{"a":1}')]
)
def test_the_largest_int_as_a_maximum_can_be_negated(keyword, text):
    schema = {"oneOf": [{keyword: 2**31 - 1}, {keyword: 0}]}
    assert mw.json_schema(schema).matches(text)


def test_steps_that_combine_without_end_are_a_limit():
    with pytest.raises(mw.LimitError, match="multipleOf"):
        mw.json_schema({"allOf": [{"multipleOf": 10**900 + n} for n in (1, 3, 7, 9, 11, 13)]})


def test_a_skipped_step_leaves_the_type_enforced():
    schema = {"multipleOf": Decimal("0.1234567890123456789012"), "not": {"type": "integer"}}
    loose = mw.json_schema(schema, strict=False)
    assert [each.pointer for each in loose.skipped] == ["#/multipleOf"]
    assert loose.matches("1.5")
    assert not loose.matches("1")


@pytest.mark.parametrize(
    ("schema", "skipped"),
    [
        ({"not": {"patternProperties": {BACK_REFERENCE: False}}}, {"patternProperties"}),
        (
            {"patternProperties": {BACK_REFERENCE: True}, "unevaluatedProperties": False},
            {"patternProperties", "unevaluatedProperties"},
        ),
        (
            {"allOf": [{"$ref": "urn:other"}], "unevaluatedProperties": False},
            {"$ref", "unevaluatedProperties"},
        ),
    ],
)
def test_skipping_a_keyword_rules_out_no_valid_value(schema, skipped):
    loose = mw.json_schema(schema, strict=False)
    assert {each.keyword for each in loose.skipped} == skipped
    assert loose.matches('{"aa": 1}')


def test_only_the_negated_use_of_a_format_is_refused():
    schema = {"properties": {"a": {"format": "regex"}, "b": {"not": {"format": "regex"}}}}
    loose = mw.json_schema(schema, strict=False)
    assert [each.pointer for each in loose.skipped] == ["#/properties/b/not/format"]
    assert not loose.matches('{"a": "("}')


def test_errors_name_the_way_out():
    with pytest.raises(mw.UnsatisfiableError, match="formats=False"):
        mw.json_schema({"type": "string", "format": "time", "pattern": r"^\d\d:\d\d$"})
    with pytest.raises(mw.ConstraintError, match="from_type"):
        mw.json_schema(int)


@pytest.mark.parametrize(("make", "source"), [(mw.regex, "a"), (mw.json_schema, {})])
def test_limits_must_be_limits(make, source):
    with pytest.raises(mw.UsageError, match="Limits"):
        make(source, limits=None)


@pytest.mark.parametrize(
    ("make", "large_set"),
    [(mw.regex, r"\w"), (lambda source: mw.json_schema({"pattern": f"^{source}$"}), r"\p{L}")],
)
def test_a_short_pattern_of_many_large_sets_is_not_kept(make, large_set):
    classes = [f"[{large_set}{chr(0x2600 + index)}]" for index in range(24)]
    make("".join(classes))
    tracemalloc.start()
    try:
        make("".join(f"(?:{each}|!)" for each in classes))
        gc.collect()
        kept, _ = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert kept < 100_000
