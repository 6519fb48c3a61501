"""The value of an answer while it is being written, read from its spans.

A value only ever gains: nothing shows that more text could change. So a string shows its beginning
only if it is free text. A label, a date or a number would be a wrong value until it is whole.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from typing import Any

from ..captures import Span, spelled
from ..constraint import Constraint
from ..explain import text_matcher

_NOTHING: Any = object()
_PRINTABLE = frozenset(range(0x20, 0x7F))
# A string as far as its last whole character: not into an escape, nor between two surrogates.
_WHOLE_CHARACTERS = re.compile(
    r'"(?:[^"\\]|\\[^u]|\\u[dD][89abAB]\w\w\\u\w{4}|\\u(?![dD][89abAB])\w{4})*'
)


class PartialValues:
    def __init__(self, constraint: Constraint | None) -> None:
        self._reader = None if constraint is None else _Reader(constraint)
        self._text = ""
        self._last = _NOTHING

    def after(self, piece: str) -> Iterator[Any]:
        """The value so far, if this piece has changed it."""
        self._text += piece
        value = self._text if self._reader is None else self._reader.value_after(piece)
        if value is not _NOTHING and value != self._last:
            self._last = value
            yield value


class _Reader:
    def __init__(self, constraint: Constraint) -> None:
        self._spans = constraint._span_reader()
        self._has_value = constraint._has_value
        # Where a call may begin, a text is not the value until it has ended without one.
        self._may_call = any(each.name == "call" for each in constraint._marked_grammar.captures)
        self._matcher = text_matcher(constraint._grammar)
        self._matched = 0
        self._is_free_at: dict[int, bool] = {}

    def value_after(self, piece: str) -> Any:
        root = self._spans.spans() if self._spans.feed(piece.encode()) else None
        if root is None:
            return _NOTHING
        try:
            return self._value(root) if self._has_value else self._text(root)
        except (ValueError, RecursionError):
            # Too deep, or too many digits. The whole answer's error will say so.
            return _NOTHING

    def _value(self, span: Span) -> Any:
        if not span.is_certain:
            return _NOTHING
        if span.is_json:
            return self._json(span)
        if span.name == "value":
            return self._spelled(span)
        if span.name == "name":
            return span.label if span.is_finished else _NOTHING
        if span.name == "call":
            return self._members((part.name, part) for part in span.children) or _NOTHING
        parts = [part for part in span.children if part.path is not None]
        if parts and parts[0].name == "call":
            return list(self._members(enumerate(parts)).values()) or _NOTHING
        if parts:
            return self._value(parts[0])
        if span.name == "id":
            return span.text if span.is_finished else _NOTHING
        return (
            _NOTHING if span.children or span.parent is None or self._may_call else self._text(span)
        )

    def _json(self, span: Span) -> Any:
        if span.is_finished:
            return json.loads(span.text)
        first = bytes(span.data[span.start : span.start + 1])
        if first in (b"{", b"["):
            members = self._members((member.label, member) for member in span.children)
            return members if first == b"{" else list(members.values())
        if first == b'"' and self._is_free(span, span.start + 1):
            return json.loads(_WHOLE_CHARACTERS.findall(span.text)[0] + '"')
        return _NOTHING

    def _spelled(self, span: Span) -> Any:
        if span.label in spelled.CONTAINERS:
            members = self._members((member.label, member) for member in spelled.members(span))
            return members if span.label == "object" else list(members.values())
        if span.is_finished:
            return json.loads(spelled.as_json(span))
        if span.label in spelled.STRINGS and self._is_free(span, span.start):
            return spelled.string_so_far(span)
        return _NOTHING

    def _members(self, labelled: Iterator[tuple[Any, Span]]) -> dict[Any, Any]:
        values = ((label, self._value(span)) for label, span in labelled)
        return {label: value for label, value in values if value is not _NOTHING}

    def _text(self, span: Span) -> Any:
        return span.text if span.text and self._is_free(span, span.start) else _NOTHING

    def _is_free(self, span: Span, offset: int) -> bool:
        """Whether any printable character could have stood at `offset`."""
        if offset not in self._is_free_at:
            self._matched += self._matcher._read_text(bytes(span.data[self._matched : offset]))
            is_there = self._matched == offset
            self._is_free_at[offset] = is_there and {*self._matcher.allowed_tokens()} >= _PRINTABLE
        return self._is_free_at[offset]
