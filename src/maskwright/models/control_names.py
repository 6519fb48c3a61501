"""Keeps a control token's name as letters, where it stands in data that goes into a prompt.

A tokenizer reads `<|im_end|>` as that token wherever it finds it, so a table's cell could end its
own message. A seam after the name's first character goes through any template with the text, and
the two sides of it are encoded apart.
"""

from __future__ import annotations

import re

from ..vocabulary import Vocabulary
from .backends.base import Backend

# A lone surrogate, which no valid text holds.
SEAM = "\udb7f"


def as_letters(data: str, vocabulary: Vocabulary) -> str:
    """For use in the prompt of a local model with this vocabulary."""
    names = _names_in(data, vocabulary)
    return re.sub(f"(?s)(?={names}).", rf"\g<0>{SEAM}", data) if names else data


def encode(text: str, backend: Backend, *, templated: bool) -> list[int]:
    first, *others = text.split(SEAM)
    if not others:
        return backend.encode(text, templated=templated)
    tokens = backend.encode(first, templated=True)
    before, after = ([], []) if templated else _added_around(tokens, first, backend)
    vocabulary = backend.vocabulary
    assert vocabulary._encode is not None
    for piece in others:
        # A tokenizer may put a space before a text, so it starts again only at a control token.
        names = _names_in(piece, vocabulary)
        end = found.start() if names and (found := re.search(names, piece)) else len(piece)
        tokens += vocabulary._encode(piece[:end])
        if piece[end:]:
            tokens += backend.encode(piece[end:], templated=True)
    return before + tokens + after


def _names_in(text: str, vocabulary: Vocabulary) -> str:
    """As a pattern, which is empty if there are none."""
    names = vocabulary.special_tokens
    return "|".join(re.escape(name) for name in names if len(name) > 1 and name in text)


def _added_around(bare: list[int], text: str, backend: Backend) -> tuple[list[int], list[int]]:
    """What the tokenizer puts before and after a plain text, whose own tokens are `bare`."""
    whole = backend.encode(text, templated=False)
    start = next(place for place in range(len(whole)) if whole[place:][: len(bare)] == bare)
    return whole[:start], whole[start + len(bare) :]
