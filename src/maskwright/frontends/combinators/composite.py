"""Constraints that hold markers: fixed text in which a control token's name stands for the token.

`<|channel|>final<|message|>` is three terminals under one vocabulary and plain text under another,
so a marker is cut up only once the vocabulary is known.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from contextlib import contextmanager

from ...constraint import Constraint
from ...errors import ConstraintError, LimitError
from ...ir.program import MARKER, Builder, Program
from ...limits import Limits
from ...matcher import CompiledConstraint
from ...vocabulary import Vocabulary


class Composite(Constraint):
    def __init__(self, program: Program, limits: Limits, *parts: Constraint) -> None:
        self._depth: int = 1 + max(
            (part._depth for part in parts if isinstance(part, Composite)), default=0
        )
        if self._depth > limits.nesting:
            raise LimitError("nesting", f"constraints are nested over {limits.nesting} levels deep")
        super().__init__(program, limits)

    def compile(self, vocabulary: Vocabulary) -> CompiledConstraint:
        if isinstance(vocabulary, Vocabulary):
            program = _split_markers(self._program, vocabulary, self._limits)
            if program is not None:
                grammar = Constraint(program, self._limits).compile(vocabulary)._grammar
                return CompiledConstraint(self, vocabulary, grammar)
        return super().compile(vocabulary)


@contextmanager
def errors_within(place: str) -> Iterator[None]:
    """Puts the place of a part before that of any error in it."""
    try:
        yield
    except ConstraintError as error:
        inner = error.place or "#"
        if inner.startswith("#") and place.startswith("#"):
            raise type(error)(error.cause, place + inner[1:]) from error
        raise type(error)(error.cause, f"{place}, {inner}" if error.place else place) from error


def check_marker(name: str, marker: object) -> None:
    if not isinstance(marker, str) or not marker:
        raise ConstraintError(f"{name} must be a str that is not empty, not {marker!r}")


def check_count(name: str, count: object) -> None:
    if type(count) is not int or count < 0:
        raise ConstraintError(f"{name} must be an integer of 0 or more, not {count!r}")


def _split_markers(program: Program, vocabulary: Vocabulary, limits: Limits) -> Program | None:
    """None if no marker has a control token's name as a part of it."""
    controls = vocabulary.special_tokens
    markers = {
        symbol: text
        for symbol, (kind, _, _, texts) in enumerate(program.records)
        if kind == MARKER and (text := texts[0].decode()) not in controls
    }
    together = "\0".join(set(markers.values()))
    names = sorted((name for name in controls if name and name in together), key=len, reverse=True)
    if not names:
        return None
    splitter = re.compile(f"({'|'.join(map(re.escape, names))})")
    builder = Builder(limits)
    start = builder.embed(program)
    for symbol, text in markers.items():
        pieces = splitter.split(text)
        if len(pieces) > 1:
            builder.sequence([builder.marker(piece) for piece in pieces if piece], into=symbol)
    return builder.finish(start)
