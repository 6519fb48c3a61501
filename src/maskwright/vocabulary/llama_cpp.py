"""Reads the vocabulary of a model that llama-cpp-python has loaded."""

from __future__ import annotations

import ctypes
from typing import Any

from .sources import read_file, require, wrong_source
from .table import Table
from .verify import cannot_model


def read_llama_cpp(llama: Any) -> Table:
    if not hasattr(llama, "model_path") or not hasattr(llama, "n_vocab"):
        raise wrong_source("from_llama_cpp", "a llama_cpp.Llama", llama)
    tokenizer = _Tokenizer(llama.model_path)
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
    return Table(tokens, special, stops, adds_space, tokenizer)


class _Tokenizer:
    """The file's vocabulary alone, loaded again so that it outlives the caller's model."""

    def __init__(self, path: str) -> None:
        self.api = require("llama_cpp", "llama-cpp-python")
        self._llama = read_file(
            path,
            "a GGUF file",
            lambda path: self.api.Llama(str(path.resolve()), vocab_only=True, verbose=False),
        )
        self.vocab = self.api.llama_model_get_vocab(self._llama.model)

    def __call__(self, text: str) -> list[int]:
        return list(self._llama.tokenize(text.encode(), add_bos=False, special=False))

    def __reduce__(self) -> tuple[Any, ...]:
        return _Tokenizer, (self._llama.model_path,)

    def piece(self, token: int, *, special: bool, room: int = 32) -> bytes:
        """`Llama.detokenize` is wrong for tokens that are longer than its buffer."""
        buffer = ctypes.create_string_buffer(room)
        length = self.api.llama_token_to_piece(self.vocab, token, buffer, room, 0, special)
        if length < 0:
            return self.piece(token, special=special, room=-length)
        return buffer.raw[:length]
