"""The normal form: for each JSON type, a union of simple alternatives.

A shape is exact. Where only a safe subset can be enforced, that is settled when it is lowered, so
negations and proofs of disjointness can rely on it. Shapes are never changed once made.
"""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from fractions import Fraction
from typing import Final, NamedTuple

from .languages import Language
from .nodes import ANYTHING, NOTHING, Node, Subschema

Exact = int | Fraction

NULL: Final = 1
TRUE: Final = 2
FALSE: Final = 4
WORDS: Final = {NULL: "null", TRUE: "true", FALSE: "false"}
ALL_WORDS: Final = NULL | TRUE | FALSE

AS_INTEGER: Final = 1
AS_FLOAT: Final = 2


class Strings(NamedTuple):
    least: int = 0
    most: int | None = None
    matching: tuple[Language, ...] = ()
    avoiding: tuple[Language, ...] = ()
    excluded: frozenset[str] = frozenset()
    only: str | None = None
    """A constant of which it is not known whether it is in the languages."""


class Limit(NamedTuple):
    value: Exact
    exclusive: bool = False
    from_float: bool = False


class Numbers(NamedTuple):
    integer: bool = False
    low: Limit | None = None
    high: Limit | None = None
    step: Exact | None = None
    avoided_steps: tuple[Exact, ...] = ()


class Contains(NamedTuple):
    """How many items, from index `start` on, are in `node`."""

    node: Node
    least: int = 1
    most: int | None = None
    start: int = 0


class Arrays(NamedTuple):
    prefix: tuple[Node, ...] = ()
    rest: Node = ANYTHING
    least: int = 0
    most: int | None = None
    contains: tuple[Contains, ...] = ()
    unique: Subschema | None = None
    """The subschema that asks for distinct items."""
    repeating: Subschema | None = None
    """The subschema whose negation asks for two equal items."""

    def item(self, position: int) -> Node:
        return self.prefix[position] if position < len(self.prefix) else self.rest


class KeyRule(NamedTuple):
    """The value of every key that matches one of the patterns or, if not `inside`, none."""

    patterns: tuple[Language, ...]
    inside: bool
    value: Node

    def covers(self, key: str) -> bool:
        return any(language.holds(key) for language in self.patterns) == self.inside


class Witness(NamedTuple):
    """Some key that the rule covers, in `names` and not `exempt`, has the rule's value."""

    rule: KeyRule
    names: Node = ANYTHING
    exempt: frozenset[str] = frozenset()


class Objects(NamedTuple):
    values: Mapping[str, Node] = {}
    """Listed keys, in order, each with all that is asked of its value."""
    required: Mapping[str, None] = {}
    rules: tuple[KeyRule, ...] = ()
    """For the keys that are not in `values`."""
    names: Node = ANYTHING
    least: int = 0
    most: int | None = None
    dependencies: tuple[tuple[str, str], ...] = ()
    witnesses: tuple[Witness, ...] = ()
    conditions: tuple[Condition, ...] = ()

    def conditional_keys(self) -> Iterator[str]:
        for condition in self.conditions:
            for option in condition.options:
                yield from option.values
                yield from option.required
                yield from (key for pair in option.dependencies for key in pair)
                yield from option.conditional_keys()


Ways = tuple[Objects, ...]


class Condition:
    """The object is in one of the options, which speak only of keys that they name."""

    def __init__(self, options: Ways) -> None:
        self.options = options


class ExactlyOne(Condition):
    """Each variant has the ways to hold and the ways to fail. One holds, and the others fail."""

    def __init__(self, variants: Sequence[tuple[Ways, Ways]]) -> None:
        super().__init__(tuple(option for holds, fails in variants for option in holds + fails))
        self.variants = variants


class Shape(NamedTuple):
    words: int = 0
    """Bits for null, true and false."""
    texts: Mapping[str, None] = {}
    figures: Mapping[Exact, int] = {}
    """Constant numbers, with bits for the ways to spell each."""
    strings: tuple[Strings, ...] = ()
    numbers: tuple[Numbers, ...] = ()
    arrays: tuple[Arrays, ...] = ()
    objects: tuple[Objects, ...] = ()

    @property
    def is_labels(self) -> bool:
        """Whether it has nothing but scalar constants."""
        return not any(self[3:])


ALL_STRINGS: Final = Strings()
ALL_NUMBERS: Final = Numbers()
INTEGERS: Final = Numbers(integer=True)
ALL_ARRAYS: Final = Arrays()
ALL_OBJECTS: Final = Objects()
CLOSED: Final = KeyRule((), False, NOTHING)

EMPTY: Final = Shape()
FULL: Final = Shape(
    ALL_WORDS, {}, {}, (ALL_STRINGS,), (ALL_NUMBERS,), (ALL_ARRAYS,), (ALL_OBJECTS,)
)
ANYTHING.shape, NOTHING.shape = FULL, EMPTY

TYPES: Final = {
    "null": Shape(NULL),
    "boolean": Shape(TRUE | FALSE),
    "string": Shape(strings=FULL.strings),
    "number": Shape(numbers=FULL.numbers),
    "integer": Shape(numbers=(INTEGERS,)),
    "array": Shape(arrays=FULL.arrays),
    "object": Shape(objects=FULL.objects),
}


def other_types(types: Shape) -> Shape:
    """The complement of a union of whole types."""
    numbers = () if types.numbers else FULL.numbers
    if types.numbers == (INTEGERS,):
        numbers = (Numbers(avoided_steps=(1,)),)
    return Shape(
        ALL_WORDS & ~types.words,
        strings=() if types.strings else FULL.strings,
        numbers=numbers,
        arrays=() if types.arrays else FULL.arrays,
        objects=() if types.objects else FULL.objects,
    )


def smaller(first: int | None, second: int | None) -> int | None:
    """Of two upper bounds, where None is no bound."""
    return second if first is None else first if second is None else min(first, second)
