"""Binds what a caller asks for, a constraint or a Python type, to a vocabulary and a prompt."""

from __future__ import annotations

from typing import Any

from ..constraint import CompiledConstraint
from ..errors import UsageError
from ..vocabulary import Vocabulary


def compile_output(output: Any, vocabulary: Vocabulary) -> CompiledConstraint | None:
    """None stands for no constraint."""
    from ..frontends.python_types import as_constraint

    if output is None:
        return None
    if not isinstance(output, CompiledConstraint):
        return as_constraint(output).compile(vocabulary)
    if output.vocabulary is vocabulary:
        return output
    return output.constraint.compile(vocabulary)


def compile_outputs(outputs: Any, vocabulary: Vocabulary) -> list[CompiledConstraint | None]:
    """One output, or a list with one for each prompt."""
    if not isinstance(outputs, list | tuple):
        return [compile_output(outputs, vocabulary)]
    if not outputs or any(isinstance(output, str) for output in outputs):
        raise UsageError(
            "a list of outputs must hold a constraint or a type for each prompt; "
            "to pick one of several labels, use choice(labels)"
        )
    return [compile_output(output, vocabulary) for output in outputs]


def after_prompt(compiled: CompiledConstraint, prompt: str) -> CompiledConstraint:
    """A prompt may already have opened a section of the constraint."""
    following = compiled.constraint._after_prompt(prompt)
    return compiled if following is compiled.constraint else following.compile(compiled.vocabulary)
