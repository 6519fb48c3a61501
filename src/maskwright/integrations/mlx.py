"""A logits processor for people's own calls of mlx-lm."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any
from weakref import WeakKeyDictionary

import mlx.core as mx
import numpy as np

from ..constraint import CompiledConstraint
from ..models.backends.mlx import to_numpy, unwrap
from ..models.outputs import after_prompt
from ..vocabulary import Vocabulary
from .prefix_masker import PrefixMasker

__all__ = ["LogitsProcessor"]

_vocabularies: WeakKeyDictionary[Any, Vocabulary] = WeakKeyDictionary()


class _Masker(PrefixMasker):
    prompt: str | Sequence[int] | None = None

    def _after_prompt(self, compiled: CompiledConstraint, prompt: list[int]) -> CompiledConstraint:
        """With a draft model, mlx-lm shows a processor only the prompt's last token."""
        if isinstance(self.prompt, str):
            return after_prompt(compiled, self.prompt)
        if self.prompt is not None:
            return super()._after_prompt(compiled, list(map(int, self.prompt)))
        # Then the prompt may or may not have opened a section, so both are allowed.
        return compiled if len(prompt) == 1 else super()._after_prompt(compiled, prompt)


class LogitsProcessor:
    """Makes `mlx_lm.generate(..., logits_processors=[processor])` obey a constraint.

    `output` is a constraint or a Python type. With `max_tokens`, the text is complete after that
    many tokens, so give `generate` one more for the stop token. One processor serves any number of
    calls, one sequence at a time. `prompt` tells `reasoning` whether thinking is turned off, where
    mlx-lm hides that: with a draft model, or a prompt cache.
    """

    def __init__(
        self,
        output: Any,
        tokenizer: Any,
        *,
        max_tokens: int | None = None,
        leading_space: bool | None = None,
        prompt: str | Sequence[int] | None = None,
    ) -> None:
        inner, stop_tokens = unwrap(tokenizer)
        if inner not in _vocabularies:
            _vocabularies[inner] = Vocabulary.from_transformers(inner)
        self._masker = _Masker(
            output,
            _vocabularies[inner],
            max_tokens=max_tokens,
            stop_tokens=stop_tokens,
            leading_space=leading_space,
        )
        self._masker.prompt = prompt

    def __call__(self, tokens: Any, logits: Any) -> Any:
        scores = to_numpy(logits)
        self._masker.apply(np.array(tokens, np.int64, ndmin=2), scores)
        return mx.array(scores).astype(logits.dtype)

    def reset(self) -> None:
        """Makes the next call a fresh start, even if its prompt continues the last answer."""
        self._masker.reset()
