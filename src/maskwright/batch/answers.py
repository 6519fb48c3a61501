"""Asks a model for the rows that an output lacks, and gives their lines in the rows' order."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from functools import cache
from itertools import islice
from operator import itemgetter
from typing import Any, NamedTuple

from ..constraint import Constraint
from ..errors import (
    BudgetError,
    ConstraintError,
    MaskwrightError,
    ServerError,
    UnsatisfiableError,
    UsageError,
)
from ..frontends.json_schema.constraint import JsonSchema
from ..models.answering.calibrating import CalibratedLabels
from ..models.calls import each_result
from ..models.classify import Labels
from ..models.model import Model
from ..models.options import Options
from ..models.outputs import Output
from ..models.prompts import Prompt
from ..models.result import Result
from ..models.rows import Verb
from ..models.source import Source
from .output import OutputFile
from .table import Table

_INTERNAL_SERVER_ERROR = 500
_ROWS_TO_CALIBRATE_ON = 150
_APPLIES = 0.5


class Question(NamedTuple):
    prompt_for: Callable[[Mapping[str, str]], Prompt | Source]
    sample: Callable[[], Prompt | Source]
    """The prompt of a row with nothing wrong in it."""
    constraint: Constraint | None
    labels: list[str] | None
    """If the probabilities of these are wanted."""
    options: Options
    probabilities: bool
    confidence: bool
    calibrate: bool
    multiple: bool
    none: bool


class _RowsOutput(Output):
    """One schema for all rows, whose quotes are from each row's own text."""

    def about(self, source: str) -> Constraint | None:
        schema = self.constraint
        if isinstance(schema, JsonSchema) and schema._source is not None:
            return schema._like(schema._outline()["schema"], source)
        return schema


def missing_lines(
    model: Model, question: Question, table: Table, output: OutputFile
) -> Generator[dict[str, Any], None, None]:
    # Calibrating reads the table, so it comes before the rows are begun.
    if question.labels is None:
        verb: Verb = "generate"
        wanted: Output = _RowsOutput(question.constraint)
    else:
        verb, wanted = "classify", Output(_labels(Labels(question.labels), model, question, table))
    prompts = (
        (index, question.prompt_for(cells))
        for index, cells in table.cells()
        if not output.is_done(index)
    )
    faults = (
        {"index": index, "error": fault}
        for index, fault in table.faults()
        if not output.is_done(index)
    )
    results = each_result(
        model._runner, prompts, wanted, question.options, verb, question.confidence
    )

    @cache
    def try_a_sound_row() -> None:
        """If that is refused too, the fault is in the flags, and no row is to be marked as done."""
        sample = [(0, question.sample())]
        (result,) = each_result(model._runner, sample, wanted, question.options, verb)
        if isinstance(result.error, UsageError):
            raise result.error

    def line(result: Result[Any]) -> dict[str, Any]:
        if isinstance(result.error, UsageError):
            try_a_sound_row()
        return _line(result, question, model)

    with closing(results):
        yield from heapq.merge(map(line, results), faults, key=itemgetter("index"))


def _labels(labels: Labels, model: Model, question: Question, table: Table) -> Labels:
    """The rows to calibrate on depend on the table alone, so a resumed run fits the same again."""
    if not (question.calibrate or question.multiple or question.none):
        return labels
    step = max(1, table.size // _ROWS_TO_CALIBRATE_ON)
    sample = [question.prompt_for(cells) for _, cells in islice(table.cells(), 0, None, step)]
    while sample:
        try:
            calibration, _ = model._calibrator.fit(sample, labels, question.options, model._runner)
        except UsageError as error:
            # A row that cannot be run gets its error in its turn.
            if len(sample) == 1 or (index := getattr(error, "index", None)) is None:
                raise
            del sample[index]
        else:
            kinds = {"multiple": question.multiple, "none": question.none}
            return CalibratedLabels(labels, calibration, **kinds)
    return labels


def _line(result: Result[Any], question: Question, model: Model) -> dict[str, Any]:
    line: dict[str, Any] = {"index": result.index}
    if result.error is not None:
        # Under a schema with quotes, it is the row's own text that leaves no answer.
        is_quoting = getattr(question.constraint, "_source", None) is not None
        if not (is_quoting and isinstance(result.error, UnsatisfiableError)):
            _stop_unless_the_rows_fault(result.error, result.index, model)
        return line | {"error": str(result.error)}
    if question.labels is not None:
        table = {label: result.value[label] for label in question.labels}
        line["value"] = max(result.value, key=result.value.get)
        if question.multiple:
            line["value"] = [label for label in table if table[label] > _APPLIES]
        return line | {"probabilities": table} if question.probabilities else line
    line["value"] = result.value
    if result.places:
        line["places"] = result.places
    if question.confidence:
        line["confidence"] = {key: field.probability for key, field in result.fields.items()}
    return line | {"budget_changed": True} if result.budget_changed else line


def _stop_unless_the_rows_fault(error: Exception, index: int, model: Model) -> None:
    """An error that is written is final. So one that a second run might not meet, or that every
    row would, ends the run and leaves the row to be done."""
    if isinstance(error, ServerError) and error.status == _INTERNAL_SERVER_ERROR:
        # This raises if the server now fails whatever it is asked.
        model.run("Hi", max_tokens=1, chat=False)
    elif isinstance(error, ServerError | ConstraintError | BudgetError):
        raise error
    elif not isinstance(error, MaskwrightError):
        raise UsageError(
            f"row {index}: the model failed with {type(error).__name__}: {error}; if it ran out of "
            "memory, run again with a smaller --batch-size"
        ) from error
