"""One object of a structural tag, whose fields are checked as they are read."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from typing import Any

from ...errors import ConstraintError, LimitError, UnsupportedError, brief
from ...ir.expr import MAX_COUNT
from ..combinators.allowance import Allowance

_REQUIRED: Any = object()
_KIND_NAMES = {
    str: "a string",
    int: "an integer",
    bool: "a boolean",
    list: "a list",
    dict: "an object",
}


class Node:
    def __init__(self, fields: Any, place: str, depth: int, allowance: Allowance) -> None:
        if depth > allowance.limits.nesting:
            raise LimitError("nesting", f"the tag is nested over {depth - 1} levels deep")
        self.place = place
        self._depth = depth
        self._allowance = allowance
        self._fields = self._check(fields, (dict,), place)
        self._read: set[str] = set()

    def has(self, name: str) -> bool:
        return self._fields.get(name) is not None

    def is_null(self, name: str) -> bool:
        return name in self._fields and not self.has(name)

    def get(self, name: str, *kinds: type, default: Any = _REQUIRED) -> Any:
        self._read.add(name)
        if self.has(name):
            return self._check(self._fields[name], kinds, f"{self.place}/{name}")
        if default is _REQUIRED:
            raise ConstraintError(f"the field {name!r} is missing", self.place)
        return default

    def items(self, name: str, *kinds: type, required: bool = False) -> list[Any]:
        values = self.get(name, list, default=_REQUIRED if required else [])
        place = f"{self.place}/{name}"
        if required and not values:
            raise ConstraintError("this list must not be empty", place)
        return [self._check(value, kinds, f"{place}/{at}") for at, value in enumerate(values)]

    def markers(self, name: str, *, required: bool = False) -> list[str]:
        texts = self.items(name, str, required=required)
        if "" in texts:
            raise ConstraintError(
                "this string must not be empty", f"{self.place}/{name}/{texts.index('')}"
            )
        return texts

    def flag(self, name: str, default: bool = False) -> bool:
        return bool(self.get(name, bool, default=default))

    def count(self, name: str) -> int | None:
        value: int | None = self.get(name, int, default=None)
        if value is not None and not 0 <= value <= MAX_COUNT:
            raise ConstraintError(f"must be from 0 to {MAX_COUNT:,}", f"{self.place}/{name}")
        return value

    def child(self, name: str) -> Node:
        return self.nested(self.get(name, dict), name)

    def children(self, name: str) -> list[Node]:
        values = self.items(name, dict, required=True)
        return [self.nested(value, f"{name}/{at}") for at, value in enumerate(values)]

    def pairs(self, name: str, *kinds: type) -> list[tuple[Any, Node]]:
        pairs = []
        for at, pair in enumerate(self.items(name, list, required=True)):
            place = f"{self.place}/{name}/{at}"
            if len(pair) != 2 or pair[0] == "":
                raise ConstraintError("expected a pair of a trigger and a format", place)
            trigger = self._check(pair[0], kinds, f"{place}/0")
            pairs.append((trigger, self.nested(pair[1], f"{name}/{at}/1")))
        return pairs

    def nested(self, fields: Any, path: str) -> Node:
        return Node(fields, f"{self.place}/{path}", self._depth + 1, self._allowance)

    def copies(self, values: Iterable[object]) -> None:
        """Counts values that the grammar holds once more."""
        for value in values:
            self._allowance.read(value)

    def finish(self) -> None:
        """Refuses a field that nothing has read, and which would therefore be ignored."""
        for name, value in self._fields.items():
            if name not in self._read and value is not None:
                raise UnsupportedError(
                    f"the field {brief(name)} is not enforced; remove it", self.place
                )

    def _check(self, value: Any, kinds: tuple[type, ...], place: str) -> Any:
        self._allowance.read(value)
        kind = dict if isinstance(value, Mapping) else list if type(value) is tuple else type(value)
        if kind not in kinds:
            wanted = " or ".join(_KIND_NAMES[kind] for kind in kinds)
            raise ConstraintError(f"expected {wanted}, not {brief(value)}", place)
        return value
