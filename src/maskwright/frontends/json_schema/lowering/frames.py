"""Plans an object as one or more frames, each of which the core can run.

Unlisted keys are split into disjoint classes by the patterns that they match. A witness ("some key
breaks that rule") is served by a listed key, which then becomes required, or by a needed class of
unlisted keys; each way of serving all witnesses is one frame.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from ....errors import UnsupportedError
from ....ir.expr import ANY_TEXT, intersect, union
from ....ir.lexeme import Lexeme, Spelling, pattern
from ..nodes import ANYTHING, NOTHING, Node
from ..normalizer import Normalizer
from ..shapes import ALL_OBJECTS, CLOSED, FULL, TYPES, KeyRule, Objects, Shape, Strings, Witness
from .circuits import Gate, circuit
from .key_values import classes_by_value
from .labels import Labels
from .likeness import Likeness
from .strings import has_key, key_lexeme

_FEW_REGIONS = 8
_MOST_LISTED = 256
_ENDLESS = 10**6
"""More keys than any output can use up."""


class Keys(NamedTuple):
    """A class of unlisted keys."""

    names: Shape
    value: Node


class Frame(NamedTuple):
    objects: Objects
    """With every key that it names in `values`."""
    classes: list[Keys]
    needed: tuple[Keys, ...] = ()
    gates: Sequence[Gate] = ()
    """If there are any, they stand for the object's conditions and dependencies."""


class _FewKeys(Exception):
    """A needed class is finite, so its keys must be listed."""

    def __init__(self, keys: list[str]) -> None:
        self.keys = keys


_PLAIN = ALL_OBJECTS[3:]
_FREE_KEYS = Keys(TYPES["string"], ANYTHING)
_FREE_LEXEME = pattern(ANY_TEXT, Spelling.JSON_KEY)


