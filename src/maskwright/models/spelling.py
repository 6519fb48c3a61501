"""The tokens in which a model would write a text."""

from __future__ import annotations

from ..vocabulary import Vocabulary


def spell(text: str, vocabulary: Vocabulary) -> list[int] | None:
    """The tokenizer's tokens or, if it changes the text, the fewest that spell it."""
    if vocabulary._encode is not None:
        tokens = vocabulary._encode(text)
        pieces = [vocabulary._tokens[token] or b"" for token in tokens]
        if all(pieces) and b"".join(pieces) == text.encode():
            return tokens
    return vocabulary._core.fewest_tokens(text.encode())
