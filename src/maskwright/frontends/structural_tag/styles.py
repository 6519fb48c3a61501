"""A structural tag's `json_schema` node, with its options."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from typing import Any

from ...errors import UnsupportedError
from ...ir import expr
from ...ir.lexeme import pattern
from ...ir.nodes import HAS, NO_TEXT, Array, LexemeUse, Literals, Node, Object, Symbol, texts_of
from ...ir.program import Builder, Program
from ..combinators.allowance import Allowance
from ..combinators.free_text import without
from .alternatives import alternatives
from .notations import NOTATIONS
from .respelling import Respelling

_BLANK = expr.chars((ord(char), ord(char)) for char in " \t\r\n")
USUAL_BLANKS = 16
"""Between the members of a notation, so that a model cannot write white space for ever."""
_CHARACTERS_PER_RULE = 25
_FOR_UNLISTED_KEYS = {"additionalProperties", "patternProperties", "propertyNames"}


def lower_styled(
    builder: Builder,
    allowance: Allowance,
    schema: Any,
    style: str,
    any_order: bool,
    most_blanks: int | None,
    excludes: Sequence[str],
    json_options: Mapping[str, Any],
    ends: Sequence[str] = (),
) -> Symbol:
    """`ends` close the tag around it, so a string that stands bare in the tag cannot hold them."""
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
        # Only JSON's own objects can track conditions.
        options["side_by_side"] = False
    program = allowance.schema(schema, **options)
    if style != "json":
        roots = [program.nodes[each.symbol] for each in alternatives(program.nodes, program.start)]
        objects = [root for root in roots if type(root) is Object]
        if not objects:
            excludes = [*excludes, *ends]
        elif "{key}" in NOTATIONS[style].after_value and _wants_any_keys(schema, objects):
            raise UnsupportedError(
                f"the style {style!r} repeats each key at the end of its value, so it cannot take "
                "keys that the schema does not list; make the tool strict, and list its properties"
            )
    if excludes:
        texts = sum(len(texts_of(node)) for node in program.nodes)
        allowance.spend(texts * sum(map(len, excludes)) // _CHARACTERS_PER_RULE)
        program = _with_strings_excluded(program, excludes)
    if style == "json":
        return builder.embed(program)
    if most_blanks is None and options["whitespace"] != "any":
        most_blanks = USUAL_BLANKS
    blanks = pattern(expr.repeat(_BLANK, 0, most_blanks))
    return Respelling(builder, allowance, program, NOTATIONS[style], blanks, not any_order).lower()


def _wants_any_keys(schema: Any, objects: Sequence[Object]) -> bool:
    """Whether unlisted keys are all that it takes. A plain empty object is a tool with none."""
    keywords = set(schema) if isinstance(schema, Mapping) else set()
    is_plain = keywords & {"type", "properties"} and not keywords & _FOR_UNLISTED_KEYS
    return not is_plain and all(frame.classes and not frame.keys for frame in objects)


def _with_strings_excluded(program: Program, excludes: Sequence[str]) -> Program:
    clean = without(excludes)
    nothing = len(program.nodes)

    def is_clean(literal: bytes) -> bool:
        text = json.loads(literal) if literal.startswith(b'"') else ""
        return not any(excluded in text for excluded in excludes)

    def convert(node: Node) -> Node:
        match node:
            case LexemeUse(lexeme) if lexeme.spelling:
                return node._replace(lexeme=lexeme.narrowed(lexeme.spelling, clean))
            case Literals(texts):
                return Literals(list(filter(is_clean, texts)))
            case Object(keys=keys, values=values):
                pairs = zip(keys, values, strict=True)
                return node._replace(
                    values=[value if is_clean(key) else nothing for key, value in pairs],
                    conditions=[
                        gate._replace(second=nothing)
                        if gate.operation == HAS and not is_clean(keys[gate.first])
                        else gate
                        for gate in node.conditions
                    ],
                )
            case Array(rule, distinct) if distinct is not None:
                if rule.min_count > 1:
                    raise UnsupportedError(
                        "excludes cannot go with uniqueItems and minItems; drop one"
                    )
                return Array(rule, distinct=0)
        return node

    return Program([*map(convert, program.nodes), NO_TEXT], program.start)
