"""Warns where a chat template does something that the caller is unlikely to know of."""

from __future__ import annotations

import warnings
from collections.abc import Mapping, Sequence
from typing import Any

from ..constraint import Constraint
from ..errors import PromptWarning, UsageError
from ..ir.nodes import Literals, Marker, Tokens, texts_of
from ..templates.thinking import opened_section
from .backends.base import Backend, Message


def render_history(
    messages: Sequence[Message], backend: Backend, variables: Mapping[str, Any]
) -> str:
    """OpenAI's clients give a message that has only calls the content None. Some templates need
    that, while others fail on it or write "None"."""
    if all(each.get("content") is not None for each in messages):
        return backend.render_chat(messages, variables)
    filled = [{**each, "content": ""} if each.get("content") is None else each for each in messages]
    try:
        as_given = backend.render_chat(messages, variables)
    except UsageError:
        return backend.render_chat(filled, variables)
    try:
        as_filled = backend.render_chat(filled, variables)
    except UsageError:
        return as_given
    return as_filled if as_given.count("None") > as_filled.count("None") else as_given


def check_tools_are_shown(
    text: str, messages: Sequence[Message], backend: Backend, variables: Mapping[str, Any]
) -> None:
    if not variables.get("tools"):
        return
    try:
        without = render_history(messages, backend, {**variables, "tools": None})
    except UsageError:
        return
    if without == text:
        _warn(
            "the model's chat template ignores template_options['tools'], so the model has not "
            "seen them; describe the tools in a message"
        )


def check_thinking_is_closed(prompt: str, constraint: Constraint | None) -> None:
    """For a prompt whose answer is held to the constraint or, given None, to labels."""
    marker = opened_section(prompt)
    if marker is not None and not (constraint and _closes_thinking(constraint)):
        _warn(
            f"the chat template opens a section of thinking with {marker}, and the answer is "
            "written inside it; turn that off with template_options={'enable_thinking': False}"
            + (", or let the model think with reasoning(...)" if constraint else "")
        )


def _closes_thinking(constraint: Constraint) -> bool:
    fixed = (node for node in constraint._program.nodes if type(node) in (Marker, Tokens, Literals))
    texts = (str(text).lower() for node in fixed for text in texts_of(node))
    return constraint._may_think or any("think" in text and "<" in text for text in texts)


def _warn(message: str) -> None:
    # Prompts are rendered on any thread, so no line of the caller's is sure to be on the stack.
    warnings.warn(message, PromptWarning, stacklevel=1)
