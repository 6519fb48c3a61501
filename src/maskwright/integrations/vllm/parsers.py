"""Keeps vLLM's reasoning parsers from changing an answer that was valid.

They take a second `</think>` for a slip and delete it. Under a constraint it can only be a part of
the answer, inside a string perhaps, and the text without it may break a `minLength` or a `pattern`.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from typing import Any

from vllm.entrypoints.generate.base.protocol import DeltaMessage
from vllm.parser.engine.parser_engine_config import ParserState

from ...models.remote.protocol import Switches
from .hooks import Hook


@dataclass
class _Reading:
    request: Any
    is_past_reasoning: bool = False


# The parser's state machine is not told which request it reads.
_reading: ContextVar[_Reading | None] = ContextVar("reading", default=None)


@contextmanager
def _reading_for(request: Any) -> Iterator[None]:
    token = _reading.set(_Reading(request))
    try:
        yield
    finally:
        _reading.reset(token)


def _is_left_whole(request: Any) -> bool:
    return Switches.of(getattr(request, "vllm_xargs", None)).as_model


def _parse(
    original: Callable[..., Any],
    self: Any,
    model_output: str,
    request: Any,
    *arguments: Any,
    **options: Any,
) -> Any:
    if _is_left_whole(request):
        return None, model_output, None
    with _reading_for(request):
        return original(self, model_output, request, *arguments, **options)


def _parse_delta(
    original: Callable[..., Any],
    self: Any,
    delta_text: str,
    delta_token_ids: list[int],
    request: Any,
    *arguments: Any,
    **options: Any,
) -> Any:
    """After the piece in which the reasoning ends, vLLM itself leaves the markers alone."""
    if _is_left_whole(request):
        return DeltaMessage(content=delta_text)
    with _reading_for(request):
        return original(self, delta_text, delta_token_ids, request, *arguments, **options)


def _on_terminal(
    original: Callable[..., Any], self: Any, terminal: str, value: str, token_count: int = 0
) -> Any:
    reading = _reading.get()
    if reading is not None and terminal in self._reasoning_markup_terminals:
        is_in_answer = reading.is_past_reasoning and self.state is ParserState.CONTENT
        if is_in_answer and reading.request.extract_structured_outputs() is not None:
            return self._emit_for_state(value, token_count)
        reading.is_past_reasoning |= terminal == "THINK_END"
    return original(self, terminal, value, token_count)


_PARSER = "vllm.parser.abstract_parser:DelegatingParser"
_MACHINE = "vllm.parser.engine.streaming_parser_engine:StreamingParserEngine"
HOOKS = [
    Hook(f"{_PARSER}.parse", _parse),
    Hook(f"{_PARSER}.parse_delta", _parse_delta),
    Hook(f"{_MACHINE}._on_terminal", _on_terminal),
]
