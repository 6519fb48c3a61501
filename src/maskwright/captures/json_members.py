"""Finds the fields and items of a JSON value as its text grows.

JSON can be read in one way only, so this needs no grammar. It trusts the text to be the beginning
of a valid value, and looks at each byte once.
"""

from __future__ import annotations

import json
import re

from .span import Span

_BETWEEN_VALUES = re.compile(rb"[ \t\r\n,:]*")
_PLAIN_CHARACTERS = re.compile(rb'[^"\\]*')
_SCALAR = re.compile(rb"[^ \t\r\n,\]}]*")
_QUOTE, _BRACE = b'"{'
_WORD_LENGTHS = {ord("t"): 4, ord("f"): 5, ord("n"): 4}


class MemberScanner:
    """Gives a span its children, and those theirs."""

    def __init__(self, span: Span) -> None:
        self.span = span
        self._data = span.data
        self._at = span.start
        self._containers: list[Span] = []
        self._scalar: Span | None = None
        """A string, number or word that is under way."""
        self._key_start: int | None = None
        self._key: str | None = None
        """The key of the value that comes next."""

    def scan(self) -> bool:
        """Reads what is new. True once there is nothing more to find."""
        if self._at == self.span.start:
            if self._at == len(self._data):
                return False
            if self._data[self._at] in b"[{":
                self._containers.append(self.span)
            self._at += 1
        while self._containers and self._step():
            pass
        return not self._containers

    def _step(self) -> bool:
        """False if it needs more text."""
        if self._key_start is not None:
            if not self._pass_string():
                return False
            self._key = json.loads(self._data[self._key_start : self._at].decode())
            self._key_start = None
        elif self._scalar is not None:
            if not self._pass_scalar(self._scalar.start):
                return False
            self._scalar.end, self._scalar.is_finished = self._at, True
            self._scalar = None
        elif self._pass(_BETWEEN_VALUES):
            self._at += 1
            self._begin(self._at - 1)
        else:
            return False
        return True

    def _begin(self, start: int) -> None:
        container, first = self._containers[-1], self._data[start]
        is_object = self._data[container.start] == _BRACE
        if first in b"]}":
            self._containers.pop()
            # The outermost span is ended by whoever made it.
            if self._containers:
                container.end, container.is_finished = self._at, True
        elif is_object and self._key is None:
            self._key_start = start
        else:
            name = "field" if is_object else "item"
            label = len(container.children) if self._key is None else self._key
            member = Span(self._data, container, name, label, start, is_json=True)
            container.children.append(member)
            self._key = None
            if first in b"[{":
                self._containers.append(member)
            else:
                self._scalar = member

    def _pass_scalar(self, start: int) -> bool:
        first = self._data[start]
        if first == _QUOTE:
            return self._pass_string()
        return self._pass(_SCALAR) or self._at - start == _WORD_LENGTHS.get(first)

    def _pass_string(self) -> bool:
        while self._pass(_PLAIN_CHARACTERS):
            if self._data[self._at] == _QUOTE:
                self._at += 1
                return True
            if self._at + 1 == len(self._data):
                break
            self._at += 2
        return False

    def _pass(self, run: re.Pattern[bytes]) -> bool:
        """Whether a byte follows the run."""
        if found := run.match(self._data, self._at):
            self._at = found.end()
        return self._at < len(self._data)
