"""Turns a program's references to tokens into what the core runs: ids, or plain text."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..errors import ConstraintError
from .expr import ANY_CHAR, UNBOUNDED, repeat
from .lexeme import pattern
from .program import LEXEME, LITERALS, MARKER, TOKENS, Program, Record

if TYPE_CHECKING:
    from ..vocabulary import Vocabulary

_SOME_TEXT: Record = (LEXEME, (), (0, UNBOUNDED, UNBOUNDED), (pattern(repeat(ANY_CHAR, 1)).code,))


def has_tokens(program: Program) -> bool:
    kinds = {record[0] for record in program.records}
    return TOKENS in kinds or MARKER in kinds


def tokens_as_text(program: Program) -> Program:
    """With no vocabulary, a token is its name, id 7 is `<[7]>`, and "any other" is any text."""

    def convert(record: Record) -> Record:
        kind, _, numbers, names = record
        if kind not in (TOKENS, MARKER):
            return record
        if kind == TOKENS and numbers[0]:
            return _SOME_TEXT
        return LITERALS, (), (), [*names, *(b"<[%d]>" % token for token in numbers[1:])]

    return Program([convert(record) for record in program.records], program.start)


def resolve_tokens(program: Program, vocabulary: Vocabulary) -> Program:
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
        named = [token for name in names for token in _ids_named(name, vocabulary)]
        return TOKENS, (), [*numbers, *named], ()

    return Program([convert(record) for record in program.records], program.start)


def _ids_named(name: bytes, vocabulary: Vocabulary) -> list[int]:
    control = vocabulary.special_tokens.get(name.decode())
    if control is not None:
        return [control]
    ids = [token for token, text in enumerate(vocabulary._tokens) if text == name]
    if not ids:
        raise ConstraintError(
            f"this vocabulary has no token {name.decode()!r}; check its name, or match it as text"
        )
    return ids
