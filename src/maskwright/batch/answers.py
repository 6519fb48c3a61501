"""Asks a model for the rows that an output lacks, and gives their lines in the rows' order."""

from __future__ import annotations

import heapq
from collections.abc import Callable, Generator, Mapping
from contextlib import closing
from operator import itemgetter
from typing import Any, NamedTuple

from ..constraint import Constraint
from ..errors import BudgetError, ConstraintError, MaskwrightError, ServerError, UsageError
from ..models.calls import each_result
from ..models.classify import Labels
from ..models.model import Model
from ..models.options import Options
from ..models.outputs import Output
from ..models.prompts import Prompt
from ..models.result import Result
from .output import OutputFile
from .table import Table

_INTERNAL_SERVER_ERROR = 500


class Question(NamedTuple):
    prompt_for: Callable[[Mapping[str, str]], Prompt]
    constraint: Constraint | None
    labels: list[str] | None
    """If the probabilities of these are wanted."""
    options: Options


def missing_lines(
    model: Model, question: Question, table: Table, output: OutputFile
) -> Generator[dict[str, Any], None, None]:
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
    if question.labels is None:
        results = each_result(model._runner, prompts, Output(question.constraint), question.options)
    else:
        labels = Output(Labels(question.labels))
        results = each_result(model._runner, prompts, labels, question.options, "classify")
    with closing(results):
        answers = (_line(result, question, model) for result in results)
        yield from heapq.merge(answers, faults, key=itemgetter("index"))


def _line(result: Result[Any], question: Question, model: Model) -> dict[str, Any]:
    line: dict[str, Any] = {"index": result.index}
    if result.error is not None:
        _stop_unless_the_rows_fault(result.error, result.index, model)
        return line | {"error": str(result.error)}
    if question.labels is not None:
        return line | {
            "value": max(result.value, key=result.value.get),
            "probabilities": result.value,
        }
    line["value"] = result.value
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
