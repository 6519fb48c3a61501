"""Applies a bitmask to a torch tensor."""

from __future__ import annotations

from typing import Any

import torch

from ..bitmask import apply_to_array
from ..errors import UsageError


def apply_to_tensor(logits: torch.Tensor, bitmask: Any) -> None:
    if not logits.is_cpu or logits.requires_grad:
        apply_on_device(logits, torch.as_tensor(bitmask))
    elif logits.dtype is torch.bfloat16:
        apply_to_array(logits.view(torch.int16).numpy(), bitmask, "bfloat16")
    else:
        apply_to_array(logits.numpy(), bitmask, str(logits.dtype).removeprefix("torch."))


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
