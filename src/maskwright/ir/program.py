"""Grammars: a table of symbols, each a terminal, a rule or a JSON object.

A front end need not prune. The core drops whatever matches nothing, so every state that it reaches
can be completed. Left recursion, ambiguity and empty loops are all allowed. How a language is
split into lexemes changes only its speed: a few large lexemes beat many small ones.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Final, NamedTuple

from ..errors import ConstraintError, LimitError
from ..limits import Limits, check_limits
from .expr import MAX_COUNT, UNBOUNDED, encode_bounds
from .lexeme import Lexeme

Symbol = int
EPSILON: Final = -1
"""Stands for the empty text wherever a symbol can."""

LEXEME: Final = 0
LITERALS: Final = 1
TOKENS: Final = 2
RULE: Final = 3
OBJECT: Final = 4
MARKER: Final = 5
"""Becomes `TOKENS` or `LITERALS` once the vocabulary is known."""

Record = tuple[int, Sequence[Symbol], Sequence[int], Sequence[bytes]]
"""Kind, the symbols that it refers to, numbers and byte strings. `Builder` has the layouts."""

Edge = tuple[int, Symbol, int, bool]
"""Source state, symbol, target state, and whether taking it adds one to the rule's count."""

_UNDEFINED: Final[Record] = (LITERALS, (), (), ())


class Program(NamedTuple):
    records: Sequence[Record]
    start: Symbol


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


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise ConstraintError(
            f"{text[:60]!r} holds a lone surrogate, which no UTF-8 text can; remove it"
        ) from error


class Builder:
    """Collects symbols. Methods that take `into` define a symbol that `declare` gave earlier."""

    def __init__(self, limits: Limits) -> None:
        self.limits = check_limits(limits)
        self._records: list[Record] = []
        self._lexemes: dict[tuple[Lexeme, int], Symbol] = {}

    def finish(self, start: Symbol) -> Program:
        return Program(self._records, self.sequence([]) if start == EPSILON else start)

    def declare(self) -> Symbol:
        """A symbol to define later, for recursion. Until then it matches nothing."""
        return self._add(_UNDEFINED)

    def lexeme(self, lexeme: Lexeme, max_tokens: int = UNBOUNDED) -> Symbol:
        """After `max_tokens` tokens the lexeme takes no new character, so it must then be able to
        end, whatever its text is."""
        key = (lexeme, max_tokens)
        symbol = self._lexemes.get(key)
        if symbol is None:
            numbers = (lexeme.min_length, lexeme.max_length, min(max_tokens, UNBOUNDED))
            symbol = self._lexemes[key] = self._add((LEXEME, (), numbers, (lexeme.code,)))
        return symbol

    def literals(self, texts: Iterable[str]) -> Symbol:
        """Any one of the texts, byte for byte."""
        return self._add((LITERALS, (), (), [utf8(text) for text in texts]))

    def tokens(self, tokens: Iterable[int | str], *, exclude: bool = False) -> Symbol:
        """One whole token out of these ids and names or, with `exclude`, any other text token."""
        listed = list(tokens)
        ids = [token for token in listed if isinstance(token, int)]
        names = [utf8(token) for token in listed if isinstance(token, str)]
        if not all(0 <= token <= MAX_COUNT for token in ids):
            raise ConstraintError(f"token ids must be between 0 and {MAX_COUNT:,}")
        return self._add((TOKENS, (), [exclude, *ids], names))

    def marker(self, name: str) -> Symbol:
        """The control token of this name if the vocabulary has one, and otherwise this text."""
        return self._add((MARKER, (), (), [utf8(name)]))

    def rule(
        self,
        edges: Sequence[Edge],
        finals: Sequence[int],
        *,
        min_count: int = 0,
        max_count: int | None = None,
        distinct: int | None = None,
        into: Symbol | None = None,
    ) -> Symbol:
        """An automaton over symbols that starts in state 0. States are small, dense integers.

        A path is valid if it ends in one of `finals` with a count within the bounds. A counted
        symbol may match the empty text only in a plain `repeat`.

        With `distinct`, the rule is a JSON array whose counted symbols are its items, and no two of
        them are equal as JSON values. The caller promises that:

        - at least `distinct` different values fit at every place (0 is always true; a larger
          figure saves a search);
        - once an item differs from those before it, the items that must still follow can too;
        - numbers in an item have no exponent, and literals in it are whole JSON scalars or
          punctuation.
        """
        numbers = [
            *encode_bounds(min_count, max_count),
            distinct is not None,
            min(distinct or 0, MAX_COUNT),
            len(finals),
            *finals,
        ]
        symbols = []
        for source, symbol, target, counted in edges:
            symbols.append(symbol)
            numbers += (source, target, counted)
        return self._add((RULE, symbols, numbers, ()), into)

    def sequence(self, parts: Sequence[Symbol], *, into: Symbol | None = None) -> Symbol:
        edges = [(state, part, state + 1, False) for state, part in enumerate(parts)]
        return self.rule(edges, [len(parts)], into=into)

    def choice(self, options: Sequence[Symbol], *, into: Symbol | None = None) -> Symbol:
        if len(options) == 1 and into is None:
            return options[0]
        return self.rule([(0, option, 1, False) for option in options], [1], into=into)

    def repeat(
        self, body: Symbol, least: int = 0, most: int | None = None, *, into: Symbol | None = None
    ) -> Symbol:
        return self.rule([(0, body, 0, True)], [0], min_count=least, max_count=most, into=into)

    def object(
        self,
        punctuation: Punctuation,
        keys: Sequence[bytes],
        values: Sequence[Symbol],
        *,
        required: Sequence[int] = (),
        classes: Sequence[KeyClass] = (),
        dependencies: Sequence[tuple[int, int]] = (),
        min_count: int = 0,
        max_count: int | None = None,
        ordered: bool = True,
        into: Symbol | None = None,
    ) -> Symbol:
        """A JSON object in which no key is repeated.

        `keys` are the listed keys, quoted and spelled as `Spelling.JSON_KEY`; forbid one by giving
        it a value that matches nothing. `required` and `dependencies` hold indices into `keys`:
        `(a, b)` says that `a` needs `b`. Dependencies may come with a lower or an upper bound on
        the count, but not with both. If `ordered`, a key may come once every required key before
        it has, and unlisted keys are last. No value may match the empty text.
        """
        symbols = [*punctuation, *values]
        numbers = [*encode_bounds(min_count, max_count), ordered, len(required), *required]
        for key, value, needed in classes:
            symbols += (key, value)
            numbers.append(needed)
        for pair in dependencies:
            numbers += pair
        return self._add((OBJECT, symbols, numbers, keys), into)

    def embed(self, program: Program) -> Symbol:
        """Copies another program in, and gives its start."""
        offset = len(self._records)
        if offset + len(program.records) > self.limits.grammar_size:
            raise self._too_large()
        if not offset:
            # Records never change, so those that keep their numbers can be shared.
            self._records += program.records
            return program.start
        for kind, symbols, numbers, texts in program.records:
            moved = [symbol if symbol == EPSILON else symbol + offset for symbol in symbols]
            self._records.append((kind, moved, numbers, texts))
        return program.start + offset

    def _add(self, record: Record, into: Symbol | None = None) -> Symbol:
        if into is not None:
            self._records[into] = record
            return into
        symbol = len(self._records)
        if symbol >= self.limits.grammar_size:
            raise self._too_large()
        self._records.append(record)
        return symbol

    def _too_large(self) -> LimitError:
        most = self.limits.grammar_size
        return LimitError("grammar_size", f"the constraint expands to over {most:,} rules")
