"""Reads tokenizers of the `tokenizers` and `transformers` libraries."""

from __future__ import annotations

import json
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

from ..errors import VocabularyError
from ..text_files import read_text
from .backend_encoder import BackendEncoder
from .decoders import decode_pieces
from .mistral import read_mistral
from .pieces import byte_level_bytes, fallback_byte, unmarked_bytes, usual_stop_tokens
from .sources import is_path, read_file, require, wrong_source
from .table import Table, template_for_tools
from .verify import Decode, Verifier, cannot_model, verified_table


def read_tokenizers(tokenizer: Any) -> Table:
    if is_path(tokenizer):
        tokenizer = read_file(tokenizer, "a tokenizer.json file", _open_tokenizer)
    if not hasattr(tokenizer, "get_added_tokens_decoder"):
        raise wrong_source("from_tokenizers", "a tokenizers.Tokenizer or its file", tokenizer)
    table = _read_backend(tokenizer, partial(tokenizer.decode, skip_special_tokens=False))
    return replace(table, stop_tokens=usual_stop_tokens(table.special_tokens))


def _open_tokenizer(path: Path) -> Any:
    with path.open("rb") as file:
        return require("tokenizers", "tokenizers").Tokenizer.from_str(read_text(file))


def read_transformers(tokenizer: Any) -> Table:
    template = template_for_tools(getattr(tokenizer, "chat_template", None))
    if not hasattr(tokenizer, "convert_ids_to_tokens"):
        # A processor of a model for sound or images holds the tokenizer.
        if not hasattr(getattr(tokenizer, "tokenizer", None), "convert_ids_to_tokens"):
            expected = "a tokenizer such as AutoTokenizer.from_pretrained(name) gives"
            raise wrong_source("from_transformers", expected, tokenizer)
        tokenizer = tokenizer.tokenizer

    decode = partial(tokenizer.decode, clean_up_tokenization_spaces=False)
    if hasattr(tokenizer, "backend_tokenizer"):
        table = _read_backend(tokenizer.backend_tokenizer, decode)
    elif hasattr(getattr(tokenizer, "tokenizer", None), "instruct_tokenizer"):
        table = read_mistral(tokenizer.tokenizer)
    else:
        table = _read_python_tokenizer(tokenizer, decode)

    # Whether the setting has any effect depends on the version and on the kind of model.
    if getattr(tokenizer, "clean_up_tokenization_spaces", False):
        verifier = Verifier(table.tokens, decode)
        if not verifier.keeps_spaces_before_punctuation(tokenizer.decode):
            raise cannot_model(
                "its decoding removes spaces before punctuation",
                "load it with clean_up_tokenization_spaces=False",
            )
    stop = tokenizer.eos_token_id
    template = template or template_for_tools(getattr(tokenizer, "chat_template", None))
    return replace(table, stop_tokens=() if stop is None else (stop,), chat_template=template)


def _read_backend(backend: Any, decode: Decode) -> Table:
    added = backend.get_added_tokens_decoder()
    pieces = list(map(backend.id_to_token, range(backend.get_vocab_size())))
    if None in pieces or max(added, default=0) >= len(pieces):
        # The ids have gaps, so there are more of them than tokens.
        end = max(backend.get_vocab().values(), default=-1) + 1
        pieces = [backend.id_to_token(token) or "" for token in range(end)]

    special = {token.content: number for number, token in added.items() if token.special}
    unknown = getattr(backend.model, "unk_token", None)
    if unknown and backend.token_to_id(unknown) is not None:
        special[unknown] = backend.token_to_id(unknown)

    tokens = decode_pieces(pieces, _decoder_settings(backend))
    return replace(
        verified_table(tokens, pieces, special, decode),
        encode=BackendEncoder.sharing(backend, added),
        first_added=backend.get_vocab_size(with_added_tokens=False),
    )


def _decoder_settings(backend: Any) -> Any:
    try:
        return backend.decoder and json.loads(backend.decoder.__getstate__())
    except Exception as error:
        raise cannot_model("its decoder is custom code") from error


def _read_python_tokenizer(tokenizer: Any, decode: Decode) -> Table:
    """Its decoder is code, so each family's spelling is tried until one agrees with it."""
    ids = tokenizer.get_vocab().values()
    pieces = [""] * (max(ids) + 1)
    for token in ids:
        pieces[token] = tokenizer.convert_ids_to_tokens(token)
    if not all(isinstance(piece, str) for piece in pieces):
        raise cannot_model("its pieces are not strings")
    added = tokenizer.added_tokens_decoder
    special = {pieces[token]: token for token in tokenizer.all_special_ids}
    special |= {token.content: number for number, token in added.items() if token.special}

    failures = []
    for spell in _SPELLINGS:
        tokens = [
            piece.encode() if token in added else spell(piece) or None
            for token, piece in enumerate(pieces)
        ]
        try:
            table = verified_table(tokens, pieces, special, decode)
        except VocabularyError as error:
            failures.append(error)
        else:
            encode = partial(tokenizer.encode, add_special_tokens=False, split_special_tokens=True)
            return replace(table, encode=encode, first_added=tokenizer.vocab_size)
    raise failures[0]


_SPELLINGS: tuple[Callable[[str], bytes], ...] = (
    lambda piece: fallback_byte(piece) or unmarked_bytes(piece),
    unmarked_bytes,
    lambda piece: byte_level_bytes(piece) or piece.encode(),
    # ByT5 writes each byte as the character with its number.
    lambda piece: piece.encode("latin-1", errors="replace"),
)
