"""The nodes of a program. A node names its parts by symbol, which is their place in the program.

Nodes never change, so programs share them. `core/python/program.cpp` reads them by the names of
their types and the order of their fields.
"""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import Final, NamedTuple

from .expr import UNBOUNDED
from .lexeme import Lexeme
from .scoped import Scoped

Symbol = int
EPSILON: Final = -1
"""Stands for the empty text wherever a symbol can."""


class LexemeUse(NamedTuple):
    """After `max_tokens` tokens the lexeme takes no new character, so it must then be able to end,
    whatever its text is."""

    lexeme: Lexeme
    max_tokens: int = UNBOUNDED


class Literals(NamedTuple):
    """Any one of the texts, byte for byte."""

    texts: Sequence[bytes]


class Tokens(NamedTuple):
    """One whole token out of these ids and names or, with `exclude`, any other text token."""

    ids: Sequence[int]
    names: Sequence[str] = ()
    exclude: bool = False


class Marker(NamedTuple):
    """A text in which each control token's name stands for the token, if the vocabulary has it."""

    text: str


class FreeText(NamedTuple):
    """Text and control tokens that, with each token read as its name, hold none of the markers and
    end in none of the endings. An ending is the start of a marker. `plain` is the text alone.

    With `if_named`, it is only `plain` unless one of those strings holds a control token's name.
    """

    plain: Symbol
    markers: tuple[str, ...]
    endings: tuple[str, ...]
    if_named: tuple[str, ...]


class Framing(NamedTuple):
    """What `plain` matches, and control tokens too.

    Tokens with `exclude` take those that they do not list. A pattern that writes out a control
    token's name takes the token there, and in each loop over one class those whose names fit it.
    """

    plain: Symbol


class Chain(NamedTuple):
    """The parts, one after another."""

    parts: Sequence[Symbol]


class Choice(NamedTuple):
    """Any one of the options."""

    options: Sequence[Symbol]


class Edge(NamedTuple):
    source: int
    symbol: Symbol
    target: int
    counted: bool = False
    """Whether taking it adds one to the rule's count."""


class Rule(NamedTuple):
    """An automaton over symbols that starts in state 0. States are small, dense integers.

    A path is valid if it ends in one of `finals` with a count within the bounds. A counted symbol
    may match the empty text only in a rule of one edge.
    """

    edges: Sequence[Edge]
    finals: Sequence[int]
    min_count: int = 0
    max_count: int = UNBOUNDED


class Array(NamedTuple):
    """A JSON array. Its rule has an edge for each bracket, comma and item.

    With `distinct`, the counted symbols are the items, and no two of them are equal as JSON values.
    The front end promises that:

    - at least `distinct` different values fit at every place (0 is always true; a larger figure
      saves a search);
    - once an item differs from those before it, the items that must still follow can too;
    - numbers in an item have no exponent, and literals in it are whole JSON scalars or punctuation.

    With `repeats` instead, two of the items are equal. The last promise holds for it too. So that a
    repeat can always come, the count has a minimum of 2 or more and no maximum, the only edges to a
    final state are closing brackets, and before each of those any number of items can be added.
    """

    rule: Rule
    distinct: int | None = None
    repeats: bool = False


class Punctuation(NamedTuple):
    """The terminals of an object, each with the white space that belongs to it."""

    open: Symbol
    colon: Symbol
    comma: Symbol
    close: Symbol
    close_empty: Symbol
    """Follows `open` directly. If `open` ends in white space, this is a bare brace."""
    first: Symbol = EPSILON
    """Comes between `open` and the first key."""


class KeyClass(NamedTuple):
    """Unlisted keys. The core itself keeps listed and repeated keys out of every class.

    Classes that are not `needed` must be disjoint. A `needed` class must be used by a key of its
    own before the object closes; it may overlap others, and must have infinitely many keys.
    """

    key: Symbol
    """A lexeme with `Spelling.JSON_KEY`."""
    value: Symbol
    needed: bool = False


LACKS: Final = 0
"""The listed key `first` is absent."""
HAS: Final = 1
"""The listed key `first` has a value that the symbol `second` matches."""
BOTH: Final = 2
"""Two earlier gates hold, which speak of different keys."""
EITHER: Final = 3
"""One of two earlier gates holds, which speak of the same keys."""


class Gate(NamedTuple):
    operation: int
    first: int
    second: int = 0


