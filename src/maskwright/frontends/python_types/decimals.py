"""Loads JSON with Pydantic, but keeps every digit of a number that becomes a `Decimal`.

Pydantic's parser makes a float of such a number before it knows the field, so 19.90 loses its zero
and 12345678901234567.89 its cents. It reads a string exactly. So a number that can become nothing
but a `Decimal` is put in quotes. Quotes would mislead a union such as `str | Decimal`, or a
validator that sees the raw value: there the number stays, and the `Decimal` gets its digits back
as soon as Pydantic has made it.
"""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal, InvalidOperation
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import SchemaValidator, core_schema

from ...json_text import read_json
from .slots import Slot, Slots

_MAY_HAVE_A_FRACTION = re.compile(r"[0-9][.eE]")
_STRING_OR_NUMBER = re.compile(r'"[^"\\]*(?:\\.[^"\\]*)*"|(-?[0-9][0-9.eE+-]*)')
# Parts of a core schema that hold users' values, and no schema to validate with.
_NOT_SCHEMAS = {"metadata", "serialization", "default", "expected", "members", "config"}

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
    for _, scalar, slots in Slots().scalars(value, dict(adapter.core_schema)):
        if isinstance(scalar, _Number | str):
            rounds |= _plan(scalar, slots, exact)
    spellings = (f'"{each.spelling}"' if each.quoted else each.spelling for each in numbers)
    text = _STRING_OR_NUMBER.sub(lambda found: next(spellings) if found[1] else found[0], text)
    return (_restoring(adapter, exact) if rounds else adapter).validate_json(text)


@dataclass
class _Number:
    spelling: str
    quoted: bool = False


def _plan(scalar: _Number | str, slots: list[Slot], exact: _Exact) -> bool:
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
