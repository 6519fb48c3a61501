"""Takes apart formulas that share keys.

The core's circuits need the two sides of each "and" to speak of different keys. Where they do not,
we go by cases: on the key or the atom that settles the most formulas, and else on the options of
one of them. What is left in each case mostly falls into independent parts.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain

from ..nodes import ANYTHING, NOTHING, Node
from .formulas import FALSE, TRUE, Formula, Formulas, Kind, apart
from .labels import Constant, Labels
from .likeness import Likeness, Relation


class Branching:
    def __init__(self, formulas: Formulas, labels: Labels, likeness: Likeness) -> None:
        self._formulas = formulas
        self._labels = labels
        self._likeness = likeness
        self._spend = likeness.normalizer.document.spend

    def simplified(self, formula: Formula) -> Formula:
        """A conjunction with one atom for a key at most, and those applied to its other parts."""
        formulas = self._formulas
        units: dict[int, Formula] = {}
        while True:
            changed, others = 0, []
            for part in _conjuncts(formula):
                if part.kind is not Kind.ATOM:
                    others.append(part)
                    continue
                if known := units.get(part.key):
                    node = self._likeness.both(known.node, part.node)
                    part = formulas.atom(part.key, node, known.optional and part.optional)
                if part is FALSE:
                    return FALSE
                units[part.key] = part
                changed |= part.keys
            if not changed or not others:
                return formulas.all([*units.values(), *others])
            given = partial(self._given, units)
            self._spend(len(others) // 4)
            formula = formulas.all([formulas.replace(part, changed, given) for part in others])

    def cases(self, parts: Sequence[Formula]) -> Formula:
        """A disjunction of simpler formulas, for the connected parts of a simplified one."""
        formulas = self._formulas
        units = [part for part in parts if part.kind is Kind.ATOM]
        others = [part for part in parts if part.kind is not Kind.ATOM]
        union = next((part for part in others if part.kind is Kind.ONE), None)
        if union and (halved := self._halved(union, [part for part in parts if part is not union])):
            return halved
        if (union or len(others) > 2) and (atoms := self._most_shared(others)):
            whole = formulas.all(others)
            return formulas.any(formulas.all([*units, case]) for case in self._split(whole, atoms))
        chosen = min(others, key=lambda part: len(part.parts))
        rest = [part for part in parts if part is not chosen]
        options: Iterable[Formula] = chosen.parts
        if chosen.kind is Kind.ONE:
            options = (formulas.only(chosen.parts, at) for at in range(len(chosen.parts)))
        return formulas.any(formulas.all([option, *rest]) for option in options)

    def _given(self, units: dict[int, Formula], atom: Formula) -> Formula:
        unit = units[atom.key]
        if unit.node is NOTHING:
            return TRUE if atom.optional else FALSE
        relation = self._likeness.relation(unit.node, atom.node)
        optional = atom.optional and unit.optional
        if relation is Relation.INSIDE:
            is_implied = atom.optional or not unit.optional
            return TRUE if is_implied else self._formulas.atom(atom.key, ANYTHING, False)
        node = NOTHING if relation is Relation.APART else atom.node
        return self._formulas.atom(atom.key, node, optional)

    def _halved(self, union: Formula, rest: list[Formula]) -> Formula | None:
        """If variants are independent, the one that holds is in this half of them or in that."""
        formulas = self._formulas
        self._spend(2 * (len(union.parts) + len(rest)))
        groups = [
            [each for each in group if each.kind is Kind.VARIANT]
            for group in apart([*union.parts, *rest])
        ]
        if len(groups) == 1:
            return None
        middle = len(groups) // 2
        halves = list(chain(*groups[:middle])), list(chain(*groups[middle:]))
        return formulas.any(
            formulas.all([formulas.one(holding), formulas.only(failing, None), *rest])
            for holding, failing in (halves, halves[::-1])
        )

    def _most_shared(self, parts: list[Formula]) -> list[Formula]:
        """The atoms of the key that is best to go by, each as often as parts hold it."""
        by_key: dict[int, list[Formula]] = defaultdict(list)
        by_labels: Counter[int] = Counter()
        for part in chain(*(each.parts if each.kind is Kind.ONE else (each,) for each in parts)):
            atoms = dict.fromkeys(part.atoms())
            self._spend(3 + 2 * len(atoms))
            by_labels.update({atom.key for atom in atoms if self._labels.of(atom.node)})
            for atom in atoms:
                by_key[atom.key].append(atom)

        def settled(key: int) -> tuple[int, int]:
            atoms = by_key[key]
            nodes = [atom.node for atom in atoms if not self._labels.of(atom.node)]
            alike = max(Counter(nodes).values()) if len(nodes) > 1 else len(nodes)
            return by_labels[key] + alike, by_labels[key]

        scores = {key: settled(key) for key in sorted(by_key)}
        best = max(scores.values())
        # The middle one cuts a chain in two.
        keys = [key for key, score in scores.items() if score == best]
        return by_key[keys[len(keys) // 2]] if best[0] > 1 else []

    def _split(self, formula: Formula, atoms: list[Formula]) -> list[Formula]:
        """Cases of the key that the atoms speak of."""
        formulas, key = self._formulas, atoms[0].key
        if any(atom.optional or self._labels.of(atom.node) for atom in atoms):
            return self._split_by_labels(formula, key, {atom.node: None for atom in atoms})
        ((chosen, _),) = Counter(atoms).most_common(1)

        def with_chosen(truth: Formula) -> Formula:
            return formulas.replace(
                formula, 1 << key, lambda atom: truth if atom is chosen else atom
            )

        # Nothing is negated, so the second case need not say that the atom fails.
        return [formulas.all([chosen, with_chosen(TRUE)]), with_chosen(FALSE)]

    def _split_by_labels(self, formula: Formula, key: int, nodes: Iterable[Node]) -> list[Formula]:
        """The key is absent, has some of the constants that are named, or has none of them."""
        formulas, labels, keys = self._formulas, self._labels, 1 << key

        def decide(constant: Constant | None, atom: Formula) -> Formula:
            if named := labels.of(atom.node):
                return TRUE if named.holds(constant) else FALSE
            return formulas.atom(key, atom.node, False)

        groups, unnamed = labels.partition(nodes)
        absent = formulas.replace(formula, keys, lambda atom: TRUE if atom.optional else FALSE)
        cases = [formulas.all([formulas.atom(key, NOTHING, True), absent])]
        by_constant = _ByConstant(formulas, labels, formula, key, decide)
        for constant, node in [*groups, (None, unnamed)]:
            cases.append(formulas.all([formulas.atom(key, node, False), by_constant(constant)]))
        return cases


class _ByConstant:
    """A formula once a key's constant is known. Only the parts that name it are worked out again,
    so that a tag of many values costs no more than reading them."""

    def __init__(
        self,
        formulas: Formulas,
        labels: Labels,
        formula: Formula,
        key: int,
        decide: Callable[[Constant | None, Formula], Formula],
    ) -> None:
        self._formulas = formulas
        self._keys = 1 << key
        self._decide = decide
        self._parts = _conjuncts(formula)
        self._is_union = formula.kind is Kind.ONE
        if self._is_union:
            self._parts = formula.parts
        self._naming: dict[Constant | None, dict[int, None]] = defaultdict(dict)
        for at, part in enumerate(self._parts):
            for atom in part.atoms():
                if atom.key == key and (named := labels.of(atom.node)):
                    for constant in named.constants:
                        self._naming[constant][at] = None
        idle = formulas.variant(FALSE, TRUE) if self._is_union else TRUE
        usual = self._decided(range(len(self._parts)), None)
        self._usual = {at: part for at, part in usual.items() if part is not idle}

    def __call__(self, constant: Constant | None) -> Formula:
        parts = (self._usual | self._decided(self._naming[constant], constant)).values()
        return self._formulas.one(parts) if self._is_union else self._formulas.all(parts)

    def _decided(self, places: Iterable[int], constant: Constant | None) -> dict[int, Formula]:
        decide = partial(self._decide, constant)
        return {at: self._formulas.replace(self._parts[at], self._keys, decide) for at in places}


def _conjuncts(formula: Formula) -> tuple[Formula, ...]:
    return formula.parts if formula.kind is Kind.ALL else (formula,)
