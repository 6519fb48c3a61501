"""What comes of one row."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, TypeVar

from ..constraint import Constraint
from ..errors import OutputError

if TYPE_CHECKING:
    import typing_extensions

    # With a default, a bare `Result` stays a whole type.
    Value = typing_extensions.TypeVar("Value", covariant=True, default=typing_extensions.Any)
else:
    Value = TypeVar("Value", covariant=True)


@dataclass(frozen=True)
class FieldResult:
    """How far to trust one value within an answer. `Result.fields` has one for each."""

    probability: float
    """How likely the model found this value, before any mask. It is low where one overrode it."""
    budget_changed: bool
    """Whether `max_tokens` changed this value."""


@dataclass(frozen=True)
class Result(Generic[Value]):
    """An answer with its text and confidence, as `Model.run` and `Model.map` give it."""

    value: Value
    """An instance of the type, the parsed JSON or the text. None if there is an `error`."""
    text: str
    """What the model wrote, before it was parsed."""
    tokens: list[int] = field(repr=False)
    """The ids of what the model wrote, without the stop token."""
    reasoning: str | None
    """The thinking before the answer, if the constraint has a section for it, or the draft."""
    budget_changed: bool
    """Whether the model would have written something else but for `max_tokens`."""
    index: int = field(default=0, compare=False)
    """The prompt's place among those of its call."""
    error: Exception | None = None
    """Why this row has no value. Only `map` gives such results; other methods raise."""
    logprob: float | None = field(default=None, compare=False)
    """The model's own log-probability of the whole answer and of its ending there."""
    fields: Mapping[str, FieldResult] = field(default_factory=dict, compare=False, repr=False)
    """How far to trust each value, by JSON pointer, such as "/total". The whole answer is ""."""
    reasoning_cut: bool = field(default=False, kw_only=True)
    """Whether the thinking used all the `max_tokens` of `reasoning`, and so had to end."""
    places: Mapping[str, tuple[int, int]] = field(
        default_factory=dict, compare=False, repr=False, kw_only=True
    )
    """For a `Source`: each string's start and end in that text, by JSON pointer, if it is there."""
    _warning: str | None = field(default=None, compare=False, repr=False)
    """What the budget did, in words that follow "the answer was"."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle from before `fields` and `places` lacks them."""
        vars(self).update({"fields": {}, "places": {}, **state})


def result_of(
    text: str, tokens: list[int], constraint: Constraint | None, warning: str | None
) -> Result[Any]:
    """For a valid text. There is a `warning` if the budget changed it."""
    try:
        value, thinking = constraint._parse_with_thinking(text) if constraint else (text, None)
    except OutputError as error:
        if warning is not None:
            error.budget_changed = True
            error.cause += f"\nThe answer had been {warning}."
        raise
    return Result(value, text, tokens, thinking, warning is not None, _warning=warning)
