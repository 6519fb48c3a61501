"""A processor for `outlines.Generator`, built on the one for the stack that runs the model."""

from __future__ import annotations

from typing import Any

from outlines.models import MLXLM, LlamaCpp, Transformers
from outlines.processors.base_logits_processor import OutlinesLogitsProcessor

from ..errors import UsageError

__all__ = ["LogitsProcessor"]


class LogitsProcessor(OutlinesLogitsProcessor):
    """Makes `outlines.Generator(model, processor=processor)` obey a constraint.

    `output` is a constraint or a Python type, and `model` is Outlines' own. With `max_tokens`, the
    text is complete after that many tokens, so give the generator one more for the stop token.
    """

    def __init__(self, output: Any, model: Any, *, max_tokens: int | None = None) -> None:
        self._inner = _processor_for(output, model, max_tokens)
        self._is_llama = isinstance(model, LlamaCpp)
        super().__init__(model.tensor_library_name)

    def reset(self) -> None:
        """Makes the next call a fresh start. Outlines calls it before each generation."""
        self._inner.reset()

    def process_logits(self, input_ids: Any, logits: Any) -> Any:
        """Masks the logits of one step. Outlines calls it."""
        if not self._is_llama:
            return self._inner(input_ids, logits)
        self._inner(input_ids[0], logits[0])
        if self._inner.error is not None:
            # The logits already force a stop. llama-cpp-python only prints what is raised.
            raise self._inner.error
        return logits


def _processor_for(output: Any, model: Any, max_tokens: int | None) -> Any:
    if isinstance(model, Transformers):
        from . import transformers

        stop_tokens = model.model.generation_config.eos_token_id
        return transformers.LogitsProcessor(
            output, model.hf_tokenizer, max_tokens=max_tokens, stop_tokens=stop_tokens
        )
    if isinstance(model, MLXLM):
        from . import mlx

        return mlx.LogitsProcessor(output, model.mlx_tokenizer, max_tokens=max_tokens)
    if isinstance(model, LlamaCpp):
        from .llama_cpp import Processor

        # Outlines returns llama-cpp-python's text, which would keep the space.
        return Processor(output, model.model, max_tokens, leading_space=False)
    raise UsageError(
        "expected a model from outlines.from_transformers, from_llamacpp or from_mlxlm, "
        f"not a {type(model).__name__}"
    )
