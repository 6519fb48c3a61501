"""What a trace holds, apart from how it is made and shown."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TraceStep:
    token: int
    text: str
    """For people to read: `🐈(1/3)` is the first of three tokens that write a character."""
    probability: float
    """What the model gave this token, before any mask."""
    removed: float
    """The share of the model's probability that the mask removed."""
    wanted: tuple[tuple[str, float], ...]
    """The likeliest tokens that the mask removed, with their probabilities."""
    forced: bool
    """The constraint left no other text, so the model was not asked."""
    budget_driven: bool
    """The model would have picked another token but for `max_tokens`."""


@dataclass(frozen=True)
class TracedField:
    pointer: str
    text: str
    probability: float
    budget_changed: bool
    place: tuple[int, int] | None
    """Where it starts and ends in the source, if it stands there."""


@dataclass(frozen=True)
class TracedText:
    text: str
    steps: tuple[TraceStep, ...]
    cut_off: bool
    fields: tuple[TracedField, ...] = ()
    source: str | None = None
