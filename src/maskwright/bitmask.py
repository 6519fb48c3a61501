"""Bitmasks: int32, a row for each sequence, token `t` at bit `t % 32` of word `t // 32`."""

from __future__ import annotations

import sys
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from . import _core
from .counts import plain_int
from .errors import UsageError
from .matcher import Matcher

_MOST_THREADS = 256
# The bits of minus infinity, keyed by the type itself: asking a dtype its name takes microseconds.
_FORBIDDEN = {
    np.dtype(f"f{width}"): np.array(-np.inf, f"f{width}").view(f"u{width}").item()
    for width in (2, 4, 8)
}


def allocate_bitmask(rows: int, size: int) -> NDArray[np.int32]:
    """A bitmask for `rows` sequences and `size` tokens, with every token allowed."""
    if not all(isinstance(n, int | np.integer) and n >= 0 for n in (rows, size)):
        raise UsageError(f"rows and size must be integers of 0 or more, not {rows!r}, {size!r}")
    return np.full((rows, (size + 31) // 32), -1, dtype=np.int32)


def fill_bitmasks(
    matchers: Sequence[Matcher | None],
    bitmask: Any,
    *,
    rows: Sequence[int] | None = None,
    threads: int = 1,
) -> None:
    """Fills a row for each matcher without holding the GIL. `None` allows every token.

    A matcher that passes a limit leaves its row empty. Its error is raised once all are filled.
    """
    threads = plain_int(threads)
    if type(threads) is not int or not 1 <= threads <= _MOST_THREADS:
        raise UsageError(f"threads must be an integer from 1 to {_MOST_THREADS}, not {threads!r}")
    _core.fill_bitmasks(matchers, bitmask, rows, threads)


def apply_bitmask(logits: Any, bitmask: Any) -> None:
    """Sets forbidden tokens' logits to minus infinity, in place, on the logits' own device.

    Both are NumPy arrays or torch tensors, of one row or several. Logits beyond the bitmask's width
    are forbidden.
    """
    if isinstance(logits, np.ndarray):
        forbidden = _FORBIDDEN.get(logits.dtype)
        if forbidden is None:
            raise UsageError(f"logits must be float16, float32 or float64, not {logits.dtype}")
        _core.apply_bitmask(logits, bitmask, forbidden)
    elif "torch" in sys.modules and isinstance(logits, sys.modules["torch"].Tensor):
        _tensor_kernel()(logits, bitmask)
    else:
        raise UsageError(f"logits must be a NumPy array or a tensor, not {type(logits).__name__}")


@cache
def _tensor_kernel() -> Callable[[Any, Any], None]:
    from .tensor_bitmask import apply_to_tensor

    return apply_to_tensor
