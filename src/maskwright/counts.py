"""Counts as callers give them."""

from __future__ import annotations

from typing import TypeVar, cast

import numpy as np

Given = TypeVar("Given")


def plain_int(value: Given) -> Given:
    """A count often comes from NumPy. Anything else is left for its own check."""
    return cast(Given, int(value)) if isinstance(value, np.integer) else value
