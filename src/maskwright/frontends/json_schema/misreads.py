"""Finds schemas that are valid only because JSON Schema ignores the keys that it does not know."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from functools import lru_cache
from typing import Any

from ...doubts import MOST_DOUBTS, doubt, doubts_are_heard
from ...errors import ConstraintError, brief
from ..formats import FORMAT_NAMES
from .drafts import DRAFTS, UNDECLARED, Draft, familiar_keys
from .references import Path, pointer
from .shapes import TYPES

_KEYWORDS = UNDECLARED.keywords | {"then", "else", "additionalItems"}
_SET_ASIDE = ("x-", "_")
"""How authors mark an extension, or a keyword that they have switched off."""

_COUNTS = {f"{end}{of}" for end in ("min", "max") for of in ("Length", "Items", "Properties")}
_BOUNDS = {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
_TAKES: dict[str, type | tuple[type, ...]] = {
    **dict.fromkeys(_KEYWORDS, dict),
    **dict.fromkeys(_COUNTS | _BOUNDS | {"minContains", "maxContains"}, (int, float)),
    **dict.fromkeys(("enum", "required", "allOf", "anyOf", "oneOf", "prefixItems"), (list, tuple)),
    **dict.fromkeys(("pattern", "format", "$ref", "$dynamicRef", "$recursiveRef"), str),
    **dict.fromkeys(("uniqueItems", "nullable"), bool),
    **dict.fromkeys(
        ("additionalProperties", "additionalItems", "unevaluatedProperties", "unevaluatedItems"),
        (dict, bool),
    ),
    "type": (str, list, tuple),
    "items": (dict, list, tuple),
    "const": object,
}
"""A key counts as a slip for a keyword only if its value would suit that keyword."""

_LONGEST_SLIP = 32
_NO_SEPARATORS = str.maketrans("", "", "$_-: \t\xa0")
_OTHER_NAMES = {"min": "minimum", "max": "maximum", "regex": "pattern", "choices": "enum"}
_OTHER_NAMES |= {"property": "properties", "minlen": "minLength", "maxlen": "maxLength"}


def _with_a_letter_less(word: str) -> list[str]:
    return [word[:at] + word[at + 1 :] for at in range(len(word))]


# Two words that differ by a letter added, dropped, changed or swapped have one of these in common.
_BY_PLAIN_NAME = {name.lower().lstrip("$"): name for name in sorted(_KEYWORDS)}
_BY_SHORTENED_NAME = {
    shortened: keyword
    for name, keyword in _BY_PLAIN_NAME.items()
    if len(name) > 3
    for shortened in (name, *_with_a_letter_less(name))
}
_BY_PLAIN_NAME |= _OTHER_NAMES

_IGNORED = "so any JSON is allowed"
_WRAPPERS = {
    "json_schema": ("OpenAI's response_format", '["json_schema"]["schema"]'),
    "function": ("a tool definition", '["function"]["parameters"], or give it to tool_calls'),
    "schema": ("a wrapper around a schema, as OpenAI takes it", '["schema"]'),
    "parameters": ("a tool definition", '["parameters"], or give it to tool_calls'),
    "input_schema": ("a tool definition", '["input_schema"]'),
    "inputSchema": ("a tool definition", '["inputSchema"]'),
}
"""By the key that holds the schema: what the whole is, and which part to pass."""


class Misreads:
    """The doubts about one schema. It sees only the subschemas that a value can reach."""

    def __init__(self, schema: Any, draft: Draft, path: Path) -> None:
        self._found: dict[str, Path] = {}
        self._checked: set[int] = set()
        self._done = not doubts_are_heard()
        if self._done or not isinstance(schema, dict) or not schema or _constrains(schema, draft):
            return
        if wrapper := _wrapper(schema):
            self._found[f"this is {wrapper[0]}, {_IGNORED}; {wrapper[1]}"] = path
            self._done = True
        elif not any(_misreads(schema, draft)):
            defines = schema.get("$defs") or schema.get("definitions")
            way_out = 'name a definition with "$ref"' if defines else _how_to_describe(schema)
            self._found[f"no key here constrains anything, {_IGNORED}; {way_out}"] = path

    def check(self, schema: dict[str, Any], draft: Draft, path: Path) -> None:
        """For a subschema with a null, or with a key that is not familiar."""
        if self._done or id(schema) in self._checked:
            return
        self._checked.add(id(schema))
        for cause, steps in _misreads(schema, draft):
            self._found.setdefault(cause, (path, *steps))
            if len(self._found) == MOST_DOUBTS:
                self._done = True
                return

    def warn(self) -> None:
        for cause, path in self._found.items():
            doubt(cause, pointer(path)[:500])


def refuse_typed_wrapper(schema: Any) -> None:
    """These were never taken for a schema, as their `type` is none of JSON's."""
    kind = schema.get("type") if isinstance(schema, dict) else None
    if isinstance(kind, str) and kind in _WRAPPERS and (wrapper := _wrapper(schema)):
        raise ConstraintError(f"this is {wrapper[0]}; {wrapper[1]}", "#/type")


