"""Grammars: a table of nodes, and the builder that front ends fill it with.

A front end need not prune. The core drops whatever matches nothing, so every state that it reaches
can be completed. Left recursion, ambiguity and empty loops are all allowed. How a language is
split into lexemes changes only its speed: a few large lexemes beat many small ones.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from ..errors import ConstraintError, LimitError
from ..limits import Limits, check_limits
from .expr import MAX_COUNT, UNBOUNDED, encode_bounds
from .lexeme import Lexeme
from .nodes import (
    EPSILON,
    NO_TEXT,
    Array,
    Capture,
    Chain,
    Choice,
    Edge,
    Framing,
    FreeText,
    Gate,
    KeyClass,
    LexemeUse,
    Literals,
    Marker,
    Node,
    Object,
    Punctuation,
    Renumbering,
    Rule,
    Symbol,
    Tokens,
    renumbered,
)
from .scoped import Scoped


class Program(NamedTuple):
    nodes: Sequence[Node]
    start: Symbol


def utf8(text: str) -> bytes:
    try:
        return text.encode()
    except UnicodeEncodeError as error:
        raise _lone_surrogate(error) from error


def all_in_utf8(texts: Iterable[str]) -> list[bytes]:
    try:
        return list(map(str.encode, texts))
    except UnicodeEncodeError as error:
        raise _lone_surrogate(error) from error


def _lone_surrogate(error: UnicodeEncodeError) -> ConstraintError:
    return ConstraintError(
        f"{error.object[:60]!r} holds a lone surrogate, which no UTF-8 text can; remove it"
    )


class Builder:
    """Collects nodes, whose types say what each method means, and gives their symbols.

    Methods that take `into` define a symbol that `declare` gave earlier.
    """

    def __init__(self, limits: Limits) -> None:
        self.limits = check_limits(limits)
        self._nodes: list[Node] = []
        self._lexemes: dict[tuple[Lexeme, int], Symbol] = {}
        # Captures cost masks nothing, so each one adds to the room.
        self._room = limits.grammar_size

    def finish(self, start: Symbol) -> Program:
        return Program(self._nodes, self.sequence([]) if start == EPSILON else start)

    def begin_as(self, other: Builder) -> None:
        """For an empty builder: takes the other's nodes, under the same symbols."""
        if len(other._nodes) > self._room:
            raise self._too_large()
        self._nodes, self._lexemes = other._nodes.copy(), other._lexemes.copy()

    def declare(self) -> Symbol:
        """A symbol to define later, for recursion. Until then it matches nothing."""
        return self._add(NO_TEXT)

    def lexeme(self, lexeme: Lexeme, max_tokens: int = UNBOUNDED) -> Symbol:
        key = (lexeme, max_tokens)
        symbol = self._lexemes.get(key)
        if symbol is None:
            symbol = self._lexemes[key] = self._add(LexemeUse(lexeme, min(max_tokens, UNBOUNDED)))
        return symbol

    def literals(self, texts: Iterable[str]) -> Symbol:
        return self._add(Literals(all_in_utf8(texts)))

    def scoped(self, node: Scoped) -> Symbol:
        return self._add(node)

    def tokens(self, tokens: Iterable[int | str], *, exclude: bool = False) -> Symbol:
        listed = list(tokens)
        ids = [token for token in listed if isinstance(token, int)]
        names = [utf8(token).decode() for token in listed if isinstance(token, str)]
        if not all(0 <= token <= MAX_COUNT for token in ids):
            raise ConstraintError(f"token ids must be between 0 and {MAX_COUNT:,}")
        return self._add(Tokens(ids, names, exclude))

    def marker(self, text: str) -> Symbol:
        return self._add(Marker(utf8(text).decode()))

    def free_text(
        self, plain: Symbol, markers: Iterable[str], endings: Iterable[str], if_named: Iterable[str]
    ) -> Symbol:
        texts = (
            tuple(sorted({utf8(text).decode() for text in each}))
            for each in (markers, endings, if_named)
        )
        return self._add(FreeText(plain, *texts))

    def framing(self, plain: Symbol) -> Symbol:
        return self._add(Framing(plain))

    def sequence(self, parts: Sequence[Symbol], *, into: Symbol | None = None) -> Symbol:
        return self._add(Chain(tuple(parts)), into)

    def choice(self, options: Sequence[Symbol], *, into: Symbol | None = None) -> Symbol:
        if len(options) == 1 and into is None:
            return options[0]
        return self._add(Choice(tuple(options)), into)

    def repeat(
        self, body: Symbol, least: int = 0, most: int | None = None, *, into: Symbol | None = None
    ) -> Symbol:
        return self.rule([Edge(0, body, 0, True)], [0], min_count=least, max_count=most, into=into)

    def rule(
        self,
        edges: Sequence[Edge],
        finals: Sequence[int],
        *,
        min_count: int = 0,
        max_count: int | None = None,
        into: Symbol | None = None,
    ) -> Symbol:
        return self._add(Rule(edges, finals, *encode_bounds(min_count, max_count)), into)

    def array(
        self,
        edges: Sequence[Edge],
        finals: Sequence[int],
        *,
        min_count: int = 0,
        max_count: int | None = None,
        distinct: int | None = None,
        repeats: bool = False,
        into: Symbol | None = None,
    ) -> Symbol:
        rule = Rule(edges, finals, *encode_bounds(min_count, max_count))
        return self._add(Array(rule, distinct and min(distinct, MAX_COUNT), repeats), into)

    def object(
        self,
        punctuation: Punctuation,
        keys: Sequence[bytes],
        values: Sequence[Symbol],
        *,
        required: Sequence[int] = (),
        classes: Sequence[KeyClass] = (),
        dependencies: Sequence[tuple[int, int]] = (),
        conditions: Sequence[Gate] = (),
        min_count: int = 0,
        max_count: int | None = None,
        ordered: bool = True,
        into: Symbol | None = None,
    ) -> Symbol:
        least, most = encode_bounds(min_count, max_count)
        node = Object(
            punctuation,
            keys,
            values,
            required,
            classes,
            dependencies,
            least,
            most,
            ordered,
            conditions,
        )
        return self._add(node, into)

    def capture(
        self, name: str, symbol: Symbol, label: int | str | None = None, *, is_json: bool = False
    ) -> Symbol:
        self._room += 1
        return self._add(Capture(name, symbol, label, is_json))

    def renumbered(self, node: Node, symbols: Renumbering, *, into: Symbol) -> Symbol:
        return self._add(renumbered(node, symbols), into)

    def embed(self, program: Program, *, captures: bool = False) -> Symbol:
        """Copies another program in, and gives its start. Its captures are left out unless asked
        for, since nothing would read them."""
        offset, nodes = len(self._nodes), program.nodes
        capture_count = list(map(type, nodes)).count(Capture)
        if offset + len(nodes) - capture_count > self._room:
            raise self._too_large()
        if captures:
            self._room += capture_count
        if capture_count and not captures:
            nodes, symbols = _drop_captures(nodes, offset)
        elif offset:
            symbols = [*range(offset, offset + len(nodes)), EPSILON]
        else:
            self._nodes += nodes
            return program.start
        self._nodes += [renumbered(node, symbols) for node in nodes]
        return symbols[program.start]

    def _add(self, node: Node, into: Symbol | None = None) -> Symbol:
        if into is not None:
            self._nodes[into] = node
            return into
        symbol = len(self._nodes)
        if symbol >= self._room:
            raise self._too_large()
        self._nodes.append(node)
        return symbol

    def _too_large(self) -> LimitError:
        most = self.limits.grammar_size
        return LimitError("grammar_size", f"the constraint expands to over {most:,} rules")


def _drop_captures(nodes: Sequence[Node], offset: int) -> tuple[list[Node], list[Symbol]]:
    """The other nodes, and each old symbol's number once they stand at `offset`."""
    kept: list[Node] = []
    symbols = [EPSILON] * (len(nodes) + 1)
    for symbol, node in enumerate(nodes):
        if type(node) is Capture:
            symbols[symbol] = symbols[node.symbol]
        else:
            symbols[symbol] = offset + len(kept)
            kept.append(node)
    return kept, symbols
