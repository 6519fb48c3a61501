"""Applies a bitmask to a torch tensor."""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import torch

from . import _core
from .errors import UsageError

# The bits of minus infinity in each type.
_FORBIDDEN = {
    dtype: int.from_bytes(
        torch.full((1,), -torch.inf, dtype=dtype, device="cpu").view(torch.uint8).numpy().tobytes(),
        sys.byteorder,
    )
    for dtype in (torch.float16, torch.bfloat16, torch.float32, torch.float64)
}


def apply_to_tensor(logits: torch.Tensor, bitmask: Any) -> None:
    float_type = logits.dtype
    forbidden = _FORBIDDEN.get(float_type)
    if forbidden is None:
        raise UsageError(f"logits must be float16, bfloat16, float32 or float64, not {float_type}")
    if logits.requires_grad and logits.is_leaf and torch.is_grad_enabled():
        raise UsageError("a leaf tensor that requires grad cannot change in place; mask its clone")
    if logits.layout is not torch.strided:
        raise UsageError(f"logits must be a dense tensor, not {logits.layout}")
    # A subclass may have no memory of its own.
    if type(logits) is torch.Tensor and logits.is_cpu and not logits.requires_grad:
        _core.apply_to_tensor(logits, bitmask, forbidden)
    elif isinstance(bitmask, np.ndarray | torch.Tensor):
        apply_on_device(logits, torch.as_tensor(bitmask))
    else:
        raise UsageError(f"the bitmask must be an array or a tensor, not {type(bitmask).__name__}")


def apply_on_device(logits: torch.Tensor, bitmask: torch.Tensor) -> None:
    """One small non-blocking copy, then plain operations that never wait for the device."""
    if bitmask.dtype is not torch.int32 or not logits.is_floating_point():
        raise UsageError(
            f"expected float logits and an int32 bitmask, not {logits.dtype} and {bitmask.dtype}"
        )
    rows = logits if logits.ndim != 1 else logits.unsqueeze(0)
    words = bitmask if bitmask.ndim != 1 else bitmask.unsqueeze(0)
    if rows.ndim != 2 or words.ndim != 2 or len(words) != len(rows):
        raise UsageError(
            f"logits of shape {tuple(logits.shape)} need a bitmask with a row for each of theirs, "
            f"not one of shape {tuple(bitmask.shape)}"
        )
    words = words.to(logits.device, non_blocking=True)
    bits = 1 << torch.arange(32, dtype=torch.int32, device=logits.device)
    forbidden = ((words.unsqueeze(-1) & bits) == 0).flatten(1)
    width = min(rows.shape[1], forbidden.shape[1])
    rows[:, :width].masked_fill_(forbidden[:, :width], -torch.inf)
    rows[:, width:].fill_(-torch.inf)
