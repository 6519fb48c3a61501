"""Turns a text or a conversation into the tokens that the model reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import UsageError
from .backends.base import Backend, Message
from .options import Options

Prompt = str | Sequence[Message]


@dataclass(frozen=True)
class RenderedPrompt:
    text: str
    tokens: list[int]
    is_plain: bool
    """The answer goes straight on from the text, so it may well begin with a space."""


def split_prompts(prompts: Any) -> tuple[list[Prompt], bool]:
    """The prompts, and whether they came as a list. A list of messages is one prompt."""
    if _is_prompt(prompts):
        return [prompts], False
    if isinstance(prompts, list | tuple) and all(map(_is_prompt, prompts)):
        return list(prompts), True
    raise UsageError(
        "a prompt is a str or a list of messages such as {'role': 'user', 'content': 'Hi'}, "
        f"and several prompts go in a list; this {type(prompts).__name__} is neither"
    )


def _is_prompt(value: Any) -> bool:
    return isinstance(value, str) or (
        isinstance(value, list | tuple)
        and bool(value)
        and all(isinstance(message, Mapping) and "role" in message for message in value)
    )


def render(prompt: Prompt, backend: Backend, options: Options) -> RenderedPrompt:
    is_text = isinstance(prompt, str)
    templated = options.chat
    if templated is None:
        templated = backend.has_chat_template or not is_text or bool(options.template_options)
    if templated:
        if not backend.has_chat_template:
            raise UsageError("this model has no chat template; give the prompt as a plain str")
        messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
        text = backend.render_chat(messages, options.template_options or {})
    elif isinstance(prompt, str) and not options.template_options:
        text = prompt
    else:
        raise UsageError("messages and template_options need the chat template; drop chat=False")
    try:
        text.encode()
    except UnicodeEncodeError as error:
        raise UsageError(
            f"the prompt holds the lone surrogate {text[error.start]!r}; remove it"
        ) from error
    tokens = backend.encode(text, templated=templated)
    if backend.context_size is not None and len(tokens) > backend.context_size:
        raise UsageError(
            f"the prompt has {len(tokens):,} tokens and the model reads at most "
            f"{backend.context_size:,}; shorten it"
        )
    return RenderedPrompt(text, tokens, is_plain=not templated and backend.continues_prompt)


def room_after(tokens: Sequence[int], backend: Backend) -> int | None:
    """How many more tokens the model can read after a prompt, if there is a limit."""
    if backend.context_size is None:
        return None
    # A decoder of its own starts with up to two tokens, whatever the prompt's length.
    return backend.context_size - (len(tokens) if backend.continues_prompt else 2)
