"""Reads the tokenizers of `mistral-common`: Tekken, or SentencePiece for older models."""

from __future__ import annotations

from functools import partial
from typing import Any

from .sentencepiece import read_sentencepiece
from .sources import is_path, read_file, require, wrong_source
from .table import Table


def read_mistral(source: Any) -> Table:
    if is_path(source):
        module = require("mistral_common.tokens.tokenizers.mistral", "mistral-common")
        source = read_file(source, "a Mistral tokenizer", module.MistralTokenizer.from_file)
    tokenizer = getattr(source, "instruct_tokenizer", source)
    tokenizer = getattr(tokenizer, "tokenizer", tokenizer)
    if hasattr(tokenizer, "id_to_byte_piece"):
        return _read_tekken(tokenizer)
    if hasattr(tokenizer, "file_path") and hasattr(tokenizer, "id_to_piece"):
        return read_sentencepiece(tokenizer.file_path)
    raise wrong_source("from_mistral", "a tokenizer of mistral-common or its file", source)


def _read_tekken(tekken: Any) -> Table:
    # Control tokens take the lowest ids.
    controls = tekken.num_special_tokens
    return Table(
        [*[None] * controls, *map(tekken.id_to_byte_piece, range(controls, tekken.n_words))],
        {_name(tekken.id_to_piece(token)): token for token in range(controls)},
        [tekken.eos_id],
        encode=partial(tekken.encode, bos=False, eos=False),
    )


def _name(piece: Any) -> str:
    """Some names are members of a string enum."""
    return str(getattr(piece, "value", piece))
