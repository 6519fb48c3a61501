"""Rare meetings of features, on vocabularies small enough to reason about."""

import json
import random

import pytest
from support.walks import smallest_budget

import maskwright as mw


def vocabulary(*extra, without=b""):
    """The single bytes under their own ids, then `extra`, then a stop token."""
    singles = [None if byte in without else bytes([byte]) for byte in range(256)]
    tokens = [*singles, *(token.encode() for token in extra), None]
    return mw.Vocabulary.from_bytes(tokens, stop_tokens=[len(tokens) - 1])


def schema(source, **options):
    return mw.json_schema(source, whitespace="compact", **options)


def unique(items, least=0):
    return {"type": "array", "items": items, "uniqueItems": True, "minItems": least}


def test_text_that_only_longer_tokens_spell_is_allowed():
    words = mw.Vocabulary.from_bytes([b"yes", b"no", None], stop_tokens=[2])
    assert mw.choice(["yes", "no", "ye"]).compile(words).matcher().allowed_tokens() == [0, 1]
    with pytest.raises(mw.UnsatisfiableError):
        mw.choice(["ye"]).compile(words)


def test_a_fragment_cannot_begin_a_character_that_only_its_own_token_spells():
    matcher = mw.regex("é").compile(vocabulary("é", without=b"\xa9")).matcher()
    assert matcher.allowed_tokens() == [256]


def test_a_repeat_is_forbidden_under_every_id_of_its_bytes():
    pairs = unique({"type": "string", "pattern": "^a", "maxLength": 2})
    matcher = schema(pairs).compile(vocabulary("]")).matcher()
    assert matcher.accept_all(b'["a]","a')
    assert not {ord("]"), 256} & set(matcher.allowed_tokens())


def test_both_lengths_hold_under_a_negative_look_ahead():
    gap = {"type": "string", "pattern": r"^(?!a[\s\S]{30,200}$)", "minLength": 40, "maxLength": 150}
    matcher = schema(gap).compile(vocabulary()).matcher()
    matcher.accept(ord('"'))
    assert ord("a") not in matcher.allowed_tokens()
    assert ord("b") in matcher.allowed_tokens()


def test_an_object_may_hold_itself_under_one_of_two_finite_patterns():
    members = {"^a$": {"type": "null"}, "^b$": {"$ref": "#"}}
    closed = {"type": "object", "minProperties": 1, "additionalProperties": False}
    assert schema({**closed, "patternProperties": members}).matches('{"b":{"a":null}}')


def test_a_used_object_is_ruled_out_without_trying_each_key_order():
    wide = dict.fromkeys("abcdefghijklmnop", 1)
    matcher = schema(unique({"enum": [wide, 1]}), key_order="any").compile(vocabulary()).matcher()
    assert matcher.accept_all(f"[1,{json.dumps(wide, separators=',:')}".encode())
    assert matcher.allowed_tokens() == [ord("]")]


def test_too_few_spellable_items_are_refused():
    with pytest.raises(mw.UnsatisfiableError):
        schema(unique({"enum": ["a", "b", "z"]}, 3)).compile(vocabulary(without=b"z"))


def test_the_smallest_budget_counts_tokens_and_not_bytes():
    compiled = mw.choice(["<xyz>", "<longer>"]).compile(vocabulary("longer"))
    assert smallest_budget(compiled) == 3
    matcher = compiled.matcher(max_tokens=3)
    assert matcher.accept(ord("<"))
    assert matcher.allowed_tokens() == [256]


def test_a_stop_token_is_never_counted_on_as_text():
    compiled = mw.regex("a\nb|cd").compile(vocabulary())
    assert compiled.matcher(stop_tokens=[ord("\n")]).allowed_tokens() == [ord("c")]
    with pytest.raises(mw.BudgetError):
        mw.regex("xab").compile(vocabulary("ab")).matcher(stop_tokens=[256], max_tokens=2)


@pytest.mark.parametrize(
    ("source", "shortest"),
    [
        (unique({"type": "number"}, 6), "[0,1,2,3,4,5]"),
        (unique({"type": "integer"}, 30), json.dumps(list(range(30)), separators=",:")),
        (unique({"type": "string"}, 4), '["","a","b","c"]'),
        (unique({"type": "array", "items": {"type": "integer"}}, 4), "[[],[0],[1],[2]]"),
        (
            unique(
                {"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]}, 9
            ),
            json.dumps([{"n": n} for n in range(9)], separators=",:"),
        ),
    ],
)
def test_distinct_values_are_planned_shortest_first(source, shortest):
    assert smallest_budget(schema(source).compile(vocabulary())) == len(shortest)


@pytest.mark.parametrize(
    "source",
    [
        {"type": "string", "pattern": r"^(?!a[\s\S]{30,200}$)", "minLength": 40},
        unique({"type": "string", "pattern": r"^(?![\s\S]{1,90}$)"}, 2),
        unique({"type": "string", "pattern": "^a", "maxLength": 2}, 2),
        unique({"type": "number", "minimum": 0, "maximum": 1, "multipleOf": 0.5}, 3),
        {"type": "object", "propertyNames": {"pattern": "^[a😀]$"}, "minProperties": 2},
    ],
)
def test_walks_end_in_time_where_detours_are_long(source):
    compiled = schema(source).compile(vocabulary('",', '"]', '"a', "0,"))
    rng = random.Random(0)
    for slack in range(0, 24, 2):
        budget = smallest_budget(compiled) + slack
        matcher = compiled.matcher(max_tokens=budget)
        for _ in range(budget + 1):
            allowed = matcher.allowed_tokens()
            likely = [token for token in allowed if token > 255 or token in b'a0"1,[]{}:']
            assert matcher.accept(rng.choice(likely if likely and rng.random() < 0.85 else allowed))
        assert matcher.is_finished()
