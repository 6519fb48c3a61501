"""Checks on the arguments that several ready grammars take."""

from __future__ import annotations

from collections.abc import Iterable

from ..errors import ConstraintError, brief
from ..ir.program import utf8
from ..limits import Limits, check_source_size


def text_list(texts: Iterable[str], what: str, limits: Limits) -> list[str]:
    if isinstance(texts, str | bytes) or not isinstance(texts, Iterable):
        raise ConstraintError(f"{what} must be a list of str, not a {type(texts).__name__}")
    listed = list(texts)
    for text in listed:
        if not isinstance(text, str) or b"\0" in utf8(text):
            raise ConstraintError(f"{what} must each be a str with no NUL, not {brief(text)}")
    check_source_size(sum(map(len, listed)), limits)
    return listed
