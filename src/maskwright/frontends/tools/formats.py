"""How a model writes tool calls, as data.

lead  opening  call (separator call)...  closing
lead  before_text TEXT after_text
lead  before_text TEXT bridge  call (separator call)...  closing
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto
from typing import TypeAlias

from ...templates.thinking import Thinking
from ..structural_tag.notations import Notation


class Slot(Enum):
    """What varies in a call. The value stands for it where a model is shown the format."""

    NAME = "NAME"
    QUOTED_NAME = '"NAME"'
    NAME_AGAIN = "NAME again"
    ARGUMENTS = "ARGUMENTS"
    ID = "ID"
    NINE_CHARACTER_ID = "CALLID001"
    NUMBER = "0"
    """The call's place among the others. Any number is taken."""
    GAP = ""
    """Up to two spaces or line breaks."""


class Either:
    """Any one of the options, each a piece or several in a row. The first is the usual one."""

    def __init__(self, *options: Piece | Pieces) -> None:
        self.options = [each if isinstance(each, tuple) else (each,) for each in options]


Piece: TypeAlias = str | Slot | Either
"""In a text, a control token's name stands for the token."""
Pieces: TypeAlias = tuple[Piece, ...]


class Prose(Enum):
    """Where free text may stand when the model is free not to call a tool."""

    AROUND = auto()
    BEFORE = auto()
    INSTEAD = auto()


@dataclass(frozen=True, kw_only=True)
class Format:
    lead: Pieces = ()
    opening: Pieces = ()
    call: Pieces
    separator: Pieces | None = ()
    """None if a reply has room for only one call."""
    closing: Pieces = ()
    notation: Notation | None = None
    """None for JSON."""
    sorts_keys: bool = False
    """The model has seen arguments in alphabetical order, whatever their schema's."""

    prose: Prose = Prose.BEFORE
    triggers: tuple[str, ...] = ()
    """Free text cannot hold these."""
    lookalike: str = ""
    """Nor can it begin with this."""
    before_text: Pieces = ()
    after_text: Pieces = ()
    bridge: Pieces | None = None
    """Stands for `opening` after text, if it differs."""
    thinking: Thinking | None = None

    def sample_call(self) -> str:
        """To show a model how a call is written."""
        arguments = "{...}" if self.notation is None else self.notation.sample_arguments()
        shown = {Slot.NAME: "...", Slot.NAME_AGAIN: "...", Slot.QUOTED_NAME: '"..."'}
        pieces = (*self.opening, *self.call, *self.closing)
        return _usual(pieces, shown | {Slot.ARGUMENTS: arguments}).strip()


def _usual(pieces: Pieces, shown: dict[Slot, str]) -> str:
    texts = []
    for piece in pieces:
        if isinstance(piece, Either):
            texts.append(_usual(piece.options[0], shown))
        else:
            texts.append(piece if isinstance(piece, str) else shown.get(piece, piece.value))
    return "".join(texts)
