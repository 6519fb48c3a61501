"""A JSON Schema in few words, for a model to read. The mask enforces whatever they leave out."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any, NamedTuple
from urllib.parse import unquote

_BOUNDS = {
    "minimum": "at least {}",
    "exclusiveMinimum": "above {}",
    "maximum": "at most {}",
    "exclusiveMaximum": "below {}",
    "multipleOf": "a multiple of {}",
    "minLength": "at least {} characters",
    "maxLength": "at most {} characters",
    "minItems": "at least {} items",
    "maxItems": "at most {} items",
}
# A longer pattern was written by a program, and tells a model nothing.
_LONGEST_PATTERN = 40
_DEEPEST = 32


class Member(NamedTuple):
    key: str
    schema: Any
    is_required: bool


class SchemaWords:
    """A definition is spelled out where it is first used, and named after that."""

    def __init__(self, root: Any) -> None:
        self._root = root
        self._told: set[int] = set()

    def resolved(self, schema: Any) -> Mapping[str, Any]:
        """With what it refers to within its own document, under its own keywords."""
        found: Mapping[str, Any] = schema if isinstance(schema, Mapping) else {}
        for _ in range(_DEEPEST):
            if (target := self._target(found.get("$ref"))) is None:
                break
            found = {**target, **{key: found[key] for key in found if key != "$ref"}}
        return found

    def members(self, schema: Any) -> list[Member]:
        schema = self.resolved(schema)
        required = schema.get("required", ())
        listed = schema.get("properties", {}).items()
        return [Member(key, each, key in required) for key, each in listed if each is not False]

    def description(self, schema: Any) -> str:
        text = self.resolved(schema).get("description")
        return " ".join(text.split()) if isinstance(text, str) else ""

    def lines(self, schema: Any) -> list[str]:
        """One for each field of an object."""
        lines = []
        for key, each, is_required in self.members(schema):
            line = f"- {key} ({self.kind(each)}{'' if is_required else ', optional'})"
            lines.append(f"{line}: {self.description(each)}".removesuffix(": "))
        return lines

    def kind(self, given: Any, depth: int = 0) -> str:
        schema = self.resolved(given)
        name = ""
        if isinstance(given, Mapping) and (target := self._target(given.get("$ref"))) is not None:
            name = str(target.get("title") or given["$ref"].rpartition("/")[2])
            if id(target) in self._told:
                return name
            self._told.add(id(target))
        if depth > _DEEPEST:
            return "any"
        if "const" in schema or "enum" in schema:
            words = " | ".join(map(_json, schema.get("enum", [schema.get("const")])))
        else:
            words = ", ".join([*self._shapes(schema, depth + 1), *_bounds(schema)]) or "any"
        return f"{name} {words}".lstrip()

    def _shapes(self, schema: Mapping[str, Any], depth: int) -> list[str]:
        types = schema.get("type") or (
            "object" if "properties" in schema else "array" if "items" in schema else []
        )
        listed = [types] if isinstance(types, str) else types
        options = [*schema.get("anyOf", ()), *schema.get("oneOf", ())]
        shapes = [
            " or ".join(self._shape(each, schema, depth) for each in listed),
            " or ".join(dict.fromkeys(self.kind(each, depth) for each in options)),
            *(self.kind(each, depth) for each in schema.get("allOf", ())),
        ]
        return [shape for shape in shapes if shape not in ("", "any")]

    def _shape(self, name: str, schema: Mapping[str, Any], depth: int) -> str:
        if name == "string":
            return "quote" if schema.get("x-quote") else str(schema.get("format", name))
        if name == "array":
            items = schema.get("prefixItems", schema.get("items"))
            if isinstance(items, list):
                return f"[{', '.join(self.kind(each, depth) for each in items)}]"
            return f"list of {self.kind(items, depth)}"
        if name == "object" and (members := self.members(schema)):
            return f"{{{', '.join(self._member(each, depth) for each in members)}}}"
        if name == "object" and isinstance(values := schema.get("additionalProperties"), Mapping):
            return f"object of {self.kind(values, depth)}"
        return name

    def _member(self, member: Member, depth: int) -> str:
        notes = ["" if member.is_required else "optional", self.description(member.schema)]
        words = f"{_json(member.key)}: {self.kind(member.schema, depth)}"
        return f"{words} ({'; '.join(filter(None, notes))})".removesuffix(" ()")

    def _target(self, reference: Any) -> Mapping[str, Any] | None:
        if not isinstance(reference, str) or not (reference == "#" or reference.startswith("#/")):
            return None
        target = self._root
        for step in unquote(reference).split("/")[1:]:
            key = step.replace("~1", "/").replace("~0", "~")
            target = target.get(key) if isinstance(target, Mapping) else None
        return target if isinstance(target, Mapping) else None


def _bounds(schema: Mapping[str, Any]) -> list[str]:
    # Draft 4 writes an exclusive bound as a flag.
    found = [
        words.format(schema[key])
        for key, words in _BOUNDS.items()
        if not isinstance(schema.get(key, False), bool)
    ]
    if 0 < len(pattern := schema.get("pattern", "")) <= _LONGEST_PATTERN:
        found.append(f"matching {pattern}")
    return found


def _json(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False, default=float)
