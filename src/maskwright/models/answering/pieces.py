"""Cuts a text that is too long for the model into pieces that overlap, and finds phrases there."""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Iterator, Mapping
from itertools import islice
from typing import NamedTuple

from ...captures import Span
from ...errors import UsageError
from ...frontends.json_schema import JSON
from ...ir.source import quotable

_OVERLAP = 1 / 6
# No piece is tried with more characters for each token, which bounds what is encoded in vain.
_MOST_CHARACTERS_A_TOKEN = 8


class Piece(NamedTuple):
    text: str
    start: int


def cut(text: str, most_tokens: int, count: Callable[[str], int]) -> Iterator[Piece]:
    """Pieces begin and end where a quote may, so a quote of a piece is a quote of the whole."""
    whole, start = quotable(text), 0
    while True:
        end = min(len(text), start + most_tokens * _MOST_CHARACTERS_A_TOKEN)
        while True:
            if end < len(text):
                place = int(whole.ends.searchsorted(end, side="right")) - 1
                end = int(whole.ends[place]) if place >= 0 else start
            if end <= start:
                raise UsageError(
                    f"the word at character {start:,} of the source is too long for the "
                    f"{most_tokens:,} tokens that the model has room for; remove it"
                )
            if (tokens := count(text[start:end])) <= most_tokens:
                break
            end = start + (end - start) * most_tokens // tokens
        yield Piece(text[start:end], start)
        if not len(whole.ends) or end >= whole.ends[-1]:
            return
        again = max(start + 1, end - int((end - start) * _OVERLAP))
        start = int(whole.starts[whole.starts.searchsorted(again)])


def starts_in(piece: Piece, spans: Mapping[str, Span]) -> dict[str, int]:
    """Where an answer's strings stand in the whole. A list's repeats take occurrences in turn."""
    source, starts = quotable(piece.text), {}
    seen: Counter[tuple[str, str]] = Counter()
    for pointer, span in spans.items():
        if not span.children and (not span.is_json or span.text.startswith('"')):
            phrase = JSON._parse(span.text) if span.is_json else span.text
            key = (phrase, pointer.rpartition("/")[0] if span.name == "item" else pointer)
            seen[key] += 1
            if found := list(islice(source.occurrences(phrase), seen[key])):
                starts[pointer] = piece.start + found[-1]
    return starts
