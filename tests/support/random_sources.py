"""Seeded random constraints as users write them, each with an independent judge of its texts."""

import json
import re
from collections.abc import Callable
from decimal import Decimal
from functools import cache
from typing import NamedTuple

import jsonschema
import lark
from support import forms
from support.ambiguous_grammars import ambiguous_lark
from support.patterns import random_pattern
from support.random_programs import WORDS

import maskwright as mw

# ECMA-262 and Python agree on these, but for a final line break before `$`.
_PATTERNS = [
    "^[ab]+$",
    "^(ab)*$",
    "a",
    "^a",
    "^[a-c]{2}$",
    "^(a|b|é)$",
    "^[^a]*$",
    "[0-9]{2}",
    "^🐈?$",
]
_KEYS = ["a", "ab", "b", "é", "", 'q"', "name"]
_VALUES = [None, True, False, 0, 1, 12, 1.5, "a", "ab", "é", "\n", [], [1], {"a": 1}]


class Source(NamedTuple):
    value: object
    constraint: mw.Constraint
    is_valid: Callable[[str], bool] | None = None


def random_choice(rng):
    labels = ["".join(rng.choices(WORDS, k=rng.randint(1, 3))) for _ in range(rng.randint(1, 6))]
    return Source(labels, mw.choice(labels), labels.__contains__)


def random_regex(rng):
    pattern = random_pattern(rng)
    return Source(pattern, mw.regex(pattern), lambda text: bool(re.fullmatch(pattern, text)))


def random_grammar(rng):
    names = ["start", "left", "right"]
    terminals = [
        '"a"',
        '"ab"',
        '"b"',
        '"("',
        '")"',
        '"é"',
        '"🐈"',
        '" "',
        "/[a-c]+/",
        "/[0-9]{1,2}/",
    ]

    def option():
        parts = rng.choices(terminals * 2 + names * 3, k=rng.randint(1, 3))
        return " ".join(part + rng.choice(["", "", "", "", "?", "*", "+"]) for part in parts)

    text = "".join(
        f"{name}: {' | '.join(dict.fromkeys(option() for _ in range(rng.randint(1, 3))))}\n"
        for name in names
    )
    return _lark_source(text)


def random_ambiguous_grammar(rng):
    return _lark_source(ambiguous_lark(rng))


def _lark_source(text):
    parser = cache(lambda: lark.Lark(text, lexer="dynamic_complete", ambiguity="forest"))

    def is_valid(candidate):
        try:
            parser().parse(candidate)
        except lark.UnexpectedInput:
            return False
        return True

    return Source(text, mw.lark(text), is_valid)


def random_schema(rng):
    return _schema_source(_schema(rng, 2), rng)


def random_unique_array(rng):
    items = rng.choice(
        [
            {"enum": rng.sample(_VALUES, rng.randint(1, 4))},
            {"type": ["boolean", "null"]},
            {"type": "integer", "minimum": rng.choice([-1, 0, 9]), "maximum": rng.choice([9, 11])},
            {"type": "number", "minimum": 0, "maximum": 1, "multipleOf": 0.5},
            {"type": "string", "pattern": rng.choice(_PATTERNS), "maxLength": 2},
            {"type": "array", "items": {"type": "boolean"}, "maxItems": 1},
            {"type": "array", "items": {"enum": [1, 2]}, "uniqueItems": True},
            {
                "type": "object",
                "properties": {"a": {"enum": [1, 2]}, "b": {"const": 1}},
                "additionalProperties": False,
            },
            _schema(rng, 1),
        ]
    )
    schema = {"type": "array", "items": items, "uniqueItems": True}
    return _schema_source(schema | _some(rng, minItems=[1, 2, 3], maxItems=[3, 4]), rng)


def random_form(rng):
    """Closed, and of few keys, since the reference multiplies the conditions out."""
    keys = rng.sample(forms.KEYS, 4)
    schema = forms.random_form(rng, keys) | {
        "propertyNames": {"enum": keys},
        "type": ["object", "null"],
    }
    return _schema_source(schema, rng)


def random_repeating_array(rng):
    return _schema_source(forms.random_repeats(rng), rng)


def _schema_source(schema, rng):
    options = {
        "key_order": rng.choice(["schema", "any"]),
        "whitespace": rng.choice(["bounded", "compact", "compact", "any", 1]),
    }
    exact = json.loads(json.dumps(schema), parse_float=Decimal)
    validator = jsonschema.Draft202012Validator(exact)

    def is_valid(text):
        return validator.is_valid(
            json.loads(text, parse_float=_exact, object_pairs_hook=_no_repeats)
        )

    return Source((schema, options), mw.json_schema(schema, **options), is_valid)


def _exact(number):
    # Only unbounded numbers have exponents, which may be beyond Decimal's.
    return float(number) if "e" in number.lower() else Decimal(number)


def _no_repeats(pairs):
    assert len(dict(pairs)) == len(pairs), f"a key is repeated in {pairs}"
    return dict(pairs)


def _some(rng, **choices):
    return {
        keyword: rng.choice(values) for keyword, values in choices.items() if rng.random() < 0.35
    }


def _schema(rng, depth):
    kind = rng.choice(
        ["string", "number", "enum", "any"] + ["object", "object", "array", "anyOf"] * depth
    )
    if kind == "string":
        return {"type": kind} | _some(
            rng, pattern=_PATTERNS, minLength=[1, 2, 3], maxLength=[1, 3, 6, 20]
        )
    if kind == "number":
        bounds = _some(
            rng, minimum=[-5, 0, 1.5], exclusiveMaximum=[2, 10, 120.25], multipleOf=[0.25, 2, 7]
        )
        return {"type": rng.choice(["integer", "number"])} | bounds
    if kind == "enum":
        return {"enum": rng.sample(_VALUES, rng.randint(1, 4))}
    if kind == "any":
        return rng.choice([{}, {"type": ["boolean", "null"]}])

    def inner():
        return _schema(rng, depth - 1)

    if kind == "anyOf":
        return {kind: [inner(), inner()]}
    if kind == "array":
        return {"type": kind, "items": inner()} | _some(
            rng, prefixItems=[[inner()]], minItems=[1, 2], maxItems=[2, 3], uniqueItems=[True]
        )
    keys = rng.sample(_KEYS, rng.randint(0, 3))
    return {"type": kind, "properties": {key: inner() for key in keys}} | _some(
        rng,
        required=[keys, keys[1:], ["b"]],
        additionalProperties=[False, inner()],
        patternProperties=[{rng.choice(_PATTERNS): inner()}],
        propertyNames=[{"pattern": rng.choice(_PATTERNS)}, {"maxLength": 2}, {"enum": _KEYS}],
        minProperties=[1, 2, 3],
        maxProperties=[1, 2, 4],
        dependentRequired=[{"a": ["b"]}],
    )
