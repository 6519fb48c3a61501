"""A logits processor for people's own calls of transformers' `generate`."""

from __future__ import annotations

from collections.abc import Iterable
from numbers import Integral
from typing import Any
from weakref import WeakKeyDictionary

import torch
import transformers

from ..errors import UsageError
from ..vocabulary import Vocabulary
from .prefix_masker import PrefixMasker

# A processor is often made for each request, and a vocabulary is too slow to make that often.
_vocabularies: WeakKeyDictionary[Any, tuple[object, Vocabulary]] = WeakKeyDictionary()


class LogitsProcessor(transformers.LogitsProcessor):
    """Makes `model.generate(..., logits_processor=[processor])` obey a constraint.

    `output` is a constraint or a Python type, or a list with one for each prompt. `tokenizer` may
    also be a `Vocabulary`. With `max_tokens`, the text is complete after that many tokens, so give
    `generate` one more for the stop token. `stop_tokens` are the ids on which `generate` stops,
    where they are not the tokenizer's. One processor serves any number of calls, one at a time.
    """

    # Continuous batching passes no row's history.
    supports_continuous_batching = False

    def __init__(
        self,
        output: Any,
        tokenizer: Any,
        *,
        max_tokens: int | None = None,
        stop_tokens: int | Iterable[int] | None = None,
        leading_space: bool | None = None,
    ) -> None:
        self._masker = PrefixMasker(
            output,
            _vocabulary_of(tokenizer),
            max_tokens=max_tokens,
            stop_tokens=_listed(stop_tokens),
            leading_space=leading_space,
        )

    def __call__(self, input_ids: torch.Tensor, scores: torch.Tensor) -> torch.Tensor:
        # `generate` hands out these very scores as the raw logits.
        masked = scores.clone(memory_format=torch.contiguous_format)
        self._masker.apply(input_ids.cpu().numpy(), masked)
        return masked

    def reset(self) -> None:
        """Makes the next call a fresh start.

        Needed only if a new prompt is the last one plus some or all of its answer, which looks
        just like the last call going on.
        """
        self._masker.reset()


def _listed(tokens: Any) -> Iterable[int] | None:
    """`generate` takes one id or several, also as an array or a tensor."""
    if hasattr(tokens, "tolist"):
        tokens = tokens.tolist()
    if tokens is None:
        return None
    listed = list(tokens) if isinstance(tokens, Iterable) else [tokens]
    if not all(isinstance(token, Integral) for token in listed):
        raise UsageError(f"stop_tokens must be ids, as eos_token_id is, not {tokens!r}")
    return listed


def _vocabulary_of(tokenizer: Any) -> Vocabulary:
    if isinstance(tokenizer, Vocabulary):
        return tokenizer
    if not isinstance(tokenizer, transformers.PreTrainedTokenizerBase):
        return Vocabulary.from_transformers(tokenizer)
    version = (len(tokenizer), tokenizer.eos_token_id)
    if tokenizer not in _vocabularies or _vocabularies[tokenizer][0] != version:
        _vocabularies[tokenizer] = (version, Vocabulary.from_transformers(tokenizer))
    return _vocabularies[tokenizer][1]
