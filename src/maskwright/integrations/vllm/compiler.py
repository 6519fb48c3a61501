"""Turns vLLM's requests into compiled constraints, and remembers the recent ones."""

from __future__ import annotations

import json
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple, get_args

from cachetools import LRUCache
from vllm.exceptions import VLLMValidationError
from vllm.utils.mistral import is_mistral_tokenizer

from ...constraint import CompiledConstraint
from ...errors import ConstraintError, LimitError, MaskwrightError
from ...limits import Limits
from ...models.remote.protocol import Switches
from ...vocabulary import Vocabulary
from ..served import Kind, Source, footprint, sendable

BACKEND = "maskwright"

_CACHE_BYTES = 256 * 2**20
_LEAST_ENTRY_BYTES = _CACHE_BYTES // 1000


def is_ours(structured_outputs_config: Any) -> bool:
    return getattr(structured_outputs_config, "backend", None) == BACKEND


class Order(NamedTuple):
    """All that the engine needs for a request. vLLM hands a backend one string, so this is it."""

    source: Source
    room: int | None
    """Tokens that the reply may have, with its reasoning and its stop token. None for no budget."""
    runs_past_stop: bool
    switches: Switches

    def dumps(self) -> str:
        return json.dumps(self)

    @classmethod
    def loads(cls, text: str) -> Order:
        source, room, runs_past_stop, switches = json.loads(text)
        return cls(Source(*source), room, runs_past_stop, Switches(*switches))


class Compiler:
    """One for a model in each process. Safe to share between threads."""

    def __init__(self, vllm_config: Any, tokenizer: Any) -> None:
        self._config = vllm_config.structured_outputs_config
        self._limits: Limits = self._config.limits
        size = vllm_config.model_config.get_vocab_size()
        if is_mistral_tokenizer(tokenizer):
            self.vocabulary = Vocabulary.from_mistral(tokenizer.mistral, size=size)
        else:
            self.vocabulary = Vocabulary.from_transformers(tokenizer, size=size)
        self._lock = threading.Lock()
        self._cache: LRUCache[Source, tuple[CompiledConstraint, int]] = LRUCache(
            _CACHE_BYTES, getsizeof=lambda entry: entry[1]
        )

    def source(self, params: Any) -> Source:
        """Reads a `StructuredOutputsParams`, under the server's own options."""
        whitespace = self._whitespace_pattern(params)
        if params.json_object:
            return Source("json", '{"type": "object"}', whitespace)
        closed = params.disable_additional_properties or self._config.closed
        for kind in get_args(Kind):
            if (value := getattr(params, kind)) is not None:
                return Source(kind, _as_text(value), whitespace, extra_keys=not closed)
        raise ConstraintError("json_object must be true; for free text, leave it out")

    def compile(self, source: Source) -> CompiledConstraint:
        with self._lock:
            entry: tuple[CompiledConstraint, int] | None = self._cache.get(source)
        if entry is None:
            compiled = source.constraint(self._limits).compile(self.vocabulary)
            size = max(footprint(source, compiled), _LEAST_ENTRY_BYTES)
            entry = compiled, min(size, _CACHE_BYTES)
            with self._lock:
                self._cache[source] = entry
        return entry[0]

    def _whitespace_pattern(self, params: Any) -> str | None:
        if params.whitespace_pattern is not None:
            return str(params.whitespace_pattern)
        return "" if params.disable_any_whitespace or self._config.compact else None


@contextmanager
def as_bad_request(parameter: str | None = None) -> Iterator[None]:
    """vLLM answers this error with status 400 and its message."""
    try:
        yield
    except MaskwrightError as error:
        raise VLLMValidationError(sendable(error), parameter=parameter) from error


def _as_text(value: Any) -> str:
    try:
        return value if isinstance(value, str) else json.dumps(value)
    except RecursionError as error:
        raise LimitError("nesting", "the schema is nested too deeply") from error
    except (TypeError, ValueError) as error:
        raise ConstraintError(f"the schema is not JSON: {error}") from error
