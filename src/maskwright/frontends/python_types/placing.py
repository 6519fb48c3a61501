"""Chooses the occurrence that each quote of a JSON text stands for.

A phrase takes its first occurrence. Where it comes again at the same place in a later item of a
list, it takes the next one that does not overlap, and after the last the first again.

Users' validators should see the offsets, so quotes are placed while Pydantic makes them. It tells a
validator the name of its field but not its path. So the paths are read from the text, and the n-th
quote that is made of a phrase in a field is taken for the n-th such string of that field.
"""

from __future__ import annotations

import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from ...errors import brief
from ...ir.source import quotable
from ...json_text import read_json
from ..quotes.value import FIELD_MARK, Quote, placer
from .decimals import load_json
from .slots import Path, Slots

_Use = tuple[str, str | None]
"""A phrase, and the name of the field that it is a quote in."""


def load_placed(
    adapter: TypeAdapter[Any],
    text: str,
    source: str | None,
    starts: Mapping[str, int] = {},
) -> Any:
    """Loads JSON, and gives offsets to the quotes that Pydantic makes meanwhile.

    `starts` fixes some by their JSON pointers. They may be offsets into a longer text.
    """
    if source is None:
        return load_json(adapter, text)
    placing = _Placing(adapter, text, source, starts)
    token = placer.set(placing.place)
    try:
        loaded = load_json(adapter, text)
    finally:
        placer.reset(token)
    placing.discount_retries()
    return loaded


class _String(NamedTuple):
    repeat: int
    """How many equal strings came before it, at paths that differ only in their indices."""
    start: int | None
    """As the caller gave it."""


class _Placing:
    def __init__(
        self,
        adapter: TypeAdapter[Any],
        text: str,
        source: str,
        starts: Mapping[str, int],
    ) -> None:
        self._source = quotable(source)
        self._strings = _quoted_strings(adapter, text, starts)
        self._made: dict[_Use, list[weakref.ref[Quote]]] = defaultdict(list)
        self._found: dict[str, tuple[list[int], Iterator[int]]] = {}

    def place(self, quote: Quote, field: str | None) -> None:
        use = str(quote), field
        quote._start = self._start(use, len(self._made[use]))
        self._made[use].append(weakref.ref(quote))

    def discount_retries(self) -> None:
        """A union may validate one string for several members. Only the quotes it kept count."""
        for use, made in self._made.items():
            if len(made) > len(self._strings.get(use, ())) > 1:
                kept = [quote for each in made if (quote := each()) is not None]
                for index, quote in enumerate(kept):
                    quote._start = self._start(use, index)

    def _start(self, use: _Use, index: int) -> int:
        # There is no such string if the phrase is a key, or a validator has made or moved it.
        strings = self._strings.get(use) or [_String(index, None)]
        repeat, start = strings[index % len(strings)]
        return self._occurrence(use[0], repeat) if start is None else start

    def _occurrence(self, phrase: str, repeat: int) -> int:
        found, rest = self._found.setdefault(phrase, ([], self._source.occurrences_apart(phrase)))
        while len(found) <= repeat and (start := next(rest, None)) is not None:
            found.append(start)
        if not found:
            raise ValueError(f"{brief(phrase)} is not a quote of the source")
        return found[repeat % len(found)]


def _quoted_strings(
    adapter: TypeAdapter[Any], text: str, starts: Mapping[str, int]
) -> dict[_Use, list[_String]]:
    strings = defaultdict(list)
    repeats: Counter[tuple[str, ...]] = Counter()
    document = read_json(text, parse_float=len, parse_int=len)
    for path, phrase, slots in Slots().scalars(document, dict(adapter.core_schema)):
        marks = [slot.core.get("metadata") or {} for slot in slots]
        fields = {mark[FIELD_MARK] for mark in marks if FIELD_MARK in mark}
        if fields and isinstance(phrase, str):
            place = phrase, *(step for step in path if isinstance(step, str))
            for field in fields:
                strings[phrase, field].append(_String(repeats[place], starts.get(_pointer(path))))
            repeats[place] += 1
    return strings


def _pointer(path: Path) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
