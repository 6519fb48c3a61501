"""A logits processor for people's own calls of mlx-lm."""

from __future__ import annotations

from typing import Any
from weakref import WeakKeyDictionary

import mlx.core as mx
import numpy as np

from ..models.backends.mlx import to_numpy, unwrap
from ..vocabulary import Vocabulary
from .prefix_masker import PrefixMasker

__all__ = ["LogitsProcessor"]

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
        inner, stop_tokens = unwrap(tokenizer)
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
        scores = to_numpy(logits)
        self._masker.apply(np.array(tokens, np.int64, ndmin=2), scores)
        return mx.array(scores).astype(logits.dtype)

    def reset(self) -> None:
        """Makes the next call a fresh start, even if its prompt continues the last answer."""
        self._masker.reset()
