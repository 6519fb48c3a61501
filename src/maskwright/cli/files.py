"""Reads and writes the files that the command line names."""

from __future__ import annotations

import sys
from pathlib import Path

from ..errors import UsageError

STANDARD_INPUT = "-"


def read_text(name: str) -> str:
    """UTF-8, with or without a byte-order mark. Line ends are left as they are."""
    try:
        data = sys.stdin.buffer.read() if name == STANDARD_INPUT else Path(name).read_bytes()
        return data.decode("utf-8-sig")
    except OSError as error:
        raise UsageError(f"cannot read {name}: {error.strerror}") from error
    except UnicodeDecodeError as error:
        line = error.object.count(b"\n", 0, error.start) + 1
        raise UsageError(f"{name}: line {line}: this is not UTF-8; save it as UTF-8") from error


def read_source(name: str) -> str:
    """A schema or grammar, which means the same whichever line ends it has."""
    return read_text(name).replace("\r\n", "\n").replace("\r", "\n")


def without_final_line_end(text: str) -> str:
    return text[:-2] if text.endswith("\r\n") else text.removesuffix("\n")


def write_text(name: str, text: str) -> None:
    try:
        Path(name).write_text(text, encoding="utf-8")
    except OSError as error:
        raise UsageError(f"cannot write {name}: {error.strerror}") from error
