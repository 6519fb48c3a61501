"""Intersection and complement of array and object alternatives.

An intersection is None where it is plainly empty, and is its first operand itself where the second
adds nothing. Both keep unions small; neither is needed for correctness.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator

from .document import Document
from .nodes import ANYTHING, NOTHING, Node, negate
from .shapes import (
    ALL_ARRAYS,
    ALL_OBJECTS,
    CLOSED,
    Arrays,
    Contains,
    KeyRule,
    Objects,
    Witness,
    smaller,
)


class Containers:
    def __init__(self, document: Document, is_empty: Callable[[Node], bool]) -> None:
        """`is_empty` may say False where it cannot tell."""
        self._both = document.both
        self._spend = document.spend
        self._is_empty = is_empty

    def value(self, objects: Objects, key: str) -> Node:
        node = objects.values.get(key)
        if node is None:
            node = ANYTHING
            for rule in objects.rules:
                self._spend(1 + len(rule.patterns) * (3 + len(key) // 16))
                if rule.covers(key):
                    node = self._both(node, rule.value)
        return node

    def are_disjoint(self, first: Objects, second: Objects) -> bool:
        """True if a key that one of them requires tells them apart."""
        self._spend(3 + len(first.required) + len(second.required))
        pairs = []
        for key in {**first.required, **second.required}:
            pair = self.value(first, key), self.value(second, key)
            if NOTHING in pair:
                return True
            if pair[0] is not pair[1] and ANYTHING not in pair:
                pairs.append(pair)
        return any(self._share_nothing(*pair) for pair in pairs)

    def _share_nothing(self, first: Node, second: Node) -> bool:
        one, other = first.shape, second.shape
        if one and other and one.is_labels and other.is_labels:
            return (
                not one.words & other.words
                and one.texts.keys().isdisjoint(other.texts.keys())
                and one.figures.keys().isdisjoint(other.figures.keys())
            )
        return self._is_empty(self._both(first, second))

    def meet_objects(self, first: Objects, second: Objects) -> Objects | None:
        if second is ALL_OBJECTS:
            return first
        if first is ALL_OBJECTS:
            return second
        self._spend(8 + len(first.values) // 16 + len(first.dependencies) // 4 + len(second.values))
        values = dict(first.values)
        for key, node in second.values.items():
            before = self.value(first, key)
            if before is not NOTHING:
                values[key] = self._both(before, node)
        if second.rules:
            self._spend(len(first.values))
            for key, node in first.values.items():
                if key not in second.values:
                    values[key] = self._both(node, self.value(second, key))
            for key in second.values:
                values.setdefault(key, NOTHING)
        met = Objects(
            values,
            {**first.required, **second.required},
            tuple(dict.fromkeys(first.rules + second.rules)),
            self._both(first.names, second.names),
            max(first.least, second.least),
            smaller(first.most, second.most),
            tuple(dict.fromkeys(first.dependencies + second.dependencies)),
            tuple(dict.fromkeys(first.witnesses + second.witnesses)),
            tuple(dict.fromkeys(first.conditions + second.conditions)),
        )
        if met == first:
            return first
        if met.most is not None and max(met.least, len(met.required)) > met.most:
            return None
        self._spend(
            len(met.required)
            + len(met.rules + met.dependencies + met.witnesses) // 4
            + len(met.conditions) // 16
        )
        for key in met.required:
            node = self.value(met, key)
            known = key in first.required and node is first.values.get(key)
            if not known and self._is_empty(node):
                return None
        if met.witnesses and CLOSED in met.rules:
            unchecked = second.witnesses if values == first.values else met.witnesses
            if not all(self._may_show(met, each) for each in unchecked):
                return None
        return met

    def _may_show(self, closed: Objects, witness: Witness) -> bool:
        self._spend(4 + len(closed.values) // 8)
        return any(
            key not in witness.exempt
            and witness.rule.covers(key)
            and not self._is_empty(self._both(node, witness.rule.value))
            for key, node in closed.values.items()
        )

    def meet_arrays(self, first: Arrays, second: Arrays) -> Arrays | None:
        if second is ALL_ARRAYS:
            return first
        length = max(len(first.prefix), len(second.prefix))
        self._spend(12 + 2 * length + 8 * (len(first.contains) + len(second.contains)))
        prefix = tuple(self._both(first.item(at), second.item(at)) for at in range(length))
        rest = self._both(first.rest, second.rest)
        least, most = max(first.least, second.least), smaller(first.most, second.most)
        contains = []
        for wanted in dict.fromkeys(first.contains + second.contains):
            if wanted.start < length:
                contains.append(wanted)
            elif self._is_empty(self._both(rest, wanted.node)):
                if wanted.least:
                    return None
            elif self._is_empty(self._both(rest, negate(wanted.node))):
                least = max(least, wanted.least and wanted.start + wanted.least)
                most = smaller(most, None if wanted.most is None else wanted.start + wanted.most)
            else:
                contains.append(wanted)
        unique, repeating = first.unique or second.unique, first.repeating or second.repeating
        met = Arrays(prefix, rest, least, most, tuple(contains), unique, repeating)
        if met == first:
            return first
        if (most is not None and least > most) or (unique and repeating):
            return None
        return None if any(map(self._is_empty, (*prefix, rest)[:least])) else met


def other_objects(objects: Objects) -> Iterator[Objects]:
    """The complement of one subschema's own keywords, with its patterns yet to be applied."""
    for key in objects.required:
        yield Objects({key: negate(objects.values.get(key, ANYTHING))})
    for key, node in objects.values.items():
        if node is not ANYTHING and key not in objects.required:
            yield Objects({key: negate(node)}, {key: None})
    for rule in objects.rules:
        if rule.value is not ANYTHING:
            exempt = frozenset(() if rule.inside else objects.values)
            broken = rule._replace(value=negate(rule.value))
            yield Objects(witnesses=(Witness(broken, exempt=exempt),))
    if objects.names is not ANYTHING:
        yield Objects(witnesses=(Witness(KeyRule((), False, ANYTHING), negate(objects.names)),))
    if objects.least:
        yield Objects(most=objects.least - 1)
    if objects.most is not None:
        yield Objects(least=objects.most + 1)
    for key, needed in objects.dependencies:
        yield Objects({needed: NOTHING}, {key: None})


def other_arrays(arrays: Arrays) -> Iterator[Arrays]:
    """The complement of one subschema's own keywords."""
    if arrays.least:
        yield Arrays(most=arrays.least - 1)
    if arrays.most is not None:
        yield Arrays(least=arrays.most + 1)
    for position, node in enumerate(arrays.prefix):
        if node is not ANYTHING:
            yield Arrays((*[ANYTHING] * position, negate(node)), least=position + 1)
    length = len(arrays.prefix)
    if arrays.rest is NOTHING:
        yield Arrays(least=length + 1)
    elif arrays.rest is not ANYTHING:
        yield Arrays(least=length + 1, contains=(Contains(negate(arrays.rest), start=length),))
    for node, least, most, _ in arrays.contains:
        if least == 1:
            yield Arrays(rest=negate(node))
        elif least:
            yield Arrays(contains=(Contains(node, 0, least - 1),))
        if most is not None:
            yield Arrays(contains=(Contains(node, most + 1),))
    if arrays.unique:
        # Keeping the other keywords lets this alternative, which is hard to enforce, often vanish.
        # But a longer array breaks them anyway, and without a bound there is always room to repeat.
        most = arrays.most if (arrays.most or 0) <= max(1, length) else None
        yield arrays._replace(
            least=max(2, arrays.least), most=most, unique=None, repeating=arrays.unique
        )
