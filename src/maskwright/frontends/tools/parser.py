"""Reads the calls out of a text that the grammar has accepted."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator

from ...errors import OutputError
from ...json_text import end_of_json
from .formats import ID_LENGTH, Format, Pieces, Prose, spellings
from .grammar import spelled_name


def read_calls(
    text: str, form: Format, names: Iterable[str]
) -> Iterator[tuple[str, str, str | None]]:
    """Each call's name, the JSON of its arguments, and its id."""
    if form.prose is not Prose.INSTEAD:
        position = text.find(form.trigger)
    else:
        position = 0 if text.startswith(("{", form.trigger)) else -1
    if position < 0:
        return
    by_spelling = {spelled_name(name, form): name for name in names}
    head = re.compile(
        _fixed(form.before_name)
        + f"({'|'.join(map(re.escape, by_spelling))})"
        + _optional_id(form.id_after_name)
        + _fixed(form.before_arguments)
        # A name with no quotes may itself hold what stands before the arguments.
        + r"(?=\{)"
    )
    tail = re.compile(_optional_id(form.id_after_arguments))
    while call := head.search(text, position):
        try:
            position = end_of_json(text, call.end())
        except (ValueError, RecursionError) as error:
            raise OutputError(f"a call's arguments cannot be read: {error}", text) from error
        after = tail.match(text, position)
        call_id = call[2] or (after and after[1]) or None
        yield by_spelling[call[1]], text[call.end() : position], call_id


def _fixed(pieces: Pieces) -> str:
    return "".join(f"(?:{'|'.join(map(re.escape, spellings(piece)))})" for piece in pieces)


def _optional_id(sides: tuple[str, str] | None) -> str:
    return "()" if sides is None else f"(?:{re.escape(sides[0])}(.{{{ID_LENGTH}}}))?"
