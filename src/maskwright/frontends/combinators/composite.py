"""What the constraints that are made of other constraints have in common."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from ...constraint import Constraint
from ...counts import plain_int
from ...doubts import rewording_doubts
from ...errors import ConstraintError, LimitError, brief
from ...ir.program import Program
from ...limits import Limits
from ...stored import Fields


class Composite(Constraint, kind="composite"):
    def __init__(self, program: Program, limits: Limits, *parts: Constraint) -> None:
        self._depth: int = 1 + max(
            (part._depth for part in parts if isinstance(part, Composite)), default=0
        )
        if self._depth > limits.nesting:
            raise LimitError("nesting", f"constraints are nested over {limits.nesting} levels deep")
        if any(part._awaits_model for part in parts):
            if type(self) is Composite:
                raise ConstraintError("format='auto' cannot be repeated; pass template=... instead")
            self._awaits_model = True
        super().__init__(program, limits)

    def _stored_fields(self) -> Fields:
        return super()._stored_fields() | {"depth": self._depth}

    def _restore(self, fields: Fields) -> None:
        self._depth = fields["depth"]


@contextmanager
def errors_within(place: str) -> Iterator[None]:
    """Puts the place of a part before that of any error or warning in it."""

    def whole(inner: str | None) -> str:
        if inner and inner.startswith("#") and place.startswith("#"):
            return place + inner[1:]
        return f"{place}, {inner}" if inner else place

    try:
        with rewording_doubts(lambda warning: type(warning)(warning.cause, whole(warning.place))):
            yield
    except ConstraintError as error:
        raise type(error)(error.cause, whole(error.place)) from error


def check_marker(name: str, marker: object) -> None:
    if not isinstance(marker, str) or not marker:
        raise ConstraintError(f"{name} must be a str that is not empty, not {brief(marker)}")


def check_count(name: str, count: object) -> int:
    count = plain_int(count)
    if type(count) is not int or count < 0:
        raise ConstraintError(f"{name} must be an integer of 0 or more, not {brief(count)}")
    return count
