"""Adds to a trace how sure the model was of each field, and where its quotes stand."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import replace

from ...constraint import Constraint
from ...frontends.json_schema import JSON
from ..result import FieldResult
from ..trace import Trace
from ..trace_steps import TracedField
from .places import spans_of


def with_fields(
    trace: Trace,
    constraint: Constraint | None,
    results: Mapping[str, FieldResult],
    source: str | None,
    starts: Mapping[str, int],
) -> Trace:
    """`starts` says where in the source the strings with these pointers stand."""
    fields = []
    for pointer, span in spans_of(trace.text, constraint).items():
        if not span.children and pointer in results:
            place = None
            if pointer in starts:
                phrase = JSON._parse(span.text) if span.is_json else span.text
                place = (starts[pointer], starts[pointer] + len(phrase))
            result = results[pointer]
            fields.append(
                TracedField(pointer, span.text, result.probability, result.budget_changed, place)
            )
    return replace(trace, fields=tuple(fields), source=source)
