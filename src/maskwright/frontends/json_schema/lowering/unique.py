"""Counts values, to show that an array of distinct items can always be finished.

The core keeps an item from repeating an earlier one. It does not look ahead to the items that
`minItems` or `contains` still ask for, so those must be shown never to run out.
"""

from __future__ import annotations

import math
from itertools import combinations
from typing import NamedTuple

from ....ir.nodes import BOTH, HAS, LACKS
from ..nodes import Node, negate
from ..normalizer import Normalizer
from ..scalars import common_multiple, has_figure
from ..shapes import ALL_STRINGS, AS_FLOAT, AS_INTEGER, WORDS, Arrays, Objects, Shape, Strings
from .frames import Frame, ObjectPlanner
from .numbers import count_numbers
from .strings import enforceable, string_lexeme

MANY = 10**9
_DEEPEST = 12
# To count them all could take the square of a repetitive source's length.
_MOST_QUOTES_COUNTED = 5_000


class Count(NamedTuple):
    least: int
    """At least this many distinct values fit, up to `MANY`."""
    exact: bool = False


_UNKNOWN = Count(0)


def constants(shape: Shape, most: int) -> list[Shape] | None:
    """A shape for each value, if they are at most so many scalars."""
    if shape.strings or shape.arrays or shape.objects:
        return None
    figures = dict(shape.figures)
    for numbers in shape.numbers:
        step = common_multiple(numbers.step, 1 if numbers.integer else None)
        if not (step and numbers.low and numbers.high):
            return None
        first, last = -(-numbers.low.value // step), numbers.high.value // step
        if last - first > most + 1:
            return None
        for value in (index * step for index in range(first, last + 1)):
            if has_figure(numbers, value):
                figures[value] = AS_FLOAT | (AS_INTEGER if value.denominator == 1 else 0)
    if shape.words.bit_count() + len(shape.texts) + len(figures) > most:
        return None
    return [
        *(Shape(word) for word in WORDS if shape.words & word),
        *(Shape(texts={text: None}) for text in shape.texts),
        *(Shape(figures={value: spellings}) for value, spellings in figures.items()),
    ]


class ValueCounter:
    def __init__(self, normalizer: Normalizer, planner: ObjectPlanner) -> None:
        self._normalizer = normalizer
        self._document = normalizer.document
        self._planner = planner
        self._counts: dict[Node, Count] = {}
        self._depth = 0

    def too_few(self, arrays: Arrays) -> bool:
        """Whether there are surely not enough values for the items after the prefix."""
        count = self.count(arrays.rest)
        return count.exact and count.least < arrays.least - len(arrays.prefix)

    def never_runs_out(self, arrays: Arrays) -> bool:
        """Whether, after any distinct items, those that must follow can differ too."""
        wanted = [each for each in arrays.contains if each.least or each.most is not None]
        if not wanted:
            positions = range(1, min(arrays.least, len(arrays.prefix)))
            if arrays.least > max(1, len(arrays.prefix)):
                return all(self._fits(arrays, at) for at in (*positions, arrays.least - 1))
            return all(self._fits(arrays, at) for at in positions)
        both = self._document.both
        if arrays.prefix or any(each.start for each in wanted):
            classes = [*arrays.prefix[1:], arrays.rest]
            for each in wanted:
                self._document.spend(10 * len(classes))
                sides = each.node, negate(each.node)
                classes = [both(item, side) for item in classes for side in sides]
            return all(self.count(item) in ((0, True), (MANY, False)) for item in classes)
        if all(each.least <= 1 and each.most is None for each in wanted):
            # While a `contains` has no match, none of its values has been used.
            return arrays.least <= 1 or self.count(arrays.rest).least >= arrays.least
        if len(wanted) > 1:
            return False
        node, least, most, _ = wanted[0]
        matches = self.count(both(arrays.rest, node)).least
        others = self.count(both(arrays.rest, negate(node))).least
        return (
            matches >= least
            and min(matches, MANY if most is None else most) + others >= arrays.least
        )

    def _fits(self, arrays: Arrays, position: int) -> bool:
        """Whether an item has more values than the items before it can take from it."""
        item = arrays.item(position)
        count = self.count(item)
        if count.least > position or count == (0, True):
            return True
        earlier = arrays.prefix[:position]
        apart = sum(self._normalizer.is_empty(self._document.both(item, each)) for each in earlier)
        return count.least > position - apart

    def count(self, node: Node) -> Count:
        if node not in self._counts and self._depth < _DEEPEST:
            self._counts[node] = _UNKNOWN
            self._depth += 1
            self._counts[node] = self._count_shape(self._normalizer.shape(node), node)
            self._depth -= 1
        return self._counts.get(node, _UNKNOWN)

    def _count_shape(self, shape: Shape, node: Node) -> Count:
        if ALL_STRINGS in shape.strings:
            return Count(MANY)
        self._document.spend(20 + 50 * len(shape.numbers))
        floats = {float(value) for value in shape.figures if -1e308 < value < 1e308}
        by_type = [
            [Count(shape.words.bit_count(), True)],
            [Count(len(shape.texts), True), *map(self._count_strings, shape.strings)],
            [
                Count(len(floats), len(floats) == len(shape.figures)),
                *(Count(*count_numbers(numbers, MANY)) for numbers in shape.numbers),
            ],
            self._add_if_disjoint(shape.arrays, list(map(self._count_arrays, shape.arrays))),
            self._add_if_disjoint(
                shape.objects, [self._count_objects(objects, node) for objects in shape.objects]
            ),
        ]
        total, exact = 0, True
        for counts in by_type:
            # Alternatives of one type may overlap, so only the largest counts.
            some = [count for count in counts if count != (0, True)]
            total += max((count.least for count in some), default=0)
            exact = exact and len(some) <= 1 and all(count.exact for count in some)
        return Count(min(total, MANY), exact and total < MANY)

    def _add_if_disjoint(
        self, containers: tuple[Arrays, ...] | tuple[Objects, ...], counts: list[Count]
    ) -> list[Count]:
        algebra = self._normalizer.algebra
        if not 1 < len(counts) <= 32 or max(counts).least == MANY:
            return counts
        shapes = [
            Shape(objects=(each,)) if isinstance(each, Objects) else Shape(arrays=(each,))
            for each in containers
        ]
        if any(any(algebra.meet(*pair)) for pair in combinations(shapes, 2)):
            return counts
        return [Count(sum(count.least for count in counts), all(count.exact for count in counts))]

    def _count_strings(self, strings: Strings) -> Count:
        lexeme = string_lexeme(enforceable(strings, self._document))
        cap = _MOST_QUOTES_COUNTED if lexeme.is_quote else MANY
        count = self._document.count_texts(lexeme, cap)
        return Count(count, count < cap or cap == MANY)

    def _count_arrays(self, arrays: Arrays) -> Count:
        if arrays.contains or arrays.repeating:
            return _UNKNOWN
        # Past these lengths, the count has either stopped growing or reached `MANY`.
        last = max(arrays.least, len(arrays.prefix)) + MANY.bit_length()
        if last > 1_000:
            return _UNKNOWN
        total, ways, exact = 0, 1, not (arrays.unique and arrays.prefix)
        for length in range(last + 1):
            total += ways if length >= arrays.least else 0
            if length == arrays.most or not ways:
                return Count(min(total, MANY), exact)
            count = self.count(arrays.item(length))
            choices = max(0, count.least - length) if arrays.unique else count.least
            ways, exact = min(ways * choices, MANY), exact and count.exact
        return Count(
            MANY if ways and arrays.most is None and not arrays.unique else min(total, MANY)
        )

    def _count_objects(self, objects: Objects, node: Node) -> Count:
        counts = list(map(self._count_frame, self._planner.frames(objects, node)))
        return (
            counts[0]
            if len(counts) == 1
            else Count(max(counts, default=_UNKNOWN).least, not counts)
        )

    def _has_many_unlisted_keys(self, frame: Frame) -> bool:
        return any(
            self.count(keys.value).least
            and self._document.count_texts(self._planner.lexeme(keys.names), MANY) == MANY
            for keys in frame.classes
        )

    def _count_under_conditions(self, frame: Frame) -> Count:
        if frame.objects.most is not None:
            return _UNKNOWN
        counts: list[int] = []
        for operation, first, second, value in frame.gates:
            if operation in (LACKS, HAS):
                counts.append(1 if operation == LACKS else self.count(value).least)
            elif operation == BOTH:
                counts.append(min(counts[first] * counts[second], MANY))
            elif (frame.gates[first].operation, frame.gates[second].operation) == (LACKS, HAS):
                counts.append(min(1 + counts[second], MANY))
            else:
                counts.append(max(counts[first], counts[second]))
        if counts[-1] and self._has_many_unlisted_keys(frame):
            return Count(MANY)
        return Count(counts[-1]) if frame.objects.least <= len(frame.objects.required) else _UNKNOWN

    def _count_frame(self, frame: Frame) -> Count:
        objects = frame.objects
        if frame.needed:
            return _UNKNOWN
        if frame.gates:
            return self._count_under_conditions(frame)
        tied = {key for key, other in objects.dependencies if other not in objects.required}
        if not tied.isdisjoint(objects.required):
            return _UNKNOWN
        required = [self.count(objects.values[key]) for key in objects.required]
        base = min(math.prod(count.least for count in required), MANY)
        missing = max(0, objects.least - len(required))
        room = MANY if objects.most is None else objects.most - len(required)
        if room < missing:
            return Count(0, True)
        if base == MANY and not missing:
            return Count(MANY)
        if base and room and self._has_many_unlisted_keys(frame):
            return Count(MANY)
        optional = [
            self.count(value)
            for key, value in objects.values.items()
            if key not in objects.required and key not in tied
        ]
        # How many ways there are to add 0, 1, 2... optional keys.
        ways = [1]
        for count in optional:
            if base * sum(ways[missing:]) >= MANY:
                break
            self._document.spend(len(ways) // 2)
            pairs = zip([*ways, 0], [0, *ways], strict=True)
            ways = [min(same + fewer * count.least, MANY) for same, fewer in pairs][: room + 1]
        exact = not tied and not frame.classes and all(each.exact for each in required + optional)
        return Count(min(base * sum(ways[missing:]), MANY), exact)
