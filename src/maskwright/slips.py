"""Names what people leave in JSON and YAML by mistake, which parsers report only by its effect."""

from __future__ import annotations

import json
import re
import unicodedata
from collections.abc import Iterator

_FENCE = "this is a Markdown code fence; remove the lines with ```"
_EMPTY = "it is empty; for any JSON, write {}"
_AT_THE_FAULT = [
    (re.compile(pattern), cause)
    for pattern, cause in [
        (r"//|/\*|#", "JSON has no comments; remove this one"),
        (r"['‘’“”]", 'JSON quotes with " alone; replace these quotes'),
        (r"(?:True|False|None)\b", "this is Python's spelling; write true, false or null"),
        (r"\\", "this backslash begins no escape of JSON; double it"),
        (r"\x00", "this looks like UTF-16; save it as UTF-8"),
    ]
]
_BLANKS = " \t\r\n"
_FILE_NAME = re.compile(r"[^\n{}\"]{1,300}\.(?:json|ya?ml)")
_YAML_KEY = re.compile(r"---|[\w$]{1,100}:\s")
_BARE_KEY = re.compile(r"[\w$]{1,100}\s{0,100}:")
_STRING_OR_BRACE = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")(\s*:)?|[{}]')


def json_slip(error: json.JSONDecodeError) -> tuple[str, int]:
    """The cause with its way out, and its offset in the text."""
    text, at = error.doc, error.pos
    before, rest = text[:at].rstrip(_BLANKS), text[at:]
    if not rest:
        return "it ends early; close its brackets" if before else _EMPTY, at
    # Python 3.13 points at the comma, and earlier ones at the bracket.
    if "trailing comma" in error.msg or (before.endswith(",") and rest[0] in "]}"):
        return "a trailing comma is not allowed; remove it", text.rindex(",", 0, at + 1)
    if cause := slip_at(text, at):
        return cause, at
    for pattern, cause in _AT_THE_FAULT:
        if pattern.match(rest):
            return cause, at
    if not before and _FILE_NAME.fullmatch(rest):
        return "this is the name of a file; pass what the file holds", at
    if not before and _YAML_KEY.match(rest):
        return (
            "this looks like YAML; load it first or, on the command line, name its file *.yaml",
            at,
        )
    if "property name" in error.msg and _BARE_KEY.match(rest):
        return "a key needs double quotes; add them", at
    if re.search("(?m)^```", text) and not before:
        return "text stands around it; keep only what is inside the code fence", at
    return error.msg, at


def slip_at(text: str, at: int) -> str | None:
    """What is as wrong in one notation as in another, where a parser stopped."""
    if text.startswith(("```", "~~~"), at):
        return _FENCE
    character = text[at : at + 1]
    if not character.isascii() and unicodedata.category(character) in ("Zs", "Cf"):
        name = unicodedata.name(character, "").lower()
        return f"a {name} (U+{ord(character):04X}) stands here; replace it with a plain space"
    return None


def repeated_keys(text: str) -> Iterator[tuple[str, int]]:
    """Each key of well-formed JSON that its object already has, with its offset."""
    open_objects: list[set[str]] = []
    for found in _STRING_OR_BRACE.finditer(text):
        if found[0] == "{":
            open_objects.append(set())
        elif found[0] == "}":
            open_objects.pop()
        elif found[2]:
            key = json.loads(found[1])
            if key in open_objects[-1]:
                yield key, found.start()
            open_objects[-1].add(key)


def place_in(text: str, offset: int) -> str:
    line = text.count("\n", 0, offset) + 1
    column = offset - text.rfind("\n", 0, offset)
    return f"line {line}, column {column}"
