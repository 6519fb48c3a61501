"""Runs a constraint over plain text, a byte at a time, and says where the text goes wrong."""

from __future__ import annotations

import codecs
from dataclasses import dataclass
from itertools import groupby

from . import _core

_BYTES = _core.Vocabulary([bytes([byte]) for byte in range(256)], 256)
_MOST_SHOWN = 24
# Past this many, characters beyond ASCII are not listed one by one.
_MOST_NON_ASCII = 12
_SOME_NON_ASCII = "characters beyond ASCII"


@dataclass(frozen=True)
class Explanation:
    """What `Constraint.explain` found. It prints as a message, and is true for a valid text."""

    valid: bool
    """Whether the whole text is valid."""
    position: int
    """The index of the first character that does not fit, or the text's length."""
    line: int
    """The line of `position`, from 1."""
    column: int
    """The column of `position`, from 1."""
    found: str
    """The character at `position`, or "" if the text ends there."""
    expected: tuple[str, ...]
    """What could stand there, for people to read."""

    def __bool__(self) -> bool:
        return self.valid

    def __str__(self) -> str:
        if self.valid:
            return "the text is valid"
        shown = ", ".join(self.expected[:_MOST_SHOWN])
        if len(self.expected) > _MOST_SHOWN:
            shown += f" and {len(self.expected) - _MOST_SHOWN} more"
        found = repr(self.found) if self.found else "the end of the text"
        return f"line {self.line}, column {self.column}: found {found}, expected {shown}"


def text_matcher(grammar: _core.Grammar) -> _core.Matcher:
    return _core.Matcher(grammar, _BYTES, [], False, None)


def explain_text(grammar: _core.Grammar, data: bytes) -> Explanation:
    matcher = text_matcher(grammar)
    fitting = data[: matcher._read_text(data)]
    before = codecs.getincrementaldecoder("utf-8")().decode(fitting)
    matcher.rollback(len(fitting) - len(before.encode()))
    found = data.decode(errors="surrogatepass")[len(before) : len(before) + 1]
    return Explanation(
        valid=not found and matcher.is_complete(),
        position=len(before),
        line=before.count("\n") + 1,
        column=len(before) - before.rfind("\n"),
        found=found,
        expected=_expected(matcher),
    )


def _expected(matcher: _core.Matcher) -> tuple[str, ...]:
    expected = []
    ascii_bytes = [byte for byte in matcher.allowed_tokens() if byte < 0x80]
    for _, group in groupby(enumerate(ascii_bytes), key=lambda pair: pair[1] - pair[0]):
        run = [repr(chr(byte)) for _, byte in group]
        expected += run if len(run) < 4 else [f"{run[0]} to {run[-1]}"]
    others: list[str] = []
    _list_non_ascii(matcher, b"", others)
    expected += [_SOME_NON_ASCII] if len(others) > _MOST_NON_ASCII else map(repr, others)
    if matcher.is_complete():
        expected.append("the end of the text")
    return tuple(expected)


def _list_non_ascii(matcher: _core.Matcher, begun: bytes, found: list[str]) -> None:
    for byte in matcher.allowed_tokens():
        if byte < 0x80 or len(found) > _MOST_NON_ASCII:
            continue
        longer = begun + bytes([byte])
        if character := longer.decode(errors="ignore"):
            found.append(character)
        else:
            matcher.accept(byte)
            _list_non_ascii(matcher, longer, found)
            matcher.rollback(1)
