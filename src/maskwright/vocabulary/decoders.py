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
    joined = drops_space = False
    ambiguous: list[int] = []
    for step in _steps(decoder):
        kind = step["type"]
        if kind == "Fuse":
            joined = True
        elif kind == "Strip":
            if (step["start"], step["stop"]) != (0, 0):
                if drops_space or not (joined and _strips_one_leading_space(step)):
                    raise cannot_model(
                        "its Strip decoder removes more than one space at the start of the text"
                    )
                drops_space = True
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
            if drops_space and " " in old:
                raise cannot_model("its Replace decoder changes spaces after the first is dropped")
            decoded = [piece.replace(old, new) for piece in _still_text(decoded, kind)]
        elif kind == "Metaspace":
            marked = _still_text(decoded, kind)
            mark = step["replacement"]
            if step["prepend_scheme"] != "never":
                drops_space = True
                # All marks are taken from the first token, so these have two spellings.
                ambiguous += [token for token, piece in enumerate(marked) if mark in piece[1:]]
            decoded = [piece.replace(mark, " ") for piece in marked]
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


def _strips_one_leading_space(strip: dict[str, Any]) -> bool:
    return (strip["content"], strip["start"], strip["stop"]) == (" ", 1, 0)
