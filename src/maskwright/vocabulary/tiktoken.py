"""Reads a tiktoken encoding, which knows each token's bytes itself."""

from __future__ import annotations

from contextlib import suppress
from typing import Any

from .pieces import usual_stop_tokens
from .sources import wrong_source
from .table import Table


def read_tiktoken(encoding: Any) -> Table:
    if not hasattr(encoding, "decode_single_token_bytes"):
        raise wrong_source("from_tiktoken", "a tiktoken.Encoding", encoding)
    tokens: list[bytes | None] = [None] * encoding.n_vocab
    for token in range(encoding.n_vocab):
        with suppress(KeyError):  # Ids have gaps.
            tokens[token] = encoding.decode_single_token_bytes(token)
    # `encode_single_token` would prefer an ordinary token that has the same bytes.
    special = {
        name: encoding.encode(name, allowed_special={name}, disallowed_special=())[0]
        for name in sorted(encoding.special_tokens_set)
    }
    for token in special.values():
        tokens[token] = None
    return Table(tokens, special, usual_stop_tokens(special), encode=encoding.encode_ordinary)
