"""Faults that the seeded properties have found, each cut down to a few tokens."""

import pytest
from support.vocabularies import BYTES, STOP

import maskwright as mw
from maskwright.ir import expr, lexeme
from maskwright.ir.program import Builder


def unique(items, **more):
    schema = {"type": "array", "items": items, "uniqueItems": True, **more}
    return mw.json_schema(schema, whitespace="compact")


def text_then_marker():
    builder = Builder(mw.Limits())
    parts = [builder.lexeme(lexeme.pattern(expr.ANY_TEXT)), builder.literals(["</t>"])]
    return mw.Constraint(builder.finish(builder.sequence(parts)), mw.Limits())


SHORT_WORDS = {"type": "string", "pattern": "^a", "maxLength": 2}
CASES = {
    "a token both stays in a lexeme and leaves it": (
        text_then_marker,
        [b"</t>", b"vG</t>"],
        1,
        [],
    ),
    "the shortest next item is a repeat": (
        lambda: unique({"enum": [1, True]}),
        [b"true]", b"[1,"],
        2,
        [],
    ),
    "a later item of the plan repeats the open one": (
        lambda: unique(SHORT_WORDS, minItems=2, maxItems=4),
        [b'",', b'"]', b'"a'],
        6,
        [b"["],
    ),
    "a token that makes a repeat has a twin": (
        lambda: unique(SHORT_WORDS),
        [b"]", b'["a]","a'],
        None,
        [b'["a]","a'],
    ),
}


@pytest.mark.parametrize("name", CASES)
def test_the_mask_is_what_accept_takes(name):
    make, more_tokens, max_tokens, path = CASES[name]
    tokens = [*BYTES, None, *more_tokens]
    vocabulary = mw.Vocabulary.from_bytes(tokens, stop_tokens=[STOP])
    matcher = make().compile(vocabulary).matcher(max_tokens=max_tokens)
    assert matcher.accept_all([tokens.index(text) for text in path])
    assert matcher.allowed_tokens() == list(filter(matcher.allows, range(len(tokens))))
