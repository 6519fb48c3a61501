"""Lets the model answer freely first, and then asks it for the value."""

from __future__ import annotations

from dataclasses import replace

from ...constraint import Constraint
from ..answer import begin
from ..backends.base import Backend
from ..job import Job
from ..prompts import Prompt
from ..rows import Task
from .describe import description
from .forms import ANSWER, Form
from .schema_words import SchemaWords
from .writing import write


def write_draft(prompt: Prompt, task: Task, backend: Backend) -> Job[str]:
    """A draft that is cut off is still of use, so that is no fault and no cause for a warning."""
    options = replace(
        task.options, max_tokens=task.options.draft, finish_in_budget=True, beams=1, particles=1
    )
    answer = begin(prompt, None, backend, options)
    drafting = task._replace(options=options, verb="generate", is_scored=False)
    return (yield from write(answer, drafting)).text_reader().read()


def final_request(constraint: Constraint | None, wrapper: Form | None) -> str:
    if wrapper is None:
        return f"Give only your final answer. {description(constraint)}".strip()
    schema = wrapper.slots[0].schema
    return f'Give your final answer as JSON: {{"{ANSWER}": {SchemaWords(schema).kind(schema)}}}'
