"""Every error that Maskwright raises. A message names the place, the cause and the way out."""

from __future__ import annotations

import reprlib
from collections.abc import Sequence
from typing import Any


class _Brief(reprlib.Repr):
    def __init__(self) -> None:
        super().__init__()
        self.maxlevel = 2
        self.maxstring = 80

    def repr_int(self, x: int, level: int) -> str:
        # Python refuses to write out an integer of thousands of digits.
        return "a huge integer" if x.bit_length() > 200 else super().repr_int(x, level)


brief = _Brief().repr
"""A short form of any value, however large or deep, for a message."""


class MaskwrightError(Exception):
    """The base of all of Maskwright's errors."""

    index: int | None = None
    """The row at fault, if the call was for a list of prompts."""
    results: Sequence[Any] = ()
    """The `Result` of each row of that list that had finished."""

    def __str__(self) -> str:
        return self._describe() if self.index is None else f"row {self.index}: {self._describe()}"

    def _describe(self) -> str:
        return super().__str__()


class _Placed:
    """`place` is a JSON pointer, or a line and column."""

    def __init__(self, cause: str, place: str | None = None) -> None:
        self.args = cause, place
        """As in any exception: what it was made from."""
        self.cause = cause
        """What is wrong, and the way out."""
        self.place = place
        """Where: a JSON pointer, or a line and column. None if it is the whole."""

    def _describe(self) -> str:
        return f"{self.place}: {self.cause}" if self.place else self.cause


class ConstraintError(_Placed, MaskwrightError, ValueError):
    """A constraint is malformed. `place` is a JSON pointer, or a line and column."""


class UnsupportedError(ConstraintError):
    """A constraint uses a feature that cannot be enforced."""


class UnsatisfiableError(ConstraintError):
    """No text is valid, or none that the vocabulary can spell."""


class LimitError(MaskwrightError):
    """A constraint or a text cost more than `Limits` allows. `limit` names the field."""

    def __init__(self, limit: str, cause: str) -> None:
        super().__init__(limit, cause)
        self.limit = limit
        """The name of the field of `Limits` to raise."""
        self.cause = cause
        """What cost too much."""

    def _describe(self) -> str:
        return f"{self.cause}; simplify the constraint or raise Limits.{self.limit}"


class VocabularyError(MaskwrightError, ValueError):
    """A tokenizer cannot be used, as when a token's text depends on its neighbours."""


class UsageError(MaskwrightError, ValueError):
    """A call had a wrong argument. Nothing was changed."""


class BudgetError(MaskwrightError, ValueError):
    """No valid text was found within `max_tokens`; `needed` tokens would do."""

    def __init__(self, max_tokens: int, needed: int) -> None:
        super().__init__(max_tokens, needed)
        self.max_tokens = max_tokens
        """The budget that was given."""
        self.needed = needed
        """A budget that is enough for the shortest answer found."""

    def _describe(self) -> str:
        return (
            f"max_tokens={self.max_tokens} is too small for this constraint; "
            f"allow at least {self.needed} tokens"
        )


class OutputError(MaskwrightError):
    """The model's output, kept in `text`, cannot be returned as a value."""

    budget_changed = False
    """Whether the model would have written something else but for `max_tokens`."""

    def __init__(self, cause: str, text: str) -> None:
        super().__init__(cause, text)
        self.cause = cause
        """Why there is no value."""
        self.text = text
        """What the model wrote."""

    def _describe(self) -> str:
        return self.cause


class TruncatedError(OutputError):
    """`max_tokens` cut the output off before it was valid."""

    budget_changed = True
    """Always true."""


class ConstraintWarning(_Placed, UserWarning):
    """A constraint was made, but part of its source is unlikely to mean what was meant."""

    def __str__(self) -> str:
        return self._describe()


class ServerError(MaskwrightError):
    """A server could not be reached, or failed. `status` is its HTTP status, if it gave one."""

    def __init__(self, cause: str, status: int | None = None) -> None:
        super().__init__(cause, status)
        self.cause = cause
        """What went wrong."""
        self.status = status
        """The HTTP status, or None if no reply came."""

    def _describe(self) -> str:
        return self.cause


class BudgetWarning(UserWarning):
    """The answer was closed early so that it would fit in `max_tokens`."""


class PromptWarning(UserWarning):
    """The chat template made a prompt that is unlikely to be what the caller meant."""
