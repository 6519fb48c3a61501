"""Writes to standard error."""

from __future__ import annotations

import sys

from ..models.token_labels import visible


def report(kind: str, message: object) -> None:
    line = " ".join(part.strip() for part in str(message).splitlines())
    print(f"maskwright: {kind}: {visible(line)}", file=sys.stderr)
