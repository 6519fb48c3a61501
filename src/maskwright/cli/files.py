"""Reads and writes the files that the command line names."""

from __future__ import annotations

import sys
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path
from typing import IO

from .. import text_files
from ..errors import UsageError
from ..limits import DEFAULT_LIMITS

STANDARD_INPUT = "-"


def read_text(name: str) -> str:
    """A prompt or a text to check, whose line ends are part of it."""
    with opened(name) as file:
        return text_files.read_text(file, keep_line_ends=True)


def read_source(name: str) -> str:
    """A schema or grammar, which means the same whichever line ends it has."""
    most = DEFAULT_LIMITS.source_size
    with opened(name) as file:
        text = text_files.read_text(file, most=most + 1)
    if len(text) > most:
        raise UsageError(f"{name}: it has over {most:,} characters (the limit source_size)")
    return text


@contextmanager
def opened(name: str) -> Iterator[IO[bytes]]:
    try:
        with nullcontext(sys.stdin.buffer) if name == STANDARD_INPUT else open(name, "rb") as file:
            yield file
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from error
    except UnicodeError as error:
        raise UsageError(f"{name}: {error}") from error


def without_final_line_end(text: str) -> str:
    return text[:-2] if text.endswith("\r\n") else text.removesuffix("\n")


def write_text(name: str, text: str) -> None:
    try:
        Path(name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {name}: {error.strerror}") from error
