"""Finds the stack that runs a model, and imports it only then."""

from __future__ import annotations

import os
from types import ModuleType
from typing import Any

from ..errors import UsageError
from ..extras import needing_extra
from ..vocabulary import Vocabulary
from .backends.base import DEFAULT_CACHE_BYTES
from .model import Model
from .options import check_count

BACKEND_NAMES = ("transformers", "llama_cpp", "mlx")
_BACKEND_OF_PACKAGE = {"torch": "transformers", "llama_cpp": "llama_cpp", "mlx": "mlx"}


def load(
    name: str | os.PathLike[str],
    *,
    backend: str | None = None,
    cache_bytes: int = DEFAULT_CACHE_BYTES,
    **options: Any,
) -> Model:
    """Loads a model from the Hugging Face hub, a folder or a `.gguf` file.

    `backend` is "transformers", "llama_cpp" (the default for a `.gguf` file) or "mlx".
    `cache_bytes` bounds what is kept of earlier prompts. The other options go to that stack's own
    loader; transformers also takes `device` and `processor_options`.
    """
    if not isinstance(name, str | os.PathLike):
        raise UsageError(
            f"load takes a model's name or path, not a {type(name).__name__}; "
            "for a model that is already loaded, use wrap"
        )
    name = os.fspath(name)
    if backend is None:
        backend = "llama_cpp" if _is_gguf(name) else "transformers"
    if backend not in BACKEND_NAMES:
        raise UsageError(f"backend must be one of {', '.join(BACKEND_NAMES)}, not {backend!r}")
    return Model(
        _import_backend(backend).load(name, check_count("cache_bytes", cache_bytes, 0), **options)
    )


def wrap(model: Any, tokenizer: Any = None, *, cache_bytes: int = DEFAULT_CACHE_BYTES) -> Model:
    """Makes a `Model` of a network that you have already loaded.

    Give a transformers or mlx-lm model with its tokenizer, or a `llama_cpp.Llama` alone. An
    image-text model comes with its processor in place of the tokenizer.
    """
    cache_bytes = check_count("cache_bytes", cache_bytes, 0)
    for ancestor in type(model).__mro__:
        if backend := _BACKEND_OF_PACKAGE.get(ancestor.__module__.partition(".")[0]):
            return Model(_import_backend(backend).wrap(model, tokenizer, cache_bytes))
    raise UsageError(
        f"wrap takes a transformers, llama-cpp-python or mlx-lm model, not a "
        f"{type(model).__name__}; to load one by name, use load"
    )


def load_vocabulary(name: str) -> Vocabulary:
    """A model's vocabulary, without its weights."""
    if _is_gguf(name):
        return Vocabulary.from_gguf(name)
    return Vocabulary.from_transformers(_import_backend("transformers").load_tokenizer(name))


def _is_gguf(name: str) -> bool:
    return name.lower().endswith(".gguf")


def _import_backend(backend: str) -> ModuleType:
    with needing_extra(backend.replace("_", "-")):
        if backend == "llama_cpp":
            from .backends import llama_cpp

            return llama_cpp
        if backend == "mlx":
            from .backends import mlx

            return mlx
        from .backends import transformers

        return transformers
