"""Encodes text with the model of a `tokenizers.Tokenizer`."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ..stored import Fields, Storable
from .sources import require


class BackendEncoder(Storable, kind="tokenizers_encoder"):
    """Shares the tokenizer's model, but not its special tokens, padding or truncation."""

    def __init__(self, tokenizer: Any, true_ids: Mapping[int, int]) -> None:
        """The tokenizer may be JSON text. That is parsed on first use, which never comes if an
        equal vocabulary has been unpickled before."""
        self._tokenizer = tokenizer
        self._true_ids = true_ids

    @classmethod
    def sharing(cls, backend: Any, added: Mapping[int, Any]) -> BackendEncoder:
        tokenizer = type(backend)(backend.model)
        for part in ("normalizer", "pre_tokenizer"):
            if getattr(backend, part) is not None:
                setattr(tokenizer, part, getattr(backend, part))
        ordinary = {number: token for number, token in added.items() if not token.special}
        tokenizer.add_tokens(list(ordinary.values()))
        true_ids = {
            tokenizer.token_to_id(token.content): number for number, token in ordinary.items()
        }
        return cls(tokenizer, true_ids)

    def __call__(self, text: str) -> list[int]:
        if isinstance(self._tokenizer, str):
            self._tokenizer = require("tokenizers", "tokenizers").Tokenizer.from_str(
                self._tokenizer
            )
        try:
            tokens = self._tokenizer.encode(text).ids
        except Exception as error:
            # A model with no token for the unknown fails on it, and `tokenizers` has no class for
            # that error. Any other is a fault, which must not pass for text that has no tokens.
            if type(error) is not Exception or "unk" not in str(error).lower():
                raise
            return []
        return [self._true_ids.get(token, token) for token in tokens]

    def _stored_fields(self) -> Fields:
        tokenizer = self._tokenizer
        text = tokenizer if isinstance(tokenizer, str) else tokenizer.to_str()
        return {"tokenizer": text, "ids": sorted(self._true_ids.items())}

    @classmethod
    def _from_stored(cls, fields: Fields) -> BackendEncoder:
        return cls(fields["tokenizer"], dict(fields["ids"]))
