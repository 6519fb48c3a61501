"""Turns a decoder of the `tokenizers` library into each token's bytes, step by step.

A step that treats each piece alone has an exact counterpart here. A step that looks at a token's
neighbours has none, except for dropping one space at the start of the text.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from .pieces import byte_level_bytes, fallback_byte
from .verify import cannot_model

_REFUSED = {
    "WordPiece": "WordPiece puts spaces between words by a rule of its own",
    "BPEDecoder": "its end-of-word suffix is a space, except in the last token",
    "CTC": "CTC decoding merges repeated tokens",
}


def decode_pieces(pieces: Sequence[str], decoder: dict[str, Any] | None) -> list[bytes | None]:
    """The bytes of each piece in the middle of a text. `decoder` is as in `tokenizer.json`."""
    if decoder is None:
        raise cannot_model("it has no decoder, so a space is put between all tokens")
    # A piece becomes bytes when no later step may change it.
    decoded: Sequence[str | bytes] = pieces
    joined = False
    ambiguous: list[int] = []
    for step in _steps(decoder):
        kind = step["type"]
        if kind == "Fuse":
            joined = True
        elif kind == "Strip":
            _check_strip(step, joined)
        elif kind in _REFUSED or joined:
            raise cannot_model(
                _REFUSED.get(kind, f"its {kind} decoder works on the text of several tokens")
            )
        elif kind == "ByteLevel":
            # A piece outside the alphabet, as added tokens often are, stands for itself.
            decoded = [byte_level_bytes(piece) or piece for piece in _still_text(decoded, kind)]
            joined = True
        elif kind == "ByteFallback":
            decoded = [fallback_byte(piece) or piece for piece in _still_text(decoded, kind)]
        elif kind == "Replace" and "String" in step["pattern"]:
            old, new = step["pattern"]["String"], step["content"]
            decoded = [piece.replace(old, new) for piece in _still_text(decoded, kind)]
        elif kind == "Metaspace":
            marked = _still_text(decoded, kind)
            ambiguous += _ambiguous_at_start(marked, step)
            decoded = [piece.replace(step["replacement"], " ") for piece in marked]
        else:
            raise cannot_model(f"its decoder has a step of an unknown kind, {step}")
    tokens = [(piece.encode() if isinstance(piece, str) else piece) or None for piece in decoded]
    for token in ambiguous:
        tokens[token] = None
    return tokens


def _steps(decoder: dict[str, Any]) -> Iterator[dict[str, Any]]:
    if decoder["type"] == "Sequence":
        for inner in decoder["decoders"]:
            yield from _steps(inner)
    else:
        yield decoder


def _still_text(decoded: Sequence[str | bytes], kind: str) -> list[str]:
    pieces = [piece for piece in decoded if isinstance(piece, str)]
    if len(pieces) < len(decoded):
        raise cannot_model(f"its {kind} decoder works on characters made of several byte tokens")
    return pieces


def _check_strip(step: dict[str, Any], joined: bool) -> None:
    counts = step["start"], step["stop"]
    if counts != (0, 0) and not (counts == (1, 0) and joined and step["content"] == " "):
        raise cannot_model("its Strip decoder removes more than one space at the start of the text")


def _ambiguous_at_start(pieces: list[str], metaspace: dict[str, Any]) -> list[int]:
    """Tokens that would spell one text at the start and another later, and so are left out.

    Metaspace takes all marks from the first token, but none of its plain spaces.
    """
    if metaspace["prepend_scheme"] == "never":
        return []
    mark = metaspace["replacement"]
    return [
        token
        for token, piece in enumerate(pieces)
        if mark in piece[1:] or piece.startswith((" ", "<0x20>"))
    ]
