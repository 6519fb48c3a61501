"""Turns a text or a conversation into the tokens that the model reads."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ..errors import UsageError, brief
from .backends.base import Backend, Encoded, Message
from .control_names import SEAM, encode
from .images import check_image, open_image
from .messages import split_images, without_each_part
from .options import Options
from .prompt_checks import check_tools_are_shown, render_history
from .source import Source

Prompt = str | Sequence[Message]
_WHAT_A_PROMPT_IS = (
    "a prompt is a str or a list of messages such as {'role': 'user', 'content': 'Hi'}"
)


@dataclass(frozen=True)
class RenderedPrompt:
    text: str
    encoded: Encoded
    is_plain: bool
    """The answer goes straight on from the text, so it may well begin with a space."""

    @property
    def tokens(self) -> list[int]:
        return list(self.encoded.tokens)


def split_prompts(prompts: Any) -> tuple[list[Prompt | Source], bool]:
    """The prompts, and whether they came as a list. A list of messages is one prompt."""
    if is_prompt(prompts):
        return [prompts], False
    if isinstance(prompts, list | tuple) and all(map(is_prompt, prompts)):
        return list(prompts), True
    raise UsageError(
        f"{_WHAT_A_PROMPT_IS}, "
        f"and several prompts go in a list; this {type(prompts).__name__} is neither"
    )


def is_prompt(value: Any) -> bool:
    return isinstance(value, str | Source) or (
        isinstance(value, list | tuple)
        and bool(value)
        and all(isinstance(message, Mapping) and "role" in message for message in value)
    )


def check_images(prompt: Any, backend: Backend) -> bool:
    """Whether the prompt has images. Refuses those that cannot be used, without reading them."""
    if not is_prompt(prompt):
        raise UsageError(f"{_WHAT_A_PROMPT_IS}, not {brief(prompt)}")
    images = [] if isinstance(prompt, str) else split_images(prompt)[1]
    for source in images:
        backend.check_images()
        check_image(source)
    return bool(images)


def render(prompt: Prompt, backend: Backend, options: Options) -> RenderedPrompt:
    is_text = isinstance(prompt, str)
    templated = options.chat
    if templated is None:
        templated = backend.has_chat_template or not is_text or bool(options.template_options)
    if templated:
        text, encoded = _render_chat(prompt, backend, options.template_options or {})
    elif isinstance(prompt, str) and not options.template_options:
        text, encoded = prompt, _encode(prompt, backend, templated=False)
    else:
        raise UsageError("messages and template_options need the chat template; drop chat=False")
    if backend.context_size is not None and len(encoded.tokens) > backend.context_size:
        raise UsageError(
            f"the prompt has {len(encoded.tokens):,} tokens and the model reads at most "
            f"{backend.context_size:,}; shorten it"
        )
    is_plain = not templated and backend.continues_prompt
    return RenderedPrompt(text.replace(SEAM, ""), encoded, is_plain)


def _render_chat(
    prompt: Prompt, backend: Backend, variables: Mapping[str, Any]
) -> tuple[str, Encoded]:
    if not backend.has_chat_template:
        raise UsageError("this model has no chat template; give the prompt as a plain str")
    given = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    messages, images = split_images(given)
    if images:
        backend.check_images()
    text = render_history(messages, backend, variables)
    check_tools_are_shown(text, messages, backend, variables)
    for number, kind, fewer in without_each_part(messages):
        if render_history(fewer, backend, variables) == text:
            raise UsageError(
                f"the model's chat template would drop the {kind} in message {number}; "
                "move it to another message, or take it out"
            )
    if images:
        # A processor takes the text whole, so a zero-width space must part a name.
        parted = text.replace(SEAM, "\u200b")
        return text, backend.encode_with_images(parted, [open_image(each) for each in images])
    return text, _encode(text, backend, templated=True)


def _encode(text: str, backend: Backend, *, templated: bool) -> Encoded:
    try:
        text.replace(SEAM, "").encode()
    except UnicodeEncodeError as error:
        raise UsageError(
            f"the prompt holds the lone surrogate {error.object[error.start]!r}; remove it"
        ) from error
    return Encoded(tuple(encode(text, backend, templated=templated)))


def room_after(tokens: Sequence[int], backend: Backend) -> int | None:
    """How many more tokens the model can read after a prompt, if there is a limit."""
    if backend.context_size is None:
        return None
    # A decoder of its own starts with up to two tokens, whatever the prompt's length.
    return backend.context_size - (len(tokens) if backend.continues_prompt else 2)
