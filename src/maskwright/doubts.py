"""Warns of a source that is well-formed, but unlikely to mean what its author meant.

A refusal would break programs that work, so the constraint is made all the same.
"""

from __future__ import annotations

import os
import sys
import warnings
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import Any

from .errors import ConstraintWarning

MOST_DOUBTS = 5
"""Of one kind, in one source."""

_MOST_REMEMBERED = 256
_PACKAGE = os.path.dirname(__file__) + os.sep
# `warnings.warn` would keep every message that it has shown, for the life of the process.
_shown: dict[Any, Any] = {}

_Rewording = Callable[[ConstraintWarning], ConstraintWarning]
_rewordings: ContextVar[tuple[_Rewording, ...] | None] = ContextVar("rewordings", default=())
"""Innermost first, or None while there is nobody to warn."""


def doubts_are_heard() -> bool:
    return _rewordings.get() is not None


def doubt(cause: str, place: str | None) -> None:
    """Warns at the line of the caller's own program."""
    rewordings = _rewordings.get()
    if rewordings is None:
        return
    warning = ConstraintWarning(cause, place)
    for reword in rewordings:
        warning = reword(warning)
    frame = sys._getframe()
    while frame.f_back and frame.f_code.co_filename.startswith(_PACKAGE):
        frame = frame.f_back
    if len(_shown) > _MOST_REMEMBERED:
        _shown.clear()
    file, module = frame.f_code.co_filename, frame.f_globals.get("__name__", "<string>")
    warnings.warn_explicit(warning, ConstraintWarning, file, frame.f_lineno, module, _shown)


@contextmanager
def rewording_doubts(reword: _Rewording | None) -> Iterator[None]:
    """For a source inside another, whose places are relative. None silences its doubts."""
    outer = _rewordings.get()
    token = _rewordings.set(None if reword is None or outer is None else (reword, *outer))
    try:
        yield
    finally:
        _rewordings.reset(token)


def without_doubts() -> AbstractContextManager[None]:
    """For a source whose author will not see a warning: a server's client, or Pydantic."""
    return rewording_doubts(None)
