"""Prompt healing: the model writes a prompt's last tokens again, together with what follows.

A prompt that ends in `http:` has been split where the model never saw a split, since `://` is one
token. So the tokens that a longer one could span are taken off the prompt, and their text is put
in front of the constraint.
"""

from __future__ import annotations

from contextlib import suppress
from typing import NamedTuple

from ..constraint import Constraint
from ..ir.program import Builder
from ..vocabulary import Vocabulary

_MOST_TOKENS = 4


class Healing(NamedTuple):
    removed: int
    """How many tokens come off the prompt."""
    text: str
    """What they spelled. The model's output begins with it."""
    constraint: Constraint
    allows_space: bool
    """Whether one space, which is no part of the answer, may follow `text`."""


def heal(tokens: list[int], constraint: Constraint, vocabulary: Vocabulary) -> Healing | None:
    """None if no token could reach across the prompt's end."""
    removed, text = _open_end(tokens, vocabulary)
    if not removed:
        return None
    # If the answer itself may begin with a space, that space is the answer's.
    allows_space = not text[-1].isspace() and constraint.explain(" ").position == 0
    builder = Builder(constraint._limits)
    beginning = builder.literals([text, text + " "] if allows_space else [text])
    whole = builder.sequence([beginning, builder.embed(constraint._program)])
    healed = Constraint(builder.finish(whole), constraint._limits)
    return Healing(removed, text, healed, allows_space)


def _open_end(tokens: list[int], vocabulary: Vocabulary) -> tuple[int, str]:
    """The most final tokens whose text is whole characters and begins a longer token."""
    found = (0, "")
    tail = b""
    for count in range(1, min(_MOST_TOKENS, len(tokens) - 1) + 1):
        piece = vocabulary._tokens[tokens[-count]]
        if not piece:
            break
        tail = piece + tail
        if any(token and token.startswith(tail) and token != tail for token in vocabulary._tokens):
            with suppress(UnicodeDecodeError):
                found = (count, tail.decode())
    return found
