"""A transformers network, and what its family takes and gives."""

from __future__ import annotations

import inspect
from typing import Any

import torch

from ..logits import Logits
from .device_logits import as_logits

# The argument that takes the cache, in the versions and families that we support.
_CACHE_NAMES = ("cache", "past_key_values", "cache_params")
_ADAPTER_SETTINGS = ("active_adapters", "disable_adapters", "merged_adapters", "scaling")


class Network:
    def __init__(self, module: Any) -> None:
        self.module = module
        self.text_config = module.config.get_text_config(decoder=True)
        self.is_encoder_decoder = bool(module.config.is_encoder_decoder)
        # PEFT and torch.compile put a `forward` of their own in front.
        inner = module.get_base_model() if hasattr(module, "get_base_model") else module
        self.is_compiled = hasattr(inner, "_orig_mod")
        inner = getattr(inner, "_orig_mod", inner)
        self.arguments = frozenset(inspect.signature(inner.forward).parameters)
        self.cache_name = next((name for name in _CACHE_NAMES if name in self.arguments), None)

    def tensor(self, values: Any) -> torch.Tensor:
        return torch.as_tensor(values, dtype=torch.long, device=self.module.device)

    def logits(self, values: torch.Tensor) -> Logits:
        return as_logits(values[:, : self.text_config.vocab_size])

    def decoder_start(self) -> tuple[int, ...]:
        """What an encoder-decoder's answer begins with."""
        settings = self.module.generation_config
        first = settings.decoder_start_token_id
        tokens = [settings.bos_token_id if first is None else first, settings.forced_bos_token_id]
        return tuple(token for token in tokens if token is not None)

    def version(self) -> list[object]:
        """Differs once the network has been trained, moved, or given another PEFT adapter."""
        found: list[object] = [self.module.training]
        for weights in self.module.parameters():
            edits = 0 if weights.is_inference() else weights._version
            found.append((id(weights), edits, weights.device, weights.dtype))
        for layer in self.module.modules():
            if hasattr(type(layer), "adapter_layer_names"):
                found += [repr(getattr(layer, name, None)) for name in _ADAPTER_SETTINGS]
        return found
