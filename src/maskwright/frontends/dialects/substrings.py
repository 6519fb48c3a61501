"""A pattern for the runs of adjacent chunks in a list.

A run lies in one half of the list, or is an end of the first half and a beginning of the second.
Halving keeps the pattern shallow, and its shared parts keep it about as large as the list.
But the core's work on it grows with the list, so a long list is run as a quote is.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...constraint import Constraint
from ...ir.expr import EMPTY, Expr, concat, literal, optional, union
from ...ir.lexeme import Spelling
from ...ir.nodes import EPSILON
from ...ir.program import Builder
from ...ir.source import quotable
from ..cfg.tree import Budget, Embedded

LONGEST_AS_PATTERN = 2000
"""In characters. Only a pattern can be a part of a terminal, or have a rule's attributes."""
_WORDS = r"\p{White_Space}+|[\p{Alphabetic}\p{N}_]+|[^\p{White_Space}\p{Alphabetic}\p{N}_]+"
_PARTS_A_CHUNK = 4
_CHARACTERS_A_PART = 20


class _Runs(NamedTuple):
    """None of them is empty."""

    whole: Expr
    beginnings: Expr
    ends: Expr
    anywhere: Expr


def substrings(chunks: Sequence[str], budget: Budget) -> Expr:
    """The empty text is one of them."""
    budget.spend(_PARTS_A_CHUNK * len(chunks))
    filled = [chunk for chunk in chunks if chunk]
    return optional(_runs(filled, {}).anywhere) if filled else EMPTY


def quoted_substrings(chunks: Sequence[str], budget: Budget) -> Embedded:
    """The same texts."""
    budget.spend(sum(map(len, chunks)) // _CHARACTERS_A_PART)
    builder = Builder(budget.limits)
    some = builder.lexeme(quotable(tuple(chunks)).lexeme(Spelling.RAW))
    return Embedded(Constraint(builder.finish(builder.choice([EPSILON, some])), budget.limits))


def words_and_gaps(text: str) -> list[str]:
    """Cuts a text wherever it changes between words, white space and other signs."""
    import regex

    return list(regex.findall(_WORDS, text))


def _runs(chunks: list[str], single: dict[str, _Runs]) -> _Runs:
    if len(chunks) == 1:
        return single.setdefault(chunks[0], _Runs._make([literal(chunks[0])] * 4))
    half = len(chunks) // 2
    first, second = _runs(chunks[:half], single), _runs(chunks[half:], single)
    return _Runs(
        concat(first.whole, second.whole),
        union(first.beginnings, concat(first.whole, second.beginnings)),
        union(second.ends, concat(first.ends, second.whole)),
        union(first.anywhere, second.anywhere, concat(first.ends, second.beginnings)),
    )
