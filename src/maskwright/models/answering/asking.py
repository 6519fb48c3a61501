"""Answers a prompt that the caller wrote, with a description, a draft and retries if asked."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...errors import OutputError, TruncatedError, UsageError
from ..answer import Answer, begin
from ..backends.base import Backend
from ..job import Job
from ..prompts import Prompt
from ..result import Result
from ..rows import Task
from ..trace import Trace, trace_answer
from .assembly import Assembly
from .confidence import field_results, total_logprob
from .conversation import Conversation
from .describe import described
from .drafts import final_request, write_draft
from .loops import budget_warning
from .pieces import Piece, starts_in
from .places import Places
from .reading import Reading
from .retries import Rejections, blame
from .traced_fields import with_fields
from .writing import write


class Asking:
    """Making one refuses whatever can be refused before the model runs."""

    def __init__(self, task: Task, backend: Backend) -> None:
        self._backend = backend
        self._verb = task.verb
        self._compiled = task.output.compiled(backend.vocabulary)
        self._conversation = Conversation(backend, task.options)
        # Compiling settles format="auto".
        constraint = None if self._compiled is None else self._compiled.constraint
        prompt, options = task.prompt, task.options
        if options.draft and constraint is None:
            raise UsageError("a draft comes before a constrained answer; give an output too")
        if options.describe:
            prompt, options = described(prompt, constraint, self._conversation, options)
        # A stream cannot take back an answer that is then rejected.
        verb = "generate" if options.retries else task.verb
        self._task = task._replace(prompt=prompt, options=options, verb=verb)
        self._answer = self._begin(prompt)

    def job(self) -> Job[Result[Any]]:
        if self._task.options.draft:
            return self._after_draft()
        return self._accepted(self._task.prompt, self._answer)

    def _after_draft(self) -> Job[Result[Any]]:
        task, constraint = self._task, self._task.output.constraint
        draft = yield from write_draft(task.prompt, task, self._backend)
        source = getattr(constraint, "_source", None)
        assembly = Assembly(constraint, source, task._replace(verb=self._verb))
        form = assembly.form if assembly.form and assembly.form.is_wrapper else None
        prompt = self._conversation.continued(task.prompt, draft, final_request(constraint, form))
        if form is None:
            result = yield from self._accepted(prompt, self._begin(prompt))
        else:
            piece, unstreamed = Piece(source or "", 0), task._replace(verb="generate")
            reading = Reading(piece, prompt, assembly.asked, form, unstreamed, self._backend)
            yield from reading.read()
            result = yield from assembly.finish([reading])
        return replace(result, reasoning=result.reasoning or draft)

    def _accepted(self, prompt: Prompt, answer: Answer) -> Job[Result[Any]]:
        task = self._task
        rejections = Rejections(self._conversation)
        for retries in range(task.options.retries, -1, -1):
            answer = yield from write(answer, task, rejections.bans)
            try:
                result = self._result(answer)
                break
            except OutputError as error:
                if retries and not isinstance(error, TruncatedError):
                    places = Places(answer, answer.constraint)
                    rejections.note(answer, places, *blame(error, places.spans))
                    answer = rejections.begin(prompt, self._begin)
                elif self._verb == "trace":
                    result = Result(None, "", [], None, answer.budget_changed)
                    break
                else:
                    raise
        if self._verb == "trace":
            return replace(result, value=(yield from _trace(answer)))
        return result

    def _begin(self, prompt: Prompt) -> Answer:
        return begin(prompt, self._compiled, self._backend, self._task.options)

    def _result(self, answer: Answer) -> Result[Any]:
        result = answer.result(budget_warning(answer) if answer.budget_changed else None)
        if not self._task.is_scored:
            return result
        fields = field_results(answer, Places(answer, answer.constraint))
        return replace(result, logprob=total_logprob(answer), fields=fields)


def _trace(answer: Answer) -> Job[Trace]:
    constraint = answer.constraint
    places, source = Places(answer, constraint), getattr(constraint, "_source", None)
    starts = {} if source is None else starts_in(Piece(source, 0), places.spans)
    trace = yield from trace_answer(answer)
    return with_fields(trace, constraint, field_results(answer, places), source, starts)
