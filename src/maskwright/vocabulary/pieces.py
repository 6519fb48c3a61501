"""The ways in which tokenizers write a token's bytes as a string, called a piece."""

from __future__ import annotations

import re
from collections.abc import Mapping

SPACE_MARK = "▁"

_BYTE_PIECE = re.compile(r"<0x([0-9A-Fa-f]{2})>")

# Names by which chat and base models commonly end a reply.
_STOP_NAMES = (
    "</s>",
    "<eos>",
    "<|endoftext|>",
    "<|end_of_text|>",
    "<｜end▁of▁sentence｜>",
    "<|im_end|>",
    "<|eot_id|>",
    "<|eom_id|>",
    "<|eot|>",
    "<|eom|>",
    "<end_of_turn>",
    "<turn|>",
    "<|tool_response>",
    "<|end|>",
    "<|return|>",
    "<|call|>",
)


def _byte_level_alphabet() -> dict[int, int]:
    """GPT-2's: a visible Latin-1 character is its own byte; the rest are moved up from U+0100."""
    hidden = [*range(0x21), *range(0x7F, 0xA1), 0xAD]
    # A hidden character itself is outside the alphabet, so it must not encode as Latin-1.
    return dict.fromkeys(hidden, 0xFFFD) | dict(enumerate(hidden, start=0x100))


_BYTE_LEVEL = _byte_level_alphabet()


def byte_level_bytes(piece: str) -> bytes | None:
    """None if the piece has a character outside the byte-level alphabet."""
    try:
        return piece.translate(_BYTE_LEVEL).encode("latin-1")
    except UnicodeEncodeError:
        return None


def fallback_byte(piece: str) -> bytes | None:
    """The byte that a piece like `<0x0A>` stands for; None for any other piece."""
    match = _BYTE_PIECE.fullmatch(piece)
    return bytes.fromhex(match[1]) if match else None


def unmarked_bytes(piece: str) -> bytes:
    return piece.replace(SPACE_MARK, " ").encode()


def usual_stop_tokens(special_tokens: Mapping[str, int]) -> list[int]:
    """For tokenizers that do not say which of their control tokens end a reply."""
    names = [name for name in _STOP_NAMES if name in special_tokens]
    if "<|return|>" in names and "<|end|>" in names:
        # In the Harmony format `<|end|>` closes the reasoning, and the reply goes on.
        names.remove("<|end|>")
    return [special_tokens[name] for name in names]
