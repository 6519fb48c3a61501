"""Random schemas, compared with `jsonschema` in both directions."""

import json
import random

import pytest
from support.schemas import judge, random_schema, random_value
from support.walks import random_walk, spelled

import maskwright as mw

# With so few tokens, a walk often repeats a key or an item, and so meets the dead ends.
PIECES = [*'{}[]:,"-.012356abcéflnrstue', "null", "true", "false", '"a"', '"b"', '"ab"', '":']
SCHEMAS_PER_TEST = 100


@pytest.fixture(scope="module")
def vocabulary():
    tokens = [piece.encode() for piece in PIECES]
    return mw.Vocabulary.from_bytes([*tokens, None], stop_tokens=[len(tokens)])


def check_schema(seed, vocabulary):
    """False if the schema is refused."""
    rng = random.Random(seed)
    schema = random_schema(rng)
    fault = judge(schema)
    texts = [json.dumps(random_value(rng), ensure_ascii=False) for _ in range(40)]
    valid = [text for text in texts if fault(text) is None]
    try:
        constraint = mw.json_schema(schema, key_order="any")
    except mw.UnsatisfiableError:
        assert not valid, schema
        return True
    except (mw.UnsupportedError, mw.LimitError):
        return False
    assert [text for text in texts if constraint.matches(text)] == valid, schema
    for each in (constraint, mw.json_schema(schema)):
        compiled = each.compile(vocabulary)
        for _ in range(4):
            tokens = random_walk(compiled.matcher(), vocabulary, rng, wander=25, limit=150)
            if tokens is not None:
                assert fault(spelled(vocabulary, tokens).decode()) is None, schema
    return True


def test_no_comma_once_the_only_key_has_served_as_a_witness(vocabulary):
    schema = {"propertyNames": {"enum": ["a"]}, "not": {"additionalProperties": False}}
    matcher = mw.json_schema(schema).compile(vocabulary).matcher()
    assert matcher.accept_all([PIECES.index(piece) for piece in ("{", '"a"', ":", "null")])
    assert matcher.allowed_tokens() == [PIECES.index("}")]


@pytest.mark.parametrize("batch", range(5))
def test_we_agree_with_jsonschema(batch, vocabulary):
    seeds = range(batch * SCHEMAS_PER_TEST, (batch + 1) * SCHEMAS_PER_TEST)
    assert sum(check_schema(seed, vocabulary) for seed in seeds) >= 0.9 * SCHEMAS_PER_TEST
