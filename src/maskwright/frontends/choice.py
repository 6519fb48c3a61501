"""One label out of a list."""

from __future__ import annotations

from collections.abc import Iterable

from ..constraint import Constraint
from ..errors import ConstraintError, brief
from ..ir.program import Builder
from ..limits import DEFAULT_LIMITS, Limits, check_source_size


def choice(labels: Iterable[str], *, limits: Limits = DEFAULT_LIMITS) -> Constraint:
    """A constraint for exactly one of the labels, as written and with no quotes."""
    if isinstance(labels, str | bytes) or not isinstance(labels, Iterable):
        raise ConstraintError(f"choice takes a list of labels, not a {type(labels).__name__}")
    listed = list(labels)
    if not listed:
        raise ConstraintError("choice needs at least one label")
    for index, label in enumerate(listed):
        if not isinstance(label, str):
            raise ConstraintError(f"a label must be a str, not {brief(label)}", f"label {index}")
    check_source_size(sum(map(len, listed)), limits)
    builder = Builder(limits)
    return Constraint(builder.finish(builder.literals(listed)), limits, {"labels": listed})