class ObjectPlanner:
    def __init__(self, normalizer: Normalizer) -> None:
        self._normalizer = normalizer
        self._algebra = normalizer.algebra
        self._document = normalizer.document
        self._known_classes: dict[tuple[tuple[KeyRule, ...], Node, bool], list[Keys]] = {}

    @cached_property
    def _likeness(self) -> Likeness:
        return Likeness(self._normalizer)

    @cached_property
    def _labels(self) -> Labels:
        return Labels(self._normalizer)

    def lexeme(self, names: Shape) -> Lexeme:
        if names is _FREE_KEYS.names:
            return _FREE_LEXEME
        lexeme = key_lexeme(names, self._document)
        self._document.spend(10 + lexeme.weight // 64)
        return lexeme

    def frames(self, objects: Objects, node: Node) -> list[Frame]:
        described_only = bool(objects.values) and not self._document.options.extra_keys
        classes = self._classes(objects, described_only)
        if objects[3:] == _PLAIN and objects.required.keys() <= objects.values.keys():
            return [Frame(objects, classes)]
        named = [key for key in objects.required if key not in objects.values]
        named += [key for pair in objects.dependencies for key in pair]
        named += objects.conditional_keys()
        for witness in objects.witnesses:
            named += sorted(witness.exempt)
        if named or objects.names is not ANYTHING:
            objects = self._listing(objects, named)
        while True:
            try:
                frames = [Frame(each, classes) for each in self._settle_dependencies(objects)]
                for witness in objects.witnesses:
                    frames = self._serve_all(frames, witness, node)
                return list(self._with_circuits(frames)) if objects.conditions else frames
            except _FewKeys as few:
                objects = self._listing(objects, few.keys)

    def _with_circuits(self, frames: list[Frame]) -> Iterator[Frame]:
        for frame in frames:
            gates = circuit(frame.objects, self._labels, self._likeness)
            if gates is not None:
                yield frame._replace(objects=frame.objects._replace(dependencies=()), gates=gates)

    def _listing(self, objects: Objects, keys: list[str]) -> Objects:
        values = {key: self._algebra.value(objects, key) for key in (*objects.values, *keys)}
        names = self._normalizer.shape(objects.names)
        self._document.spend(len(values))
        if names is not FULL:
            values |= {key: NOTHING for key in values if not has_key(names, key, self._document)}
        return objects._replace(values=values)

    def _settle_dependencies(self, objects: Objects) -> list[Objects]:
        """The core takes dependencies with one bound on the count. With both, go by cases."""
        if (
            not (objects.dependencies and objects.least)
            or objects.most is None
            or objects.conditions
        ):
            return [objects]
        cases = Shape(objects=(objects._replace(dependencies=()),))
        for key, other in objects.dependencies:
            either = Objects({key: NOTHING}), Objects(required={key: None, other: None})
            cases = self._algebra.meet(cases, Shape(objects=either))
        return list(cases.objects)

    def _classes(self, objects: Objects, described_only: bool) -> list[Keys]:
        if CLOSED in objects.rules:
            return []
        if not objects.rules and objects.names is ANYTHING:
            return [] if described_only else [_FREE_KEYS]
        key = objects.rules, objects.names, described_only
        if key not in self._known_classes:
            self._known_classes[key] = self._partition(*key)
        return self._known_classes[key]

    def _partition(
        self, rules: tuple[KeyRule, ...], names: Node, described_only: bool
    ) -> list[Keys]:
        meet, both = self._algebra.meet, self._document.both
        regions = [(meet(_FREE_KEYS.names, self._normalizer.shape(names)), ANYTHING, False)]
        earlier: list[KeyRule] = []
        for rule in rules:
            if rule.value is ANYTHING and not described_only:
                continue
            covered, spared = _covered(rule), _covered(rule._replace(inside=not rule.inside))
            is_new = len(earlier) > 2 and self._is_apart(rule, earlier)
            earlier.append(rule)
            split: list[tuple[Shape, Node, bool]] = []
            for keys, value, described in regions:
                if described and is_new:
                    split.append((keys, value, described))
                    continue
                inside, outside = meet(keys, covered), meet(keys, spared)
                # The core drops empty classes; we need to only where they would multiply.
                if not any(inside) or (len(rules) > 3 and not self._count(inside, 1)):
                    split.append((keys, value, described))
                elif not any(outside) or (len(rules) > 3 and not self._count(outside, 1)):
                    split.append((keys, both(value, rule.value), True))
                else:
                    split += (inside, both(value, rule.value), True), (outside, value, described)
            regions = [region for region in split if region[1] is not NOTHING]
            if self._document.options.side_by_side and has_many_overlaps(
                len(regions), len(earlier)
            ):
                return self._partition_by_value(rules, names, described_only)
            self._algebra.check_breadth(len(regions))
        return [
            Keys(keys, value) for keys, value, described in regions if described >= described_only
        ]

    def _partition_by_value(
        self, rules: tuple[KeyRule, ...], names: Node, described_only: bool
    ) -> list[Keys]:
        self._normalizer.conditions.are_used = True
        allowed = self._normalizer.shape(names)
        return [
            Keys(self._algebra.meet(keys, allowed), value)
            for keys, value in classes_by_value(rules, described_only, self._likeness)
        ]

    def _is_apart(self, rule: KeyRule, others: list[KeyRule]) -> bool:
        """One test for the common case of many patterns that share no key."""
        if not all(each.inside for each in (rule, *others)):
            return False
        own, *rest = [each.patterns[0].inner or ANY_TEXT for each in (rule, *others)]
        return not self._document.count_texts(pattern(intersect(own, union(*rest))), 1)

    def _count(self, names: Shape, cap: int) -> int:
        return self._document.count_texts(self.lexeme(names), cap)

    def _serve_all(self, frames: list[Frame], witness: Witness, node: Node) -> list[Frame]:
        names = self._algebra.meet(_covered(witness.rule), self._normalizer.shape(witness.names))
        served = []
        for frame in frames:
            served += self._serve(frame, witness, names, node)
            self._algebra.check_breadth(len(served))
        return served

    def _serve(self, frame: Frame, witness: Witness, names: Shape, node: Node) -> list[Frame]:
        objects, wanted = frame.objects, witness.rule.value
        self._document.spend(2 * len(objects.values))
        served = []
        for key in objects.values:
            if key not in witness.exempt and has_key(names, key, self._document):
                met = self._algebra.meet_objects(objects, Objects({key: wanted}, {key: None}))
                if met is objects:
                    return [frame]
                if met is not None:
                    served.append(frame._replace(objects=met))
        for at, keys in enumerate(frame.needed):
            for shared in self._narrowed(keys, names, wanted, frame, node):
                needed = (*frame.needed[:at], shared, *frame.needed[at + 1 :])
                served.append(frame._replace(needed=needed))
        for keys in frame.classes:
            for fresh in self._narrowed(keys, names, wanted, frame, node):
                served.append(frame._replace(needed=(*frame.needed, fresh)))
        return served

    def _narrowed(
        self, keys: Keys, names: Shape, wanted: Node, frame: Frame, node: Node
    ) -> Iterator[Keys]:
        """The part of a class that can serve a witness, if any can."""
        objects = frame.objects
        narrowed = Keys(
            self._algebra.meet(keys.names, names), self._document.both(keys.value, wanted)
        )
        if not any(narrowed.names) or self._normalizer.is_empty(narrowed.value):
            return
        count = self._count(narrowed.names, _ENDLESS)
        if count == _ENDLESS or (
            count > _MOST_LISTED + len(objects.values)
            and narrowed.value is keys.value
            and self._may_run_out_safely(frame)
        ):
            yield narrowed
        elif count > _MOST_LISTED:
            raise UnsupportedError(
                f"a negated patternProperties, additionalProperties or propertyNames needs one of "
                f"{count:,} keys; allow at most {_MOST_LISTED} or over a million, or use anyOf",
                node.place(),
            )
        elif count:
            texts = self.lexeme(narrowed.names).texts(count, self._document.limits)
            if unlisted := [key for key in texts if key not in objects.values]:
                raise _FewKeys(unlisted)

    def _may_run_out_safely(self, frame: Frame) -> bool:
        """For a class whose first key is sure to serve: no other witness waits, and keys remain."""
        return len(frame.objects.witnesses) == 1 and any(
            not self._normalizer.is_empty(keys.value)
            and self._count(keys.names, _ENDLESS) == _ENDLESS
            for keys in frame.classes
        )


def has_many_overlaps(regions: int, rules: int) -> bool:
    return regions > max(_FEW_REGIONS, 2 * rules)


def _covered(rule: KeyRule) -> Shape:
    if rule.inside:
        return Shape(strings=tuple(Strings(matching=(language,)) for language in rule.patterns))
    return Shape(strings=(Strings(avoiding=rule.patterns),))
