"""What a trace holds, apart from how it is made and shown."""

from __future__ import annotations

from dataclasses import dataclass


@dataclass(frozen=True)
class TraceStep:
    """One token of a `Trace`, and what the mask did there."""

    token: int
    """The token's id."""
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
    """One value of a traced answer."""

    pointer: str
    """Its JSON pointer in the answer."""
    text: str
    """The value as the model wrote it."""
    probability: float
    """How likely the model found this value, before any mask."""
    budget_changed: bool
    """Whether `max_tokens` changed it."""
    place: tuple[int, int] | None
    """Where it starts and ends in the source, if it stands there."""


@dataclass(frozen=True)
class TracedText:
    text: str
    """The answer."""
    steps: tuple[TraceStep, ...]
    """One for each token. The last is the stop token, if there was one."""
    cut_off: bool
    """Whether `max_tokens` ended the answer before it was complete."""
    fields: tuple[TracedField, ...] = ()
    """Each value of the answer that has no parts."""
    source: str | None = None
    """The text of the prompt, if that was a `Source`."""
