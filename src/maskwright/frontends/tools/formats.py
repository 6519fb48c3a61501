"""How each model family writes tool calls.

opening  before_name NAME after_name [id] before_arguments ARGUMENTS [id] after_arguments
(separator, and another call)...  closing
"""

from __future__ import annotations

from dataclasses import dataclass
from enum import Enum, auto

Pieces = tuple[str | tuple[str, ...], ...]
"""Fixed texts in a row. A tuple is a choice. A control token's name stands for the token."""


class Prose(Enum):
    """Where free text may stand when the model is free not to call a tool."""

    AROUND = auto()
    BEFORE = auto()
    INSTEAD = auto()


@dataclass(frozen=True, kw_only=True)
class Format:
    trigger: str
    """Free text cannot hold this marker."""
    prose: Prose
    opening: Pieces = ()
    before_name: Pieces
    quoted_name: bool = True
    id_after_name: tuple[str, str] | None = None
    """What stands on either side of an optional call id."""
    before_arguments: Pieces
    id_after_arguments: tuple[str, str] | None = None
    after_arguments: Pieces
    separator: Pieces
    closing: Pieces = ()

    def sample_call(self) -> str:
        """To show a model how a call is written."""
        name = '"..."' if self.quoted_name else "..."
        call = (*self.before_name, name, *self.before_arguments, "{...}", *self.after_arguments)
        return "".join(spellings(piece)[0] for piece in (*self.opening, *call, *self.closing))


ID_LENGTH = 9
"""Mistral's call ids are exactly this many ASCII letters and digits."""

FORMATS = {
    "hermes": Format(
        trigger="<tool_call>",
        prose=Prose.AROUND,
        before_name=("<tool_call>", ("\n", ""), '{"name": '),
        before_arguments=(', "arguments": ',),
        after_arguments=("}", ("\n", ""), "</tool_call>"),
        separator=(("\n", ""),),
    ),
    "llama3": Format(
        trigger="<|python_tag|>",
        prose=Prose.INSTEAD,
        opening=(("<|python_tag|>", ""),),
        before_name=(('{"name": ', '{"type": "function", "name": '),),
        before_arguments=(', "parameters": ',),
        after_arguments=("}",),
        separator=(("; ", ";", "\n", ""),),
    ),
    "mistral": Format(
        trigger="[TOOL_CALLS]",
        prose=Prose.BEFORE,
        opening=("[TOOL_CALLS]", (" [", "[")),
        before_name=('{"name": ',),
        before_arguments=(', "arguments": ',),
        id_after_arguments=(', "id": "', '"'),
        after_arguments=("}",),
        separator=(", ",),
        closing=("]",),
    ),
    "mistral-v11": Format(
        trigger="[TOOL_CALLS]",
        prose=Prose.BEFORE,
        before_name=("[TOOL_CALLS]",),
        quoted_name=False,
        id_after_name=("[CALL_ID]", ""),
        before_arguments=("[ARGS]",),
        after_arguments=(),
        separator=(),
    ),
}
FORMATS["qwen"] = FORMATS["hermes"]


def spellings(piece: str | tuple[str, ...]) -> tuple[str, ...]:
    return (piece,) if isinstance(piece, str) else piece
