"""Turns a task into the job that a local model runs for it."""

from __future__ import annotations

from typing import Any

from ..constraint import CompiledConstraint
from ..errors import UsageError
from .answer import Answer
from .backends.base import Backend
from .beams import search_beams
from .decoding import decode
from .job import Job
from .options import Options
from .prompts import Prompt, check_images, render
from .result import Result
from .rows import Task
from .sampling import Sampler
from .trace import trace_answer


def job_for(task: Task, backend: Backend) -> Job[Result[Any]]:
    """What this raises is raised before any row of a list has run."""
    if task.options.beams > 1 and not backend.batches:
        raise UsageError("this backend runs one sequence at a time, so it has no beam search")
    if check_images(task.prompt, backend):
        return _in_its_turn(task, backend)
    return _job(task, backend)


def begin(
    prompt: Prompt, compiled: CompiledConstraint | None, backend: Backend, options: Options
) -> Answer:
    return Answer(render(prompt, backend, options), compiled, backend, options)


def write(
    answer: Answer, options: Options, position: int, *, streamed: bool = False
) -> Job[Answer]:
    """Gives the finished answer, which after beam search is a fork of the one given."""
    if options.beams > 1:
        return search_beams(answer, options.beams)
    return decode(Sampler(answer, options, position), streamed=streamed)


def _in_its_turn(task: Task, backend: Backend) -> Job[Result[Any]]:
    """A long list's images would not fit in memory together."""
    return (yield from _job(task, backend))


def _job(task: Task, backend: Backend) -> Job[Result[Any]]:
    if task.verb == "classify":
        classifier = task.output.given.classifier(backend)
        return _as_result(classifier.probabilities(render(task.prompt, backend, task.options)))
    answer = begin(task.prompt, task.output.compiled(backend.vocabulary), backend, task.options)
    return _answer(answer, task)


def _answer(answer: Answer, task: Task) -> Job[Result[Any]]:
    answer = yield from write(answer, task.options, task.index, streamed=task.verb == "stream")
    if task.verb == "trace":
        return (yield from _as_result(trace_answer(answer)))
    return answer.result()


def _as_result(job: Job[Any]) -> Job[Result[Any]]:
    return Result((yield from job), "", [], None, budget_changed=False)
