"""Free text that holds none of some markers, and so ends at the first of them.

Text without a marker is not enough when markers overlap: `a` holds no `aa`, yet in `a` + `aa` the
marker has come a character early. So the text before a marker must also avoid the endings that
would complete some marker, itself included, before this one is whole.
"""

from __future__ import annotations

from collections.abc import Collection, Iterable

from ...errors import LimitError
from ...ir.expr import (
    ANY_TEXT,
    UNBOUNDED,
    Expr,
    chars,
    complement,
    concat,
    literal,
    repeat,
    union,
)
from ...ir.lexeme import pattern
from ...ir.nodes import EPSILON, Symbol
from ...ir.program import Builder
from ...limits import Limits


def one_of_characters(characters: str) -> Expr:
    return chars((ord(char), ord(char)) for char in characters)


GAP = pattern(repeat(one_of_characters(" \n"), 0, 2))
"""Templates put a blank line, or less, between the sections of a reply."""


def without(markers: Iterable[str], endings: Iterable[str] = ()) -> Expr:
    """Texts that hold none of the markers, and end in none of the endings."""
    tails = [literal(ending) for ending in sorted(endings)]
    if held := [literal(marker) for marker in sorted(set(markers))]:
        tails.append(concat(union(*held), ANY_TEXT))
    return complement(concat(ANY_TEXT, union(*tails))) if tails else ANY_TEXT


def early_endings(
    triggers: Collection[str], markers: Collection[str], limits: Limits
) -> dict[str, frozenset[str]]:
    """For each trigger, the endings after which a part of it would complete one of the markers."""
    work = sum(len(text) ** 2 for text in (*triggers, *markers))
    _check_work(work, limits)
    beginnings: dict[str, list[str]] = {}
    for marker in set(markers):
        for cut in range(1, len(marker)):
            beginnings.setdefault(marker[cut:], []).append(marker[:cut])
    endings = {}
    for trigger in triggers:
        found = [
            ending
            for cut in range(1, len(trigger) + 1)
            for ending in beginnings.get(trigger[:cut], ())
        ]
        work += sum(map(len, found))
        _check_work(work, limits)
        endings[trigger] = frozenset(found)
    return endings


def text_before(builder: Builder, marker: str, max_tokens: int | None) -> Symbol:
    """The text up to the first `marker`.

    Capped text must be able to stop wherever the cap falls, so it may end in a part of a marker
    that overlaps itself.
    """
    if max_tokens == 0:
        return EPSILON
    endings = early_endings([marker], [marker], builder.limits)[marker]
    if max_tokens is None:
        return builder.lexeme(pattern(without([marker], endings)))
    return builder.lexeme(pattern(without([marker])), min(max_tokens, UNBOUNDED))


def _check_work(work: int, limits: Limits) -> None:
    # A step in Python costs many of the core's.
    if work > limits.compile_work // 4:
        raise LimitError("compile_work", "the markers are too long, or overlap too much")
