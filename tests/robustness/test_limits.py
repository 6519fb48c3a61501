"""Each limit trips under its own name, and a matcher that hits one fails alone."""

import dataclasses
import json
import pickle
import random
from functools import cache

import numpy as np
import pytest
from robustness.inputs import INTEGER, STRING, fields, names, nested
from support.tokenizers import load_tokenizer, load_vocabulary
from support.walks import mask_of, pick_token

import maskwright as mw
from maskwright import _core

_A = {"type": "const_string", "value": "a"}
_WORDS = names(300)


PAST_A_LIMIT = [
    ("source_size", 100, mw.choice, _WORDS),
    ("source_size", 100, mw.regex, "a" * 101),
    ("source_size", 100, mw.json_schema, '{"const": "' + "a" * 100 + '"}'),
    ("source_size", 100, mw.json_schema, {"pattern": "a" * 101}),
    ("source_size", 100, mw.gbnf, 'root ::= "' + "a" * 100 + '"'),
    ("source_size", 100, mw.lark, 'start: "' + "a" * 100 + '"'),
    ("source_size", 100, mw.structural_tag, '{"type": "const_string", "value": "a"}'.ljust(101)),
    ("source_size", 100, mw.sequence, "a" * 101),
    ("nesting", 5, mw.regex, "(" * 8 + "a" + ")" * 8),
    ("nesting", 5, mw.json_schema, nested(lambda inner: {"items": inner}, INTEGER, 8)),
    ("nesting", 5, mw.gbnf, "root ::= " + "(" * 8 + '"a"' + ")" * 8),
    ("nesting", 5, mw.lark, "start: " + "(" * 8 + '"a"' + ' "b")' * 8),
    ("nesting", 5, mw.from_type, nested(lambda inner: list[inner], int, 8)),
    ("nesting", 5, mw.sequence, nested(mw.sequence, "a", 8)),
    ("nesting", 5, mw.structural_tag, nested(lambda x: {"type": "plus", "content": x}, _A, 8)),
    ("grammar_size", 100, mw.regex, "|".join(f"{word}[a-c]+" for word in _WORDS)),
    ("grammar_size", 100, mw.json_schema, {"prefixItems": [{"const": w} for w in _WORDS]}),
    ("grammar_size", 100, mw.gbnf, "root ::= " + "|".join(f'"{w}" root?' for w in _WORDS)),
    ("grammar_size", 100, mw.lark, "start: " + "|".join(f'"{w}" start?' for w in _WORDS)),
    ("grammar_size", 100, mw.structural_tag, {"type": "or", "elements": [_A] * 200}),
    ("automaton_states", 100, mw.regex, "(?=[ab]*a[ab]{9}$)[ab]*b[ab]{9}|c"),
    ("compile_work", 1000, mw.regex, "(?=[ab]*a[ab]{9}$)[ab]*b[ab]{9}|c"),
    ("compile_work", 100, mw.json_schema, fields(500)),
    ("mask_work", 100, mw.regex, "[a-m]+( [n-z]+)*"),
    ("mask_work", 10, mw.json_schema, STRING),
    ("matcher_bytes", 2000, mw.lark, 'start: "-" start "a" | "--" start "b" | %json {}'),
]


@pytest.mark.parametrize(
    ("limit", "value", "make", "source"),
    PAST_A_LIMIT,
    ids=[f"{limit}-{make.__name__}" for limit, _, make, _ in PAST_A_LIMIT],
)
def test_a_limit_trips_under_its_name_and_the_default_does_not(limit, value, make, source):
    def first_mask(limits):
        return (
            make(source, limits=limits).compile(load_vocabulary("gpt2")).matcher().allowed_tokens()
        )

    _core.clear_cache()
    with pytest.raises(mw.LimitError, match=f"Limits.{limit}") as caught:
        first_mask(mw.Limits(**{limit: value}))
    assert pickle.loads(pickle.dumps(caught.value)).limit == limit
    assert first_mask(mw.Limits())


def test_every_limit_is_tried():
    tried = {limit for limit, *_ in PAST_A_LIMIT} | {"cache_bytes"}
    assert tried == {field.name for field in dataclasses.fields(mw.Limits)}


@pytest.mark.parametrize("value", [0, -1, 1.5, "1", None, True, 2**62])
def test_a_limit_is_a_positive_integer(value):
    with pytest.raises(mw.UsageError, match=r"Limits\.nesting"):
        mw.Limits(nesting=value)


@pytest.mark.parametrize(
    ("make", "source"), {make: source for _, _, make, source in PAST_A_LIMIT}.items()
)
@pytest.mark.parametrize("limits", [None, {"nesting": 5}])
def test_limits_of_the_wrong_type_are_refused(make, source, limits):
    with pytest.raises(mw.UsageError, match="Limits"):
        make(source, limits=limits)


