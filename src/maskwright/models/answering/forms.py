"""A JSON output seen as a form, whose fields can be asked for one at a time.

An object of named fields is one. Any other value stands in a form of its own, under the key
"answer": a small model knows how a field ends, and runs on after a bare number or string.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from ...constraint import Constraint
from ...errors import UnsatisfiableError
from ...frontends.combinators import one_of, sequence
from ...frontends.json_schema.constraint import JsonSchema
from .retries import pointer_step
from .schema_words import SchemaWords

ANSWER = "answer"
NULL = "null"

_DEFINITIONS = ("$defs", "definitions")
_NOTES = {"title", "description", "default", "examples", "$comment"}
# Any other keyword may tie one field to another.
_FORM_KEYWORDS = {
    *_DEFINITIONS,
    *_NOTES,
    *("$schema", "type", "properties", "required", "additionalProperties"),
}


class Slot(NamedTuple):
    key: str
    pointer: str
    """Where its value stands in the caller's output."""
    schema: Any
    is_required: bool
    is_quote: bool
    """Its value is a quote, unless it is null."""


class Form(NamedTuple):
    constraint: JsonSchema
    words: SchemaWords
    slots: list[Slot]

    @property
    def is_wrapper(self) -> bool:
        return not self.slots[0].pointer

    def parts(self, source: str | None) -> dict[str, Constraint | None]:
        """The constraint on each field's value. None if this source leaves it no value."""
        made: dict[str, Constraint | None] = {}
        schemas = {slot.key: repr(slot.schema) for slot in self.slots}
        for slot in self.slots:
            if schemas[slot.key] not in made:
                try:
                    made[schemas[slot.key]] = self.constraint._like(slot.schema, source)
                except UnsatisfiableError:
                    made[schemas[slot.key]] = None
        return {key: made[schema] for key, schema in schemas.items()}

    def frame(self, parts: Mapping[str, Constraint | str | None]) -> Constraint:
        """Every field in its turn, with null for what is left out. A str is a settled value."""
        pieces: list[Any] = []
        for slot in self.slots:
            part = parts[slot.key] or NULL
            if isinstance(part, Constraint) and not slot.is_required:
                part = one_of(part, NULL, limits=part._limits)
            pieces += [f"{', ' if pieces else '{'}{dump(slot.key)}: ", part]
        # A model that was shown no examples may want a second field, which ends the first too.
        ending = one_of("}", ",") if self.is_wrapper else "}"
        return sequence(*pieces, ending, limits=self.constraint._limits)

    def text(self, values: Mapping[str, str]) -> str:
        """The caller's output, from the JSON of each value by its pointer."""
        if self.is_wrapper:
            return values[""]
        kept = [slot for slot in self.slots if slot.pointer in values]
        return f"{{{', '.join(f'{dump(slot.key)}: {values[slot.pointer]}' for slot in kept)}}}"


def form_of(constraint: Constraint | None) -> Form | None:
    """None unless every text that the form can make is one that the constraint accepts."""
    if not isinstance(constraint, JsonSchema) or constraint._options is None:
        return None
    if constraint._options.whitespace not in ("bounded", "any"):
        return None
    root = constraint._outline()["schema"]
    words = SchemaWords(root)
    schema, members = words.resolved(root), words.members(root)
    if not members:
        return Form(constraint, words, [Slot(ANSWER, "", root, True, _is_quote(root, words))])
    if (
        schema.keys() - _FORM_KEYWORDS
        or schema.get("type", "object") != "object"
        or ("$ref" in root and root.keys() - {"$ref", "$schema", *_DEFINITIONS, *_NOTES})
        or set(schema.get("required", ())) - {member.key for member in members}
        or not _refers_only_to_definitions(root)
    ):
        return None
    shared = {key: root[key] for key in (*_DEFINITIONS, "$schema") if key in root}
    slots = [
        Slot(
            key,
            f"/{pointer_step(key)}",
            {**shared, "allOf": [_without_notes(each)]},
            is_required,
            _is_quote(each, words),
        )
        for key, each, is_required in members
    ]
    return Form(constraint, words, slots)


def dump(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False)


def _is_quote(schema: Any, words: SchemaWords) -> bool:
    resolved = words.resolved(schema)
    options = map(words.resolved, resolved.get("anyOf", [resolved]))
    values = [option for option in options if option.get("type") != "null"]
    return bool(values) and all(
        value.get("x-quote") and value.get("type") in ("string", ["string", "null"])
        for value in values
    )


def _without_notes(schema: Any) -> Any:
    """Fields that differ only in their notes share a constraint."""
    if not isinstance(schema, Mapping):
        return schema
    return {key: value for key, value in schema.items() if key not in _NOTES}


def _refers_only_to_definitions(root: Any) -> bool:
    """Only then does a field's schema mean the same apart from the rest."""
    inside = tuple(f"#/{name}/" for name in _DEFINITIONS)
    return all(
        key not in ("$id", "$dynamicRef", "$recursiveRef")
        and (key != "$ref" or not isinstance(value, str) or value.startswith(inside))
        for key, value in _entries(root)
    )


def _entries(root: Any) -> Iterator[tuple[str, Any]]:
    pending, seen = [root], set()
    while pending:
        if id(current := pending.pop()) in seen:
            continue
        seen.add(id(current))
        if isinstance(current, Mapping):
            yield from current.items()
            pending += current.values()
        elif isinstance(current, list):
            pending += current
