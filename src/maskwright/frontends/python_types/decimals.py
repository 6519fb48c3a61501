"""Loads JSON with Pydantic, but keeps every digit of a number that becomes a `Decimal`.

Pydantic's parser makes a float of such a number before it knows the field, so 19.90 loses its zero
and 12345678901234567.89 its cents. It reads a string exactly. So a number that can become nothing
but a `Decimal` is put in quotes. Quotes would mislead a union such as `str | Decimal`, or a
validator that sees the raw value: there the number stays, and the `Decimal` gets its digits back
as soon as Pydantic has made it.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any, NamedTuple

from pydantic import TypeAdapter
from pydantic_core import SchemaValidator, core_schema

from ...json_text import read_json
from .core_schemas import input_paths, union_choices
from .scalars import Core

_MAY_HAVE_A_FRACTION = re.compile(r"[0-9][.eE]")
_STRING_OR_NUMBER = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(-?[0-9][0-9.eE+-]*)')
# Parts of a core schema that hold users' values, and no schema to validate with.
_NOT_SCHEMAS = {"metadata", "serialization", "default", "expected", "members", "config"}
_INNER: dict[str, Callable[[Core], list[Core]]] = {
    "chain": lambda core: core["steps"][:1],
    "union": union_choices,
    "tagged-union": lambda core: list(core["choices"].values()),
    "json-or-python": lambda core: [core["json_schema"]],
    "lax-or-strict": lambda core: [core["lax_schema"], core["strict_schema"]],
    "call": lambda core: [core["arguments_schema"]],
}
_ANY: Core = {"type": "any"}

_Exact = dict[Decimal, dict[str, Decimal]]
"""By what Pydantic will make of them, the values that were written, each under its spelling."""


def load_json(adapter: TypeAdapter[Any], text: str) -> Any:
    """As `adapter.validate_json`."""
    if not _MAY_HAVE_A_FRACTION.search(text) or not _holds_decimal(adapter.core_schema):
        return adapter.validate_json(text)
    numbers: list[_Number] = []

    def number(spelling: str) -> _Number:
        numbers.append(_Number(spelling))
        return numbers[-1]

    try:
        value = read_json(text, parse_float=number, parse_int=number)
    except (ValueError, RecursionError):
        return adapter.validate_json(text)
    exact: _Exact = {}
    rounds = False
    for scalar, slots in _Slots().scalars(value, dict(adapter.core_schema)):
        rounds |= _plan(scalar, slots, exact)
    spellings = (f'"{each.spelling}"' if each.quoted else each.spelling for each in numbers)
    text = _STRING_OR_NUMBER.sub(lambda found: next(spellings) if found[1] else found[0], text)
    return (_restoring(adapter, exact) if rounds else adapter).validate_json(text)


@dataclass
class _Number:
    spelling: str
    quoted: bool = False


class _Slot(NamedTuple):
    """A schema that a part of the JSON may be given to."""

    core: Core
    config: Core
    watched: bool
    """A user's function sees the raw value first."""


def _plan(scalar: _Number | str, slots: list[_Slot], exact: _Exact) -> bool:
    """Quotes a number if it can, and records it. True if it may become a rounded `Decimal`."""
    kinds = {slot.core["type"] for slot in slots} - {"none"}
    if "decimal" not in kinds:
        return False
    try:
        value = Decimal(scalar if isinstance(scalar, str) else scalar.spelling)
    except InvalidOperation:
        return False
    rounds = False
    if isinstance(scalar, _Number) and not scalar.spelling.lstrip("-").isdigit():
        scalar.quoted = kinds == {"decimal"} and not any(slot.watched for slot in slots)
        rounds = not scalar.quoted
    made = Decimal(repr(float(value))) if rounds else value
    if made.is_finite():
        exact.setdefault(made, {})[str(value)] = value
    return rounds


class _Slots:
    """Follows a JSON value through a core schema, down every branch of a union."""

    def __init__(self) -> None:
        self._definitions: dict[str, Core] = {}
        self._fields: dict[int, dict[str | int, list[Core]]] = {}

    def scalars(self, value: Any, core: Core) -> Iterator[tuple[Any, list[_Slot]]]:
        pending = [(value, [_Slot(core, {}, False)])]
        while pending:
            value, slots = pending.pop()
            slots = list(self._unwrapped(slots))
            if isinstance(value, _Number | str):
                yield value, slots
            elif isinstance(value, dict | list):
                for key, part in value.items() if isinstance(value, dict) else enumerate(value):
                    inner = [
                        slot._replace(core=child)
                        for slot in slots
                        for child in self._parts(slot, key)
                    ]
                    pending.append((part, inner))

    def _unwrapped(self, pending: list[_Slot]) -> Iterator[_Slot]:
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
                yield _Slot(core, config, watched)
                continue
            pending += [_Slot(each, config, watched) for each in inner]

    def _parts(self, slot: _Slot, key: str | int) -> list[Core]:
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


def _holds_decimal(part: Any) -> bool:
    if not isinstance(part, Mapping):
        return isinstance(part, list | tuple) and any(map(_holds_decimal, part))
    return part.get("type") == "decimal" or any(_holds_decimal(part[key]) for key in _keys(part))


def _keys(part: Mapping[Any, Any]) -> set[Any]:
    """Those that may lead to a schema, in a schema or in a table of fields or choices."""
    return part.keys() - (_NOT_SCHEMAS if isinstance(part.get("type"), str) else set())


def _restoring(adapter: TypeAdapter[Any], exact: _Exact) -> Any:
    def restore(made: Decimal) -> Decimal:
        first, *others = exact.get(made, {"": made}).values() if made.is_finite() else [made]
        if any(other != first for other in others):
            raise ArithmeticError(
                f"{first} and {others[0]} are one float, so Pydantic cannot tell them apart in a "
                "union or under a validator that runs first; use a plain Decimal there"
            )
        return made if others and made == first else first

    def copied(part: Any) -> Any:
        if isinstance(part, list | tuple):
            return type(part)(map(copied, part))
        if not isinstance(part, Mapping):
            return part
        if part.get("type") == "decimal":
            plain: Any = {key: value for key, value in part.items() if key != "ref"}
            return core_schema.no_info_after_validator_function(restore, plain, ref=part.get("ref"))
        return {**part, **{key: copied(part[key]) for key in _keys(part)}}

    core = copied(adapter.core_schema)
    try:
        # Otherwise each model's own validator is used in place of its schema.
        return SchemaValidator(core, _use_prebuilt=False)
    except TypeError:
        return SchemaValidator(core)
