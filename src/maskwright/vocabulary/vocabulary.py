"""Each token's bytes, the special and stop tokens, and the logits' width."""

from __future__ import annotations

import hashlib
import os
import pickle
import uuid
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from types import MappingProxyType
from typing import Any
from weakref import WeakValueDictionary

from .. import _core
from ..errors import UsageError
from ..stored import Fields, Storable
from .encoder import MidTextEncoder
from .gguf import read_gguf
from .huggingface import read_tokenizers, read_transformers
from .llama_cpp import read_llama_cpp
from .mistral import read_mistral
from .sentencepiece import read_sentencepiece
from .sources import wrong_source
from .table import Encode, SpecialTokens, Table, Tokens, with_options
from .tiktoken import read_tiktoken


@dataclass(frozen=True, init=False, repr=False, eq=False)
class Vocabulary(Storable, kind="vocabulary"):
    """The bytes of each of a model's tokens, which a constraint needs to make masks.

    Make it once with a `from_` method. It is immutable, thread-safe and picklable.

    Every loader takes the same options. `size` is the width of the model's logits. `stop_tokens`,
    by id or by name, replaces the tokenizer's own. `special_tokens` makes more tokens control
    tokens, which never match text: give ids or names, or a mapping from new names to ids.
    """

    size: int
    """The width of the logits."""
    stop_tokens: tuple[int, ...]
    """The ids that end a sequence."""
    special_tokens: Mapping[str, int]
    """Each control token's id, by its name."""
    leading_space: bool
    """Whether the tokenizer's decoder drops one space from the start of a text."""
    # None for a token that never matches text; padded to `size`.
    _tokens: tuple[bytes | None, ...]
    # The tokenizer's own tokens for text in mid-sequence: no special tokens, no added space.
    _encode: Encode | None
    _core: _core.Vocabulary
    _names: Mapping[int, bytes]
    _table: Table

    def __init__(self, table: Table) -> None:
        if not isinstance(table, Table):
            raise UsageError(
                "a Vocabulary is made by a loader, such as Vocabulary.from_transformers(tokenizer)"
            )
        tokens = tuple(table.tokens)
        vars(self).update(
            size=len(tokens),
            stop_tokens=tuple(table.stop_tokens),
            special_tokens=MappingProxyType(table.special_tokens),
            leading_space=table.leading_space,
            _tokens=tokens,
            _encode=table.encode and MidTextEncoder(table.encode, tokens),
            _core=_core.Vocabulary(table.tokens, len(tokens)),
            _names={
                token: name.encode(errors="replace") for name, token in table.special_tokens.items()
            },
            _table=table,
        )

    @classmethod
    def from_transformers(
        cls,
        tokenizer: Any,
        *,
        size: int | None = None,
        stop_tokens: Tokens | None = None,
        special_tokens: SpecialTokens | None = None,
    ) -> Vocabulary:
        """From a tokenizer of `transformers`. The stop token is its `eos_token`."""
        return cls(with_options(read_transformers(tokenizer), size, stop_tokens, special_tokens))

    @classmethod
    def from_tokenizers(
        cls,
        tokenizer: Any,
        *,
        size: int | None = None,
        stop_tokens: Tokens | None = None,
        special_tokens: SpecialTokens | None = None,
    ) -> Vocabulary:
        """From a `tokenizers.Tokenizer`, or the path of a `tokenizer.json`."""
        return cls(with_options(read_tokenizers(tokenizer), size, stop_tokens, special_tokens))

    @classmethod
    def from_tiktoken(
        cls,
        encoding: Any,
        *,
        size: int | None = None,
        stop_tokens: Tokens | None = None,
        special_tokens: SpecialTokens | None = None,
    ) -> Vocabulary:
        """From a `tiktoken.Encoding`."""
        return cls(with_options(read_tiktoken(encoding), size, stop_tokens, special_tokens))

    @classmethod
    def from_sentencepiece(
        cls,
        model: Any,
        *,
        size: int | None = None,
        stop_tokens: Tokens | None = None,
        special_tokens: SpecialTokens | None = None,
    ) -> Vocabulary:
        """From a `SentencePieceProcessor`, or the path of its model."""
        return cls(with_options(read_sentencepiece(model), size, stop_tokens, special_tokens))

    @classmethod
    def from_mistral(
        cls,
        tokenizer: Any,
        *,
        size: int | None = None,
        stop_tokens: Tokens | None = None,
        special_tokens: SpecialTokens | None = None,
    ) -> Vocabulary:
        """From a tokenizer of `mistral-common`, or the path of its file."""
        return cls(with_options(read_mistral(tokenizer), size, stop_tokens, special_tokens))

    @classmethod
    def from_gguf(
        cls,
        path: str | os.PathLike[str],
        *,
        size: int | None = None,
        stop_tokens: Tokens | None = None,
        special_tokens: SpecialTokens | None = None,
    ) -> Vocabulary:
        """From a GGUF file, of which only the head is read. Needs no other package."""
        return cls(with_options(read_gguf(path), size, stop_tokens, special_tokens))

    @classmethod
    def from_llama_cpp(
        cls,
        llama: Any,
        *,
        size: int | None = None,
        stop_tokens: Tokens | None = None,
        special_tokens: SpecialTokens | None = None,
    ) -> Vocabulary:
        """From a `llama_cpp.Llama`. The stop tokens are all that end generation in llama.cpp."""
        return cls(with_options(read_llama_cpp(llama), size, stop_tokens, special_tokens))

    @classmethod
    def from_bytes(
        cls,
        tokens: Iterable[bytes | None],
        *,
        size: int | None = None,
        stop_tokens: Tokens | None = None,
        special_tokens: SpecialTokens | None = None,
        leading_space: bool = False,
    ) -> Vocabulary:
        """From each token's bytes in the order of the ids; `None` for one that is not text.

        `leading_space` says that the decoder drops one space from the start of a text.
        """
        table = Table(_checked_tokens(tokens), leading_space=bool(leading_space))
        return cls(with_options(table, size, stop_tokens, special_tokens))

    def _text(self, token_ids: Iterable[int], leading_space: bool) -> bytes:
        """What the ids spell, with control tokens as their names."""
        text = b"".join(self._tokens[token] or self._names.get(token, b"") for token in token_ids)
        return text.removeprefix(b" ") if leading_space else text

    def __repr__(self) -> str:
        return f"<Vocabulary of {self.size:,} tokens, stop tokens {list(self.stop_tokens)}>"

    def _stored_fields(self) -> Fields:
        return {
            "tokens": self._tokens,
            "special_tokens": dict(self.special_tokens),
            "stop_tokens": self.stop_tokens,
            "leading_space": self.leading_space,
            "encoder": self._table.encode,
            "encoder_digest": self._encoder_digest,
            "chat_template": self._table.chat_template,
        }

    @classmethod
    def _from_stored(cls, fields: Fields) -> Vocabulary:
        """Building one takes up to a second, and every compiled constraint's pickle holds one."""
        tokens, special, stops = fields["tokens"], fields["special_tokens"], fields["stop_tokens"]
        leading_space, digest = fields["leading_space"], fields["encoder_digest"]
        template = fields.get("chat_template")
        key = tokens, tuple(special.items()), stops, leading_space, digest, template
        vocabulary = _UNPICKLED.get(key)
        if vocabulary is None:
            table = Table(tokens, special, stops, leading_space, fields["encoder"], None, template)
            vocabulary = Vocabulary(table)
            vars(vocabulary)["_encoder_digest"] = digest
            vocabulary = _UNPICKLED.setdefault(key, vocabulary)
        return vocabulary

    @cached_property
    def _encoder_digest(self) -> bytes:
        """Equal tokens do not make equal encoders: the merges may differ."""
        try:
            return hashlib.sha256(pickle.dumps(self._table.encode, protocol=4)).digest()
        # Another pickler, such as cloudpickle, may manage it. It then equals only its own copies.
        except (pickle.PicklingError, AttributeError, TypeError):
            return uuid.uuid4().bytes


_UNPICKLED: WeakValueDictionary[Hashable, Vocabulary] = WeakValueDictionary()


def _checked_tokens(tokens: Iterable[bytes | None]) -> list[bytes | None]:
    if isinstance(tokens, str | bytes | Mapping) or not isinstance(tokens, Iterable):
        raise wrong_source("from_bytes", "a list with each token's bytes", tokens)
    listed = list(tokens)
    for token, text in enumerate(listed):
        if text is not None and not isinstance(text, bytes):
            raise UsageError(f"token {token} must be bytes or None, not {type(text).__name__}")
    if not any(listed):
        raise UsageError("no token has any bytes; give the bytes of each token that is text")
    return [text or None for text in listed]
