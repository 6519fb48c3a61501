"""Reads the vocabulary of a model that llama-cpp-python has loaded."""

from __future__ import annotations

import ctypes
import os
import weakref
from pathlib import Path
from typing import Any

from ..stored import Fields, Storable
from .gguf import chat_templates
from .sources import read_file, require, wrong_source
from .table import Table, template_for_tools
from .verify import cannot_model


def read_llama_cpp(llama: Any) -> Table:
    if not hasattr(llama, "model_path") or not hasattr(llama, "n_vocab"):
        raise wrong_source("from_llama_cpp", "a llama_cpp.Llama", llama)
    tokenizer = GgufTokenizer(llama.model_path)
    api, vocab = tokenizer.api, tokenizer.vocab
    if api.llama_vocab_type(vocab) == api.LLAMA_VOCAB_TYPE_WPM:
        raise cannot_model("WordPiece puts spaces between words by a rule of its own")

    ids = range(api.llama_vocab_n_tokens(vocab))
    tokens = [tokenizer.piece(token, special=False) or None for token in ids]
    names = {token: tokenizer.piece(token, special=True) for token in ids if not tokens[token]}
    special = {name.decode(errors="replace"): token for token, name in names.items() if name}
    stops = [token for token in ids if api.llama_vocab_is_eog(vocab, token)]
    # llama.cpp drops a space at the start of a text where it also adds one.
    adds_space = b"".join(tokens[token] or b"" for token in tokenizer("a")).startswith(b" ")
    template = template_for_tools(chat_templates(llama.metadata))
    return Table(tokens, special, stops, adds_space, tokenizer, chat_template=template)


class GgufTokenizer(Storable, kind="llama_cpp_encoder"):
    """The file's vocabulary alone, loaded again so that it outlives the caller's model."""

    def __init__(self, path: str) -> None:
        self.api = require("llama_cpp", "llama-cpp-python")
        self._path = os.path.abspath(path)
        model = read_file(self._path, "a GGUF file", self._load)
        weakref.finalize(self, self.api.llama_model_free, model)
        self.vocab = self.api.llama_model_get_vocab(model)

    def _load(self, path: Path) -> Any:
        settings = self.api.llama_model_default_params()
        settings.vocab_only = True
        model = self.api.llama_model_load_from_file(os.fsencode(path), settings)
        if not model:
            raise ValueError("llama.cpp cannot load it")
        return model

    def __call__(self, text: str) -> list[int]:
        data = text.encode()
        # At worst a token for each byte, with each space, and one more, as a three-byte mark.
        room = 3 * (len(data) + 1)
        tokens = (self.api.llama_token * room)()
        count = self.api.llama_tokenize(self.vocab, data, len(data), tokens, room, False, False)
        return list(tokens[: max(count, 0)])

    def _stored_fields(self) -> Fields:
        return {"path": self._path}

    @classmethod
    def _from_stored(cls, fields: Fields) -> GgufTokenizer:
        return cls(fields["path"])

    def piece(self, token: int, *, special: bool, room: int = 32) -> bytes:
        """`Llama.detokenize` is wrong for tokens that are longer than its buffer."""
        buffer = ctypes.create_string_buffer(room)
        length = self.api.llama_token_to_piece(self.vocab, token, buffer, room, 0, special)
        if length < 0:
            return self.piece(token, special=special, room=-length)
        return buffer.raw[:length]
