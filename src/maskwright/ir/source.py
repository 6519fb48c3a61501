"""A text to quote from, and the places in it where a quote may begin and end.

A quote is made of whole units, and its first and last are not white space. A unit is a word or,
outside words, a grapheme cluster. A word is a run of clusters that begin with a letter, a digit or
an underscore. Letters are those of Unicode's rules for word boundaries, which leave out the
scripts that put no spaces between words.
"""

from __future__ import annotations

from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..errors import ConstraintError, brief
from ..limits import Limits, check_source_size
from .lexeme import Kind, Lexeme, Spelling

# A word of a lexeme's code is a character and these marks, as in `core/lexeme/quote.cpp`.
_MAY_START, _MAY_END = 1 << 21, 1 << 22
_CHARACTER = _MAY_START - 1

# A soft hyphen and a word joiner stand inside words.
_IN_WORD = r"(?V1)[[\p{WB=ALetter}\p{WB=Hebrew_Letter}\p{N}_\xad\u2060]--\p{Han}]"
_BLANK = r"[\s\x1c-\x1f\u200b\ufeff]"
# Two characters that are not among these are never in one cluster.
_MAY_JOIN = r"[^\p{GCB=Other}\p{GCB=Control}\p{GCB=LF}]"
# In a run of flags, `\X` alone would count back to the run's start for each of them.
_CLUSTER = r"\p{GCB=RI}{2}[\p{GCB=Extend}\p{GCB=ZWJ}\p{GCB=SpacingMark}]*|\X"

Units = str | tuple[str, ...]
"""A text, or one that is already cut into chunks. Those are its units, white space or not."""


class Quotable:
    """Made by `quotable`. Offsets count code points, as Python's slices do."""

    def __init__(self, source: Units) -> None:
        self.text = source if isinstance(source, str) else "".join(source)
        codes = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), "<u4")
        self._words = _marked(codes) if isinstance(source, str) else _in_chunks(codes, source)
        self._lexemes: dict[Spelling, Lexeme] = {}

    @property
    def starts(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._words & _MAY_START)

    @property
    def ends(self) -> NDArray[np.intp]:
        return np.flatnonzero(self._words & _MAY_END) + 1

    def occurrences(self, phrase: str) -> Iterator[int]:
        """Where the phrase stands as a quote. They may overlap."""
        start = self.text.find(phrase) if phrase else -1
        while start >= 0:
            if self._words[start] & _MAY_START and self._words[start + len(phrase) - 1] & _MAY_END:
                yield start
            start = self.text.find(phrase, start + 1)

    def occurrences_apart(self, phrase: str) -> Iterator[int]:
        """Without those that overlap the last one given."""
        end = 0
        for start in self.occurrences(phrase):
            if start >= end:
                yield start
                end = start + len(phrase)

    def lexeme(self, spelling: Spelling) -> Lexeme:
        """Its code is one object for all who ask, which lets the core keep one copy too."""
        if spelling not in self._lexemes:
            head = np.array([Kind.QUOTE, spelling], np.uint32)
            self._lexemes[spelling] = Lexeme(b"".join([head.data, self._words.data]))
        return self._lexemes[spelling]


@lru_cache(maxsize=4)
def quotable(source: Units) -> Quotable:
    return Quotable(source)


def check_source(text: object, limits: Limits, place: str | None = None) -> str:
    if not isinstance(text, str):
        raise ConstraintError(f"the source of quotes must be a str, not {brief(text)}", place)
    check_source_size(len(text), limits)
    return text


def source_of(code: bytes) -> str | list[str]:
    """The text, or the chunks, that a quote's code was made from."""
    words = np.frombuffer(code, np.uint32)[2:]
    text = _text(words & _CHARACTER)
    if np.array_equal(words, quotable(text)._words):
        return text
    cuts = [*np.flatnonzero(words & _MAY_START).tolist(), len(text)]
    return [text[start:end] for start, end in pairwise(cuts)]


def _in_chunks(codes: NDArray[np.uint32], chunks: tuple[str, ...]) -> NDArray[np.uint32]:
    words = codes.astype(np.uint32)
    lengths = np.fromiter(filter(None, map(len, chunks)), np.intp)
    ends = lengths.cumsum()
    words[ends - lengths] |= _MAY_START
    words[ends - 1] |= _MAY_END
    return words


def _marked(codes: NDArray[np.uint32]) -> NDArray[np.uint32]:
    words = codes.astype(np.uint32)
    if not len(codes):
        return words
    in_word, blank, may_join = _tables(codes, _IN_WORD, _BLANK, _MAY_JOIN)
    firsts = np.flatnonzero(_begins_cluster(codes, may_join[codes]))
    bases = codes[firsts]
    in_word, solid = in_word[bases], ~blank[bases]
    apart = np.concatenate([[True], ~(in_word[:-1] & in_word[1:]), [True]])
    words[firsts[apart[:-1] & solid]] |= _MAY_START
    words[np.append(firsts[1:], len(codes))[apart[1:] & solid] - 1] |= _MAY_END
    return words


def _tables(codes: NDArray[np.uint32], *patterns: str) -> Iterator[NDArray[np.bool_]]:
    """For each pattern, which code points match it. Each character of the text is tried once."""
    counts = np.bincount(codes)
    characters = _text(np.flatnonzero(counts))
    for pattern in patterns:
        table = np.zeros(len(counts), np.bool_)
        table[list(map(ord, _compiled(pattern).findall(characters)))] = True
        yield table


def _begins_cluster(codes: NDArray[np.uint32], may_join: NDArray[np.bool_]) -> NDArray[np.bool_]:
    """Only the characters that may join, and their neighbours, are segmented."""
    near = may_join.copy()
    near[1:] |= may_join[:-1]
    near[:-1] |= may_join[1:]
    places = np.flatnonzero(near)
    lengths = np.fromiter(map(len, _compiled(_CLUSTER).findall(_text(codes[places]))), np.intp)
    begins = ~near
    begins[places[lengths.cumsum() - lengths]] = True
    return begins


def _text(codes: NDArray[Any]) -> str:
    return codes.astype("<u4").tobytes().decode("utf-32-le", "surrogatepass")


@cache
def _compiled(pattern: str) -> Any:
    import regex

    return regex.compile(pattern)
