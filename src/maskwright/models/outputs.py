"""Binds what a caller asks for, a constraint or a Python type, to a vocabulary and a prompt."""

from __future__ import annotations

import re
from collections.abc import Sequence
from functools import cached_property
from typing import Any

from ..constraint import CompiledConstraint, Constraint
from ..errors import ConstraintError, UsageError, brief
from ..frontends.json_schema.quotes import NO_SOURCE
from ..frontends.regex import regex
from ..vocabulary import Vocabulary


class Output:
    """What one call asks for. Its rows share what is made of it."""

    def __init__(self, given: Any) -> None:
        self.given = given
        self._compiled = given if isinstance(given, CompiledConstraint) else None

    @cached_property
    def constraint(self) -> Constraint | None:
        """None stands for free text."""
        from ..frontends.python_types import as_constraint

        given = self.given
        if isinstance(given, CompiledConstraint):
            return given.constraint
        if isinstance(given, list | tuple):
            listed_outputs(given)
            raise UsageError("this takes one output for all its prompts, not a list")
        if isinstance(given, re.Pattern):
            return regex(given)
        if isinstance(given, str):
            raise ConstraintError(
                f"the output {brief(given)} is a str, which could mean several things; write "
                "json_schema(text) for a JSON Schema, regex(text) for a pattern, or choice([text])"
            )
        return None if given is None else as_constraint(given)

    def checked(self) -> Output:
        """Raises now if this is no output at all, rather than once for each row."""
        self._needs_source  # noqa: B018
        return self

    def about(self, source: str) -> Constraint | None:
        """The constraint, with its quotes taken from this text."""
        from ..frontends.python_types import from_type

        if self._needs_source:
            return from_type(self.given, source=source)
        if getattr(self.constraint, "_source", None) not in (None, source):
            raise UsageError(
                "the output quotes another source than the prompt's; give the type itself, "
                "or make the constraint from the same text"
            )
        return self.constraint

    @cached_property
    def _needs_source(self) -> bool:
        try:
            self.constraint  # noqa: B018
        except ConstraintError as error:
            if error.cause != NO_SOURCE:
                raise
            return True
        return False

    def compiled(self, vocabulary: Vocabulary) -> CompiledConstraint | None:
        is_bound = self._compiled is not None and self._compiled.vocabulary is vocabulary
        if not is_bound and self.constraint is not None:
            self._compiled = self.constraint.compile(vocabulary)
        return self._compiled


def listed_outputs(outputs: Sequence[Any]) -> Sequence[Any]:
    if not outputs or any(isinstance(output, str) for output in outputs):
        raise UsageError(
            "a list of outputs must hold a constraint or a type for each prompt; "
            "to pick one of several labels, use choice(labels)"
        )
    return outputs


def compile_outputs(outputs: Any, vocabulary: Vocabulary) -> list[CompiledConstraint | None]:
    """One output, or a list with one for each prompt."""
    listed = listed_outputs(outputs) if isinstance(outputs, list | tuple) else [outputs]
    return [Output(output).compiled(vocabulary) for output in listed]


def after_prompt(compiled: CompiledConstraint, prompt: str) -> CompiledConstraint:
    """A prompt may already have opened a section of the constraint."""
    following = compiled.constraint._after_prompt(prompt)
    return compiled if following is compiled.constraint else following.compile(compiled.vocabulary)
