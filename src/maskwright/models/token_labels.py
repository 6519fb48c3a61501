"""Names for tokens that people can read, even where a token holds only part of a character."""

from __future__ import annotations

import codecs
from collections.abc import Sequence
from itertools import groupby

from ..vocabulary import Vocabulary

_LONGEST_CHARACTER = 4


def token_labels(tokens: Sequence[int], vocabulary: Vocabulary) -> list[str]:
    """A character that takes three tokens shows in them as `🐈(1/3)`, `🐈(2/3)` and `🐈(3/3)`."""
    pieces = [vocabulary._text([token], False) for token in tokens]
    owner_of_byte = [place for place, piece in enumerate(pieces) for _ in piece]
    labels = [""] * len(tokens)
    offset = 0
    for character in b"".join(pieces).decode(errors="surrogateescape"):
        length = len(character.encode(errors="surrogateescape"))
        owners = [place for place, _ in groupby(owner_of_byte[offset : offset + length])]
        offset += length
        for part, place in enumerate(owners, 1):
            labels[place] += visible(character)
            if len(owners) > 1:
                labels[place] += f"({part}/{len(owners)})"
    return [label or _by_id(token) for label, token in zip(labels, tokens, strict=True)]


def candidate_label(token: int, before: Sequence[int], vocabulary: Vocabulary) -> str:
    """A token that was not written shows the character that it would finish, or else its bytes."""
    piece = vocabulary._text([token], False)
    decoder = codecs.getincrementaldecoder("utf-8")("surrogateescape")
    decoder.decode(vocabulary._text(before[-_LONGEST_CHARACTER:], False))
    if piece and piece[0] & 0xC0 == 0x80:
        piece = decoder.getstate()[0] + piece
    return visible(piece.decode(errors="surrogateescape")) or _by_id(token)


def visible(text: str) -> str:
    """Spells out what would not show, or would steer a terminal or the direction of the text."""
    return "".join(map(_visible_character, text))


def _visible_character(character: str) -> str:
    if character.isprintable():
        return character
    if "\udc80" <= character <= "\udcff":
        return f"\\x{ord(character) - 0xDC00:02x}"
    return repr(character)[1:-1]


def _by_id(token: int) -> str:
    return f"<token {token}>"
