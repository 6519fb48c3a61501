"""The output: one JSON line for each row, in a file that only ever grows.

The lines themselves say what is done, so there is no second record that could disagree with them.
A line is appended whole, and a kill can tear only the last. Nothing in an existing file is touched
until all of it, and the job beside it, have been found to be this run's.
"""

from __future__ import annotations

import codecs
import json
import os
from pathlib import Path
from typing import IO, Any

from ..errors import UsageError
from ..json_text import read_json
from .job import Job, ModelIdentity, read_job, write_job

_BEGINNING = b'{"index": '
# JSON may hold these as they are, but `str.splitlines` and some editors would break a line there.
_LINE_BREAKS = {code: f"\\u{code:04x}" for code in (0x85, 0x2028, 0x2029)}


class OutputFile:
    """Opening one reads it and locks it. Nothing is written before `begin`."""

    def __init__(self, name: str, job: Job) -> None:
        self._path = Path(name)
        self._job_path = Path(f"{name}.job")
        self._job = job
        self._file: IO[bytes] | None = None
        self._done = bytearray((job.rows + 7) // 8)
        self._whole_bytes = 0
        self._lacks_line_end = False
        self.earlier_model: ModelIdentity | None = None
        self.missing = job.rows
        self.errors = 0
        self.first_error: str | None = None
        self.closed_early = 0

    def __enter__(self) -> OutputFile:
        try:
            self._read()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        if self._file is not None:
            self._file.close()

    def is_done(self, index: int) -> bool:
        return bool(self._done[index // 8] >> index % 8 & 1)

    def begin(self, model: ModelIdentity) -> None:
        earlier = self.earlier_model
        if earlier is not None and not model.is_same(earlier):
            if model.name == earlier.name:
                raise self._changed(f"the files of the model {model.name} have changed")
            raise self._changed(f"the model has changed, from {earlier.name} to {model.name}")
        try:
            file = self._file or self._open("x+b")
        except FileExistsError:
            raise self._in_use() from None
        if earlier is None:
            write_job(self._job_path, self._job, model)
        if file.seek(0, os.SEEK_END) > self._whole_bytes:
            file.truncate(self._whole_bytes)
        file.seek(self._whole_bytes)
        if self._lacks_line_end:
            file.write(b"\n")

    def write(self, record: dict[str, Any]) -> None:
        assert self._file is not None
        text = json.dumps(record, ensure_ascii=False).translate(_LINE_BREAKS)
        # For a lone surrogate, Python's escape is JSON's too.
        self._file.write(text.encode(errors="backslashreplace") + b"\n")
        self._file.flush()
        self._count(record)

    def finish(self) -> None:
        assert self._file is not None
        self._file.flush()
        os.fsync(self._file.fileno())

    def _open(self, mode: str) -> IO[bytes]:
        """The system frees the lock when the process ends, however it ends."""
        from filelock import lock_descriptor

        self._file = self._path.open(mode)
        if not lock_descriptor(self._file.fileno(), blocking=False):
            raise self._in_use()
        return self._file

    def _read(self) -> None:
        if self._path.exists() and not self._path.is_file():
            raise UsageError(f"{self._path} is not a plain file; give --output a file's name")
        file = self._open("r+b") if self._path.exists() else None
        stored = read_job(self._job_path)
        if file is None or not os.fstat(file.fileno()).st_size:
            return
        if stored is None:
            raise UsageError(
                f"{self._path} exists, and without {self._job_path} it cannot be resumed; "
                "give another --output, or delete it to start again"
            )
        earlier, self.earlier_model = stored
        if change := self._job.change_from(earlier):
            raise self._changed(change)
        for number, line in enumerate(file, 1):
            if self._read_line(number, line.removeprefix(codecs.BOM_UTF8)):
                self._whole_bytes += len(line)
                self._lacks_line_end = not line.endswith(b"\n")

    def _read_line(self, number: int, line: bytes) -> bool:
        """False for a torn one."""
        if not line.strip():
            return True
        try:
            record = read_json(line.decode(), parse_float=float)
        except (ValueError, RecursionError):
            # After a power cut, what had not reached the disk may read as zeros.
            start = line.rstrip(b"\0")[: len(_BEGINNING)]
            if not line.endswith(b"\n") and _BEGINNING.startswith(start):
                return False
            record = None
        index = record.get("index") if isinstance(record, dict) else None
        is_row = type(index) is int and 0 <= index < self._job.rows
        if not is_row or ("value" in record) == ("error" in record):
            cause = "this is not a row's answer"
        elif self.is_done(record["index"]):
            cause = f"row {index} is there twice"
        else:
            self._count(record)
            return True
        raise UsageError(
            f"{self._path}: line {number:,}: {cause}; delete that line, or give another --output"
        )

    def _count(self, record: dict[str, Any]) -> None:
        index = record["index"]
        self._done[index // 8] |= 1 << index % 8
        self.missing -= 1
        if "error" in record:
            self.errors += 1
            self.first_error = self.first_error or f"at index {index}: {record['error']}"
        self.closed_early += bool(record.get("budget_changed"))

    def _changed(self, change: str) -> UsageError:
        return UsageError(
            f"cannot resume {self._path}: {change}; "
            "give another --output, or delete this one to start again"
        )

    def _in_use(self) -> UsageError:
        return UsageError(
            f"another run is writing {self._path}; let it end, or give another --output"
        )
