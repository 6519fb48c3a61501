"""Reads the metadata at the head of a GGUF file, and nothing of the weights after it.

The `gguf` package makes several NumPy views for each string, which takes many seconds on a
large vocabulary.
"""

from __future__ import annotations

import mmap
import struct
from pathlib import Path
from typing import Any

_NUMBER_FORMATS = dict(zip((0, 1, 2, 3, 4, 5, 6, 7, 10, 11, 12), "BbHhIif?Qqd", strict=True))
_STRING, _ARRAY = 8, 9
_MAX_NESTING = 8
# Several times what the largest vocabularies need. Gigabytes of weights follow the metadata, so the
# file's own length does not bound what a damaged count would have us read.
_MAX_VALUES = 1 << 22
_MAX_BYTES = 1 << 28
_DAMAGED = "it is damaged or cut short; download it again"


def read_metadata(path: Path) -> dict[str, Any]:
    """Strings come as bytes. Raises ValueError if the file is malformed."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        if data[:4] != b"GGUF":
            raise ValueError("it does not begin with GGUF")
        reader = _Reader(data)
        version, _, count = reader.unpack("IQQ")
        if version not in (2, 3):
            raise ValueError(f"its version is {version}, and only 2 and 3 are known")
        metadata = {}
        for _ in range(count):
            key = reader.string().decode()
            # A download that stopped may have left zeros, which read as empty keys.
            if not key or key in metadata:
                raise ValueError(_DAMAGED)
            metadata[key] = reader.values(reader.unpack("I")[0], 1)[0]
        return metadata


class _Reader:
    def __init__(self, data: mmap.mmap) -> None:
        self._data = data
        self._offset = 4
        self._end = min(len(data), _MAX_BYTES)
        self._values_left = _MAX_VALUES
        # The version is small, so its first byte is zero only in a big-endian file.
        self._order = ">" if data[4:5] == b"\0" else "<"

    def unpack(self, layout: str) -> tuple[Any, ...]:
        layout = self._order + layout
        return struct.unpack(layout, self._take(struct.calcsize(layout)))

    def string(self) -> bytes:
        return self._take(self.unpack("Q")[0])

    def values(self, kind: int, count: int, depth: int = 0) -> list[Any]:
        self._values_left -= count
        if self._values_left < 0:
            raise ValueError(_DAMAGED)
        if kind in _NUMBER_FORMATS:
            return list(self.unpack(f"{count}{_NUMBER_FORMATS[kind]}"))
        if kind == _STRING:
            return [self.string() for _ in range(count)]
        if kind == _ARRAY and depth < _MAX_NESTING:
            headers = (self.unpack("IQ") for _ in range(count))
            return [self.values(inner, length, depth + 1) for inner, length in headers]
        raise ValueError(f"it has an unreadable value of type {kind} at byte {self._offset}")

    def _take(self, size: int) -> bytes:
        if size > self._end - self._offset:
            raise ValueError(_DAMAGED)
        self._offset += size
        return self._data[self._offset - size : self._offset]
