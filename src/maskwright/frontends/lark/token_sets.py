"""The engines' sets of token ids: `<[1-5,9]>`, `<[^1-5]>` for any other token, and `<[*]>`."""

from __future__ import annotations

import re

from ...constraint import Constraint
from ...ir.expr import merge_ranges
from ...ir.program import Builder
from ..cfg.source import Source, Word
from ..cfg.tree import Budget, Embedded, Node, Tokens

_RANGE = re.compile(r"\s*([0-9]+)\s*(?:-\s*([0-9]+)\s*)?")
_IDS_A_PART = 8


def token_set(word: Word, source: Source, budget: Budget) -> Node:
    if not (word.text.startswith("<[") and word.text.endswith("]>")):
        return source.tokens(word.text, word.offset)
    inside = word.text[2:-2]
    ranges = []
    for written in filter(None, inside.removeprefix("^").split(",")) if inside != "*" else ():
        found = _RANGE.fullmatch(written)
        ends = [source.token_id(end, word.offset) for end in found.groups() if end] if found else []
        if not ends or ends[0] > ends[-1]:
            break
        ranges.append((ends[0], ends[-1]))
    else:
        if ranges or inside == "*":
            with source.errors_at(word.offset):
                return _tokens(ranges, inside[0] in "^*", budget)
    cause = "write tokens as <[7]>, <[1-5,9]>, <[^1-5]> for the others, or <[*]> for any"
    raise source.error(cause, word.offset)


def _tokens(ranges: list[tuple[int, int]], exclude: bool, budget: Budget) -> Node:
    merged = merge_ranges(ranges)
    budget.spend(sum(last - first for first, last in merged) // _IDS_A_PART)
    ids = tuple(token for first, last in merged for token in range(first, last + 1))
    if not exclude:
        return Tokens(ids)
    # Unlike `!<[7]>`, these take control tokens too.
    builder = Builder(budget.limits)
    others = builder.framing(builder.tokens(ids, exclude=True))
    return Embedded(Constraint(builder.finish(others), budget.limits))
