"""Each token's bytes, the special and stop tokens, and the logits' width."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping, Sequence

from .. import _core


class Vocabulary:
    """Made once for a model, by one of the `from_` methods."""

    def __init__(
        self,
        tokens: Sequence[bytes | None],
        *,
        size: int,
        stop_tokens: Iterable[int],
        special_tokens: Mapping[str, int],
        leading_space: bool,
        encode: Callable[[str], list[int]] | None,
    ) -> None:
        # None for a token that never matches text; padded to `size`.
        self._tokens = [*tokens, *[None] * (size - len(tokens))]
        self.size = size
        self.stop_tokens = tuple(stop_tokens)
        self.special_tokens = dict(special_tokens)
        self.leading_space = leading_space
        # The tokenizer's own tokens for text in mid-sequence: no special tokens, no added space.
        self._encode = encode
        self._core = _core.Vocabulary(self._tokens, size)

    @classmethod
    def from_bytes(
        cls,
        tokens: Sequence[bytes | None],
        *,
        size: int | None = None,
        stop_tokens: Iterable[int] | None = None,
        special_tokens: Mapping[str, int] | None = None,
        leading_space: bool = False,
    ) -> Vocabulary:
        return cls(
            tokens,
            size=size or len(tokens),
            stop_tokens=stop_tokens or (),
            special_tokens=special_tokens or {},
            leading_space=leading_space,
            encode=None,
        )