def _wrapper(schema: dict[str, Any]) -> tuple[str, str] | None:
    if "openapi" in schema or "swagger" in schema:
        part = "definitions" if "swagger" in schema else "components/schemas"
        return "an OpenAPI document", f'choose a schema in it by adding "$ref": "#/{part}/NAME"'
    for key, (what, part) in _WRAPPERS.items():
        if isinstance(schema.get(key), Mapping):
            return what, f"pass its {part}"
    return None


def _misreads(schema: dict[str, Any], draft: Draft) -> Iterator[tuple[str, tuple[str, ...]]]:
    """Each cause, with the steps from the subschema to its place."""
    if draft.ref_hides_siblings and schema.get("$ref") is not None:
        return
    unknown, explained, familiar = [], False, familiar_keys(draft.keywords)
    for key, value in schema.items():
        if key in familiar or value is None:
            continue
        if not isinstance(key, str) or key.startswith(_SET_ASIDE):
            continue
        if key in DRAFTS[draft.name].keywords:
            continue  # A custom metaschema has switched it off.
        if key in _KEYWORDS:
            cause = f"draft {draft.name} has no {key}, so it is ignored; change $schema or draft="
        elif meant := _meant_keyword(key, value, schema):
            cause = f"{key!r} is not a keyword, so it is ignored; write {meant!r}"
        else:
            unknown.append(key)
            continue
        explained = True
        yield cause, (key,)
    if explained:
        return
    if not _constrains(schema, draft):
        if schema.get("type", "") is None:
            cause = 'a null type counts as absent, so any value is allowed; for null, write "null"'
            yield cause, ("type",)
        elif unknown:
            way_out = _how_to_describe({unknown[0]: schema[unknown[0]]})
            yield f"{brief(unknown[0])} is not a keyword, so any value is allowed; {way_out}", ()
    elif schema.get("type", "object") == "object" and not schema.keys() & {"properties", "$ref"}:
        for key in unknown:
            if _describes_a_value(schema[key]):
                cause = f'{brief(key)} is not a keyword, so it is ignored; put it in "properties"'
                yield cause, (key,)
                return


def _constrains(schema: dict[str, Any], draft: Draft) -> bool:
    """False only where that is plain from the keywords themselves."""
    for key, value in schema.items():
        if key not in draft.keywords or key == "nullable":
            continue
        if key == "format":
            idle = not isinstance(value, str) or value not in FORMAT_NAMES
        else:
            idle = key != "const" and value is None
        if not idle:
            return True
    return False


@lru_cache(maxsize=1024)
def _nearest_keyword(key: str) -> str | None:
    plain = key.lower().translate(_NO_SEPARATORS)
    near = map(_BY_SHORTENED_NAME.get, (plain, *_with_a_letter_less(plain)))
    return _BY_PLAIN_NAME.get(plain) or next(filter(None, near), None)


def _meant_keyword(key: str, value: Any, schema: dict[str, Any]) -> str | None:
    keyword = _nearest_keyword(key) if len(key) <= _LONGEST_SLIP else None
    if key in ("min", "max") and schema.get("type") in ("string", "array"):
        keyword = key + ("Length" if schema["type"] == "string" else "Items")
    if keyword is None or keyword in schema or not isinstance(value, _TAKES[keyword]):
        return None
    if keyword == "type" and isinstance(value, str) and value.lower() not in TYPES:
        return None
    return keyword


def _describes_a_value(value: Any) -> bool:
    name = value.get("type") if isinstance(value, dict) else value
    return isinstance(name, str) and name in TYPES


def _how_to_describe(schema: dict[str, Any]) -> str:
    key, value = next(iter(schema.items()))
    if not _describes_a_value(value) or not key.isidentifier() or len(key) > _LONGEST_SLIP:
        key, value = "NAME", "string"
    kind = value["type"] if isinstance(value, dict) else value
    described = f'{{"type": "object", "properties": {{"{key}": {{"type": "{kind}"}}}}}}'
    return f"describe an object as {described}, or write {{}} for any value"
