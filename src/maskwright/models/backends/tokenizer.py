"""The prompt's side of a backend whose tokenizer has the interface of transformers."""

from __future__ import annotations

import threading
from collections.abc import Mapping, Sequence
from typing import Any

from ...errors import UsageError
from .base import Backend, Message


class TokenizerBackend(Backend):
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        # A call may change the tokenizer's padding, which fails while another thread encodes.
        self._tokenizing = threading.Lock()

    def render_chat(self, messages: Sequence[Message], options: Mapping[str, Any]) -> str:
        return render_chat(self._tokenizer, messages, options)

    def encode(self, text: str, *, templated: bool) -> list[int]:
        with self._tokenizing:
            tokens = self._tokenizer.encode(text, add_special_tokens=not templated, verbose=False)
        first = self._tokenizer.bos_token_id
        return list(tokens) or [self.vocabulary.stop_tokens[0] if first is None else first]


def render_chat(templates: Any, messages: Sequence[Message], options: Mapping[str, Any]) -> str:
    """`templates` is a tokenizer or a processor."""
    begins_answer = not options.get("continue_final_message")
    options = {"add_generation_prompt": begins_answer, **options, "tokenize": False}
    try:
        return str(templates.apply_chat_template(list(messages), **options))
    # A template is a program that may raise anything, and so may the reading of its tools.
    except Exception as error:
        raise UsageError(f"the model's chat template refused the prompt: {error}") from error
