"""The form of a row's work: a generator that asks the network for logits, and returns its result.

A job yields reads, and is sent the logits for each. The reads of all rows share their passes, so a
job may ask the model as often and in as many ways as it likes, and `yield from` other jobs.
"""

from __future__ import annotations

from collections.abc import Generator, Sequence
from dataclasses import dataclass
from typing import TypeVar

from ..constraint import Constraint
from .backends.base import Read
from .backends.logits import Logits

Returned = TypeVar("Returned")


@dataclass(frozen=True)
class Wrote:
    """Yielded in place of reads, to give a stream its next piece."""

    piece: str
    constraint: Constraint | None
    """What the text so far is read by, for partial values."""


Job = Generator[Sequence[Read] | Wrote, list[Logits], Returned]
