"""Tells whether a model's name still stands for the same files.

The digest is stored, so neither the choice of files nor the way of sampling them may change.
"""

from __future__ import annotations

import hashlib
from pathlib import Path

_SETTINGS = (
    "config.json",
    "generation_config.json",
    "tokenizer.json",
    "tokenizer_config.json",
    "tokenizer.model",
    "chat_template.jinja",
)
# The first kind that a folder has is the one that is loaded.
_WEIGHTS = ("*.safetensors", "*_model*.bin", "*.npz")
# Weights are too large to read twice. Training changes whole tensors, which samples show.
_BLOCKS, _BLOCK_BYTES = 4096, 4096


def digest_of_model(name: str) -> str | None:
    """None for a model that is neither a file, a folder nor in the hub's cache."""
    path = Path(name) if Path(name).exists() else _cached_folder(name)
    if path is None:
        return None
    files = [path]
    if path.is_dir():
        weights = next(filter(None, (sorted(path.glob(kind)) for kind in _WEIGHTS)), [])
        files = [*(path / each for each in _SETTINGS if (path / each).is_file()), *weights]
    return hashlib.sha256(b"".join(map(_digest_of_file, files))).hexdigest()


def _cached_folder(name: str) -> Path | None:
    try:
        from huggingface_hub import try_to_load_from_cache

        config = try_to_load_from_cache(name, "config.json")
    except (ImportError, ValueError):
        # Loading the model will say what is wrong.
        return None
    return Path(config).parent if isinstance(config, str) else None


def _digest_of_file(path: Path) -> bytes:
    size = path.stat().st_size
    digest = hashlib.sha256(b"%d\n" % size)
    with path.open("rb", buffering=0) as file:
        for offset in range(0, size, max(_BLOCK_BYTES, size // _BLOCKS)):
            file.seek(offset)
            digest.update(file.read(_BLOCK_BYTES))
    return digest.digest()
