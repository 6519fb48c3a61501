"""Sources that are unlikely to mean what their authors meant."""

import json
import pickle
import re
import warnings
from pathlib import Path
from typing import Annotated

import pytest
from pydantic import Field

import maskwright as mw
from maskwright import doubts
from maskwright.frontends.json_schema.drafts import UNDECLARED
from maskwright.integrations.served import Source

CITY = {"type": "object", "properties": {"city": {"type": "string"}}}
SLIP = {"type": "object", "propertes": CITY["properties"]}


def warned(make, *arguments, **options):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        make(*arguments, **options)
    assert all(each.category is mw.ConstraintWarning for each in caught)
    assert all(each.filename == __file__ for each in caught)
    return [str(each.message) for each in caught]


@pytest.mark.parametrize(
    ("schema", "place", "way_out"),
    [
        ({"name": "city", "strict": True, "schema": CITY}, "#", 'pass its ["schema"]'),
        ({"name": "f", "description": "", "parameters": CITY}, "#", '["parameters"]'),
        ({"name": "f", "input_schema": CITY}, "#", '["input_schema"]'),
        ({"openapi": "3.1.0", "components": {}}, "#", '"$ref": "#/components/schemas/NAME"'),
        ({"name": "string"}, "#", '"properties": {"name": {"type": "string"}}'),
        ({"title": "string", "description": "string"}, "#", '"properties": {"title": {'),
        ({"name": "string", "format": "string"}, "#", '"properties": {"name": {'),
        ({"$defs": {"city": CITY}}, "#", '"$ref"'),
        ({"items": {"age": {"type": "integer"}}}, "#/items", '{"age": {"type": "integer"}}'),
        ({"type": "object", "city": {"type": "string"}}, "#/city", 'put it in "properties"'),
        ({"city": "string", "required": ["city"]}, "#/city", 'put it in "properties"'),
        (SLIP, "#/propertes", "write 'properties'"),
        ({"type": "string", "min_length": 1}, "#/min_length", "write 'minLength'"),
        ({"type": "string", "max": 1}, "#/max", "write 'maxLength'"),
        ({"items": {"tpye": "string"}}, "#/items/tpye", "write 'type'"),
        ({**CITY, "requried": ["city"]}, "#/requried", "write 'required'"),
        ({"items": {"ref": "#"}}, "#/items/ref", "write '$ref'"),
        ({"$schema": "http://json-schema.org/draft-04/schema#", "const": 1}, "#/const", "draft="),
        ({"anyOf": [CITY, {"type": None}]}, "#/anyOf/1/type", 'write "null"'),
        ('{"type": "null",\n "\\u0074ype": "string"}', "line 2, column 2", "remove one"),
        (
            '{"items": {"$dynamicRef": "#"}, "title": "", "title": ""}',
            "line 1, column 46",
            "remove",
        ),
    ],
)
def test_a_misread_gets_one_warning_with_its_way_out(schema, place, way_out):
    (message,) = warned(mw.json_schema, schema)
    assert message.startswith(f"{place}: ") and way_out in message


@pytest.mark.parametrize(
    "schema",
    [
        {},
        True,
        {"properties": {"propertes": {}, "schema": {"description": "Anything", "default": None}}},
        {**CITY, "x-propertes": {}, "_required": ["city"], "name": "city", "types": "many"},
        {**CITY, "$defs": {"unused": SLIP}, "examples": [SLIP]},
        {"const": SLIP},
        {"const": None},
        {"type": "string", "formats": ["a"], "format": "colour"},
        {"type": None, "anyOf": [CITY]},
        {"openapi": "3.1.0", "components": {"City": CITY}, "$ref": "#/components/City"},
        '{"enum": [{"a": "{\\"a\\":"}, {"a": {"a": 1}}]}',
    ],
)
def test_what_is_meant_gets_no_warning(schema):
    assert warned(mw.json_schema, schema) == []


def test_a_warning_changes_nothing_and_can_be_an_error():
    with pytest.warns(mw.ConstraintWarning) as caught:
        assert mw.json_schema({"name": "string"}).matches("[1]")
    assert pickle.loads(pickle.dumps(caught[0].message)).place == "#"
    with warnings.catch_warnings(), pytest.raises(mw.ConstraintWarning):
        warnings.simplefilter("error")
        mw.json_schema(SLIP)


@pytest.mark.parametrize(
    ("schema", "way_out"),
    [
        ({"type": "json_schema", "json_schema": {"schema": CITY}}, '["json_schema"]["schema"]'),
        ({"type": "function", "function": {"parameters": CITY}}, '["function"]["parameters"]'),
        ({"type": "function", "name": "f", "parameters": CITY}, '["parameters"]'),
    ],
)
def test_a_wrapper_with_a_type_is_refused_with_its_way_out(schema, way_out):
    with pytest.raises(mw.ConstraintError, match=re.escape(way_out)):
        mw.json_schema(schema)


def test_a_schema_inside_something_else_is_placed_within_it():
    tag = {"type": "structural_tag", "format": {"type": "json_schema", "json_schema": SLIP}}
    for messages, place in [
        (warned(mw.tool_calls, [{"name": "f", "parameters": SLIP}]), "#/0/parameters/propertes"),
        (warned(mw.structural_tag, tag), "#/format/json_schema/propertes"),
        (warned(mw.json_schema, {"$ref": "urn:a"}, resources={"urn:a": SLIP}), "urn:a#/propertes"),
        (warned(mw.lark, f"\nstart: %json {json.dumps(SLIP)}"), "line 2, column "),
    ]:
        assert len(messages) == 1 and messages[0].startswith(place)