def test_the_cache_keeps_to_its_budget_and_masks_do_not_change():
    vocabulary = load_vocabulary("gpt2")

    def run(limits):
        _core.clear_cache()
        masks, peak = [], 0
        for length in range(1, 200):
            compiled = mw.regex(f"[a-z]{{{length}}}!", limits=limits).compile(vocabulary)
            masks.append(compiled.matcher().allowed_tokens())
            peak = max(peak, _core.cache_bytes())
        return masks, peak

    masks, unbounded = run(mw.Limits())
    budget = unbounded // 10
    small_masks, peak = run(mw.Limits(cache_bytes=budget))
    assert small_masks == masks
    # The cache is trimmed at each compile, so one pattern's growth may lie on top.
    assert peak < 2 * budget


STARVABLE = {
    "regex": lambda limits: mw.regex(r".*[aeiou].{12}", limits=limits),
    "schema": lambda limits: mw.json_schema(
        {"type": "array", "items": {"pattern": "a.{3}b"}, "uniqueItems": True, "minItems": 3},
        limits=limits,
    ),
    "grammar": lambda limits: mw.gbnf('root ::= root root | [a-z ] | "(" root ")"', limits=limits),
}


@cache
def true_walk(name, max_tokens):
    """Pairs of a mask and the token that was picked from it."""
    vocabulary, rng = load_vocabulary("gpt2"), random.Random(0)
    matcher = STARVABLE[name](mw.Limits()).compile(vocabulary).matcher(max_tokens=max_tokens)
    steps = []
    for _ in range(10):
        mask = mask_of(matcher, vocabulary)
        steps.append((mask, pick_token(mask, vocabulary, rng)))
        assert matcher.accept(steps[-1][1])
    return steps


@pytest.mark.parametrize("max_tokens", [None, 30])
@pytest.mark.parametrize("name", STARVABLE)
def test_a_starved_matcher_gives_the_true_mask_or_an_error_and_harms_no_other(name, max_tokens):
    vocabulary, steps = load_vocabulary("gpt2"), true_walk(name, max_tokens)
    bitmask = mw.allocate_bitmask(1, vocabulary.size)
    _core.clear_cache()
    failures = 0
    for work in (10, 100, 1000, 10**4, 10**5, mw.Limits().mask_work):
        compiled = STARVABLE[name](mw.Limits(mask_work=work)).compile(vocabulary)
        matcher = compiled.matcher(max_tokens=max_tokens)
        failed = False
        for index, (mask, token) in enumerate(steps):
            try:
                matcher.fill_bitmask(bitmask)
                assert np.array_equal(mask_of(matcher, vocabulary), mask)
            except mw.LimitError:
                failed = True
                assert not bitmask.any(), "a failed row must allow nothing"
            try:
                assert matcher.accept(token)
            except mw.LimitError:
                failed = True
                assert len(matcher._tokens()) == index
                break
        failures += failed
    assert failures
    assert not failed


@pytest.mark.parametrize("threads", [1, 3])
def test_one_failure_in_a_batch_leaves_the_other_rows_right(threads):
    vocabulary = load_vocabulary("gpt2")
    _core.clear_cache()
    starved = mw.regex("[b-y]+ [a-c]", limits=mw.Limits(mask_work=10)).compile(vocabulary).matcher()
    healthy = mw.JSON.compile(vocabulary).matcher()
    bitmask, expected = (mw.allocate_bitmask(3, vocabulary.size) for _ in range(2))
    with pytest.raises(mw.LimitError, match="mask_work"):
        mw.fill_bitmasks([healthy, starved, healthy.fork()], bitmask, threads=threads)
    healthy.fill_bitmask(expected, 0)
    healthy.fill_bitmask(expected, 2)
    expected[1] = 0
    assert np.array_equal(bitmask, expected)


def test_a_limit_does_not_pass_for_a_budget_that_is_too_small():
    """Only the search for a shorter plan builds the states of the long token."""
    vocabulary = mw.Vocabulary.from_bytes([*(bytes([byte]) for byte in range(256)), b"ab" * 200])
    pattern = "<(xyz|(ab){200})>"
    _core.clear_cache()
    starved = mw.regex(pattern, limits=mw.Limits(automaton_states=200)).compile(vocabulary)
    with pytest.raises(mw.LimitError, match="automaton_states"):
        starved.matcher(max_tokens=3)
    assert mw.regex(pattern).compile(vocabulary).matcher(max_tokens=3).allows(ord("<"))


def test_states_are_counted_for_each_matcher():
    vocabulary = load_vocabulary("gpt2")
    letters = [vocabulary._tokens.index(letter) for letter in (b"a", b"b")]
    compiled = mw.regex("[ab]*a[ab]{40}", limits=mw.Limits(automaton_states=1000)).compile(
        vocabulary
    )
    tokens = random.Random(0).choices(letters, k=5000)
    _core.clear_cache()
    greedy = compiled.matcher()
    with pytest.raises(mw.LimitError, match="automaton_states"):
        greedy.accept_all(tokens)
    assert greedy._tokens() == []
    assert compiled.matcher().accept_all(tokens[-50:])


