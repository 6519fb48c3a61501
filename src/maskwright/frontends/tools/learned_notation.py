"""Finds how a template writes a call's arguments, if not as JSON."""

from __future__ import annotations

import re
from dataclasses import replace
from typing import Any, NamedTuple

from ...templates.markup import common_end, common_start
from ...templates.replies import Replies
from ..structural_tag.notations import NOTATIONS, PYTHONIC, Notation

KEY, OTHER_KEY, VALUE = "zkeya", "zkeyb", "Zvalue"
_SAMPLES = {"number": 70707, "boolean": True, "null": None, "array": [VALUE], "object": {"z": 1}}


class Arguments(NamedTuple):
    notation: Notation | None
    """None for JSON."""
    pattern: str
    """Finds the arguments `{KEY: VALUE}` in a reply."""


def learn_arguments(replies: Replies) -> Arguments | None:
    as_json = rf'\{{\s*"{KEY}"\s*:\s*"{VALUE}"\s*\}}'
    if re.search(as_json, replies.reply(calls=[{KEY: VALUE}])):
        return Arguments(None, as_json)
    after, stretches = replies.reply(calls=[{KEY: VALUE, OTHER_KEY: VALUE}]), []
    for word in (KEY, VALUE, OTHER_KEY, VALUE):
        stretch, found, after = after.partition(word)
        if not found:
            return None
        stretches.append(stretch)
    before, after_key, between, _ = stretches
    member = re.escape(f"{KEY}{after_key}{VALUE}")
    if before.endswith("(") and after_key in ("='", '="'):
        is_loose = f"{VALUE}\n" in replies.reply(calls=[{KEY: f"{VALUE}\n"}])
        return Arguments(replace(PYTHONIC, loose_quotes=is_loose), member + after_key[-1])
    words = f"{KEY}:None" in replies.reply(calls=[{KEY: None}])
    if before.endswith("{") and after_key.startswith(":") and (quote := after_key[1:].strip()):
        notation = replace(NOTATIONS["gemma"], quote=quote, string_end=quote, python_words=words)
        return Arguments(notation, rf"\{{{member}{re.escape(quote)}\}}")
    for end in re.finditer(r"[>\]]", between):
        after_value, before_key = between[: end.end()], between[end.end() :].lstrip()
        closes = after.startswith(after_value.replace(KEY, OTHER_KEY))
        if before_key and closes and before.endswith(before_key):
            whole = rf"\s*{re.escape(before_key)}{member}{re.escape(after_value)}\s*"
            return Arguments(_tags(replies, before_key, after_key, after_value), whole)
    return None


def _tags(replies: Replies, before_key: str, after_key: str, after_value: str) -> Notation:
    closing = after_value.strip()

    def written(value: Any) -> tuple[str, str]:
        """What follows the key, and the value."""
        member = replies.reply(calls=[{KEY: value}]).partition(KEY)[2].partition(closing)[0]
        found = re.match(rf"(?:[^>]*>){{{after_key.count('>')}}}", member)
        return (found[0], member[found.end() :].strip()) if found else ("", "")

    closing_pattern = _braced(closing).replace(KEY, "{key}")
    for known in NOTATIONS.values():
        if known.item and (known.before_key, known.after_value) == (before_key, closing_pattern):
            return known
    samples = {kind: written(value) for kind, value in _SAMPLES.items()}
    tags = {kind: tag for kind, (tag, _) in samples.items() if tag}
    tag, types = _typed_tag(tags | {"string": after_key.rstrip("\n")})
    return Notation(
        before_key=before_key,
        after_key=tuple(re.split(r"(?<=>)\s*(?=<(?!\|))", tag)),
        after_value=closing_pattern,
        types=types,
        string_end=closing,
        strings_on_own_line=after_key.endswith("\n") and after_value.startswith("\n"),
        python_words=samples["boolean"][1] == "True" or samples["null"][1] == "None",
        python_values=any(samples[kind][1] == repr(_SAMPLES[kind]) for kind in ("array", "object")),
        cdata=written("<&>")[1].startswith("<![CDATA["),
    )


def _typed_tag(tags: dict[str, str]) -> tuple[str, dict[str, str]]:
    """The tag after a key, with `{type}` where it tells the value's type, and the types' names."""
    start = end = tags["string"]
    for tag in tags.values():
        start, end = common_start(start, tag), common_end(end, tag)
    if len(set(tags.values())) == 1:
        return _braced(start), {}
    types = {kind: tag.removeprefix(start).removesuffix(end) for kind, tag in tags.items()}
    return f"{_braced(start)}{{type}}{_braced(end)}", types


def _braced(text: str) -> str:
    return text.replace("{", "{{").replace("}", "}}")
