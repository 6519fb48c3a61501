"""Turns an object's conditions into the circuit that `ir.nodes.Object` describes."""

from __future__ import annotations

from collections.abc import Iterable
from typing import NamedTuple

from ....errors import LimitError
from ....ir.nodes import BOTH, EITHER, HAS, LACKS
from ..nodes import ANYTHING, NOTHING, Node
from ..shapes import Condition, ExactlyOne, Objects, Ways
from .branching import Branching
from .formulas import FALSE, TRUE, Formula, Formulas, Kind, apart
from .labels import Labels
from .likeness import Likeness, Relation

_Signal = int | None
"""A gate's number, or None for what cannot hold."""


class Gate(NamedTuple):
    """As in the intermediate form, but a case's value is still a node."""

    operation: int
    first: int
    second: int = 0
    value: Node = NOTHING


def circuit(objects: Objects, labels: Labels, likeness: Likeness) -> list[Gate] | None:
    """Of the conditions and dependencies, all of whose keys are listed. It is empty if they always
    hold, and None if they never do."""
    return _Circuit(objects, labels, likeness).gates()


class _Circuit:
    def __init__(self, objects: Objects, labels: Labels, likeness: Likeness) -> None:
        self._objects = objects
        self._labels = labels
        self._likeness = likeness
        self._normalizer = likeness.normalizer
        self._document = self._normalizer.document
        self._index = {key: at for at, key in enumerate(objects.values)}
        self._values = list(objects.values.values())
        self._required = {self._index[key] for key in objects.required}
        self._formulas = Formulas(self._document, self._required)
        self._branching = Branching(self._formulas, labels, likeness)
        self._read: dict[Condition, Formula] = {}
        self._numbers: dict[Gate, int] = {}
        self._solved: dict[Formula, _Signal] = {FALSE: None}
        self._free_keys: dict[int, _Signal] = {}

    def gates(self) -> list[Gate] | None:
        formula = self._way(self._objects._replace(values={}, required={}))
        if formula is TRUE:
            return []
        whole = self._over(formula, (1 << len(self._values)) - 1)
        if whole is None:
            return None
        gates = _leading_to(whole, list(self._numbers))
        # Under a tight budget, one mask goes through the circuit for each key that may come.
        if 2 * len(self._values) * len(gates) > self._document.limits.mask_work:
            raise LimitError("mask_work", "an object has too many conditions")
        return gates

    def _condition(self, condition: Condition) -> Formula:
        if not isinstance(condition, ExactlyOne):
            if condition not in self._read:
                self._read[condition] = self._ways(condition.options)
            return self._read[condition]
        return self._formulas.one(
            self._formulas.variant(self._ways(holds), self._ways(fails))
            for holds, fails in condition.variants
        )

    def _ways(self, ways: Ways) -> Formula:
        return self._formulas.any(map(self._way, ways))

    def _way(self, way: Objects) -> Formula:
        formulas, atom = self._formulas, self._atom
        self._document.spend(3 + 2 * len(way.values))
        parts = [atom(key, node, key not in way.required) for key, node in way.values.items()]
        parts += [atom(key, ANYTHING, False) for key in way.required if key not in way.values]
        parts += [
            formulas.any([atom(key, NOTHING, True), atom(other, ANYTHING, False)])
            for key, other in way.dependencies
        ]
        return formulas.all([*parts, *map(self._condition, way.conditions)])

    def _atom(self, name: str, node: Node, optional: bool) -> Formula:
        key, likeness = self._index[name], self._likeness
        if self._values[key] is NOTHING:
            return TRUE if optional else FALSE
        if named := self._labels.of(node):
            node = self._labels.within(self._values[key], named) or node
        else:
            relation = likeness.relation(self._values[key], node)
            decided = {Relation.INSIDE: ANYTHING, Relation.APART: NOTHING}
            node = decided.get(relation) or likeness.same(node)
        return self._formulas.atom(key, node, optional)

    def _over(self, formula: Formula, keys: int) -> _Signal:
        """A gate that speaks of exactly those keys, among which are the formula's."""
        if formula is TRUE:
            return self._free(keys)
        signal = self._solve(formula)
        if signal is None or keys == formula.keys:
            return signal
        return self._join(BOTH, [signal, self._free(keys ^ formula.keys)])

    def _solve(self, formula: Formula) -> _Signal:
        if formula not in self._solved:
            self._document.spend(4 + 2 * len(formula.parts))
            if formula.kind is Kind.ATOM:
                signal = self._leaves(formula.key, formula.node, formula.optional)
            elif formula.kind is Kind.ANY:
                signal = self._join(
                    EITHER, (self._over(each, formula.keys) for each in formula.parts)
                )
            else:
                signal = self._conjunction(formula)
            self._solved[formula] = signal
        return self._solved[formula]

    def _conjunction(self, formula: Formula) -> _Signal:
        simple = self._branching.simplified(formula)
        if simple is not formula:
            return self._over(simple, formula.keys)
        parts = formula.parts if formula.kind is Kind.ALL else (formula,)
        groups = apart(parts)
        if len(groups) == 1:
            return self._over(self._branching.cases(parts), formula.keys)
        return self._join(BOTH, (self._solve(self._formulas.all(group)) for group in groups))

    def _leaves(self, key: int, node: Node, optional: bool) -> _Signal:
        value = self._document.both(self._values[key], node)
        leaves = [Gate(LACKS, key)] if optional else []
        if not self._normalizer.is_empty(value):
            if node is not ANYTHING:
                value = self._likeness.same(value)
            leaves.append(Gate(HAS, key, value=value))
        return self._join(EITHER, map(self._number, leaves))

    def _free(self, keys: int) -> _Signal:
        """The keys are cut at round numbers, so that sets of them share most of their gates."""
        if keys not in self._free_keys:
            first, last = (keys & -keys).bit_length() - 1, keys.bit_length() - 1
            if first == last:
                signal = self._leaves(first, ANYTHING, first not in self._required)
            else:
                level = (first ^ last).bit_length() - 1
                lower = keys & (1 << (last >> level << level)) - 1
                signal = self._join(BOTH, [self._free(lower), self._free(keys ^ lower)])
            self._free_keys[keys] = signal
        return self._free_keys[keys]

    def _join(self, operation: int, signals: Iterable[_Signal]) -> _Signal:
        """As a balanced tree, in which few gates have many keys to count."""
        level = []
        for signal in signals:
            if signal is not None:
                level.append(signal)
            elif operation == BOTH:
                return None
        while len(level) > 1:
            pairs = zip(level[::2], level[1::2], strict=False)
            odd = level[len(level) & ~1 :]
            level = [self._number(Gate(operation, *pair)) for pair in pairs] + odd
        return level[0] if level else None

    def _number(self, gate: Gate) -> int:
        self._document.spend(3 + len(self._values) // 4096)
        return self._numbers.setdefault(gate, len(self._numbers))


def _leading_to(whole: int, gates: list[Gate]) -> list[Gate]:
    """Without those that were made for cases which then proved impossible."""
    used = {whole}
    for at in range(whole, -1, -1):
        if at in used and gates[at].operation in (BOTH, EITHER):
            used.update((gates[at].first, gates[at].second))
    numbers = {old: new for new, old in enumerate(sorted(used))}
    return [
        Gate(gate.operation, numbers[gate.first], numbers[gate.second])
        if gate.operation in (BOTH, EITHER)
        else gate
        for gate in map(gates.__getitem__, numbers)
    ]
