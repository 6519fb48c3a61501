"""Makes a tokenizer encode text as it would in the middle of a sequence."""

from __future__ import annotations

from collections.abc import Sequence

from .table import Encode

# A private-use character, which no token joins to the text after it.
_ANCHOR = "\ue000"


class MidTextEncoder:
    """Where the tokenizer puts a space before a text, an anchor takes it and is then cut off."""

    def __init__(self, encode: Encode, tokens: Sequence[bytes | None]) -> None:
        self._encode = encode
        self._size = len(tokens)
        self._anchor: list[int] = []
        if b"".join(tokens[token] or b"" for token in self("a")).startswith(b" "):
            self._anchor = self(_ANCHOR)

    def __call__(self, text: str) -> list[int]:
        """The tokens may not spell the text: a tokenizer may normalise it, or lack a character."""
        tokens = self._encode(_ANCHOR + text if self._anchor else text)
        return [token for token in tokens[len(self._anchor) :] if token < self._size]
