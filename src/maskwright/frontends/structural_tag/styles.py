"""A structural tag's `json_schema` node, with its options."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ...errors import UnsupportedError
from ...ir import expr
from ...ir.lexeme import pattern
from ...ir.program import LITERALS, OBJECT, RULE, Builder, Program, Punctuation, Record, Symbol
from ..combinators.allowance import Allowance
from ..combinators.free_text import without
from .json_program import narrowed, read_lexeme, read_rule, spelling_of
from .notations import NOTATIONS
from .respelling import Respelling

_BLANK = expr.chars((ord(char), ord(char)) for char in " \t\r\n")
_USUAL_BLANKS = 16
"""Between the members of a notation, so that a model cannot write white space for ever."""
_CHARACTERS_PER_RULE = 25
_DISTINCT_COUNT = 3
"""Where a rule's numbers say how many distinct values fit."""


def lower_styled(
    builder: Builder,
    allowance: Allowance,
    schema: Any,
    style: str,
    any_order: bool,
    most_blanks: int | None,
    excludes: Sequence[str],
    json_options: Mapping[str, Any],
) -> Symbol:
    if style != "json" and style not in NOTATIONS:
        raise UnsupportedError(
            f"the style {style[:60]!r} is not enforced; use one of json, {', '.join(NOTATIONS)}"
        )
    options = {**json_options, "key_order": "any" if any_order else "schema"}
    if most_blanks is not None:
        options["whitespace"] = expr.repeat(_BLANK, 0, most_blanks)
    if style != "json":
        options["extra_keys"] = False
        # Respelling tells items from punctuation by that.
        options["counts_every_item"] = True
    program = allowance.schema(schema, **options)
    if excludes:
        texts = sum(len(texts) for _, _, _, texts in program.records)
        allowance.spend(texts * sum(map(len, excludes)) // _CHARACTERS_PER_RULE)
        program = _with_strings_excluded(program, excludes)
    if style == "json":
        return builder.embed(program)
    if most_blanks is None and options["whitespace"] != "any":
        most_blanks = _USUAL_BLANKS
    blanks = pattern(expr.repeat(_BLANK, 0, most_blanks))
    return Respelling(builder, allowance, program, NOTATIONS[style], blanks, not any_order).lower()


def _with_strings_excluded(program: Program, excludes: Sequence[str]) -> Program:
    clean = without(excludes)
    nothing = len(program.records)

    def is_clean(literal: bytes) -> bool:
        text = json.loads(literal) if literal.startswith(b'"') else ""
        return not any(excluded in text for excluded in excludes)

    def convert(record: Record) -> Record:
        kind, symbols, numbers, texts = record
        if spelling := spelling_of(record):
            return kind, symbols, numbers, (narrowed(read_lexeme(record), spelling, clean).code,)
        if kind == LITERALS:
            return kind, symbols, numbers, list(filter(is_clean, texts))
        if kind == OBJECT:
            symbols = list(symbols)
            for at, key in enumerate(texts, len(Punctuation._fields)):
                symbols[at] = symbols[at] if is_clean(key) else nothing
        elif kind == RULE and (rule := read_rule(record)).distinct:
            if rule.least > 1:
                raise UnsupportedError("excludes cannot go with uniqueItems and minItems; drop one")
            numbers = list(numbers)
            numbers[_DISTINCT_COUNT] = 0
        return kind, symbols, numbers, texts

    return Program([*map(convert, program.records), (LITERALS, (), (), ())], program.start)
