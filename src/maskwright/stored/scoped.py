"""A `Scoped` node as data. Each of its tuples is a list, in the order of `ir/scoped.py`.

Reading checks the types and the lexemes' code. The core checks every index.
"""

from __future__ import annotations

from array import array
from functools import cache
from typing import Any, get_args, get_origin, get_type_hints

from ..errors import ConstraintError, brief
from ..ir.expr import UNBOUNDED
from ..ir.lexeme import Lexeme, checked_code
from ..ir.program import utf8
from ..ir.scoped import Scoped


def scoped_to_data(part: Any) -> Any:
    if isinstance(part, Lexeme):
        return [array("I", part.code).tolist(), part.min_length, part.max_length]
    if isinstance(part, int):
        return int(part)
    return part.decode() if isinstance(part, bytes) else list(map(scoped_to_data, part))


def scoped_from_data(data: object) -> Scoped:
    node: Scoped = _read(data, Scoped)
    return node


def _read(data: object, kind: Any) -> Any:
    if kind is int and type(data) is int and 0 <= data <= UNBOUNDED:
        return data
    if kind is bytes and isinstance(data, str):
        return utf8(data)
    if kind not in (int, bytes) and isinstance(data, list):
        if get_origin(kind):
            (item_kind,) = get_args(kind)
            return [_read(item, item_kind) for item in data]
        if kind is Lexeme and len(data) == len(Lexeme._fields) and isinstance(data[0], list):
            return Lexeme(checked_code(data[0]), _read(data[1], int), _read(data[2], int))
        if kind is not Lexeme and len(data) == len(kind._fields):
            return kind._make(map(_read, data, _field_kinds(kind)))
    raise ConstraintError(f"a scoped node cannot hold {brief(data)} there; write the program again")


@cache
def _field_kinds(kind: type) -> list[Any]:
    return list(get_type_hints(kind).values())
