"""Turns the files that users save into text. Nothing else reads a text file.

A file is UTF-8, with or without a byte-order mark, and each of its line ends is read as `\\n`.
"""

from __future__ import annotations

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

# How `surrogateescape` keeps a byte that is not UTF-8, so that its line can be named.
_STRAY_BYTE = re.compile("[\udc80-\udcff]")


def read_text(file: IO[bytes], *, most: int = -1, keep_line_ends: bool = False) -> str:
    """At most `most` characters. Raises a `UnicodeError` that names the line and the way out."""
    with _decoding(file, keep_line_ends) as stream:
        return _checked(stream.read(most), first_line=1)


def read_lines(file: IO[bytes], *, most: int) -> Iterator[str]:
    """As `read_text`, a line at a time. A line is cut after `most` characters."""
    with _decoding(file, keep_line_ends=False) as stream:
        for line, text in enumerate(iter(lambda: stream.readline(most), ""), 1):
            yield _checked(text, line)


@contextmanager
def _decoding(file: IO[bytes], keep_line_ends: bool) -> Iterator[IO[str]]:
    stream = io.TextIOWrapper(file, "utf-8-sig", "surrogateescape", "" if keep_line_ends else None)
    try:
        yield stream
    finally:
        if not file.closed:
            stream.detach()


def _checked(text: str, first_line: int) -> str:
    if not text.isascii() and (stray := _STRAY_BYTE.search(text)):
        line = first_line + text.count("\n", 0, stray.start())
        raise UnicodeError(f"line {line}: this is not UTF-8; save it as UTF-8")
    return text


def as_if_read(text: str) -> str:
    """Gives text that the caller read from a file the form that `read_text` would have.

    A lone `\\r` stays: in a program's string it is a character that was asked for.
    """
    return text.removeprefix("\ufeff").replace("\r\n", "\n")