class Object(NamedTuple):
    """A JSON object in which no key is repeated. No value may match the empty text."""

    punctuation: Punctuation
    keys: Sequence[bytes]
    """The listed keys, quoted and spelled as `Spelling.JSON_KEY`."""
    values: Sequence[Symbol]
    """One for each listed key. A value that matches nothing forbids its key."""
    required: Sequence[int]
    """Indices into `keys`."""
    classes: Sequence[KeyClass]
    dependencies: Sequence[tuple[int, int]]
    """Indices into `keys`: `(a, b)` says that `a` needs `b`. They may come with a lower or an upper
    bound on the count, but not with both."""
    min_count: int
    max_count: int
    ordered: bool
    """If so, a key may come once every required key before it has, and unlisted keys are last."""
    conditions: Sequence[Gate] = ()
    """If there are any, the last must hold. It speaks of all the listed keys, whose values are then
    those of its `HAS` gates and not `values`. There are no `dependencies` beside them."""


class Capture(NamedTuple):
    """Matches what `symbol` does, and names those bytes. Masks never see it.

    `symbol` comes earlier in the program. It must not lead back to the capture before a byte is
    read, and a capture that can be empty must not stand in a loop. Where a text can be read in
    several ways, a capture opens as late and closes as early as it can, and of two that could open
    at one place the earlier in the program does.
    """

    name: str
    symbol: Symbol
    label: int | str | None = None
    """Tells captures of one name apart: an option's index, or a tool's name."""
    is_json: bool = False
    """Whether the bytes are one JSON value, whose fields and items can then be found."""


Node = (
    LexemeUse
    | Literals
    | Tokens
    | Marker
    | FreeText
    | Framing
    | Chain
    | Choice
    | Rule
    | Array
    | Object
    | Capture
    | Scoped
)

NO_TEXT: Final = Literals(())
"""Matches nothing."""


Renumbering = Sequence[Symbol] | Mapping[Symbol, Symbol]


def renumbered(node: Node, symbols: Renumbering) -> Node:
    """The node with each part `s` replaced by `symbols[s]`. The last entry is for `EPSILON`."""
    new = symbols.__getitem__
    if type(node) is Choice:
        return Choice(tuple(map(new, node.options)))
    if type(node) is Chain:
        return Chain(tuple(map(new, node.parts)))
    if type(node) is Rule:
        return _renumbered_rule(node, symbols)
    if type(node) is Array:
        return node._replace(rule=_renumbered_rule(node.rule, symbols))
    if type(node) is Object:
        return node._replace(
            punctuation=Punctuation._make(map(new, node.punctuation)),
            values=tuple(map(new, node.values)),
            classes=[KeyClass(new(key), new(value), needed) for key, value, needed in node.classes],
            conditions=[
                gate._replace(second=new(gate.second)) if gate.operation == HAS else gate
                for gate in node.conditions
            ],
        )
    if type(node) is Capture:
        return node._replace(symbol=new(node.symbol))
    if type(node) is FreeText or type(node) is Framing:
        return node._replace(plain=new(node.plain))
    return node


def _renumbered_rule(rule: Rule, symbols: Renumbering) -> Rule:
    edges = [
        Edge(source, symbols[symbol], target, counted)
        for source, symbol, target, counted in rule.edges
    ]
    return Rule(edges, rule.finals, rule.min_count, rule.max_count)


def texts_of(node: Node) -> Sequence[bytes | str]:
    """The strings that the node holds, for those who charge by size."""
    if type(node) is LexemeUse:
        return (node.lexeme.code,)
    if type(node) is Literals:
        return node.texts
    if type(node) is Object:
        return node.keys
    if type(node) is Marker:
        return (node.text,)
    if type(node) is Scoped:
        fields = [field.name for record in node.records for field in record.fields]
        return fields + [word.text for words in node.value_lists for word in words]
    if type(node) is FreeText:
        return node.markers + node.endings + node.if_named
    return node.names if type(node) is Tokens else ()


def count_parts(node: Node) -> int:
    """The node's edges, members or ids, for those who charge by size."""
    match node:
        case Chain(parts) | Choice(parts) | Tokens(parts):
            return len(parts)
        case Rule(edges) | Array(Rule(edges)):
            return len(edges)
        case Scoped(moves):
            return len(moves)
        case Object():
            return sum(map(len, (node.values, node.classes, node.dependencies, node.conditions)))
    return 0
