"""Runs an mlx-lm model for `Model`."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import Any

import mlx.core as mx
import mlx_lm
import numpy as np
from mlx_lm.models.cache import make_prompt_cache
from mlx_lm.tokenizer_utils import TokenizerWrapper

from ...errors import UsageError
from ...vocabulary import Vocabulary
from .base import Backend, Logits, Session
from .tokenizer import TokenizerBackend

_PREFILL_TOKENS = 2048
# Up to this many tokens, logits for all of them cost less than a second pass.
_ONE_PASS_TOKENS = 16


def load(name: str, **options: Any) -> Backend:
    try:
        network, tokenizer, *_ = mlx_lm.load(name, **options)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"cannot load the model {name!r}: {cause}") from error
    return MlxBackend(network, tokenizer)


def wrap(model: Any, tokenizer: Any) -> Backend:
    return MlxBackend(model, tokenizer)


def unwrap(tokenizer: Any) -> tuple[Any, list[int] | None]:
    """The tokenizer of transformers, and the tokens on which mlx-lm stops if it has its own."""
    if isinstance(tokenizer, TokenizerWrapper):
        return tokenizer._tokenizer, sorted(tokenizer.eos_token_ids)
    if not hasattr(tokenizer, "convert_ids_to_tokens"):
        raise UsageError(
            f"expected the tokenizer that mlx_lm.load gave, not {type(tokenizer).__name__}"
        )
    return tokenizer, None


def to_numpy(logits: Any) -> Logits:
    return np.array(logits.astype(mx.float32), order="C")


class MlxBackend(TokenizerBackend):
    def __init__(self, network: Any, tokenizer: Any) -> None:
        inner, stop_tokens = unwrap(tokenizer)
        # MLX is lazy, so this finds the width without running the network.
        size = network(mx.array([[0]]), cache=make_prompt_cache(network)).shape[-1]
        self.vocabulary = Vocabulary.from_transformers(inner, size=size, stop_tokens=stop_tokens)
        self.has_chat_template = bool(getattr(tokenizer, "has_chat_template", inner.chat_template))
        arguments = getattr(network, "args", None)
        self.context_size = getattr(arguments, "max_position_embeddings", None)
        self._network = network
        self._tokenizer = tokenizer

    def start(self, prompts: Sequence[Sequence[int]]) -> Session:
        (prompt,) = prompts
        return _MlxSession(self._network, prompt)


class _MlxSession(Session):
    def __init__(self, network: Any, prompt: Sequence[int]) -> None:
        self._network = network
        self._cache = make_prompt_cache(network)
        self._waiting = list(prompt)

    def feed(self, tokens: Sequence[Sequence[int]]) -> Logits:
        fresh, self._waiting = [*self._waiting, *tokens[0]], []
        while len(fresh) > _ONE_PASS_TOKENS:
            count = min(len(fresh) - 1, _PREFILL_TOKENS)
            # Only the cache is evaluated, so no logits are computed for these.
            self._network(mx.array([fresh[:count]]), cache=self._cache)
            mx.eval([layer.state for layer in self._cache])
            fresh = fresh[count:]
        return to_numpy(self._network(mx.array([fresh]), cache=self._cache)[:, -1])

    def look_ahead(self, continuations: Sequence[Sequence[int]]) -> Iterator[Logits]:
        for tokens in continuations:
            cache = copy.deepcopy(self._cache)
            yield to_numpy(self._network(mx.array([list(tokens)]), cache=cache)[0])
