"""Adds to a trace how sure the model was of each field, and where its quotes stand."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...constraint import Constraint
from ..result import FieldResult
from ..trace import Trace
from ..trace_steps import TracedField
from .places import source_places, spans_of


def with_fields(
    trace: Trace,
    constraint: Constraint | None,
    results: Mapping[str, FieldResult],
    source: str | None,
    starts: Mapping[str, int],
) -> Trace:
    """`starts` says where in the source the strings with these pointers stand."""
    fields, places = [], source_places(trace.text, constraint, starts)
    for pointer, span in spans_of(trace.text, constraint).items():
        if not span.children and pointer in results:
            result, place = results[pointer], places.get(pointer)
            fields.append(
                TracedField(pointer, span.text, result.probability, result.budget_changed, place)
            )
    return replace(trace, fields=tuple(fields), source=source)
