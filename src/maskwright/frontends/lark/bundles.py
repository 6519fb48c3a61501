"""llguidance's JSON list of grammars, of which the first uses the others as `@name`."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...errors import ConstraintError, UnsupportedError, brief
from ...json_text import load_document
from ..cfg.source import Source

_KINDS = ("lark_grammar", "json_schema")


class Schema(NamedTuple):
    document: dict[str, Any] | bool
    place: str


Entry = Source | Schema


def is_bundle(source: Source) -> bool:
    return source.text.lstrip().startswith("{")


def read_bundle(source: Source) -> tuple[Entry, dict[str, Entry]]:
    """The first grammar, and all that have a name."""
    document = load_document(source.text, source.limits, kind="grammar")
    if not isinstance(document.get("grammars"), list) or not document["grammars"]:
        raise ConstraintError(
            'a grammar in JSON needs "grammars", a list; for a JSON Schema, use json_schema', "#"
        )
    entries: list[Entry] = []
    named: dict[str, Entry] = {}
    for index, written in enumerate(_fields(document, ("grammars",), "#")["grammars"]):
        place = f"#/grammars/{index}"
        fields = _fields(written, ("name", *_KINDS), place)
        name = fields.pop("name", None)
        if len(fields) != 1:
            raise ConstraintError(f"give one of {' and '.join(_KINDS)}", place)
        if not isinstance(name, str | None) or name in named:
            raise ConstraintError(f"the name {brief(name)} is no string, or is taken", place)
        ((kind, value),) = fields.items()
        entries.append(_entry(kind, value, f"{place}/{kind}", source))
        if name is not None:
            named[name] = entries[-1]
    return entries[0], named


def _entry(kind: str, value: Any, place: str, whole: Source) -> Entry:
    if kind == "json_schema" and isinstance(value, dict | bool):
        return Schema(value, place)
    if kind == "lark_grammar" and isinstance(value, str):
        return Source(value, whole.limits, place)
    wanted = "a schema" if kind == "json_schema" else "a grammar's text"
    raise ConstraintError(f"expected {wanted}, not {brief(value)}", place)


def _fields(value: Any, known: tuple[str, ...], place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ConstraintError(f"expected an object, not {brief(value)}", place)
    fields = {name: field for name, field in value.items() if field is not None}
    for name in fields:
        if name not in known:
            raise UnsupportedError(f"{name[:40]} is not supported here; remove it", place)
    return fields
