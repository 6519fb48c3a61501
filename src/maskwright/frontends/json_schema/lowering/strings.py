"""Lexemes for strings and for keys."""

from __future__ import annotations

from functools import lru_cache

from ....ir import expr
from ....ir.expr import ANY_CHAR, ANY_TEXT, Expr
from ....ir.lexeme import Lexeme, Spelling, pattern
from ..document import Document
from ..languages import Language
from ..quotes import sole_source
from ..scalars import has_text, steps_to_judge
from ..shapes import Shape, Strings, smaller

_ANY_STRING = {spelling: pattern(ANY_TEXT, spelling) for spelling in Spelling}


def enforceable(strings: Strings, document: Document, *, alone: bool = True) -> Strings:
    """Refuses the patterns, formats and quotes that cannot be enforced, or skips them.

    A quote needs a lexeme to itself, so the strings must be `alone` in theirs.
    """
    if (not strings.matching and not strings.avoiding) or (alone and sole_source(strings)):
        return strings
    refused = [language for language in strings.matching if not language.inner]
    refused += [language for language in strings.avoiding if not language.outer]
    if not refused:
        return strings
    for language in refused:
        for user in document.users.pop(language, ()):
            if user.opposite or not language.inner:
                document.refuse(user, language.keyword, language.problem)
    return strings._replace(
        matching=tuple(language for language in strings.matching if language not in refused),
        avoiding=tuple(language for language in strings.avoiding if language not in refused),
    )


def has_key(names: Shape, key: str, document: Document) -> bool:
    if key in names.texts:
        return True
    document.spend(steps_to_judge([key], names.strings))
    for strings in names.strings:
        verdict = has_text(strings, key)
        if verdict or (verdict is None and has_text(enforceable(strings, document), key)):
            return True
    return False


def string_lexeme(strings: Strings, spelling: Spelling = Spelling.JSON_STRING) -> Lexeme:
    languages = strings.matching + strings.avoiding
    if not (languages or strings.excluded) and strings.only is None:
        lexeme = _ANY_STRING[spelling]
    elif source := strings.matching and sole_source(strings):
        lexeme = source.lexeme(spelling)
    elif (
        strings.excluded
        or strings.only is not None
        or not all(each.cacheable for each in languages)
    ):
        lexeme = pattern(_expr(strings), spelling)
    else:
        lexeme = _cached_lexeme(strings.matching, strings.avoiding, spelling)
    most = _most(strings)
    if strings.least or most is not None:
        return lexeme.with_length(strings.least, most)
    return lexeme


def key_lexeme(names: Shape, document: Document) -> Lexeme:
    """One lexeme for all the strings of a shape, since classes of keys must not overlap."""
    alone = len(names.strings) == 1 and not names.texts
    alternatives = [enforceable(strings, document, alone=alone) for strings in names.strings]
    if alone:
        return string_lexeme(alternatives[0], Spelling.JSON_KEY)
    options = [
        expr.intersect(_expr(strings), expr.repeat(ANY_CHAR, strings.least, _most(strings)))
        for strings in alternatives
    ]
    return pattern(expr.union(*options, *map(expr.literal, names.texts)), Spelling.JSON_KEY)


@lru_cache(maxsize=512)
def _cached_lexeme(
    matching: tuple[Language, ...], avoiding: tuple[Language, ...], spelling: Spelling
) -> Lexeme:
    return pattern(_expr(Strings(matching=matching, avoiding=avoiding)), spelling)


def _most(strings: Strings) -> int | None:
    most = strings.most
    for language in strings.matching:
        most = smaller(most, language.longest)
    return most


def _expr(strings: Strings) -> Expr:
    wanted = [language.inner for language in strings.matching if language.inner]
    if strings.only is not None:
        wanted.append(expr.literal(strings.only))
    unwanted = [language.outer for language in strings.avoiding if language.outer]
    unwanted += map(expr.literal, sorted(strings.excluded))
    if unwanted:
        wanted.append(expr.complement(expr.union(*unwanted)))
    return expr.intersect(*wanted) if len(wanted) > 1 else wanted[0] if wanted else ANY_TEXT
