"""Cuts a text that is too long for the model into pieces that overlap, and finds phrases there."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping
from itertools import cycle
from typing import NamedTuple

from ...captures import Span
from ...errors import UsageError
from ...ir.source import quotable
from .places import string_of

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
    turns: dict[tuple[str, ...], Iterator[int]] = {}
    for pointer, span in spans.items():
        if not span.children and (not span.is_json or span.text.startswith('"')):
            phrase = string_of(span)
            use = (phrase, *(step for step in span.path or () if isinstance(step, str)))
            if use not in turns:
                turns[use] = cycle(source.occurrences_apart(phrase))
            if (start := next(turns[use], None)) is not None:
                starts[pointer] = piece.start + start
    return starts
