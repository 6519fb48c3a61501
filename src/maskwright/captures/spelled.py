"""Reads values that are not written as JSON, such as a tool's arguments between XML tags.

A span named "value" has a label that says how it is spelled: "object" and "array" have members,
"json" is JSON, "word" is True, False or None, and the rest are strings.
"""

from __future__ import annotations

import ast
import json
import re

from .span import Span

CONTAINERS = ("object", "array")
STRINGS = ("raw", "lines", "escaped")

_ESCAPE = re.compile(r"""\\(?:x..|u....|U........|[\\'"abfnrtv])""")
_WHOLE_ESCAPES = re.compile(rf"(?:[^\\]|{_ESCAPE.pattern}|\\[^xuU])*")


def members(span: Span) -> list[Span]:
    return [child for child in span.children if child.name != "key"]


def string_so_far(span: Span) -> str:
    """Of an unfinished string, a beginning that more text cannot change."""
    if span.label == "lines":
        return span.text.removeprefix("\n").removesuffix("\n")
    if span.label == "escaped":
        whole = _WHOLE_ESCAPES.findall(span.text)[0]
        return _ESCAPE.sub(lambda found: ast.literal_eval(f"'{found[0]}'"), whole)
    return span.text


def as_json(span: Span) -> str:
    """The JSON text of a finished value, with each number as it was written."""
    if span.is_json:
        return span.text
    if span.name != "value":
        return as_json(span.children[0])
    if span.label == "array":
        return f"[{', '.join(map(as_json, members(span)))}]"
    if span.label == "object":
        fields = {_dump(member.label): as_json(member) for member in members(span)}
        return "{" + ", ".join(f"{key}: {value}" for key, value in fields.items()) + "}"
    return _dump(ast.literal_eval(span.text) if span.label == "word" else string_so_far(span))


def _dump(value: object) -> str:
    return json.dumps(value, ensure_ascii=False)
