"""Adds to a prompt in a way that the model's chat template, or its lack of one, can take."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Any

from ..backends.base import Backend, Message
from ..control_names import as_letters
from ..options import Options
from ..prompts import Prompt

_PROBE = "maskwright_probe"
_PROBE_TOOL = {
    "type": "function",
    "function": {
        "name": _PROBE,
        "description": "",
        "parameters": {"type": "object", "properties": {}, "required": []},
    },
}


class Conversation:
    """A plain prompt stays a str. Any other becomes a list of messages."""

    def __init__(self, backend: Backend, options: Options) -> None:
        self._backend = backend
        self.is_chat = backend.has_chat_template and options.chat is not False

    def instructed(self, prompt: Prompt, instructions: str) -> Prompt:
        """The instructions come first, where the rows of a batch share them."""
        if isinstance(prompt, str) and not self.is_chat:
            return f"{instructions}\n\n{prompt}"
        first, *rest = messages = _messages(prompt)
        if first["role"] == "system":
            return [{**first, "content": _joined(first["content"], instructions)}, *rest]
        if self._shows([{"role": "system", "content": _PROBE}, *_messages("?")], {}):
            return [{"role": "system", "content": instructions}, *messages]
        return [{**first, "content": _joined(instructions, first["content"])}, *rest]

    def continued(self, prompt: Prompt, answer: str, request: str) -> Prompt:
        if isinstance(prompt, str) and not self.is_chat:
            return f"{prompt}{answer}\n\n{request}\n"
        return [*_messages(prompt), {"role": "assistant", "content": answer}, *_messages(request)]

    def taught(self, examples: Sequence[tuple[str, str]], request: str) -> Prompt:
        """Requests that have been answered, and then one that has not."""
        requests = [asked for asked, _ in examples] + [request]
        prompt: Prompt = requests[0] if self.is_chat else f"{requests[0]}\n"
        for (_, answer), following in zip(examples, requests[1:], strict=True):
            prompt = self.continued(prompt, answer, following)
        return prompt

    def as_data(self, text: str) -> str:
        """A control token's name in it stays letters, and cannot end the message."""
        return as_letters(text, self._backend.vocabulary)

    def takes_tools(self) -> bool:
        return self.is_chat and self._shows(_messages("?"), {"tools": [_PROBE_TOOL]})

    def _shows(self, messages: Sequence[Message], variables: Mapping[str, Any]) -> bool:
        try:
            return _PROBE in self._backend.render_chat(messages, variables)
        # A template refuses a role by raising, and each stack wraps that in its own way.
        except Exception:
            return False


def _messages(prompt: Prompt) -> list[Message]:
    return [{"role": "user", "content": prompt}] if isinstance(prompt, str) else list(prompt)


def _joined(first: Any, second: Any) -> Any:
    """A message's content is a text, or a list of parts."""
    if isinstance(first, str) and isinstance(second, str):
        return f"{first}\n\n{second}"
    return [*_parts(first), *_parts("\n\n"), *_parts(second)]


def _parts(content: Any) -> list[Any]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content or ())
