"""Reads a SentencePiece model."""

from __future__ import annotations

from dataclasses import replace
from functools import partial
from typing import Any

from .pieces import fallback_byte, unmarked_bytes
from .sources import is_path, read_file, require, wrong_source
from .table import Table
from .verify import verified_table


def read_sentencepiece(source: Any) -> Table:
    model = _open(source)
    tokens: list[bytes | None] = []
    special = {}
    pieces = model.id_to_piece(list(range(model.get_piece_size())))
    for token, piece in enumerate(pieces):
        if model.is_control(token) or model.is_unknown(token):
            special[piece] = token
            tokens.append(None)
        else:
            tokens.append(fallback_byte(piece) if model.is_byte(token) else unmarked_bytes(piece))

    return replace(
        verified_table(tokens, pieces, special, model.decode),
        stop_tokens=[model.eos_id()] if model.eos_id() >= 0 else [],
        encode=partial(model.encode, out_type=int),
    )


def _open(source: Any) -> Any:
    """A processor of our own, free of the caller's options such as sampling or `add_bos`."""
    if not is_path(source) and not hasattr(source, "serialized_model_proto"):
        raise wrong_source("from_sentencepiece", "a SentencePieceProcessor or its file", source)
    processor = require("sentencepiece", "sentencepiece").SentencePieceProcessor
    if is_path(source):
        return read_file(
            source, "a SentencePiece model", lambda path: processor(model_file=str(path))
        )
    return processor(model_proto=source.serialized_model_proto())
