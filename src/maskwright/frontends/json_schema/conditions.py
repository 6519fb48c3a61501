"""Keeps independent conditions on an object side by side, where they would multiply.

Each `if`, dependent schema or rival in a `oneOf` is a step that narrows a shape, and may split each
of its objects into several. A few such alternatives are cheap, and keep the order of their required
keys. Once they multiply, the steps are taken again, each on its own, and the ways to pass one
become a single `Condition` of the object. `lowering/circuits.py` turns those into what the core
runs.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Final, NamedTuple

from .algebra import Algebra
from .document import Document
from .nodes import ANYTHING, Node
from .shapes import CLOSED, FULL, TYPES, Condition, ExactlyOne, Objects, Shape, Ways, Witness

_FEW_ALTERNATIVES = 8
_MANY_ALTERNATIVES = 16
_MOST_GROWTH = 4
_KEYS_PER_WITNESS = 4
_SMALL_UNION = 4
_SMALL_ADDITION = 2

OBJECTS: Final = TYPES["object"]


class Step(NamedTuple):
    narrow: Callable[[Shape], Shape]
    is_union: bool = False
    """Its alternatives are variants that the author listed, so they are worth keeping apart."""
    options: Callable[[Shape], Ways] | None = None
    """For some objects, the ways to pass the step. By default, what it leaves of all objects."""


class Conditions:
    def __init__(self, document: Document, algebra: Algebra) -> None:
        self._document = document
        self._algebra = algebra
        self.are_used = False
        self._witnessed: dict[tuple[tuple[str, ...], Node], Condition] = {}

    def narrow(self, shape: Shape, steps: Sequence[Step]) -> Shape:
        return self.side_by_side(*self.multiply(shape, steps)) if steps else shape

    def meet_all(self, shapes: list[Shape]) -> Shape:
        if sum(len(shape.objects) > 1 for shape in shapes) < 2:
            return self._algebra.meet_all(shapes)
        steps = [Step(partial(self._algebra.meet, second=shape), is_union=True) for shape in shapes]
        return self.narrow(FULL, steps)

    def multiply(self, shape: Shape, steps: Sequence[Step]) -> tuple[Shape, Sequence[Step]]:
        """The shape after as many steps as are worth multiplying out, and the other steps."""
        settled, taken, multiplied = shape, 0, False
        count = start = _breadth(shape)
        for at, step in enumerate(steps):
            shape = step.narrow(shape)
            before, count = count, _breadth(shape)
            multiplied |= before > 1 and count > before + _SMALL_ADDITION
            if self._document.options.side_by_side and are_too_many(count, start, multiplied):
                return settled, steps[taken:]
            if not multiplied and count > _SMALL_UNION and (before > 1 or step.is_union):
                settled, taken, start = shape, at + 1, count
        return shape, ()

    def side_by_side(self, shape: Shape, steps: Sequence[Step]) -> Shape:
        if not steps:
            return shape
        others, hosts = shape._replace(objects=()), Shape(objects=shape.objects)
        keys = _possible_keys(hosts)
        folded = []
        for step in steps:
            others = step.narrow(others) if any(others) else others
            options = step.options(hosts) if step.options else step.narrow(OBJECTS).objects
            options = tuple(self._within(options, keys))
            if len(options) < 2:
                folded.append(Shape(objects=options))
            elif all(map(is_plain, options)):
                self.are_used = True
                folded.append(Shape(objects=(_under(Condition(options)),)))
            else:
                hosts = step.narrow(hosts)
        objects = self._algebra.meet(hosts, self._algebra.meet_all(folded)).objects
        return others._replace(objects=objects)

    def exactly_one(self, hosts: Shape, variants: Iterable[tuple[Ways, Ways]]) -> Shape | None:
        """For each variant, the ways to be it and the ways not to. None if some are not plain."""
        keys = _possible_keys(hosts)
        pairs = []
        for pair in variants:
            holds, fails = (tuple(self._within(options, keys)) for options in pair)
            if not all(map(is_plain, holds + fails)):
                return None
            pairs.append((holds, fails))
        self.are_used = True
        return self._algebra.meet(hosts, Shape(objects=(_under(ExactlyOne(pairs)),)))

    def _within(self, options: Ways, keys: dict[str, None] | None) -> Iterator[Objects]:
        """Where all possible keys are known, what is asked of unlisted keys is asked of those."""
        self._document.spend(2 + len(options) // 2)
        for option in options:
            if keys is None:
                yield option
            elif option.required.keys() <= keys.keys():
                yield self._by_listed_keys(option, keys)

    def _by_listed_keys(self, option: Objects, keys: dict[str, None]) -> Objects:
        if option.rules:
            values = {key: self._algebra.value(option, key) for key in keys}
            option = option._replace(values=values, rules=())
        if not option.witnesses or any(each.names is not ANYTHING for each in option.witnesses):
            return option
        shown = [self._shown(witness, keys) for witness in option.witnesses]
        return option._replace(witnesses=(), conditions=(*option.conditions, *shown))

    def _shown(self, witness: Witness, keys: dict[str, None]) -> Condition:
        """Closed variants mostly ask the same of each of their rivals, and share one condition."""
        rule, _, exempt = witness
        self._document.spend(2 + len(keys) * (1 + 6 * len(rule.patterns)) // 2)
        able = tuple(key for key in keys if key not in exempt and rule.covers(key))
        if (able, rule.value) not in self._witnessed:
            options = tuple(Objects({key: rule.value}, {key: None}) for key in able)
            self._witnessed[able, rule.value] = Condition(options)
        return self._witnessed[able, rule.value]


def are_too_many(count: int, settled: int, multiplied: bool) -> bool:
    """The settled alternatives may grow a little, unless they are many: those of a base, or of the
    base's base, may have been multiplied already."""
    most = _MOST_GROWTH * settled if settled < _MANY_ALTERNATIVES else 3 * settled // 2
    return multiplied and count > max(_FEW_ALTERNATIVES, most)


def _breadth(shape: Shape) -> int:
    """A closed object is later split by which of its keys serves each witness."""
    return sum(
        _KEYS_PER_WITNESS ** len(each.witnesses) if each.witnesses and CLOSED in each.rules else 1
        for each in shape.objects
    )


def is_plain(option: Objects) -> bool:
    """Whether it speaks only of keys that it names, as a condition must."""
    return option.names is ANYTHING and not (
        option.rules or option.witnesses or option.least or option.most is not None
    )


def _possible_keys(hosts: Shape) -> dict[str, None] | None:
    if not all(CLOSED in objects.rules for objects in hosts.objects):
        return None
    return dict.fromkeys(key for objects in hosts.objects for key in objects.values)


def _under(condition: Condition) -> Objects:
    listed = {key: ANYTHING for option in condition.options for key in option.values}
    return Objects(listed, conditions=(condition,))
