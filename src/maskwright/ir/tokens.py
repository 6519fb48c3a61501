"""Turns a program's references to tokens into what the core runs: ids, or plain text.

In a marker, a control token's name stands for the token. `<|channel|>final<|message|>` is three
terminals under one vocabulary and plain text under another, so it is cut up only here.
"""

from __future__ import annotations

import re
from typing import TYPE_CHECKING

from ..errors import ConstraintError
from ..limits import DEFAULT_LIMITS
from .expr import ANY_CHAR, UNBOUNDED, repeat
from .lexeme import pattern
from .program import LEXEME, LITERALS, MARKER, TOKENS, Builder, Program, Record, Symbol

if TYPE_CHECKING:
    from ..vocabulary import Vocabulary

_SOME_TEXT: Record = (LEXEME, (), (0, UNBOUNDED, UNBOUNDED), (pattern(repeat(ANY_CHAR, 1)).code,))


def has_tokens(program: Program) -> bool:
    """Whether it names tokens or counts them."""
    for kind, _, numbers, _ in program.records:
        if kind in (TOKENS, MARKER) or (kind == LEXEME and numbers[2] != UNBOUNDED):
            return True
    return False


def tokens_as_text(program: Program) -> Program:
    """With no vocabulary, a token is its name, id 7 is `<[7]>`, and "any other" is any text.

    A cap on tokens says nothing of a text's length, unless it is zero.
    """

    def convert(record: Record) -> Record:
        kind, _, numbers, names = record
        if kind == LEXEME and numbers[2]:
            return kind, (), (*numbers[:2], UNBOUNDED), names
        if kind not in (TOKENS, MARKER):
            return record
        if kind == TOKENS and numbers[0]:
            return _SOME_TEXT
        return LITERALS, (), (), [*names, *(b"<[%d]>" % token for token in numbers[1:])]

    return Program([convert(record) for record in program.records], program.start)


def resolve_tokens(program: Program, vocabulary: Vocabulary) -> Program:
    ids = _ids_by_name(program, vocabulary)

    def convert(record: Record) -> Record:
        kind, _, numbers, names = record
        if kind == MARKER:
            token = vocabulary.special_tokens.get(names[0].decode())
            return (LITERALS, (), (), names) if token is None else (TOKENS, (), (0, token), ())
        if kind != TOKENS:
            return record
        for token in numbers[1:]:
            if token >= vocabulary.size:
                raise ConstraintError(
                    f"token id {token} is outside this vocabulary of {vocabulary.size:,}"
                )
        named = [token for name in names for token in ids[name]]
        return TOKENS, (), [*numbers, *named], ()

    return Program(list(map(convert, _split_markers(program, vocabulary))), program.start)


def _split_markers(program: Program, vocabulary: Vocabulary) -> list[Record]:
    """The records, with each marker either one control token's name or free of them."""
    records, controls = list(program.records), vocabulary.special_tokens
    markers = {
        symbol: text
        for symbol, (kind, _, _, texts) in enumerate(records)
        if kind == MARKER and (text := texts[0].decode()) not in controls
    }
    together = "\0".join(set(markers.values()))
    names = sorted((name for name in controls if name and name in together), key=len, reverse=True)
    if not names:
        return records
    splitter = re.compile(f"({'|'.join(map(re.escape, names))})")
    added: dict[str, Symbol] = {}
    for symbol, text in markers.items():
        pieces = [piece for piece in splitter.split(text) if piece]
        if len(pieces) > 1:
            parts = [added.setdefault(piece, len(records) + len(added)) for piece in pieces]
            builder = Builder(DEFAULT_LIMITS)
            (records[symbol],) = builder.finish(builder.sequence(parts)).records
    return records + [(MARKER, (), (), [piece.encode()]) for piece in added]


def _ids_by_name(program: Program, vocabulary: Vocabulary) -> dict[bytes, list[int]]:
    """The tokens that the program names, found in at most one pass over the vocabulary."""
    ids: dict[bytes, list[int]] = {
        name: [] for kind, _, _, names in program.records if kind == TOKENS for name in names
    }
    for name, found in ids.items():
        if (control := vocabulary.special_tokens.get(name.decode())) is not None:
            found.append(control)
    if ordinary := {name for name, found in ids.items() if not found}:
        for token, text in enumerate(vocabulary._tokens):
            if text in ordinary:
                ids[text].append(token)
    for name, found in ids.items():
        if not found:
            raise ConstraintError(
                f"this vocabulary has no token {name.decode()[:60]!r}; "
                "check its name, or match it as text"
            )
    return ids