_AMBIGUOUS = 'root ::= "a" root root "a" | "a"'
# Enough for any one of 151 letters under that grammar, but not for them all.
_ONE_LETTER = mw.Limits(mask_work=200_000)


@pytest.mark.parametrize("check", [mw.Constraint.matches, mw.Constraint.explain])
def test_the_bytes_of_a_checked_text_share_one_limit(check):
    with pytest.raises(mw.LimitError, match="mask_work"):
        check(mw.gbnf(_AMBIGUOUS, limits=_ONE_LETTER), "a" * 151)
    assert check(mw.gbnf(_AMBIGUOUS), "a" * 151)


@pytest.mark.parametrize("check", [mw.Constraint.matches, mw.Constraint.explain])
def test_a_checked_text_is_not_refused_for_its_length(check):
    constraint = mw.json_schema({"uniqueItems": True}, limits=_ONE_LETTER)
    assert check(constraint, json.dumps(names(10_000)))


def test_a_cheap_start_saves_up_no_work_for_the_rest_of_a_text():
    constraint = mw.gbnf('root ::= "b"* many\nmany ::= "a" many many "a" | "a"', limits=_ONE_LETTER)
    with pytest.raises(mw.LimitError, match="mask_work"):
        constraint.matches("b" * 10_000 + "a" * 151)


def test_a_generated_text_is_read_back_though_it_is_too_costly_to_check():
    ambiguous, text = mw.gbnf(_AMBIGUOUS, limits=_ONE_LETTER), "a" * 151
    assert mw.one_of(ambiguous, int)._parse(text) == text
    assert mw.reasoning(ambiguous)._parse(f"<think>Hm.</think>\n{text}") == text


def test_a_generated_call_is_read_back_though_it_is_too_costly_to_check():
    arrays = [{"items": {"properties": {"x": INTEGER, key: STRING}}} for key in names(1000)]
    tool = {"name": "f", "parameters": {"properties": {"a": {"anyOf": arrays}}}}
    calls, arguments = mw.tool_calls([tool], limits=_ONE_LETTER), {"a": [{"x": 1}] * 200}
    text = f"<tool_call>\n{json.dumps({'name': 'f', 'arguments': arguments})}\n</tool_call>"
    with pytest.raises(mw.LimitError, match="mask_work"):
        calls.matches(text)
    assert [call.arguments for call in calls._parse(text)] == [arguments]


def test_forced_tokens_that_are_costly_together_come_in_several_calls():
    vocabulary, text = load_vocabulary("gpt2"), "ab " * 300
    whole = mw.choice([text]).compile(vocabulary).matcher(max_tokens=310).forced_tokens()
    starved = mw.choice([text], limits=mw.Limits(mask_work=20_000)).compile(vocabulary)
    matcher = starved.matcher(max_tokens=310)
    assert 0 < len(matcher.forced_tokens()) < len(whole)
    while forced := matcher.forced_tokens():
        assert matcher.accept_all(forced)
    assert matcher._tokens() == whole


@pytest.mark.parametrize(
    ("schema", "most"),
    [
        ({"type": "object", "required": ["ab " * 100_000]}, 100_010),
        ({"type": "array", "items": {"enum": ["a", "a longer one"]}, "minItems": 70_000}, 140_010),
        # Too long to plan, so it counts as a token for each byte.
        ({"type": "string", "pattern": "^(ab){40000}$"}, 80_002),
    ],
    ids=["a key", "labels", "a pattern"],
)
def test_a_very_long_text_begins_under_its_smallest_budget(schema, most):
    compiled = mw.json_schema(schema).compile(load_vocabulary("gpt2"))
    with pytest.raises(mw.BudgetError) as refusal:
        compiled.matcher(max_tokens=0)
    assert refusal.value.needed <= most
    matcher = compiled.matcher(max_tokens=refusal.value.needed)
    for _ in range(4):
        assert matcher.accept(matcher.allowed_tokens()[0])


def test_an_optional_set_too_large_to_plan_is_left_out():
    huge = {"type": "array", "items": {"type": "integer"}, "uniqueItems": True, "minItems": 20_000}
    schema = {"type": "object", "properties": {"all": huge, "one": {"type": "integer"}}}
    compiled = mw.json_schema(schema, extra_keys=False).compile(load_vocabulary("gpt2"))
    matcher, encode = compiled.matcher(max_tokens=50), load_tokenizer("gpt2").encode
    assert matcher.count_acceptable(encode('{"all": [')) == 1
    assert matcher.accept_all(encode('{"one": 1}'))
