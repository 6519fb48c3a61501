"""Writes the moves of a `Scoped` node (`ir/scoped.py`) from rules that are built of parts.

A part is one of the types here, a tuple of parts in a row, or a str. In a str, spaces separate
words and bars their options: `"left|right join"` is one of two words and then another.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Final, NamedTuple, TypeAlias

from ..ir.scoped import Move, Op, Word


class Do(NamedTuple):
    """One move."""

    operation: Op
    first: int = 0
    second: int = 0


class Words:
    """Any one of the texts. The finisher writes the first."""

    def __init__(self, *texts: str) -> None:
        self.texts = texts


class Either:
    """The finisher prefers the earlier options, and takes none that comes after `CUT`."""

    def __init__(self, *options: Part) -> None:
        self.options = options


class Loop(Either):
    """An option that ends with `AGAIN` comes back to its start."""


class Call(NamedTuple):
    rule: str
    depth: int = 0


Part: TypeAlias = "str | Do | Words | Either | Call | tuple[Part, ...]"

NOTHING: Final = Either()
EMPTY: Final = Do(Op.SET)
CUT: Final = Do(Op.CUT)
AGAIN: Final = Either()


def maybe(*parts: Part) -> Part:
    """The finisher leaves them out."""
    return Either(EMPTY, CUT, parts)


def any_number(*parts: Part) -> Part:
    """The finisher writes none."""
    return Loop(EMPTY, CUT, (*parts, AGAIN))


def set_bits(bits: int = 0, *, clear: int = 0) -> Part:
    return Do(Op.SET, clear, bits)


def has(bits: int) -> Part:
    return Do(Op.TEST, bits, bits)


def lacks(bits: int) -> Part:
    return Do(Op.TEST, bits, 0)


class MoveWriter:
    """The first rule is the whole text. `bar_of` gives the number of a word's bar."""

    def __init__(self, bar_of: Callable[[str], int]) -> None:
        self.moves: list[Move] = []
        self.word_lists: list[list[Word]] = []
        self._bar_of = bar_of
        self._lists: dict[tuple[str, ...], int] = {}
        self._starts: dict[str, int] = {}
        self._state_count = 0

    def write(self, rules: Mapping[str, Part]) -> None:
        self._starts = {name: self._new_state() for name in rules}
        for name, body in rules.items():
            self._write((body, Do(Op.RETURN)), self._starts[name], 0, 0, False)

    def word_list(self, texts: tuple[str, ...]) -> int:
        if texts not in self._lists:
            self._lists[texts] = len(self.word_lists)
            self.word_lists.append([Word(text.encode(), self._bar_of(text)) for text in texts])
        return self._lists[texts]

    def _new_state(self) -> int:
        self._state_count += 1
        return self._state_count - 1

    def _write(self, part: Part, source: int, target: int, loop: int, is_shared: bool) -> None:
        """`loop` is where `AGAIN` leads. `is_shared` says that other moves leave `source` too."""
        match part:
            case Do(operation, first, second):
                self.moves.append(Move(source, int(operation), first, second, target))
            case Call(rule, depth):
                self._write(Do(Op.CALL, self._starts[rule], depth), source, target, loop, False)
            case Words():
                self._write(Do(Op.WORDS, self.word_list(part.texts)), source, target, loop, False)
            case str():
                row = tuple(Words(*word.split("|")) for word in part.split())
                self._write(row, source, target, loop, is_shared)
            case Either() if part is AGAIN:
                self._write(EMPTY, source, loop, loop, is_shared)
            case Either():
                is_loop = isinstance(part, Loop)
                if is_shared and (is_loop or CUT in part.options):
                    self._write(EMPTY, source, source := self._new_state(), loop, False)
                for option in part.options:
                    self._write(option, source, target, source if is_loop else loop, True)
            case (*parts, last) if last is AGAIN:
                self._write(tuple(parts), source, loop, loop, is_shared)
            case (*parts, last):
                for one in parts:
                    self._write(one, source, source := self._new_state(), loop, is_shared)
                    is_shared = False
                self._write(last, source, target, loop, is_shared)
            case _:
                self._write(EMPTY, source, target, loop, is_shared)
