"""What Pydantic's core schemas know, and its JSON Schema leaves out."""

from __future__ import annotations

import json
from collections.abc import Mapping
from functools import partial
from typing import Any

from pydantic_core import SchemaValidator, ValidationError

from .scalars import Core

_SIZED = {"str", "bytes", "list", "tuple", "set", "frozenset", "dict"}
_ORDERED = {"int", "float", "decimal", "date", "time", "datetime", "timedelta"}
# Each constraint, the kinds of schema that take it, and the stricter of two values for it.
_CONSTRAINTS: dict[str, tuple[set[str], Any]] = {
    "min_length": (_SIZED, max),
    "max_length": (_SIZED, min),
    "gt": (_ORDERED, max),
    "ge": (_ORDERED, max),
    "lt": (_ORDERED, min),
    "le": (_ORDERED, min),
    "multiple_of": ({"decimal"}, max),
    "max_digits": ({"decimal"}, min),
    "decimal_places": ({"decimal"}, min),
}
_ANY_SCALAR = {
    "type": "union",
    "choices": [{"type": kind} for kind in ("str", "float", "bool", "none")],
}
_UNHASHABLE = {"any", "list", "deque", "set", "dict", "ordered-dict", "counter", "typed-dict"}
_WRAPPED = {
    "default": ("schema",),
    "nullable": ("schema",),
    "function-after": ("schema",),
    "function-before": ("schema",),
    "function-wrap": ("schema",),
    "json-or-python": ("json_schema",),
    "lax-or-strict": ("lax_schema", "strict_schema"),
}


def with_late_constraint_inside(core: Core) -> Core:
    """Pydantic checks a constraint on a union, or one after a validator, in a function of its own.
    This gives it to the types inside too."""
    check = core["function"].get("function") if core["type"] == "function-after" else None
    if isinstance(check, partial) and getattr(check.func, "__module__", "").startswith("pydantic."):
        for name, value in check.keywords.items():
            if name in _CONSTRAINTS:
                core = {**core, "schema": _constrained(core["schema"], name, value)}
    return core


def _constrained(core: Core, name: str, value: Any) -> Core:
    kinds, stricter = _CONSTRAINTS[name]
    changes: dict[str, Any]
    if core["type"] in kinds:
        changes = {name: value if core.get(name) is None else stricter(core[name], value)}
    elif core["type"] == "union":
        changes = {"choices": [_constrained(choice, name, value) for choice in union_choices(core)]}
    else:
        wrapped = _WRAPPED.get(core["type"], ())
        changes = {key: _constrained(core[key], name, value) for key in wrapped}
    return _changed(core, changes) if changes else core


def _changed(core: Core, changes: Core) -> Core:
    # Other fields may share the original under its `ref`.
    return {key: part for key, part in {**core, **changes}.items() if key != "ref"}


def union_choices(union: Core) -> list[Core]:
    return [choice[0] if isinstance(choice, tuple) else choice for choice in union["choices"]]


def is_unhashable(core: Core, definitions: Mapping[str, Core]) -> bool:
    """Whether some value that the schema loads is sure to be unhashable."""
    pending, seen = [core], set()
    while pending:
        core = pending.pop()
        kind = core["type"]
        if kind in _UNHASHABLE:
            return True
        if kind in ("model", "dataclass") and core["cls"].__hash__ is None:
            return True
        if kind == "definition-ref" and core["schema_ref"] not in seen:
            seen.add(core["schema_ref"])
            pending.append(definitions[core["schema_ref"]])
        elif kind == "union":
            pending += union_choices(core)
        elif kind == "tuple":
            pending += core["items_schema"]
        elif kind in ("nullable", "default"):
            pending.append(core["schema"])
        elif kind == "json-or-python":
            pending.append(core["json_schema"])
    return False


def with_any_as_scalar(core: Core) -> Core:
    """For a set's item. `Any` would load an array as a list, which has no hash."""
    kind = core["type"]
    changes: dict[str, Any]
    if kind == "any":
        return _ANY_SCALAR
    if kind == "union":
        changes = {"choices": list(map(with_any_as_scalar, union_choices(core)))}
    elif kind == "tuple":
        changes = {"items_schema": list(map(with_any_as_scalar, core["items_schema"]))}
    elif kind in ("nullable", "default"):
        changes = {"schema": with_any_as_scalar(core["schema"])}
    else:
        return core
    return _changed(core, changes)


def split_users_format(core: Core) -> tuple[Core, Any]:
    """Takes a format out of `json_schema_extra`, where it says nothing of what Pydantic checks."""
    metadata = core.get("metadata") or {}
    extra = metadata.get("pydantic_js_extra")
    if not isinstance(extra, dict) or "format" not in extra:
        return core, None
    rest = {key: value for key, value in extra.items() if key != "format"}
    return {**core, "metadata": {**metadata, "pydantic_js_extra": rest}}, extra["format"]


def loadable_values(core: Core, values: list[Any]) -> list[Any]:
    """Those of an enum's or a literal's JSON values that Pydantic reads back."""
    validator = SchemaValidator(core)

    def loads(value: Any) -> bool:
        try:
            validator.validate_json(json.dumps(value))
        except ValidationError:
            return False
        return True

    return list(filter(loads, values))


def input_paths(name: str, field: Core, *, by_name: bool) -> list[list[str | int]]:
    """Every place in an object where Pydantic looks for a field."""
    alias = field.get("validation_alias")
    if alias is None:
        return [[name]]
    paths: Any = [[alias]] if isinstance(alias, str) else alias
    paths = paths if isinstance(paths[0], list) else [paths]
    return [*paths, [name]] if by_name else list(paths)
