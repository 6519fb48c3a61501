"""Arithmetic on rows of logits."""

from __future__ import annotations

from typing import Any

import numpy as np
from numpy.typing import NDArray


def log_softmax(logits: NDArray[Any]) -> NDArray[np.float64]:
    shifted = logits.astype(np.float64) - logits.max(axis=-1, keepdims=True)
    result: NDArray[np.float64] = shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
    return result


def allowed_flags(words: NDArray[np.int32], size: int) -> NDArray[np.bool_]:
    """A bitmask's row as a flag for each of `size` tokens."""
    octets = words.astype("<i4", copy=False).view(np.uint8)
    return np.unpackbits(octets, count=size, bitorder="little").view(np.bool_)
