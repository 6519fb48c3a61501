"""A text to take an answer from, as a prompt."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import KW_ONLY, dataclass
from io import IOBase
from os import PathLike
from typing import Any

from ..errors import UsageError, brief


@dataclass(frozen=True)
class Source:
    """A text to take the answer from. Give it to any method of `Model` in place of a prompt.

    The real prompt is then written for you, and each `Quote` in the output is a piece of `text`.
    """

    text: str
    """The document."""
    _: KW_ONLY
    instructions: str | None = None
    """A question, or what to look for."""
    examples: Sequence[tuple[str, Any]] = ()
    """Other texts, each with its right value."""

    def __post_init__(self) -> None:
        if not isinstance(self.text, str):
            way_out = "read the file" if isinstance(self.text, PathLike | IOBase) else "decode it"
            raise UsageError(f"a source is a str, not {type(self.text).__name__}; {way_out} first")
        if not isinstance(self.instructions, str | None):
            raise UsageError(f"instructions must be a str, not {brief(self.instructions)}")
        object.__setattr__(self, "examples", _pairs(self.examples))


def _pairs(examples: Any) -> tuple[tuple[str, Any], ...]:
    pairs = []
    for example in examples if isinstance(examples, Iterable) else [examples]:
        match example:
            case (str(text), value):
                pairs.append((text, value))
            case _:
                raise UsageError(
                    f"examples must be a list of (text, value) pairs; {brief(example)} is not one"
                )
    return tuple(pairs)
