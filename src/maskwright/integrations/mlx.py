"""MLX, through mlx-lm: a backend for `load` and `wrap`, and a logits processor."""

from __future__ import annotations

import copy
from collections.abc import Iterator, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import mlx.core as mx
import mlx_lm
import numpy as np
from mlx_lm.models.cache import make_prompt_cache
from mlx_lm.tokenizer_utils import TokenizerWrapper

from ..errors import UsageError
from ..models.backend import Backend, Logits, Session
from ..vocabulary import Vocabulary
from .prefix_masker import PrefixMasker
from .tokenizer_backend import TokenizerBackend

__all__ = ["LogitsProcessor"]

_PREFILL_TOKENS = 2048
# Up to this many tokens, logits for all of them cost less than a second pass.
_ONE_PASS_TOKENS = 16

_vocabularies: WeakKeyDictionary[Any, Vocabulary] = WeakKeyDictionary()


class LogitsProcessor:
    """Makes `mlx_lm.generate(..., logits_processors=[processor])` obey a constraint.

    `output` is a constraint or a Python type. With `max_tokens`, the text is complete after that
    many tokens, so give `generate` one more for the stop token. One processor serves any number of
    calls, one sequence at a time.
    """

    def __init__(
        self,
        output: Any,
        tokenizer: Any,
        *,
        max_tokens: int | None = None,
        leading_space: bool | None = None,
    ) -> None:
        inner, stop_tokens = _unwrap(tokenizer)
        if inner not in _vocabularies:
            _vocabularies[inner] = Vocabulary.from_transformers(inner)
        self._masker = PrefixMasker(
            output,
            _vocabularies[inner],
            max_tokens=max_tokens,
            stop_tokens=stop_tokens,
            leading_space=leading_space,
        )

    def __call__(self, tokens: Any, logits: Any) -> Any:
        scores = _to_numpy(logits)
        self._masker.apply(np.array(tokens, np.int64, ndmin=2), scores)
        return mx.array(scores).astype(logits.dtype)

    def reset(self) -> None:
        """Makes the next call a fresh start, even if its prompt continues the last answer."""
        self._masker.reset()


def _load_backend(name: str, **options: Any) -> Backend:
    try:
        network, tokenizer, *_ = mlx_lm.load(name, **options)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        cause = str(error).strip().partition("\n")[0]
        raise UsageError(f"cannot load the model {name!r}: {cause}") from error
    return MlxBackend(network, tokenizer)


def _wrap_backend(model: Any, tokenizer: Any) -> Backend:
    return MlxBackend(model, tokenizer)


def _unwrap(tokenizer: Any) -> tuple[Any, list[int] | None]:
    """The tokenizer of transformers, and the tokens on which mlx-lm stops if it has its own."""
    if isinstance(tokenizer, TokenizerWrapper):
        return tokenizer._tokenizer, sorted(tokenizer.eos_token_ids)
    if not hasattr(tokenizer, "convert_ids_to_tokens"):
        raise UsageError(
            f"expected the tokenizer that mlx_lm.load gave, not {type(tokenizer).__name__}"
        )
    return tokenizer, None


def _to_numpy(logits: Any) -> Logits:
    return np.array(logits.astype(mx.float32), order="C")


class MlxBackend(TokenizerBackend):
    def __init__(self, network: Any, tokenizer: Any) -> None:
        inner, stop_tokens = _unwrap(tokenizer)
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
        return _to_numpy(self._network(mx.array([fresh]), cache=self._cache)[:, -1])

    def look_ahead(self, continuations: Sequence[Sequence[int]]) -> Iterator[Logits]:
        for tokens in continuations:
            cache = copy.deepcopy(self._cache)
            yield _to_numpy(self._network(mx.array([list(tokens)]), cache=cache)[0])