def test_schemas_that_pydantic_writes_get_no_warning():
    marked = Annotated[object, Field(json_schema_extra={"widget": "slider"})]

    def tool(level: marked):
        pass

    assert warned(mw.from_type, marked) == warned(mw.tool_calls, [tool]) == []


@pytest.mark.parametrize(
    ("pattern", "way_out"),
    [("[[:alpha:]]+", "[a-zA-Z]"), ("a[_[:digit:]]", "[0-9]"), ("[:upper:]", "[A-Z]")],
)
def test_a_posix_class_gets_a_warning_every_time(pattern, way_out):
    for _ in range(2):
        (message,) = warned(mw.regex, pattern)
        assert message.startswith(f"column {pattern.index('[:') + 1}: ") and way_out in message
    assert len(warned(mw.lark, f"start: /{pattern}/")) == 1


@pytest.mark.parametrize("pattern", [r"\[:alpha:]", r"[\[:alpha:]]", "[a-z:]", "[:abcd:]"])
def test_other_classes_get_none(pattern):
    assert warned(mw.regex, pattern) == []


def test_a_server_does_not_warn_of_what_its_clients_send():
    for source in [
        Source("json", '{"name": "string", "name": "string"}'),
        Source("regex", "[[:alpha:]]"),
        Source("grammar", "start: /[[:alpha:]]/"),
    ]:
        assert warned(source.constraint, mw.Limits()) == []


def test_warnings_are_few_and_are_not_kept_without_bound():
    many = {"properties": {f"p{n}": {f"key{n}": 1} for n in range(100)}}
    assert len(warned(mw.json_schema, many)) == 5
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        for number in [0] * 10 + list(range(1000)):
            mw.json_schema({f"key{number}": 1})
    assert len(caught) == 1000
    assert len(doubts._shown) < 300 and len(globals().get("__warningregistry__", ())) < 10


NULLABLE = sorted(UNDECLARED.keywords - {"const"} | {"then", "else", "additionalItems", "$id"})


@pytest.mark.filterwarnings("ignore::maskwright.ConstraintWarning")
@pytest.mark.parametrize("draft", [None, "4", "7", "2019-09"])
@pytest.mark.parametrize("keyword", NULLABLE)
def test_a_null_keyword_counts_as_absent(keyword, draft):
    schema = {
        "type": ["object", "array", "number"],
        "properties": {"a": {"type": "string"}},
        "items": [{"type": "string"}],
        "if": {"type": "number"},
        "minimum": 1,
        "unevaluatedItems": False,
    }
    schema.pop(keyword, None)
    absent = mw.json_schema(schema, draft=draft)
    null = mw.json_schema({**schema, keyword: None}, draft=draft)
    for text in ['{"a": ""}', '{"a": 1}', '{"b": 1}', '[""]', "[1]", '["", 1]', "0", "1", "null"]:
        assert null.matches(text) == absent.matches(text), text


def test_null_keywords_in_tools_and_in_recursion():
    tools = mw.tool_calls([{"name": "f", "parameters": {**CITY, "type": None, "required": None}}])
    assert tools.matches('<tool_call>\n{"name": "f", "arguments": {}}\n</tool_call>')
    nested = mw.json_schema({"type": "array", "items": {"$ref": "#"}, "maxItems": None})
    assert nested.matches("[[[]], []]") and not nested.matches("[[1]]")
    assert not mw.json_schema({"const": None, "enum": None}).matches("1")


@pytest.mark.parametrize("make", [mw.json_schema, mw.structural_tag])
@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ("", "line 1, column 1", "it is empty"),
        ("\ufeff \r\n", "line 2, column 1", "it is empty"),
        ("// A city.\n{}", "line 1, column 1", "no comments"),
        ('{"a": 1 /* one */}', "line 1, column 9", "no comments"),
        ("{}\n# The end.", "line 2, column 1", "no comments"),
        ('{"a": 1,\n}', "line 1, column 8", "trailing comma"),
        ('{"a": [1, ]}', "line 1, column 9", "trailing comma"),
        ("```json\n{}\n```", "line 1, column 1", "code fence"),
        ("Here it is:\n```json\n{}\n```", "line 1, column 1", "code fence"),
        ("{'a': 1}", "line 1, column 2", "quotes"),
        ("{“a”: 1}", "line 1, column 2", "quotes"),
        ("{a: 1}", "line 1, column 2", "double quotes"),
        ('{"a": True}', "line 1, column 7", "Python"),
        ('{"a":\xa01}', "line 1, column 6", "no-break space"),
        (r'{"a": "\d"}', "line 1, column 8", "backslash"),
        ('{"a": {', "line 1, column 8", "ends early"),
        ("schemas/city.json", "line 1, column 1", "name of a file"),
        ("type: object", "line 1, column 1", "YAML"),
    ],
)
def test_what_is_not_json_is_refused_with_its_cause(make, text, place, cause):
    with pytest.raises(mw.ConstraintError, match=cause) as caught:
        make(text)
    assert caught.value.place == place


def test_a_path_is_not_taken_for_a_schema():
    with pytest.raises(mw.ConstraintError, match="pass what the file holds"):
        mw.json_schema(Path("city.json"))
