"""Splits unlisted keys by the value that they must have, where many patterns overlap.

Nine patterns that may all match one key make 512 regions, but seldom as many different values. A
class here is a value, with the set of all rules that it satisfies. Its keys are covered by no other
rule, and by enough of those to leave no wider value.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from ....errors import LimitError
from ....ir.expr import Expr, complement, intersect, union
from ..languages import Language
from ..nodes import ANYTHING, NOTHING, Node
from ..shapes import KeyRule, Shape, Strings
from .formulas import each_key
from .likeness import Likeness

_MOST_CLASSES = 41
"""Forty values, and the keys that match nothing. A tight budget plans for each class at each token
of a key, and with twice as many that takes more work than a mask may."""


def classes_by_value(
    rules: Sequence[KeyRule], described_only: bool, likeness: Likeness
) -> Iterator[tuple[Shape, Node]]:
    """Disjoint sets of keys, some of them empty, each with its value."""
    normalizer = likeness.normalizer
    by_value: dict[Node, list[Expr]] = {}
    for rule in rules:
        matched = union(*(language.inner for language in rule.patterns if language.inner))
        covered = matched if rule.inside else complement(matched)
        by_value.setdefault(likeness.same(rule.value), []).append(covered)
    covers = [union(*each) for each in by_value.values()]

    def covered_by(some: int) -> Expr:
        return union(*(covers[at] for at in each_key(some)))

    everything = (1 << len(covers)) - 1
    for satisfied, (value, wider) in _meets(list(by_value), likeness).items():
        normalizer.document.spend(4 * len(rules) + len(wider) ** 2 // 8)
        nearest = [own for own in wider if not any(own != each == own | each for each in wider)]
        if described_only and not nearest:
            nearest = [0]
        keys = intersect(
            complement(covered_by(everything ^ satisfied)),
            *(covered_by(satisfied & ~each) for each in nearest),
        )
        language = Language("pattern", keys, keys, normalizer.document.limits)
        language.cacheable = False
        yield Shape(strings=(Strings(matching=(language,)),)), value


def _meets(values: list[Node], likeness: Likeness) -> dict[int, tuple[Node, set[int]]]:
    """The values that some of these have in common, by the bits of all those that they are inside.
    Each comes with the bits of the values that it is one step narrower than."""
    normalizer = likeness.normalizer
    found: dict[int, tuple[Node, set[int]]] = {}
    bits: dict[Node, int] = {}
    pending: list[tuple[Node, int | None, int]] = [(ANYTHING, None, 0)]
    for value, wider, known in pending:
        if value not in bits:
            normalizer.document.spend(2 * len(values))
            meets = [
                value if known >> at & 1 else likeness.both(value, each)
                for at, each in enumerate(values)
            ]
            own = bits[value] = sum(1 << at for at, met in enumerate(meets) if met is value)
            if own not in found:
                found[own] = value, set()
                if len(found) > _MOST_CLASSES:
                    raise LimitError(
                        "grammar_size", "the patterns give keys too many different values"
                    )
                pending += [
                    (met, own, own | 1 << at)
                    for at, met in enumerate(meets)
                    if met is not value and met is not NOTHING
                ]
        if wider is not None:
            found[bits[value]][1].add(wider)
    return found
