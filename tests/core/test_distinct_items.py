"""Many distinct items or keys, written by a model that keeps trying to repeat itself."""

import json
import random

import pytest
from support.tokenizers import load_vocabulary
from support.vocabularies import byte_vocabulary
from support.walks import accepts, smallest_budget

import maskwright as mw

INTEGER = {"type": "integer"}
FLAGS = {"type": "array", "items": {"type": "boolean"}, "maxItems": 5}
# A schema for the items, and how many of them to use up.
ITEMS = {
    "integers": (INTEGER, 40),
    "numbers": ({"type": "number"}, 40),
    "large multiples": (INTEGER | {"minimum": 10**9, "multipleOf": 7}, 4),
    "fine fractions": ({"type": "number", "minimum": 1, "maximum": 1.000001}, 24),
    "short strings": ({"type": "string", "pattern": "^[ab\n🐈]*$", "maxLength": 4}, 30),
    "labels": ({"enum": [*("a" * n for n in range(30)), *range(9), True, None, "1"]}, 40),
    "flags": (FLAGS, 40),
    "sets of sets": ({"type": "array", "items": FLAGS, "uniqueItems": True}, 6),
    "open records": ({"type": "object", "properties": {"id": INTEGER}, "required": ["id"]}, 14),
    "flagged records": (
        {
            "type": "object",
            "properties": {"id": {"type": "string"}, "ok": {"enum": [1, "a long label"]}},
            "required": ["id", "ok"],
        },
        6,
    ),
    "records": (
        {
            "type": "object",
            "properties": {"id": INTEGER | {"minimum": 0, "maximum": 2}, "flags": FLAGS},
            "required": ["id"],
            "additionalProperties": False,
        },
        24,
    ),
}


def unique(items, **more):
    return {"type": "array", "items": items, "uniqueItems": True, **more}


def compact(schema):
    return mw.json_schema(schema, whitespace="compact").compile(byte_vocabulary())


def shortest_array(items, count):
    compiled = compact(unique(items, minItems=count))
    matcher = compiled.matcher(max_tokens=smallest_budget(compiled))
    while not matcher.is_complete():
        assert matcher.accept(matcher.allowed_tokens()[0])
    return bytes(matcher._tokens())


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", ITEMS)
def test_an_array_ends_in_time_when_the_short_values_are_used_up(name, seed):
    rng = random.Random(seed)
    items, most = ITEMS[name]
    used = shortest_array(items, rng.randint(most // 2, most))
    compiled = compact(unique(items))
    for slack in [*range(12), *rng.sample(range(12, 60), 8)]:
        matcher = compiled.matcher(max_tokens=len(used) + slack)
        assert matcher.accept_all(used[:-1])
        # From a random comma on, which may lie inside an item.
        repeat = used[rng.choice([at for at, byte in enumerate(used) if byte == ord(",")]) :]
        matcher.accept_all(repeat[: matcher.count_acceptable(repeat)])
        while not matcher.is_complete():
            allowed = matcher.allowed_tokens()
            assert allowed, bytes(matcher._tokens())
            assert matcher.accept(rng.choice(allowed))
        text = bytes(matcher._tokens())
        assert len(text) <= len(used) + slack
        values = json.loads(text)
        assert len({json.dumps(value, sort_keys=True) for value in values}) == len(values)


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        (unique(INTEGER), list(range(150))),
        (unique({"type": "object"}), [{"id": number} for number in range(100)]),
        (unique({"enum": [f"tag{n}" for n in range(2000)]}), [f"tag{n}" for n in range(300)]),
        ({}, {f"key{n}": 1 for n in range(1500)}),
    ],
    ids=["integers", "records", "labels", "keys"],
)
def test_the_work_for_a_mask_does_not_grow_with_the_items(schema, values):
    vocabulary = load_vocabulary("gpt2")
    tokens = vocabulary._encode(json.dumps(values))

    def follow(limits):
        compiled = mw.json_schema(schema, limits=limits).compile(vocabulary)
        matcher = compiled.matcher(max_tokens=len(tokens) + 1000)
        for token in tokens:
            assert matcher.accept(token)
        return matcher.is_complete()

    # The first pass leaves in the cache the masks that all arrays share.
    assert follow(mw.Limits())
    assert follow(mw.Limits(mask_work=50_000))


