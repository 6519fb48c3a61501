"""The node for a language whose texts bind names and use them. `core/names/` runs it.

It is an automaton with a stack of calls, whose moves read words or act on a *ledger*. The ledger is
a chain of *scopes*. A scope *binds* names to *records*, which are lists of named fields, and
*exports* fields that make a record of its own. It passes through three phases:

- While it *owes*, a use of a field is only noted, as a debt.
- While it *binds*, a use must hold at once, and no later binding may change what it means.
- When it is *sealed*, each debt must be paid, by one binding here or in a scope further out.

Names ignore the case of ASCII letters. Beside the ledger there is a word of bits, the *use in hand*
(a qualifier, a name or both), and in each scope a *record in hand*. Every move that changes a scope
drops the use in hand.

The core finishes a text by the first move of each state that leads to a word, and allows a word
only if that gets to the end. So the order of the moves matters, and the front end promises that:

- those first moves finish any text that can be finished, and end the text wherever it can end;
- no moves go round in a circle without reading;
- a space is a blank, and a letter at its end makes a bare name one that is not implicit;
- the name in a quoted style begins with a byte that bare names bar.
"""

from __future__ import annotations

from collections.abc import Sequence
from enum import IntEnum
from typing import Final, NamedTuple

from .lexeme import Lexeme

SEES_BINDINGS: Final = 1
"""A use looks at this scope. Without the bit it passes the scope by."""
SEES_EXPORTS: Final = 2
"""A bare use that no binding has may mean a field that this scope exports under that name."""
SEES_OUTWARD: Final = 4
"""A use that this scope does not meet goes on to its parent, with the bits that opened it."""
KEEPS_NAME: Final = 8
"""A use stays in hand. Without the bit, it does only if its field has values."""
FIRST_REFUSAL: Final = 1 << 4
"""This bit and the next three refuse the use of an export that has the corresponding mark."""
FIRST_MARK: Final = 1 << 16
"""This bit and the next three are the marks that an export gets."""
CALL_BITS: Final = 0xFFFF
"""A return restores these. The others are cleared when a scope opens, and restored as it closes."""

OWES: Final = 1
"""Of `OPEN`: the scope begins by owing. Otherwise it is sealed from the start."""
FEEDS_PARENT: Final = 2
"""Of `OPEN`: its record will be bound, so that the finisher may pay debts with it."""
AS_WIDE_AS_PARENT: Final = 4
AS_WIDE_AS_HEADING: Final = 8


