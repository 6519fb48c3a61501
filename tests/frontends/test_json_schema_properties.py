"""Random schemas, compared with `jsonschema` in both directions."""

import json
import math
import operator
import random
from fractions import Fraction
from itertools import product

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


def check_schema(seed, vocabulary, make=random_schema):
    """False if the schema is refused."""
    rng = random.Random(seed)
    schema = make(rng)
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


@pytest.mark.parametrize("batch", range(3))
def test_we_agree_with_jsonschema(batch, vocabulary):
    seeds = range(batch * SCHEMAS_PER_TEST, (batch + 1) * SCHEMAS_PER_TEST)
    assert sum(check_schema(seed, vocabulary) for seed in seeds) >= 0.9 * SCHEMAS_PER_TEST


def distinct_items(rng):
    def few():
        bit = {"enum": [0, 1]}
        pair = {"properties": {"a": bit, "b": {"const": 1}}, "additionalProperties": False}
        return rng.choice(
            [
                {"enum": rng.sample([None, True, 0, 1, 2, "a", "b", [], {}], rng.randint(1, 5))},
                {"type": "integer", "minimum": 0, "maximum": rng.choice([1, 3, 12])},
                {"type": "string", "pattern": "^[ab]*$", "maxLength": rng.randint(0, 2)},
                {"type": "array", "items": bit, "maxItems": 2, "uniqueItems": rng.random() < 0.5},
                {"type": "object", **pair, "minProperties": rng.randint(0, 2)},
            ]
        )

    extras = {
        "prefixItems": [few(), few()],
        "contains": few(),
        "allOf": [{"contains": few()}],
        "minContains": rng.randint(0, 2),
        "maxContains": rng.randint(1, 2),
        "minItems": rng.randint(1, 4),
        "maxItems": rng.randint(2, 5),
    }
    chosen = {keyword: value for keyword, value in extras.items() if rng.random() < 0.35}
    return {"type": "array", "uniqueItems": True, "items": {"anyOf": [few(), few()]}, **chosen}


def test_distinct_items_never_run_out(vocabulary):
    assert sum(check_schema(seed, vocabulary, distinct_items) for seed in range(100)) >= 60


def tagged_union(rng):
    """Branches that a key's constants, or the keys themselves, mostly tell apart."""

    def labels():
        return {"enum": rng.sample([None, True, 0, 1, 2, 1.5, "a", "b"], rng.randint(1, 2))}

    def branch():
        keys = ["a", *rng.sample(["b", "ab", "c"], rng.randint(0, 2))][rng.random() < untagged :]
        return {
            "properties": {key: labels() if key == "a" else rng.choice(values) for key in keys},
            "required": [key for key in keys if rng.random() < 0.8],
            "additionalProperties": rng.random() > untagged,
        }

    untagged = rng.choice([0.1, 0.9])
    values = [{}, {"type": "integer"}, {"type": "string"}, labels()]
    branches = [{"type": "object", **branch()} for _ in range(rng.randint(3, 7))]
    dependents = {key: rng.choice([branch(), {"required": ["a"]}]) for key in ("b", "ab", "c")}
    schema = rng.choice(
        [{"oneOf": branches}, {"anyOf": branches}, {"dependentSchemas": dependents}]
    )
    return rng.choice([schema, {"not": schema}])


def test_tagged_unions_agree_with_jsonschema(vocabulary):
    assert sum(check_schema(seed, vocabulary, tagged_union) for seed in range(100)) >= 90


@pytest.mark.parametrize(
    "counts",
    [
        {"maxContains": 40},
        {"minContains": 39, "maxContains": 40, "prefixItems": [{"const": 0}, True]},
        {"minContains": 40, "minItems": 3, "items": {"type": "integer"}},
        {"minContains": 0, "maxContains": 40, "minItems": 2},
        {"maxContains": 40, "maxItems": 40},
        {"not": {"contains": {"const": 1}, "maxContains": 39}},
    ],
)
def test_many_matches_are_counted(counts, vocabulary):
    schema = {"type": "array", "contains": {"const": 1}, **counts}
    constraint, fault, rng = mw.json_schema(schema), judge(schema), random.Random(0)
    for ones, before, after in product((0, 1, 2, 38, 39, 40, 41), range(3), range(2)):
        text = json.dumps([0] * before + [1] * ones + [0] * after)
        assert constraint.matches(text) == (fault(text) is None), text
    matcher = constraint.compile(vocabulary).matcher(max_tokens=90)
    tokens = random_walk(matcher, vocabulary, rng, wander=90, limit=150)
    assert fault(spelled(vocabulary, tokens).decode()) is None


COMPARISONS = {
    "minimum": operator.ge,
    "exclusiveMinimum": operator.gt,
    "maximum": operator.le,
    "exclusiveMaximum": operator.lt,
}


def test_bounds_hold_in_decimal_and_as_floats():
    bounds = [0, 1, 0.1, 0.3, 1e-05, 2.5e-08, 10, 2**53 + 1, 2**63 - 1, 1e16, 1e23, 1.5e300]
    rng = random.Random(0)
    for _ in range(40):
        low, high = sorted(rng.choice([1, -1]) * bound for bound in rng.sample(bounds, 2))
        names = list(COMPARISONS)
        schema = {rng.choice(names[:2]): low, rng.choice(names[2:]): high}
        constraint = mw.json_schema({"type": "number", **schema})
        texts = [f"{sign}9.{'9' * 20}e{power}" for sign in ("", "-") for power in range(-9, 24)]
        for bound in (low, high):
            nearby = [math.nextafter(bound, way) for way in (-math.inf, math.inf)]
            texts += [
                repr(bound),
                *map(repr, nearby),
                *(f"{each:.30f}" for each in (bound, *nearby)),
            ]
            texts += [f"{int(bound) + step}{tail}" for step in (-1, 0, 1) for tail in ("", ".0")]
        for text in texts:
            valid = all(
                COMPARISONS[name](Fraction(text), Fraction(repr(bound)))
                and COMPARISONS[name](json.loads(text), bound)
                for name, bound in schema.items()
            )
            # Exponents may be left out. So may a number that only rounding keeps in range.
            is_plain = "e" not in text and abs(float(text)) < 2**53
            matches = constraint.matches(text)
            assert matches == valid if is_plain else matches <= valid, (schema, text)
