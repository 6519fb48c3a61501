"""Joins what was read from the pieces of a long source."""

from __future__ import annotations

import math
from collections.abc import Callable, Sequence

from ...frontends.json_schema import JSON
from ..result import FieldResult
from .forms import NULL
from .reading import Value, moved


def merged(values: Sequence[Value], pointer: str, fits: Callable[[str], bool]) -> Value:
    """Lists are joined, as far as `fits` allows. Of other values, the surest that is not null."""
    said = [value for value in values if value.text != NULL] or values
    surest = max(said, key=lambda value: value.fields[pointer].probability)
    if len(said) == 1 or not all(_is_list(value, pointer) for value in said):
        return surest
    items: dict[tuple[str, tuple[int, ...]], Value] = {}
    for value in said:
        # An item in the overlap is found twice, at the same place.
        items |= {
            key: item
            for item in _items(value, pointer)
            if (key := (item.text, tuple(item.starts.values()))) not in items
        }
    kept = list(items.values())
    if not fits(_listed(kept)):
        by_confidence = sorted(kept, key=lambda item: -item.fields[""].probability)
        chosen: list[Value] = []
        for item in by_confidence:
            if fits(_listed([*chosen, item])):
                chosen.append(item)
        if not chosen:
            return surest
        kept = [item for item in kept if item in chosen]
    whole = FieldResult(
        math.prod(item.fields[""].probability for item in kept),
        any(value.fields[pointer].budget_changed for value in said),
    )
    joined = Value(_listed(kept), {pointer: whole}, {})
    for index, item in enumerate(kept):
        joined.fields.update(moved(item.fields, "", f"{pointer}/{index}"))
        joined.starts.update(moved(item.starts, "", f"{pointer}/{index}"))
    return joined if fits(joined.text) else surest


def _is_list(value: Value, pointer: str) -> bool:
    """Text that is not JSON may begin with a bracket too, but has no items."""
    has_items = value.text.startswith("[") and f"{pointer}/0" in value.fields
    return has_items or "".join(value.text.split()) == "[]"


def _items(value: Value, pointer: str) -> list[Value]:
    reader = JSON._span_reader()
    reader.feed(value.text.encode())
    root = reader.spans(whole=True)
    return [
        Value(span.text, *(moved(each, f"{pointer}/{index}", "") for each in value[1:]))
        for index, span in enumerate(root.children if root else ())
    ]


def _listed(items: Sequence[Value]) -> str:
    return f"[{', '.join(item.text for item in items)}]"
