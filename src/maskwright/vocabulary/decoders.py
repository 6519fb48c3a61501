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
            decoded = _metaspace(_still_text(decoded, kind), step)
        else:
            raise cannot_model(f"its decoder has a step of an unknown kind, {step}")
    return [(piece.encode() if isinstance(piece, str) else piece) or None for piece in decoded]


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


def _metaspace(pieces: list[str], step: dict[str, Any]) -> list[str]:
    mark = step["replacement"]
    if step["prepend_scheme"] != "never":
        # The first token loses all of its marks and keeps its plain spaces. A piece for which that
        # is not "one leading space" would spell two texts, so it is left out.
        pieces = ["" if mark in piece[1:] or piece[:1] == " " else piece for piece in pieces]
    return [piece.replace(mark, " ") for piece in pieces]
