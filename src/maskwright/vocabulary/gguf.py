"""Reads the vocabulary of a GGUF file, giving each token the bytes that llama.cpp prints for it."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any

from .gguf_file import read_metadata
from .pieces import SPACE_MARK, byte_level_bytes, fallback_byte, unmarked_bytes, usual_stop_tokens
from .sources import is_path, read_file, wrong_source
from .table import Table, template_for_tools
from .verify import cannot_model

_NORMAL, _UNKNOWN, _CONTROL, _USER_DEFINED, _UNUSED, _BYTE = range(1, 7)
_PREFIX = "tokenizer.ggml."
_TEMPLATE = "tokenizer.chat_template"


def read_gguf(path: Any) -> Table:
    if not is_path(path):
        raise wrong_source("from_gguf", "the path of a GGUF file", path)
    return read_file(path, "a GGUF file", _read)


def _read(path: Path) -> Table:
    settings = {key.removeprefix(_PREFIX): value for key, value in read_metadata(path).items()}
    if not settings.get("tokens") or "model" not in settings:
        raise ValueError("it holds no vocabulary; of a split model, give the first part")
    family = settings["model"].decode()
    pieces = [piece.decode(errors="replace") for piece in settings["tokens"]]
    kinds = settings.get("token_type", [_NORMAL] * len(pieces))
    if len(kinds) != len(pieces):
        raise ValueError(f"it has {len(pieces):,} tokens, but the types of {len(kinds):,}")
    spell = _spelling(family, pieces)

    # Converters often mark the end of a turn as text, which llama.cpp corrects by its name.
    # In a large vocabulary `</s>` may well be the HTML tag.
    ids = {piece: token for token, piece in enumerate(pieces) if piece != "</s>"}
    turn_ends = usual_stop_tokens(ids)

    tokens: list[bytes | None] = [None] * len(pieces)
    special = {}
    for token, (piece, kind) in enumerate(zip(pieces, kinds, strict=True)):
        if kind in (_CONTROL, _UNKNOWN) or token in turn_ends:
            special[piece] = token
        elif kind == _NORMAL and piece.encode() == settings["tokens"][token]:
            tokens[token] = spell(piece) or None
        elif kind == _USER_DEFINED:
            tokens[token] = settings["tokens"][token] or None
        elif kind == _BYTE:
            tokens[token] = fallback_byte(piece)

    stops = [settings.get(f"{name}_token_id", -1) for name in ("eos", "eot", "eom")]
    stops = [int(token) for token in stops if 0 <= token < len(tokens)]
    leading_space = settings.get("add_space_prefix", family == "llama")
    leading_space = leading_space or settings.get("metaspace_prepend_scheme") == b"first"
    stops += usual_stop_tokens(special)
    template = template_for_tools(chat_templates(settings))
    return Table(tokens, special, stops, bool(leading_space), chat_template=template)


def chat_templates(metadata: Mapping[str, Any]) -> dict[str, str]:
    """By name. The one that has none is "default"."""
    texts = {
        key.removeprefix(_TEMPLATE).removeprefix(".") or "default": value
        for key, value in metadata.items()
        if f"{key}.".startswith(f"{_TEMPLATE}.")
    }
    return {
        name: text.decode(errors="replace") if isinstance(text, bytes) else text
        for name, text in texts.items()
    }


def _spelling(family: str, pieces: Sequence[str]) -> Callable[[str], bytes | None]:
    if family in ("llama", "t5", "gemma4"):
        return unmarked_bytes
    if family == "gpt2":
        # A few files of this family mark spaces as SentencePiece does.
        starts = [piece[:1] for piece in pieces]
        return unmarked_bytes if starts.count(SPACE_MARK) > starts.count("Ġ") else byte_level_bytes
    if family == "bert":
        raise cannot_model("WordPiece puts spaces between words by a rule of its own")
    raise cannot_model(
        f"its family, {family!r}, is not known here",
        "load the model with llama-cpp-python and use Vocabulary.from_llama_cpp",
    )
