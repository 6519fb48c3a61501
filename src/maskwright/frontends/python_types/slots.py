"""Which parts of a type Pydantic may give each scalar of a JSON value to."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

from .core_schemas import input_paths, union_choices
from .scalars import Core

_INNER: dict[str, Callable[[Core], list[Core]]] = {
    "chain": lambda core: core["steps"][:1],
    "union": union_choices,
    "tagged-union": lambda core: list(core["choices"].values()),
    "json-or-python": lambda core: [core["json_schema"]],
    "lax-or-strict": lambda core: [core["lax_schema"], core["strict_schema"]],
    "call": lambda core: [core["arguments_schema"]],
}
_ANY: Core = {"type": "any"}

Path = tuple[str | int, ...]


class Slot(NamedTuple):
    """A schema that a part of the JSON may be given to."""

    core: Core
    config: Core
    watched: bool
    """A user's function sees the raw value first."""


class Slots:
    """Follows a JSON value through a core schema, down every branch of a union."""

    def __init__(self) -> None:
        self._definitions: dict[str, Core] = {}
        self._fields: dict[int, dict[str | int, list[Core]]] = {}

    def scalars(self, value: Any, core: Core) -> Iterator[tuple[Path, Any, list[Slot]]]:
        """In the order of the text."""
        pending: list[tuple[Path, Any, list[Slot]]] = [((), value, [Slot(core, {}, False)])]
        while pending:
            path, value, slots = pending.pop()
            slots = list(self._unwrapped(slots))
            if not isinstance(value, dict | list):
                yield path, value, slots
                continue
            for key in reversed(value if isinstance(value, dict) else range(len(value))):
                inner = [
                    slot._replace(core=child) for slot in slots for child in self._parts(slot, key)
                ]
                pending.append(((*path, key), value[key], inner))

    def _unwrapped(self, pending: list[Slot]) -> Iterator[Slot]:
        seen = set()
        while pending:
            core, config, watched = pending.pop()
            if (id(core), watched) in seen:
                continue
            seen.add((id(core), watched))
            # Older versions of Pydantic give a named tuple's fields no type.
            kind, config = core.get("type", ""), core.get("config", config)
            watched |= kind in ("function-before", "function-wrap")
            watched |= callable(core.get("discriminator"))
            self._definitions.update({each["ref"]: each for each in core.get("definitions", ())})
            if kind == "definition-ref":
                inner = [self._definitions[core["schema_ref"]]]
            elif kind in _INNER:
                inner = _INNER[kind](core)
            elif "schema" in core:
                inner = [core["schema"]]
            else:
                yield Slot(core, config, watched)
                continue
            pending += [Slot(each, config, watched) for each in inner]

    def _parts(self, slot: Slot, key: str | int) -> list[Core]:
        """The schemas for an object's member, or an array's item."""
        core, config, _ = slot
        fields = core.get("fields", core.get("arguments_schema"))
        if fields is None:
            return _items(core, key) if isinstance(key, int) else _values(core)
        if id(core) not in self._fields:
            self._fields[id(core)] = _fields_by_key(fields, config)
        has_extras = core.get("extra_behavior", config.get("extra_fields_behavior")) == "allow"
        extras = [core.get("extras_schema", _ANY)] if has_extras else []
        return self._fields[id(core)].get(key, extras)


def _items(core: Core, index: int) -> list[Core]:
    items = core.get("items_schema", _ANY)
    if not isinstance(items, list):
        return [items]
    variadic = core.get("variadic_item_index")
    return items[index : index + 1] if variadic is None or index < variadic else items[variadic:]


def _values(core: Core) -> list[Core]:
    return [] if core["type"] in ("none", "str", "list") else [core.get("values_schema", _ANY)]


def _fields_by_key(fields: Any, config: Core) -> dict[str | int, list[Core]]:
    """A named tuple's may also be given by position."""
    by_key: dict[str | int, list[Core]] = {}
    if isinstance(fields, list):
        by_key.update({index: [field] for index, field in enumerate(fields)})
        fields = {field["name"]: field for field in fields}
    by_name = bool(config.get("populate_by_name") or config.get("validate_by_name"))
    for name, field in fields.items():
        for key, *deeper in input_paths(name, field, by_name=by_name):
            by_key.setdefault(key, []).append(_ANY if deeper else field)
    return by_key
