"""Runs an mlx-lm model for `Model`, one sequence at a time.

Each read goes on from the last one's cache, cut back to their common beginning. A long sequence
that has to make way goes into mlx-lm's own cache of prompts.
"""

from __future__ import annotations

import copy
import weakref
from collections.abc import Sequence
from typing import Any

import mlx.core as mx
import mlx_lm
import numpy as np
from mlx.utils import tree_flatten
from mlx_lm.models.cache import (
    LRUPromptCache,
    can_trim_prompt_cache,
    make_prompt_cache,
    trim_prompt_cache,
)
from mlx_lm.tokenizer_utils import TokenizerWrapper
from numpy.typing import NDArray

from ...errors import UsageError
from ...vocabulary import Vocabulary
from .base import Backend, Read, Session, Tokens, common_length
from .logits import Logits
from .snapshots import MOST_SNAPSHOTS, WORTH_A_SNAPSHOT
from .tokenizer import TokenizerBackend

_PREFILL_TOKENS = 2048
# Up to this many tokens, logits for all of them cost less than a second pass.
_ONE_PASS_TOKENS = 16


def load(name: str, cache_bytes: int, **options: Any) -> Backend:
    try:
        network, tokenizer, *_ = mlx_lm.load(name, **options)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"cannot load the model {name!r}: {cause}") from error
    return MlxBackend(network, tokenizer, cache_bytes)


def wrap(model: Any, tokenizer: Any, cache_bytes: int) -> Backend:
    return MlxBackend(model, tokenizer, cache_bytes)


def unwrap(tokenizer: Any) -> tuple[Any, list[int] | None]:
    """The tokenizer of transformers, and the tokens on which mlx-lm stops if it has its own."""
    if isinstance(tokenizer, TokenizerWrapper):
        return tokenizer._tokenizer, sorted(tokenizer.eos_token_ids)
    if not hasattr(tokenizer, "convert_ids_to_tokens"):
        raise UsageError(
            f"expected the tokenizer that mlx_lm.load gave, not {type(tokenizer).__name__}"
        )
    return tokenizer, None


def to_numpy(logits: Any) -> NDArray[np.float32]:
    return np.array(logits.astype(mx.float32), order="C")


class MlxBackend(TokenizerBackend):
    def __init__(self, network: Any, tokenizer: Any, cache_bytes: int) -> None:
        super().__init__(tokenizer)
        inner, stop_tokens = unwrap(tokenizer)
        # MLX is lazy, so this finds the width without running the network.
        size = network(mx.array([[0]]), cache=make_prompt_cache(network)).shape[-1]
        self.vocabulary = Vocabulary.from_transformers(inner, size=size, stop_tokens=stop_tokens)
        self.has_chat_template = bool(getattr(tokenizer, "has_chat_template", inner.chat_template))
        arguments = getattr(network, "args", None)
        self.context_size = getattr(arguments, "max_position_embeddings", None)
        self._network = network
        self._cache_bytes = cache_bytes
        self._weights: list[Any] = []
        self.clear_cache()

    def clear_cache(self) -> None:
        self._saved = LRUPromptCache(MOST_SNAPSHOTS, self._cache_bytes)
        self._cache = make_prompt_cache(self._network)
        self._cached: Tokens = ()

    def refresh(self) -> None:
        """Training puts new arrays in place of the old."""
        weights = [array for _, array in tree_flatten(self._network.parameters())]
        if [id(array) for array in weights] != [id(known()) for known in self._weights]:
            self.clear_cache()
            self._weights = [weakref.ref(array) for array in weights]

    def rest(self) -> None:
        self._save()

    def read(self, reads: Sequence[Read], held: Sequence[Session]) -> list[Logits]:
        return [Logits(to_numpy(self._logits(read))) for read in reads]

    def _logits(self, read: Read) -> Any:
        if read.ahead and not can_trim_prompt_cache(self._cache):
            # A recurrent layer cannot go back, so it looks ahead on a copy.
            self._run(self._recall(read.session.tokens))
            cache = copy.deepcopy(self._cache)
            return self._network(mx.array([read.ahead]), cache=cache)[0, read.skip :]
        tokens = read.tokens
        fresh = self._recall(tokens[: -read.rows])
        if len(fresh) > _ONE_PASS_TOKENS:
            self._run(fresh)
            fresh = ()
        return self._run(fresh + tokens[-read.rows :])[0, -read.rows :]

    def _recall(self, tokens: Tokens) -> Tokens:
        """Makes the cache hold as much of `tokens` as is known, and gives the rest."""
        kept = common_length(self._cached, tokens)
        surplus = len(self._cached) - kept
        is_near = max(surplus, len(tokens) - kept) < WORTH_A_SNAPSHOT
        if surplus and is_near and can_trim_prompt_cache(self._cache):
            trim_prompt_cache(self._cache, surplus)
        elif surplus or not kept:
            self._save()
            cache, rest = self._saved.fetch_nearest_cache(None, list(tokens))
            self._cache, kept = cache or make_prompt_cache(self._network), len(tokens) - len(rest)
        self._cached = tokens[:kept]
        return tokens[kept:]

    def _save(self) -> None:
        if self._cached:
            self._saved.insert_cache(None, list(self._cached), self._cache)
        self._cache, self._cached = make_prompt_cache(self._network), ()

    def _run(self, tokens: Tokens) -> Any:
        """Gives the last pass's logits, which are computed only if they are used."""
        logits = None
        for start in range(0, len(tokens), _PREFILL_TOKENS):
            some = tokens[start : start + _PREFILL_TOKENS]
            logits = self._network(mx.array([some]), cache=self._cache)
            mx.eval([layer.state for layer in self._cache])
        self._cached += tokens
        return logits
