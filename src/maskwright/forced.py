"""Spells the text that must come next in the tokenizer's own tokens."""

from __future__ import annotations

import codecs
from typing import TYPE_CHECKING

from . import _core

if TYPE_CHECKING:
    from .vocabulary import Vocabulary

# Tokenizers split a text by what stands before it, so this many earlier tokens are encoded too.
_CONTEXT_TOKENS = 4


def forced_tokens(matcher: _core.Matcher, vocabulary: Vocabulary) -> list[int]:
    forced = matcher._forced_bytes()
    if not forced:
        return []
    tokens = _encode_after(matcher._tokens(_CONTEXT_TOKENS), forced, vocabulary)

    kept = matcher._count_forced(tokens)
    offset = 0
    for index, token in enumerate(tokens[:kept]):
        if matcher._can_span(forced[offset:]):
            return tokens[:index]
        offset += len(vocabulary._tokens[token] or b"")
    return tokens[:kept]


def _encode_after(context: list[int], forced: bytes, vocabulary: Vocabulary) -> list[int]:
    """Tokens for the whole characters of `forced`, after as much context as keeps its boundary."""
    if vocabulary._encode is not None:
        for start in range(len(context) + 1):
            before = b"".join(vocabulary._tokens[token] or b"" for token in context[start:])
            try:
                text = codecs.getincrementaldecoder("utf-8")().decode(before + forced)
            except UnicodeDecodeError:
                continue
            tokens = _tokens_after(before, text, vocabulary._encode(text), vocabulary)
            if tokens is not None:
                return tokens
    return vocabulary._core.fewest_tokens(forced) or []


def _tokens_after(
    before: bytes, text: str, tokens: list[int], vocabulary: Vocabulary
) -> list[int] | None:
    """None if the tokenizer changed the text, or put a token across the end of `before`."""
    pieces = [vocabulary._tokens[token] or b"" for token in tokens]
    if not all(pieces) or b"".join(pieces) != text.encode():
        return None
    offset = 0
    for index, piece in enumerate(pieces):
        if offset == len(before):
            return tokens[index:]
        offset += len(piece)
    return None
