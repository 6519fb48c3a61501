"""Opens the files and optional packages that loaders read, with errors that say what to do."""

from __future__ import annotations

import importlib
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

from ..errors import MaskwrightError, UsageError, VocabularyError

T = TypeVar("T")


def is_path(source: object) -> bool:
    return isinstance(source, str | os.PathLike)


def read_file(path: Any, kind: str, read: Callable[[Path], T]) -> T:
    if not os.path.isfile(path):
        raise UsageError(f"{path}: no such file; give the path of {kind}")
    try:
        return read(Path(path))
    except MaskwrightError:
        raise
    # Each library fails in its own way, and `tokenizers` with a bare Exception.
    except Exception as error:
        raise VocabularyError(f"{path}: cannot be read as {kind}: {error}") from error


def require(module: str, package: str) -> Any:
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise UsageError(f"this loader needs {package}; run: pip install {package}") from error


def wrong_source(loader: str, expected: str, source: object) -> UsageError:
    return UsageError(
        f"Vocabulary.{loader} takes {expected}, not {type(source).__name__}; "
        "pass that, or use the loader for this kind of tokenizer"
    )
