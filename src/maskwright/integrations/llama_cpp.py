"""Constrains people's own calls of a `llama_cpp.Llama`.

A bare logits processor is not enough there. llama-cpp-python swallows its exceptions and goes on
unconstrained, keeps the space of a first `▁P`, and garbles tokens of over 32 bytes. So the
processor comes from a `with` block, which mends the decoding and raises what was swallowed.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import llama_cpp
import numpy as np
from llama_cpp.llama_tokenizer import BaseLlamaTokenizer
from numpy.typing import NDArray

from ..errors import UsageError
from ..models.backends.llama_cpp import vocabulary_of
from ..vocabulary import Vocabulary
from .prefix_masker import Ids, PrefixMasker

__all__ = ["constrain"]


@contextmanager
def constrain(
    llama: Any, output: Any, *, max_tokens: int | None = None, leading_space: bool | None = None
) -> Iterator[Any]:
    """Gives the `logits_processor` for one call of `llama`. Read a stream inside the block.

    `output` is a constraint or a Python type. With `max_tokens`, the text is complete after that
    many tokens, so give the call one more for the stop token.
    """
    vocabulary = vocabulary_of(llama)
    drops_space = vocabulary.leading_space if leading_space is None else leading_space
    processor = Processor(output, llama, max_tokens, drops_space)
    tokenizer = llama.tokenizer_
    llama.tokenizer_ = _ExactTokenizer(tokenizer, vocabulary, processor, drops_space)
    try:
        yield llama_cpp.LogitsProcessorList([processor])
    finally:
        llama.tokenizer_ = tokenizer
    if processor.error is not None:
        raise processor.error
    if processor.prompt is None:
        raise UsageError(
            "the constraint was never applied; pass it as logits_processor, read a stream inside "
            "the block, and leave out logit_bias, with which llama-cpp-python drops all processors"
        )


class Processor:
    """Never raises: it keeps the error, and ends the generation."""

    def __init__(
        self, output: Any, llama: Any, max_tokens: int | None, leading_space: bool
    ) -> None:
        self._masker = PrefixMasker(
            output, vocabulary_of(llama), max_tokens=max_tokens, leading_space=leading_space
        )
        self._sees_drafts = llama.draft_model is not None
        self.reset()

    def reset(self) -> None:
        self.error: BaseException | None = None
        self.prompt: list[int] | None = None
        self._calls = 0
        self._masker.reset()

    def __call__(self, ids: Ids, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        try:
            if self.error is None:
                scores[:] = self._masked(ids, scores)
                return scores
        except BaseException as error:  # Ctrl-C too, or it would lift the mask for one token.
            self.error = error
        scores[:] = -np.inf
        scores[self._masker.stop_tokens[0]] = 0
        return scores

    def _masked(self, ids: Ids, scores: NDArray[np.float32]) -> NDArray[np.float32]:
        if self.prompt is None:
            self.prompt = ids.tolist()
        # Each call samples one token. With a draft model, the ids go on with unverified drafts.
        length = len(self.prompt) + self._calls
        self._calls += 1
        is_in_step = len(ids) >= length if self._sees_drafts else len(ids) == length
        if not is_in_step or not np.array_equal(ids[: len(self.prompt)], self.prompt):
            raise UsageError("this processor has served a call; use one `with` block for each")
        masked = np.array(scores, ndmin=2)
        self._masker.apply(ids[None, :length], masked)
        return masked.ravel()


class _ExactTokenizer(BaseLlamaTokenizer):
    def __init__(
        self, inner: Any, vocabulary: Vocabulary, processor: Processor, drops_space: bool
    ) -> None:
        self._inner = inner
        self._vocabulary = vocabulary
        self._processor = processor
        self._drops_space = drops_space

    def tokenize(self, text: bytes, add_bos: bool = True, special: bool = True) -> list[int]:
        return list(self._inner.tokenize(text, add_bos, special))

    def detokenize(
        self, tokens: Sequence[int], prev_tokens: Sequence[int] | None = None, special: bool = False
    ) -> bytes:
        prompt = self._processor.prompt
        is_start = prompt is not None and len(prev_tokens or ()) == len(prompt)
        shown = [token for token in tokens if special or self._vocabulary._tokens[token]]
        return self._vocabulary._text(shown, self._drops_space and is_start)
