"""What a resumed run is checked against. It is kept beside the output, in `OUTPUT.job`.

This is a stored format: every later release must read it, and must work out the same digests from
the same files. So it holds what the user gave, and nothing that the engine makes of it.
"""

from __future__ import annotations

import hashlib
import json
import os
from dataclasses import asdict, dataclass, fields
from pathlib import Path
from typing import Any

from ..errors import UsageError, brief
from ..json_text import read_json

_FORMAT = "maskwright batch"
_VERSION = 1


@dataclass(frozen=True)
class ModelIdentity:
    name: str
    digest: str | None
    """Of its files. A server shows none."""

    def is_same(self, other: ModelIdentity) -> bool:
        if self.digest is None or other.digest is None:
            return self.name == other.name
        return self.digest == other.digest


@dataclass(frozen=True)
class Job:
    rows: int
    input: str
    """The digest of the rows."""
    prompt: dict[str, Any]
    constraint: dict[str, Any]
    options: dict[str, Any]
    """Those that can change an answer, and are not at their default."""

    def change_from(self, earlier: Job) -> str | None:
        if self.rows != earlier.rows:
            return f"the input has changed, from {earlier.rows:,} rows to {self.rows:,}"
        if self.input != earlier.input:
            return "the input has changed"
        for part, verb in [("prompt", "has"), ("constraint", "has"), ("options", "have")]:
            then, now = getattr(earlier, part), getattr(self, part)
            for key in {**then, **now}:
                if then.get(key) != now.get(key):
                    before, after = (
                        brief(each[key]) if key in each else "not given" for each in (then, now)
                    )
                    return f"the {part} {verb} changed: {key} was {before}, and is {after}"
        return None


def digest_of(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()


def write_job(path: Path, job: Job, model: ModelIdentity) -> None:
    """It is on the disk before any answer is."""
    record = {"format": _FORMAT, "version": _VERSION, "model": asdict(model), **asdict(job)}
    with path.open("wb") as file:
        file.write(json.dumps(record, indent=2).encode() + b"\n")
        file.flush()
        os.fsync(file.fileno())


def read_job(path: Path) -> tuple[Job, ModelIdentity] | None:
    """None if there is no such file, or a run was killed before it had written to it."""
    try:
        data = path.read_bytes()
    except FileNotFoundError:
        return None
    if not data:
        return None
    try:
        record = read_json(data.decode("utf-8-sig"), parse_float=float)
        if record["format"] != _FORMAT:
            raise ValueError(record["format"])
        version = record["version"]
        if version == _VERSION:
            return _version_1(record)
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise UsageError(
            f"{path} is damaged, or was not written by maskwright batch; "
            "move it away, or give another --output"
        ) from error
    raise UsageError(
        f"{path} has version {brief(version)}, and this release reads version {_VERSION}; "
        "upgrade Maskwright to resume it"
    )


def _version_1(record: dict[str, Any]) -> tuple[Job, ModelIdentity]:
    job = Job(**{field.name: record[field.name] for field in fields(Job)})
    parts = (job.prompt, job.constraint, job.options)
    if type(job.rows) is not int or not all(isinstance(part, dict) for part in parts):
        raise TypeError("a field has the wrong type")
    return job, ModelIdentity(record["model"]["name"], record["model"]["digest"])
