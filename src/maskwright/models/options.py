"""The options of the verbs that generate, checked in one place."""

from __future__ import annotations

import math
from collections.abc import Callable, Hashable, Mapping
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any, TypedDict

from ..errors import UsageError, brief

# What other libraries call an option, and what belongs in the prompt.
_INSTEAD = {
    "max_new_tokens": "use max_tokens",
    "max_length": "use max_tokens",
    "max_completion_tokens": "use max_tokens",
    "max_retries": "use retries",
    "num_beams": "use beams",
    "do_sample": "a temperature above 0 samples",
    "stop": "make the output text_until(marker)",
    "system": 'make the prompt a list of messages, the first with the role "system"',
    "examples": "use extract or a Source, or put them in the prompt as earlier messages",
    "instructions": "use extract or a Source, or put them in the prompt",
}


class LabelOptions(TypedDict, total=False):
    """The options that `classify` takes too."""

    chat: bool | None
    template_options: Mapping[str, Any] | None
    progress: bool | None


class OptionValues(LabelOptions, total=False):
    """`Options` as keywords, for type checkers."""

    max_tokens: int
    temperature: float
    top_k: int | None
    top_p: float
    min_p: float
    repetition_penalty: float
    seed: int | None
    beams: int
    finish_in_budget: bool
    force_tokens: bool
    heal_prompt: bool
    batch_size: int
    describe: bool
    draft: int
    retries: int
    particles: int
    leave_loops: bool | None


@dataclass(frozen=True, kw_only=True)
class Options:
    max_tokens: int = 512
    """The most tokens in an answer, the stop token not counted."""
    temperature: float = 0.0
    """0 takes the likeliest allowed token; above 0, tokens are sampled."""
    top_k: int | None = None
    top_p: float = 1.0
    min_p: float = 0.0
    """Sample only tokens that are at least this share as likely as the best allowed one."""
    repetition_penalty: float = 1.0
    """As in transformers: above 1, tokens of the prompt and the answer so far are less likely."""
    seed: int | None = None
    beams: int = 1
    finish_in_budget: bool = True
    """Close the answer in time. Otherwise an answer that is cut off raises `TruncatedError`."""
    force_tokens: bool = True
    """Write text that must come next in the tokenizer's own tokens, without asking the model."""
    heal_prompt: bool = False
    """Let the model write a plain prompt's last tokens again, together with what follows."""
    chat: bool | None = None
    """Whether a text goes through the chat template. By default it does, if there is one."""
    template_options: Mapping[str, Any] | None = None
    batch_size: int = 8
    """The most rows that run at once."""
    progress: bool | None = None
    """A bar for a list of prompts. By default it shows on a terminal."""
    describe: bool = False
    """Put the output's fields, descriptions, labels or tools into the prompt."""
    draft: int = 0
    """Let the model answer freely in up to this many tokens first."""
    retries: int = 0
    """How often an answer that a validator rejects is written again."""
    particles: int = 1
    """Weigh this many whole answers side by side, and not one token at a time."""
    leave_loops: bool | None = None
    """End a loop where the constraint allows. By default, only for a `Source`."""

    def __post_init__(self) -> None:
        self._check_integer("max_tokens", 0)
        self._check_integer("beams", 1)
        self._check_integer("batch_size", 1)
        self._check_integer("draft", 0)
        self._check_integer("retries", 0)
        self._check_integer("particles", 1)
        if self.top_k is not None:
            self._check_integer("top_k", 1)
        if self.seed is not None:
            self._check_integer("seed", 0)
        for name in ("finish_in_budget", "force_tokens", "heal_prompt", "describe"):
            self._check_flag(name)
        for name in ("chat", "progress", "leave_loops"):
            if getattr(self, name) is not None:
                self._check_flag(name)
        self._check_real("temperature", "0 or more", lambda value: value >= 0)
        self._check_real("top_p", "above 0 and at most 1", lambda value: 0 < value <= 1)
        self._check_real("min_p", "from 0 to 1", lambda value: 0 <= value <= 1)
        self._check_real("repetition_penalty", "above 0", lambda value: value > 0)
        if not isinstance(self.template_options, Mapping | None):
            raise UsageError(f"template_options must be a dict, not {self.template_options!r}")
        if not self.temperature and (self.top_k is not None or self.top_p < 1 or self.min_p):
            raise UsageError(
                "top_k, top_p and min_p apply to sampling; give a temperature above 0 too"
            )
        if self.repetition_penalty != 1 and self.beams > 1:
            raise UsageError("beam search ranks by the model's own scores; drop repetition_penalty")
        if self.temperature and self.beams > 1:
            raise UsageError("beam search does not sample; give either beams or a temperature")
        if self.particles > 1 and (
            self.beams > 1
            or (self.top_k, self.top_p, self.min_p, self.repetition_penalty) != (None, 1, 0, 1)
        ):
            raise UsageError(
                "particles weigh answers by the model's own scores; "
                "drop beams, top_k, top_p, min_p and repetition_penalty"
            )
        if self.leave_loops and max(self.beams, self.particles) > 1:
            raise UsageError("leave_loops steers a single answer; drop beams and particles")

    @classmethod
    def of(cls, values: OptionValues) -> Options:
        names = [field.name for field in fields(cls)]
        if unknown := values.keys() - names:
            way_out = _INSTEAD.get(min(unknown), f"there are {', '.join(names)}")
            raise UsageError(f"there is no option {min(unknown)}; {way_out}")
        return cls(**values)

    def _check_integer(self, name: str, least: int) -> None:
        object.__setattr__(self, name, check_count(name, getattr(self, name), least))

    def _check_real(self, name: str, words: str, is_allowed: Callable[[float], bool]) -> None:
        given = getattr(self, name)
        try:
            value = float(given) if isinstance(given, Real) else math.nan
        except OverflowError:
            value = math.inf
        if not (math.isfinite(value) and is_allowed(value)):
            raise UsageError(f"{name} must be {words}, not {brief(given)}")
        object.__setattr__(self, name, value)

    def _check_flag(self, name: str) -> None:
        value = getattr(self, name)
        if not isinstance(value, Hashable) or value not in (True, False):
            raise UsageError(f"{name} must be True or False, not {value!r}")


def check_count(name: str, value: Any, least: int) -> int:
    """A seed or a length often comes from NumPy."""
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise UsageError(f"{name} must be an integer of {least} or more, not {value!r}")
    return int(value)
