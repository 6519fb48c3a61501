"""Turns a task into the job that a local model runs for it."""

from __future__ import annotations

from typing import Any

from ..errors import UsageError
from .answering.asking import Asking
from .answering.conversation import Conversation
from .answering.extraction import Extraction
from .answering.source_prompts import SourcePrompts
from .backends.base import Backend
from .job import Job
from .prompt_checks import check_thinking_is_closed
from .prompts import check_images, render
from .result import Result
from .rows import Task
from .source import Source


def job_for(task: Task, backend: Backend) -> Job[Result[Any]]:
    """What this raises is raised before any row of a list has run."""
    if task.options.beams > 1 and not backend.batches:
        raise UsageError("this backend runs one sequence at a time, so it has no beam search")
    if not isinstance(task.prompt, Source) and check_images(task.prompt, backend):
        return _in_its_turn(task, backend)
    return _job(task, backend)


def _in_its_turn(task: Task, backend: Backend) -> Job[Result[Any]]:
    """A long list's images would not fit in memory together."""
    return (yield from _job(task, backend))


def _job(task: Task, backend: Backend) -> Job[Result[Any]]:
    prompt = task.prompt
    if task.verb != "classify":
        return (Extraction if isinstance(prompt, Source) else Asking)(task, backend).job()
    if isinstance(prompt, Source):
        conversation = Conversation(backend, task.options)
        prompt = SourcePrompts(prompt, None, None, conversation).about(prompt.text)
    rendered = render(prompt, backend, task.options)
    if not rendered.is_plain:
        check_thinking_is_closed(rendered.text, None)
    return _as_result(task.output.given.rate(rendered, backend))


def _as_result(job: Job[Any]) -> Job[Result[Any]]:
    return Result((yield from job), "", [], None, budget_changed=False)
