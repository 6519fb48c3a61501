"""Caps on what one constraint may cost."""

from __future__ import annotations

from dataclasses import dataclass, fields

from .counts import plain_int
from .errors import LimitError, UsageError


@dataclass(frozen=True, kw_only=True)
class Limits:
    """Caps on what one constraint may cost. Pass it as `limits=` when you make one.

    Past any of them comes a `LimitError` that names it.
    """

    source_size: int = 8_000_000
    """Characters in a pattern, grammar or schema text, or in all labels together."""
    nesting: int = 100
    """Levels of brackets, groups or subschemas in the source."""
    grammar_size: int = 200_000
    """Rules, alternatives and subschemas that the source may expand to."""
    automaton_states: int = 500_000
    """Automaton states that one compile, or one matcher over its life, may create."""
    compile_work: int = 20_000_000
    """Steps of the core, tens of nanoseconds each, to analyse a constraint."""
    mask_work: int = 20_000_000
    """Steps of the core for one mask, one accepted token, or one text in `matches`."""
    cache_bytes: int = 256 * 2**20
    """Size to which the process-wide cache of automata and masks is trimmed."""
    matcher_bytes: int = 512 * 2**20
    """Memory for what one matcher and its forks, over their life, know of their texts."""

    def __post_init__(self) -> None:
        for field in fields(self):
            value = plain_int(getattr(self, field.name))
            object.__setattr__(self, field.name, value)
            if type(value) is not int or not 0 < value < 2**62:
                raise UsageError(f"Limits.{field.name} must be a positive integer, not {value!r}")


DEFAULT_LIMITS = Limits()


def check_limits(limits: Limits) -> Limits:
    if not isinstance(limits, Limits):
        raise UsageError(f"limits must be a maskwright.Limits, not {type(limits).__name__}")
    return limits


def check_source_size(size: int, limits: Limits) -> None:
    check_limits(limits)
    if size > limits.source_size:
        raise LimitError(
            "source_size", f"the source has {size:,} characters, over {limits.source_size:,}"
        )


def core_limits(limits: Limits) -> tuple[int, ...]:
    return (
        limits.automaton_states,
        limits.compile_work,
        limits.mask_work,
        limits.cache_bytes,
        limits.matcher_bytes,
    )
