"""An object's conditions as formulas over its listed keys.

There is no negation: to break a subschema is to be in its opposite node. Equal formulas are one
object, and constants are folded as formulas are made. Sets of keys are the bits of an integer.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable, Iterable, Iterator, Sequence
from enum import Enum, auto
from typing import Final

from ..document import Document
from ..nodes import ANYTHING, NOTHING, Node


class Kind(Enum):
    ATOM = auto()
    ALL = auto()
    ANY = auto()
    ONE = auto()
    """Of its parts, which are variants, one holds and the others fail."""
    VARIANT = auto()
    """Has two parts: that it holds, and that it fails."""


class Formula:
    """An atom says that the value of `key` is in `node` or, if `optional`, that there is none."""

    key = 0
    node = ANYTHING
    optional = False

    def __init__(self, kind: Kind, parts: tuple[Formula, ...] = ()) -> None:
        self.kind = kind
        self.parts = parts
        self.keys = 0
        for part in parts:
            self.keys |= part.keys

    def atoms(self) -> Iterator[Formula]:
        pending = [self]
        while pending:
            formula = pending.pop()
            pending += formula.parts
            if formula.kind is Kind.ATOM:
                yield formula


TRUE: Final = Formula(Kind.ALL)
FALSE: Final = Formula(Kind.ANY)


class Formulas:
    def __init__(self, document: Document, required: set[int]) -> None:
        self._spend = document.spend
        self._required = required
        self._known: dict[Hashable, Formula] = {}

    def atom(self, key: int, node: Node, optional: bool) -> Formula:
        is_required = key in self._required
        optional &= not is_required
        if node is ANYTHING and (optional or is_required):
            return TRUE
        if node is NOTHING and not optional:
            return FALSE
        self._spend(1)
        atom = self._known.get((key, node, optional))
        if atom is None:
            atom = self._known[key, node, optional] = Formula(Kind.ATOM)
            atom.key, atom.node, atom.optional, atom.keys = key, node, optional, 1 << key
        return atom

    def all(self, parts: Iterable[Formula]) -> Formula:
        return self._flat(parts, TRUE, FALSE)

    def any(self, parts: Iterable[Formula]) -> Formula:
        return self._flat(parts, FALSE, TRUE)

    def variant(self, holds: Formula, fails: Formula) -> Formula:
        return self._made(Kind.VARIANT, (holds, fails), (Kind.VARIANT, holds, fails))

    def one(self, variants: Iterable[Formula]) -> Formula:
        listed = list(variants)
        possible = tuple(each for each in listed if each.parts[0] is not FALSE)
        ruled_out = [each.parts[1] for each in listed if each.parts[0] is FALSE]
        certain = [at for at, each in enumerate(possible) if each.parts[1] is FALSE]
        if certain or len(possible) == 1:
            return self.all([self.only(possible, certain[0] if certain else 0), *ruled_out])
        if not possible:
            return FALSE
        return self.all([self._made(Kind.ONE, possible, (Kind.ONE, *possible)), *ruled_out])

    def only(self, variants: Sequence[Formula], chosen: int | None) -> Formula:
        """That all the variants fail but the chosen one, if there is one."""
        return self.all(each.parts[at != chosen] for at, each in enumerate(variants))

    def replace(self, formula: Formula, keys: int, new: Callable[[Formula], Formula]) -> Formula:
        """With `new(atom)` in the place of each atom of those keys."""
        if not formula.keys & keys:
            return formula
        if formula.kind is Kind.ATOM:
            return new(formula)
        parts = [self.replace(part, keys, new) for part in formula.parts]
        if formula.kind is Kind.VARIANT:
            return self.variant(*parts)
        if formula.kind is Kind.ONE:
            return self.one(parts)
        return self.all(parts) if formula.kind is Kind.ALL else self.any(parts)

    def _flat(self, parts: Iterable[Formula], idle: Formula, deciding: Formula) -> Formula:
        flat: dict[Formula, None] = {}
        for part in parts:
            if part is deciding:
                return deciding
            if part.kind is idle.kind:
                flat.update(dict.fromkeys(part.parts))
            else:
                flat[part] = None
        if len(flat) < 2:
            self._spend(1)
            return next(iter(flat), idle)
        return self._made(idle.kind, tuple(flat), (idle.kind, frozenset(flat)))

    def _made(self, kind: Kind, parts: tuple[Formula, ...], identity: Hashable) -> Formula:
        self._spend(3 + len(parts) // 2)
        formula = self._known.get(identity)
        if formula is None:
            formula = self._known[identity] = Formula(kind, parts)
        return formula


def apart(formulas: Iterable[Formula]) -> list[list[Formula]]:
    """The formulas, in the smallest groups that share no key."""
    leaders: list[int] = []
    holders: dict[int, int] = {}

    def leader(at: int) -> int:
        while leaders[at] != at:
            leaders[at] = leaders[leaders[at]]
            at = leaders[at]
        return at

    listed = list(formulas)
    met = shared = 0
    for formula in listed:
        shared |= met & formula.keys
        met |= formula.keys
    groups: dict[int, list[Formula]] = {}
    for at, formula in enumerate(listed):
        leaders.append(at)
        for key in each_key(formula.keys & shared):
            leaders[leader(at)] = leader(holders.setdefault(key, at))
    for at, formula in enumerate(listed):
        groups.setdefault(leader(at), []).append(formula)
    return list(groups.values())


def each_key(keys: int) -> Iterator[int]:
    while keys:
        key = keys.bit_length() - 1
        keys ^= 1 << key
        yield key