class Op(IntEnum):
    """`first` and `second` are the move's operands."""

    WORDS = 0
    """Reads one of `word_lists[first]`, in any case."""
    PATTERN = 1
    """Reads `patterns[first]`."""
    VALUE = 2
    """Reads one of the values of the field in hand."""
    PLACE = 3
    """Reads the number of an export, counted from 1."""

    # Each of these reads a name, in one of the first `first` styles.
    QUALIFY = 4
    """The next use is of a field of the binding with this name."""
    USE = 5
    """A bare use must match exactly one binding of the first scope that has any."""
    USE_EXPORT = 6
    """An export with this name. If a use made it, no other field in the scope has the name."""
    EXPORT_AS = 7
    """With `second`, the name is none of `word_lists[second - 1]`."""
    LOAD = 8
    """Takes a definition in sight, or one of `records`, in hand. With `second`, takes the
    definition under way instead, as the parent scope has adopted it."""
    BIND = 9
    """Binds the record in hand. No two bindings of a scope have one name."""
    MERGE = 10
    """The last binding's field counts as the one of that name that exactly one earlier one has."""
    DECLARE = 11
    """Begins a definition. Only a scope's first may hide a record that is in sight."""
    HEADING = 12
    """Names the next field of the definition under way."""
    OWE_LABEL = 13
    BIND_LABEL = 14
    """Labels are names that stand for nothing, and are seen in their own scope alone."""

    CALL = 15
    """Goes to state `first`, and adds `second` to the depth, until the return."""
    RETURN = 16
    """With no call under way, it ends the text."""
    SET = 17
    """Clears the bits `first`, and then sets the bits `second`."""
    TEST = 18
    """Of the bits `first`, just `second` are set."""
    ROOM = 19
    """The depth is at most `first`."""
    SPEND = 20
    """Adds `first` for each open scope to a sum, up to `second`. The finisher never does."""
    HINT = 21
    """Only the finisher takes it, if `Hint(first)` holds. Other moves must allow the same texts."""
    CUT = 22
    """Nothing takes it, and the finisher tries no later move of its state."""

    OPEN = 23
    """A scope, with the options `first`. If `second` is not 0, it must export so many fields."""
    CLOSE = 24
    """With `first`, its record comes into the parent's hand."""
    ADOPT = 25
    """The first record that a scope adopts stands for its exports, and sets its width."""
    DEFINE = 26
    """Ends the definition with the record in hand."""
    BEGIN = 27
    """The scope begins to bind."""
    SEAL = 28
    BIND_OWN = 29
    """Binds the record in hand to its own name, if it has one."""
    MERGE_ALL = 30
    SETTLE = 31
    """No use so far is ambiguous, and the exports are not too many."""
    EXPORT = 32
    """A field with the name of the use in hand, or with none."""
    EXPORT_ALL = 33
    """The fields of the qualifier in hand, or of all bindings."""
    FORGET = 34
    """Drops the use in hand."""
    HAS_VALUES = 35
    """Whether the field in hand has values is as `first` says."""
    LABELS_BOUND = 36


class Hint(IntEnum):
    FIELD = 0
    """The scope that this one feeds owes a field that this one does not export yet, or has one
    that a field with no name might clash with."""
    COLUMN = 1
    """It owes such a field, or needs a wider record."""
    SOURCE = 2
    """This scope needs another binding."""
    ALIAS = 3
    """The record in hand can pay for a qualifier other than its own name."""


class Move(NamedTuple):
    source: int
    operation: int
    first: int
    second: int
    target: int


class Word(NamedTuple):
    text: bytes
    bar: int
    """Which of the `bars` holds the bytes that may not follow it directly."""


class Pattern(NamedTuple):
    """A bar must hold all the bytes that its lexeme can begin with, or none of them."""

    lexeme: Lexeme
    bar: int
    opening: int = 0
    closing: int = 0
    """The quotes of a style. If they are one byte, it is doubled within a name. If they differ, the
    lexeme stops before the closing one."""


class Field(NamedTuple):
    name: bytes
    values: int = 0
    """If not 0, its values are `value_lists[values - 1]`."""


class Record(NamedTuple):
    name: bytes
    fields: Sequence[Field]
    width: int
    """The fields after so many can be used, but are not among "all fields". Where a scope has
    several bindings, they need a qualifier."""
    weight: int


class Scoped(NamedTuple):
    """A terminal. It starts in state 0, and must not match the empty text."""

    moves: Sequence[Move]
    bars: Sequence[bytes]
    """A byte beyond ASCII stands for all of those."""
    word_lists: Sequence[Sequence[Word]]
    value_lists: Sequence[Sequence[Word]]
    patterns: Sequence[Pattern]
    blanks: Sequence[Pattern]
    """These may stand before and after any word."""
    styles: Sequence[Pattern]
    """How names are written: first bare, then in quotes. The lexemes match the names that a text
    may make up. A name that is known can be written in any quotes that can hold it."""
    implicit: Lexeme
    """The names, in lower case, that a field with no name may answer to. They are ambiguous beside
    one."""
    reserved: Sequence[bytes]
    """Names that must be quoted."""
    unexported: Sequence[bytes]
    """Names that no export has. Neither has one whose name an earlier export has taken."""
    records: Sequence[Record]
    owed_values: Sequence[Field]
    """The values that a field of each name has while it is only a debt."""
    most_fields: int
    most_weight: int
    """Of a scope's bindings together. Its own record has that weight, or 1."""