@pytest.mark.parametrize(
    ("items", "values"),
    [
        (INTEGER, list(range(100))),
        ({"type": "string"}, [f"tag{n}" for n in range(100)]),
        ({"enum": [f"tag{n}" for n in range(100)]}, [f"tag{n}" for n in range(100)]),
        (ITEMS["open records"][0], [{"id": n} for n in range(40)]),
    ],
    ids=["integers", "strings", "labels", "records"],
)
def test_many_owed_items_fit_an_ordinary_budget(items, values):
    vocabulary = load_vocabulary("gpt2")
    compiled = mw.json_schema(unique(items, minItems=len(values))).compile(vocabulary)
    assert accepts(compiled, vocabulary._encode(json.dumps(values)), max_tokens=1000)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("name", ITEMS)
def test_owed_items_come_in_time_however_the_budget_is_wasted(name, seed):
    rng = random.Random(seed)
    items, most = ITEMS[name]
    count = rng.randint(2, min(most, 12))
    compiled = compact(unique(items, minItems=count))
    budget = smallest_budget(compiled) + rng.choice([0, 3, 10, 40, 100])
    matcher = compiled.matcher(max_tokens=budget)
    while not matcher.is_complete():
        allowed = matcher.allowed_tokens()
        assert allowed, bytes(matcher._tokens())
        plain = [token for token in allowed if token in b'a01"[]{},:']
        assert matcher.accept(rng.choice(rng.choice([allowed, plain]) or allowed))
    text = bytes(matcher._tokens())
    assert len(text) <= budget
    assert len({json.dumps(value, sort_keys=True) for value in json.loads(text)}) >= count


def pair(*items):
    return {"type": "array", "prefixItems": list(items), "items": False, "minItems": 2}


def finish(matcher):
    while not matcher.is_complete():
        allowed = matcher.allowed_tokens()
        assert allowed, bytes(matcher._tokens())
        assert matcher.accept(allowed[0])


def test_an_item_pays_for_the_distinct_array_in_it():
    labels = unique({"enum": [0, *(letter * 40 for letter in "abcdefghijk")]}, minItems=10)
    compiled = compact(unique({"anyOf": [{"type": "null"}, labels]}))
    for budget in range(6, 500, 20):
        matcher = compiled.matcher(max_tokens=budget)
        assert matcher.accept_all(b"[null")
        matcher.accept(ord(","))
        finish(matcher)


def test_owed_items_that_hold_distinct_arrays_come_in_time():
    word = {"type": "string", "pattern": "^[ab]+$"}
    owed = unique(pair(word, unique(word, minItems=2)), minItems=2)
    compiled = compact(pair({"type": "array", "items": {"const": 1}}, owed))
    matcher = compiled.matcher(max_tokens=smallest_budget(compiled) + 100)
    assert matcher.accept_all(b"[[1")
    while matcher.accept_all(b",1"):
        pass
    finish(matcher)


def test_a_plan_varies_what_follows_an_inner_array_that_has_run_out():
    letters = unique({"type": "string", "pattern": "^[ab]$"}, minItems=2)
    compiled = compact(unique(pair(letters, {"type": "boolean"}), minItems=2))
    assert accepts(compiled, b'[[["a","b"],true],[["a","b"],false]]', max_tokens=100)


@pytest.mark.parametrize("pattern", ["^a*$", "^[ab]*$", "^(a|bbbbbb)+$", "^[a\n]*$"])
def test_an_object_ends_in_time_when_the_short_keys_are_used_up(pattern):
    keys = {"propertyNames": {"pattern": pattern}, "additionalProperties": {"const": 1}}
    full = compact({"type": "object", "minProperties": 24, **keys})
    matcher = full.matcher(max_tokens=smallest_budget(full))
    finish(matcher)
    used = bytes(matcher._tokens())
    compiled = compact({"type": "object", **keys})
    for slack in range(50):
        matcher = compiled.matcher(max_tokens=len(used) + slack)
        assert matcher.accept_all(used[:-1])
        matcher.accept_all(b',"aaa'[: matcher.count_acceptable(b',"aaa')])
        finish(matcher)
        assert len(matcher._tokens()) <= len(used) + slack
