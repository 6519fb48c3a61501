"""A section of free thinking between two markers, and then the answer."""

from __future__ import annotations

from dataclasses import asdict
from typing import Any

from ..captures import Span
from ..constraint import Constraint
from ..errors import ConstraintError, UnsupportedError
from ..ir.nodes import EPSILON
from ..ir.program import Builder
from ..limits import DEFAULT_LIMITS, Limits
from ..stored import Fields
from ..templates.sandbox import check_template
from ..templates.thinking import Thinking, thinking_of
from .awaiting import Awaiting
from .combinators import as_part
from .combinators.composite import Composite, check_count, check_marker
from .combinators.free_text import GAP, text_before
from .tools.families import FAMILIES, check_format


def reasoning(
    answer: Any,
    *,
    start: str = "<think>",
    end: str = "</think>",
    format: str = "hermes",
    template: str | None = None,
    max_tokens: int | None = None,
    opened: bool | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Constraint:
    """Lets the model think freely between `start` and `end`, and then holds it to the answer.

    `max_tokens` caps the thinking. To use a model's own markers, give `format` or `template` in
    place of `start` and `end`, as in `tool_calls`.

    `opened` says whether the prompt has already written `start`. If it is None, `generate` reads
    that from the prompt, and a bare matcher allows both. The value is the answer's.
    """
    if start != "":
        check_marker("start", start)
    check_marker("end", end)
    check_format(format, template)
    if max_tokens is not None:
        max_tokens = check_count("max_tokens", max_tokens)
    if opened is not None and not isinstance(opened, bool):
        raise ConstraintError(f"opened must be True, False or None, not {opened!r}")
    answer, markers = as_part(answer, limits), Thinking(start, end)
    if template is None and format == "hermes":
        return _Reasoning(answer, markers, max_tokens, opened, limits)
    if markers != Thinking():
        raise ConstraintError("give start and end, or a format or template, not both")
    if template is None and format == "auto":
        return _AwaitingReasoning(answer, max_tokens, opened, limits)
    return _Reasoning(answer, _markers(format, template), max_tokens, opened, limits)


def _markers(format: str, template: str | None) -> Thinking:
    if template is None:
        markers, owner = FAMILIES[format].thinking, f"the format {format!r}"
    else:
        markers, owner = thinking_of(check_template(template)), "the template"
    if markers is None:
        raise UnsupportedError(f"{owner} has no markers for thinking; give start and end instead")
    return markers


class _AwaitingReasoning(Awaiting, kind="awaiting_reasoning"):
    _may_think = True

    def __init__(
        self, answer: Constraint, max_tokens: int | None, opened: bool | None, limits: Limits
    ) -> None:
        self._answer = answer
        self._section = max_tokens, opened
        super().__init__(limits, answer)

    def _make(self, template: str) -> Constraint:
        answer = self._answer._for_template(template)
        return _Reasoning(answer, _markers("auto", template), *self._section, self._limits)

    def _stored_fields(self) -> Fields:
        section = list(self._section)
        return {"answer": self._answer, "section": section, "limits": asdict(self._limits)}

    @classmethod
    def _from_stored(cls, fields: Fields) -> Constraint:
        max_tokens, opened = fields["section"]
        return cls(fields["answer"], max_tokens, opened, Limits(**fields["limits"]))


class _Reasoning(Composite, kind="reasoning"):
    _has_value = _may_think = True

    def __init__(
        self,
        answer: Constraint,
        markers: Thinking,
        max_tokens: int | None,
        opened: bool | None,
        limits: Limits,
    ) -> None:
        self._answer = answer
        self._markers = markers
        self._max_tokens = max_tokens
        self._opened = opened
        builder = Builder(limits)
        embedded = builder.embed(answer._program, captures=True)
        opening = [builder.marker(markers.start)] if markers.start and not opened else []
        if opening and markers.before_start:
            opening.append(builder.marker(markers.before_start + markers.start))
        if opened is None or not opening:
            opening.append(EPSILON)
        before_answer = [builder.marker(markers.before_answer)] if markers.before_answer else []
        if not before_answer or any(
            each.name == "call" for each in answer._marked_grammar.captures
        ):
            before_answer.append(EPSILON)
        # The label lets `reached_its_cap` find the cap in any constraint that holds this one.
        thinking = text_before(builder, markers.end, max_tokens)
        parts = [
            builder.choice(opening),
            builder.capture("thinking", thinking, "free" if max_tokens is None else max_tokens),
            builder.marker(markers.end),
            builder.lexeme(GAP),
            builder.choice(before_answer),
            builder.capture("answer", embedded, is_json=answer._is_json),
        ]
        super().__init__(builder.finish(builder.sequence(parts)), limits, answer)

    def _value(self, span: Span) -> Any:
        _, answer = span.children
        return self._answer._value(answer)

    def _thinking(self, span: Span) -> str | None:
        thinking, _ = span.children
        return thinking.text.strip()

    def _outline(self) -> Fields:
        return {"answer": self._answer}

    def _after_prompt(self, prompt: str) -> Constraint:
        markers = self._markers
        if self._opened is not None or not markers.start.strip():
            return self
        if markers.is_over_after(prompt):
            return self._answer
        opened = markers.is_open_after(prompt)
        return _Reasoning(self._answer, markers, self._max_tokens, opened, self._limits)

    def _for_template(self, template: str) -> Constraint:
        answer = self._answer._for_template(template)
        return _Reasoning(answer, self._markers, self._max_tokens, self._opened, self._limits)

    def _stored_fields(self) -> Fields:
        return {
            "answer": self._answer,
            **self._markers._asdict(),
            "max_tokens": self._max_tokens,
            "opened": self._opened,
            "limits": asdict(self._limits),
        }

    @classmethod
    def _from_stored(cls, fields: Fields) -> Constraint:
        markers = Thinking._make(fields.get(name, "") for name in Thinking._fields)
        section = markers, fields["max_tokens"], fields["opened"]
        return cls(fields["answer"], *section, Limits(**fields["limits"]))
