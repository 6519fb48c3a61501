"""llguidance's JSON list of grammars, of which the first uses the others as `@name`."""

from __future__ import annotations

import json
from typing import Any

from ...errors import ConstraintError, UnsupportedError, brief
from ...json_text import load_document
from ..cfg.source import Source

_KINDS = ("lark_grammar", "json_schema")


def is_bundle(source: Source) -> bool:
    return source.text.lstrip().startswith("{")


def read_bundle(source: Source) -> tuple[Source, dict[str, Source]]:
    """The first grammar, and all that have a name."""
    fields = _fields(load_document(source.text, source.limits, kind="grammar"), ("grammars",), "#")
    if not isinstance(fields.get("grammars"), list) or not fields["grammars"]:
        raise ConstraintError(
            'a grammar in JSON needs "grammars", a list; for a JSON Schema, use json_schema', "#"
        )
    sources, named = [], {}
    for index, written in enumerate(fields["grammars"]):
        place = f"#/grammars/{index}"
        entry = _fields(written, ("name", *_KINDS), place)
        name = entry.pop("name", None)
        if len(entry) != 1:
            raise ConstraintError(f"give one of {' and '.join(_KINDS)}", place)
        if not isinstance(name, str | None) or name in named:
            raise ConstraintError(f"the name {brief(name)} is no string, or is taken", place)
        ((kind, text),) = entry.items()
        if kind == "json_schema":
            text = f"start: %json {json.dumps(text, default=float)}"
        if not isinstance(text, str):
            raise ConstraintError(f"expected a grammar's text, not {brief(text)}", place)
        sources.append(Source(text, source.limits, f"{place}/{kind}"))
        if name is not None:
            named[name] = sources[-1]
    return sources[0], named


def _fields(value: Any, known: tuple[str, ...], place: str) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise ConstraintError(f"expected an object, not {brief(value)}", place)
    fields = {name: field for name, field in value.items() if field is not None}
    if "grammars" in known and "grammars" not in fields:
        return {}
    for name in fields:
        if name not in known:
            raise UnsupportedError(f"{name[:40]} is not supported here; remove it", place)
    return fields
