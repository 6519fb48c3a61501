"""Pieces of a source text, with their places in it."""

from .constraint import quote
from .value import Quote

__all__ = ["Quote", "quote"]
