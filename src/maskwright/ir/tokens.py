"""Turns a program's references to tokens into what the core runs: ids, or plain text.

In a marker, a control token's name stands for the token. `<|channel|>final<|message|>` is three
terminals under one vocabulary and plain text under another, so it is cut up only here.
"""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ..errors import ConstraintError
from ..limits import DEFAULT_LIMITS, Limits
from .controls import admit_controls, name_splitter, takes_controls
from .expr import ANY_CHAR, UNBOUNDED, repeat
from .lexeme import pattern
from .nodes import Chain, Framing, FreeText, LexemeUse, Literals, Marker, Node, Symbol, Tokens
from .program import Program

if TYPE_CHECKING:
    from ..vocabulary import Vocabulary

_SOME_TEXT = LexemeUse(pattern(repeat(ANY_CHAR, 1)))
_ABOUT_TOKENS = {Marker, Tokens, FreeText, Framing}


def has_tokens(program: Program) -> bool:
    """Whether it names tokens or counts them."""
    for node in program.nodes:
        if type(node) is LexemeUse:
            if node.max_tokens != UNBOUNDED:
                return True
        elif type(node) in _ABOUT_TOKENS:
            return True
    return False


def tokens_as_text(program: Program) -> Program:
    """With no vocabulary, a token is its name, id 7 is `<[7]>`, and "any other" is any text.

    A cap on tokens says nothing of a text's length, unless it is zero.
    """

    def convert(node: Node) -> Node:
        if type(node) is LexemeUse and 0 < node.max_tokens < UNBOUNDED:
            return LexemeUse(node.lexeme)
        if type(node) is Marker:
            return Literals([node.text.encode()])
        if type(node) is FreeText or type(node) is Framing:
            return Chain([node.plain])
        if type(node) is not Tokens:
            return node
        if node.exclude:
            return _SOME_TEXT
        return Literals([*map(str.encode, node.names), *(b"<[%d]>" % id for id in node.ids)])

    return Program(list(map(convert, program.nodes)), program.start)


def resolve_tokens(
    program: Program,
    vocabulary: Vocabulary,
    limits: Limits = DEFAULT_LIMITS,
    more_stops: Iterable[int] = (),
) -> Program:
    """`more_stops` end a reply, as the vocabulary's stop tokens do."""
    ids = _ids_by_name(program, vocabulary)

    def convert(node: Node) -> Node:
        if type(node) is Marker:
            token = vocabulary.special_tokens.get(node.text)
            return Literals([node.text.encode()]) if token is None else Tokens([token])
        if type(node) is not Tokens:
            return node
        for token in node.ids:
            if token >= vocabulary.size:
                raise ConstraintError(
                    f"token id {token} is outside this vocabulary of {vocabulary.size:,}"
                )
        named = [token for name in node.names for token in ids[name]]
        return Tokens([*node.ids, *named], exclude=node.exclude)

    resolved = Program(list(map(convert, _split_markers(program, vocabulary))), program.start)
    if not takes_controls(resolved):
        return resolved
    stops = {*vocabulary.stop_tokens, *more_stops}
    return admit_controls(resolved, vocabulary.special_tokens, stops, limits)


def _split_markers(program: Program, vocabulary: Vocabulary) -> list[Node]:
    """The nodes, with each marker either one control token's name or free of them."""
    nodes, controls = list(program.nodes), vocabulary.special_tokens
    markers = {
        symbol: node.text
        for symbol, node in enumerate(nodes)
        if type(node) is Marker and node.text not in controls
    }
    splitter = name_splitter(controls, markers.values())
    if splitter is None:
        return nodes
    added: dict[str, Symbol] = {}
    for symbol, text in markers.items():
        pieces = [piece for piece in splitter.split(text) if piece]
        if len(pieces) > 1:
            parts = [added.setdefault(piece, len(nodes) + len(added)) for piece in pieces]
            nodes[symbol] = Chain(parts)
    return [*nodes, *map(Marker, added)]


def _ids_by_name(program: Program, vocabulary: Vocabulary) -> dict[str, list[int]]:
    """The tokens that the program names, found in at most one pass over the vocabulary."""
    ids: dict[str, list[int]] = {
        name: [] for node in program.nodes if type(node) is Tokens for name in node.names
    }
    for name, found in ids.items():
        if (control := vocabulary.special_tokens.get(name)) is not None:
            found.append(control)
    if ordinary := {name.encode(): found for name, found in ids.items() if not found}:
        for token, text in enumerate(vocabulary._tokens):
            if text in ordinary:
                ordinary[text].append(token)
    for name, found in ids.items():
        if not found:
            raise ConstraintError(
                f"this vocabulary has no token {name[:60]!r}; check its name, or match it as text"
            )
    return ids
