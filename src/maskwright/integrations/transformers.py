"""A logits processor for people's own calls of transformers' `generate`."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import wraps
from numbers import Integral
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

import torch
import transformers

from ..errors import UsageError
from ..vocabulary import Vocabulary
from .prefix_masker import PrefixMasker

_NO_HISTORY = (
    "paged generation and continuous batching give a logits processor no history, so the text "
    "would be unconstrained; leave out cache_implementation='paged', or use maskwright.wrap"
)

# A processor is often made for each request, and a vocabulary is too slow to make that often.
_vocabularies: WeakKeyDictionary[Any, tuple[object, Vocabulary]] = WeakKeyDictionary()


class LogitsProcessor(transformers.LogitsProcessor):
    """Makes `model.generate(..., logits_processor=[processor])` obey a constraint.

    `output` is a constraint or a Python type, or a list with one for each prompt. `tokenizer` may
    also be a `Vocabulary`. With `max_tokens`, the text is complete after that many tokens, so give
    `generate` one more for the stop token. `stop_tokens` are the ids on which `generate` stops,
    where they are not the tokenizer's. One processor serves any number of calls, one at a time.
    """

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

    @property
    def supports_continuous_batching(self) -> NoReturn:  # type: ignore[override]
        """Raises `UsageError`: given False, continuous batching would drop the constraint."""
        raise UsageError(_NO_HISTORY)

    def reset(self) -> None:
        """Makes the next call a fresh start.

        Needed only if a new prompt is the last one plus some or all of its answer, which looks
        just like the last call going on.
        """
        self._masker.reset()


def _refusing_paged(generate: Callable[..., Any]) -> Callable[..., Any]:
    """With a paged cache `generate` never looks at its processors, so it must fail itself."""

    @wraps(generate)
    def guarded(*args: Any, **kwargs: Any) -> Any:
        if kwargs.get("cache_implementation") == "paged":
            # They come after the model, the inputs and the configuration.
            processors = args[3] if len(args) > 3 else kwargs.get("logits_processor")
            if any(isinstance(each, LogitsProcessor) for each in processors or ()):
                raise UsageError(_NO_HISTORY)
        return generate(*args, **kwargs)

    return guarded


# Not when a processor is made: `model.generate` is looked up before its arguments are.
transformers.GenerationMixin.generate = _refusing_paged(transformers.GenerationMixin.generate)  # type: ignore[method-assign]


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
    version = (len(tokenizer), tokenizer.eos_token_id, tokenizer.chat_template)
    if tokenizer not in _vocabularies or _vocabularies[tokenizer][0] != version:
        _vocabularies[tokenizer] = (version, Vocabulary.from_transformers(tokenizer))
    return _vocabularies[tokenizer][1]
