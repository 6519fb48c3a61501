"""Logits that stay on a GPU: the mask goes to them, and the picked token comes back."""

from __future__ import annotations

from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from ....tensor_bitmask import apply_on_device
from ..logits import Bitmask, Logits


def as_logits(values: torch.Tensor) -> Logits:
    values = values.float()
    return Logits(values.numpy()) if values.is_cpu else DeviceLogits(values)


class DeviceLogits(Logits):
    _arrays = torch

    def _apply(self, scores: Any, bitmask: Bitmask) -> None:
        apply_on_device(scores, torch.from_numpy(bitmask))

    def _heaviest(self, weights: Any, count: int) -> Any:
        return weights.topk(min(count, len(weights))).indices

    def _precise(self, values: Any) -> Any:
        # Apple's GPUs have no float64.
        return values if values.is_mps else values.double()

    def _to_host(self, values: Any) -> NDArray[np.float32]:
        return np.asarray(values.cpu().numpy())
