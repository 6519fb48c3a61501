"""Chooses the occurrence that each quote of a JSON text stands for.

A phrase takes its first occurrence. Where it comes again at the same place in a later item of a
list, it takes the next one that does not overlap, and after the last the first again.

Users' validators should see the offsets, so quotes are placed while Pydantic makes them. It tells a
validator the name of its field but not its path. So the paths are read from the text, and the n-th
quote that is made of a phrase in a field is taken for the n-th such string under that key.
"""

from __future__ import annotations

import weakref
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from typing import Any, NamedTuple

from pydantic import TypeAdapter

from ...errors import brief
from ...ir.source import quotable
from ...json_text import read_json
from ..quotes.value import Quote, placer
from .decimals import load_json

_Path = tuple[str | int, ...]


def load_placed(
    adapter: TypeAdapter[Any],
    text: str,
    source: str | None,
    starts: Mapping[str, int] = {},
    shift: int = 0,
) -> Any:
    """Loads JSON, and gives offsets to the quotes that Pydantic makes meanwhile.

    `starts` fixes some by their JSON pointers. The others are found in the source and shifted.
    """
    if source is None:
        return load_json(adapter, text)
    placing = _Placing(adapter.core_schema, text, source, starts, shift)
    token = placer.set(placing.place)
    try:
        loaded = load_json(adapter, text)
    finally:
        placer.reset(token)
    placing.discount_retries()
    return loaded


class _String(NamedTuple):
    keys: tuple[str, ...]
    """Its path, without the indices."""
    repeat: int
    """How many equal strings came before it with those keys."""
    start: int | None


class _Placing:
    def __init__(
        self, core_schema: object, text: str, source: str, starts: Mapping[str, int], shift: int
    ) -> None:
        self._core_schema = core_schema
        self._text = text
        self._source = quotable(source)
        self._starts = starts
        self._shift = shift
        self._made: dict[tuple[str, str | None], list[weakref.ref[Quote]]] = defaultdict(list)
        self._slots: dict[tuple[str, str | None], list[_String]] = {}
        self._found: dict[str, tuple[list[int], Iterator[int]]] = {}

    def place(self, quote: Quote, field: str | None) -> None:
        made = self._made[str(quote), field]
        quote._start = self._start(str(quote), field, len(made))
        made.append(weakref.ref(quote))

    def discount_retries(self) -> None:
        """A union may validate one string for several members. Only the quotes it kept count."""
        for (phrase, field), made in self._made.items():
            if len(made) > len(self._slots[phrase, field]) > 1:
                kept = [quote for each in made if (quote := each()) is not None]
                for index, quote in enumerate(kept):
                    quote._start = self._start(phrase, field, index)

    def _start(self, phrase: str, field: str | None, index: int) -> int:
        if (phrase, field) not in self._slots:
            self._slots[phrase, field] = self._strings_for(phrase, field)
        slots = self._slots[phrase, field]
        _, repeat, start = slots[index % len(slots)]
        return self._shift + self._occurrence(phrase, repeat) if start is None else start

    def _strings_for(self, phrase: str, field: str | None) -> list[_String]:
        equal = self._strings.get(phrase, [])
        names = self._aliases[field] | {field}
        likely = (
            [each for each in equal if names.intersection(each.keys[-1:])]
            # The values of a dict have keys of their own.
            or [each for each in equal if field is None or names.intersection(each.keys)]
            # The phrase is a key, or a validator has made it or moved it.
            or [_String((), repeat, None) for repeat in range(len(equal) or 1)]
        )
        return [each for each in likely if each.start is not None] or likely

    def _occurrence(self, phrase: str, repeat: int) -> int:
        found, rest = self._found.setdefault(phrase, ([], self._source.occurrences(phrase)))
        while len(found) <= repeat and (start := next(rest, None)) is not None:
            if not found or start >= found[-1] + len(phrase):
                found.append(start)
        if not found:
            raise ValueError(f"{brief(phrase)} is not a quote of the source")
        return found[repeat % len(found)]

    @cached_property
    def _aliases(self) -> dict[str | None, set[object]]:
        aliases: dict[str | None, set[object]] = defaultdict(set)
        for name, field in _fields_in(self._core_schema):
            aliases[name].update(alias for _, alias in _strings_in(field.get("validation_alias")))
        return aliases

    @cached_property
    def _strings(self) -> dict[str, list[_String]]:
        strings = defaultdict(list)
        repeats: Counter[tuple[str, tuple[str, ...]]] = Counter()
        for path, phrase in _strings_in(read_json(self._text, parse_float=len)):
            keys = tuple(step for step in path if isinstance(step, str))
            start = self._starts.get(_pointer(path)) if self._starts else None
            strings[phrase].append(_String(keys, repeats[phrase, keys], start))
            repeats[phrase, keys] += 1
        return strings


def _strings_in(document: Any) -> Iterator[tuple[_Path, str]]:
    """The values that are strings, in the order of the text."""
    pending: list[tuple[_Path, Any]] = [((), document)]
    while pending:
        path, value = pending.pop()
        if isinstance(value, str):
            yield path, value
        elif isinstance(value, dict | list):
            members = value.items() if isinstance(value, dict) else enumerate(value)
            pending += reversed([((*path, step), member) for step, member in members])


def _fields_in(core_schema: Any) -> Iterator[tuple[str, Any]]:
    """Those of every model, dataclass and typed dict."""
    pending, seen = [core_schema], set()
    while pending:
        part = pending.pop()
        if id(part) in seen:
            continue
        seen.add(id(part))
        match part:
            case {"type": "model-fields" | "typed-dict", "fields": dict(fields)}:
                yield from fields.items()
            case {"type": "dataclass-field", "name": str(name)}:
                yield name, part
        if isinstance(part, dict | list | tuple):
            pending += part.values() if isinstance(part, dict) else part


def _pointer(path: _Path) -> str:
    return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)
