"""Reads JSON that a stranger or a model wrote.

`json` recurses in C for each level, and its own guard lets that overflow a thread's stack: on
Python 3.13, or where the recursion limit has been raised. So the levels are counted first.
"""

from __future__ import annotations

import io
import json
from collections.abc import Callable
from contextlib import suppress
from decimal import Decimal
from itertools import islice
from typing import Any

import numpy as np

from .doubts import MOST_DOUBTS, doubt, doubts_are_heard
from .errors import ConstraintError, brief
from .limits import Limits, check_source_size
from .slips import json_slip, place_in, repeated_keys
from .text_files import as_if_read, read_text

MOST_LEVELS = 1000

_NOT_MARKS = bytes(byte for byte in range(256) if byte not in b'"[]{}')
_STEPS = np.array([(byte in b"[{") - (byte in b"]}") for byte in range(256)], dtype=np.int8)
# It only finds where a value ends, so numbers need not be converted.
_SKIPPER = json.JSONDecoder(parse_int=len, parse_float=len)


def read_json(text: str, parse_float: Callable[[str], Any], **hooks: Any) -> Any:
    """As `json.loads`, with a `RecursionError` past `MOST_LEVELS`."""
    _check_levels(text)
    return json.loads(text, parse_float=parse_float, **hooks)


def load_document(source: Any, limits: Limits, uri: str = "", *, kind: str = "schema") -> Any:
    """A schema or tag itself, parsed first if it is JSON text. No number loses a digit."""
    if not isinstance(source, str | bytes):
        return source
    check_source_size(len(source), limits)
    repeats = False

    def members(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        nonlocal repeats
        found = dict(pairs)
        if len(found) < len(pairs):
            repeats = True
        return found

    try:
        text = as_if_read(source) if isinstance(source, str) else read_text(io.BytesIO(source))
        hook = members if doubts_are_heard() else None
        document = read_json(text, parse_float=_lossless, object_pairs_hook=hook)
    except json.JSONDecodeError as error:
        cause, offset = json_slip(error)
        place = f"{uri} {place_in(error.doc, offset)}".lstrip()
        raise ConstraintError(f"the {kind} is not JSON: {cause}", place) from None
    except (ValueError, ArithmeticError) as error:
        raise ConstraintError(f"the {kind} cannot be read: {error}", uri or None) from None
    for key, offset in islice(repeated_keys(text), MOST_DOUBTS) if repeats else ():
        cause = f"the key {brief(key)} is repeated, and only its last value counts; remove one"
        doubt(cause, f"{uri} {place_in(text, offset)}".lstrip())
    return document


def _lossless(spelling: str) -> float | Decimal:
    exact, rounded = Decimal(spelling), float(spelling)
    return rounded if Decimal(repr(rounded)) == exact else exact


def end_of_json(text: str, start: int) -> int:
    """Where the object or array at `start` ends. It raises as `read_json` does."""
    # A text may hold many values, so each is read from a piece about as long as itself.
    size = 256
    while start + size < len(text):
        piece = text[start : start + size]
        _check_levels(piece)
        with suppress(json.JSONDecodeError):
            return start + _SKIPPER.raw_decode(piece)[1]
        size *= 4
    _check_levels(text[start:])
    return _SKIPPER.raw_decode(text, start)[1]


def _check_levels(text: str) -> None:
    """Only the text's first value counts."""
    if text.count("[") + text.count("{") <= MOST_LEVELS:
        return
    unescaped = text.encode("ascii", "replace").replace(b"\\\\", b"").replace(b'\\"', b"")
    marks = np.frombuffer(unescaped.translate(None, _NOT_MARKS), dtype=np.uint8)
    in_string = np.logical_xor.accumulate(marks == ord('"'))
    levels = _STEPS[marks[~in_string]].cumsum(dtype=np.int32)
    if (levels[np.logical_and.accumulate(levels > 0)] > MOST_LEVELS).any():
        raise RecursionError(f"it is nested over {MOST_LEVELS:,} levels deep")
