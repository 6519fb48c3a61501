"""A budget with room for a text lets it through, and its masks depend on that text alone."""

import json
import math
import random

import numpy as np
import pytest
from support.schemas import judge
from support.tokenizers import load_tokenizer, load_vocabulary
from support.vocabularies import BYTES
from support.walks import accepts, mask_of, pick_token, smallest_budget, spelled

import maskwright as mw

WORDS = "a I no sea blue river garden morning library information 42 Oslo café 开心".split()  # noqa: SIM905


def phrase(rng, words):
    return " ".join(rng.choices(WORDS, k=words))


def different(count, make):
    """So many values, or as many as `make` gives in a fair number of tries."""
    found = {}
    for _ in range(20 * count):
        value = make()
        found.setdefault(json.dumps(value, sort_keys=True), value)
    return list(found.values())[:count]


def draw_scalar(rng):
    """A schema, and a function that makes instances of it."""
    least = rng.choice([0, 0, 3, 12, 60])
    labels = different(rng.choice([2, 8, 40]), lambda: phrase(rng, rng.randint(1, 3)))

    def long_enough():
        text = phrase(rng, rng.randint(0, 2))
        while len(text) < least:
            text += " " + rng.choice(WORDS)
        return text

    return rng.choice(
        [
            ({"type": "string", "minLength": least}, long_enough),
            ({"type": "integer"}, lambda: rng.randrange(10 ** rng.randint(1, 4))),
            ({"type": "integer", "minimum": 1900}, lambda: rng.randint(1900, 2100)),
            ({"enum": labels}, lambda: rng.choice(labels)),
            ({"type": "string", "pattern": "^[a-z]{4,11}$"}, lambda: rng.choice(WORDS[4:10])),
            ({"type": ["boolean", "null"]}, lambda: rng.choice([True, False, None])),
            ({}, lambda: rng.choice([0, 7, "", "sea", None, [], {}])),
        ]
    )


def draw_object(rng, depth):
    keys = different(rng.choice([1, 3, 20 if depth else 2]), lambda: phrase(rng, 2))
    members = {key: draw_shape(rng, depth - 1 if len(keys) < 4 else -1) for key in keys}
    schema = {"type": "object", "properties": {key: each[0] for key, each in members.items()}}
    count = rng.randint(1, len(keys))
    schema |= rng.choice([{"required": keys[:count]}, {"minProperties": count}])
    return schema, lambda: {key: members[key][1]() for key in keys[:count]}


def draw_map(rng, depth):
    value, make = draw_scalar(rng)
    keys = different(
        rng.choice([2, 12, 40] if depth > 0 else [1, 3]), lambda: phrase(rng, rng.randint(1, 2))
    )
    schema = {"type": "object", "additionalProperties": value, "minProperties": len(keys)}
    return schema, lambda: {key: make() for key in keys}


def draw_array(rng, depth):
    item, make = draw_shape(rng, depth - 1)
    count = rng.choice([1, 2, 5, 30 if depth > 0 else 3])
    if rng.random() < 0.3:
        schema = {"type": "array", "items": item, "minItems": count}
        return schema, lambda: [make() for _ in range(count)]
    items = different(count, make)
    schema = {"type": "array", "items": item, "minItems": len(items), "uniqueItems": True}
    return schema, lambda: rng.sample(items, len(items))


def draw_shape(rng, depth):
    if depth < 0 or (depth == 0 and rng.random() < 0.5):
        return draw_scalar(rng)
    return rng.choice([draw_object, draw_object, draw_array, draw_array, draw_map])(rng, depth)


def draw_compiled(rng, name):
    schema, make = draw_shape(rng, 1)
    order = rng.choice(["schema", "any"])
    return schema, make, mw.json_schema(schema, key_order=order).compile(load_vocabulary(name))


@pytest.mark.parametrize("seed", range(12))
@pytest.mark.parametrize("name", ["gpt2", "smollm2", "llama3"])
def test_a_text_that_fits_with_a_tenth_to_spare_is_never_blocked(name, seed):
    rng = random.Random(f"{name} {seed}")
    schema, make, compiled = draw_compiled(rng, name)
    separators = rng.choice([(",", ":"), (", ", ": ")])
    text = json.dumps(make(), ensure_ascii=False, separators=separators)
    assert judge(schema)(text) is None
    tokens = load_tokenizer(name).encode(text, add_special_tokens=False)
    assert accepts(compiled, tokens, max_tokens=math.ceil(1.1 * len(tokens))), (schema, text)


@pytest.mark.parametrize("seed", range(12))
def test_a_tight_mask_does_not_depend_on_what_was_tried_before(seed):
    rng = random.Random(seed)
    schema, _, compiled = draw_compiled(rng, "gpt2")
    vocabulary = compiled.vocabulary
    budget = smallest_budget(compiled) + rng.choice([0, 3, 20])
    plain, busy, tokens = (
        compiled.matcher(max_tokens=budget),
        compiled.matcher(max_tokens=budget),
        [],
    )
    while not plain.is_complete():
        if rng.random() < 10 / budget:
            other = busy.fork()
            while not other.is_complete() and rng.random() < 0.9:
                assert other.accept(pick_token(mask_of(other, vocabulary), vocabulary, rng))
        mask = mask_of(plain, vocabulary)
        assert np.array_equal(mask, mask_of(busy, vocabulary)), (schema, budget, tokens)
        tokens.append(pick_token(mask, vocabulary, rng))
        assert plain.accept(tokens[-1])
        assert busy.accept(tokens[-1])
    assert len(tokens) <= budget
    assert judge(schema)(spelled(vocabulary, tokens).decode()) is None


def test_every_label_of_a_ranking_may_begin_with_its_usual_token():
    labels = different(100, lambda rng=random.Random(0): phrase(rng, 2))  # noqa: B008
    schema = {"type": "array", "items": {"enum": labels}, "uniqueItems": True, "minItems": 100}
    compiled = mw.json_schema(schema).compile(load_vocabulary("gpt2"))
    free, budgeted = compiled.matcher(), compiled.matcher(max_tokens=700)
    for matcher in (free, budgeted):
        assert matcher.accept_all(load_tokenizer("gpt2").encode('["'))
    assert budgeted.allowed_tokens() == free.allowed_tokens()


def test_a_long_minimum_is_counted_in_the_longest_tokens():
    vocabulary = load_vocabulary("gpt2")
    compiled = mw.json_schema({"type": "string", "minLength": 40_000}).compile(vocabulary)
    assert smallest_budget(compiled) < 40_000 / 60
    tokens = load_tokenizer("gpt2").encode(json.dumps(" ".join(["river"] * 6667)))
    assert compiled.matcher(max_tokens=len(tokens)).accept_all(tokens)


def tokens_after(schema, text, vocabulary, left):
    """What a budget allows after the text, if `left` more tokens may follow the next one."""
    tokens = vocabulary._core.fewest_tokens(text.encode())
    matcher = mw.json_schema(schema).compile(vocabulary).matcher(max_tokens=len(tokens) + 1 + left)
    assert matcher.accept_all(tokens)
    return matcher, {vocabulary._tokens[token]: token for token in matcher.allowed_tokens()}


@pytest.mark.parametrize("left", range(3, 14))
@pytest.mark.parametrize(
    "pattern", ["^[a😀]*$", "^a😀*$", "^[a힣😀]*$", "^.*$", "^a[^a]a*$", "a.b"]
)
def test_a_token_that_begins_an_escape_is_allowed_only_if_there_is_time_to_end_it(pattern, left):
    begun = [b"\\", b"\\u", b"\\ud", b"\\uD83", b"a\\ud", b"\xf0", b"a\xf0\x9f"]
    tokens = [*BYTES, *begun[1:-2], begun[-1]]
    vocabulary = mw.Vocabulary.from_bytes([*tokens, None], stop_tokens=len(tokens))
    schema = {"type": "string", "pattern": pattern}
    matcher, allowed = tokens_after(schema, '"a', vocabulary, left)
    assert left < 13 or b"\\ud" in allowed
    for piece in allowed.keys() & set(begun):
        twin = matcher.fork()
        assert twin.accept(allowed[piece])
        while not twin.is_complete():
            assert twin.accept(max(twin.allowed_tokens()))


def test_a_search_pattern_loses_just_the_tokens_that_would_make_it_start_again():
    vocabulary = load_vocabulary("gpt2")
    schema = {"type": "string", "pattern": "x-q-z-j-k-v"}
    _, short = tokens_after(schema, '"x-q-z-j-k', vocabulary, 3)
    assert b"-" in short
    assert not {b" the", b"a", "é".encode()} & short.keys()
    _, roomy = tokens_after(schema, '"x-q-z-j-k', vocabulary, 12)
    assert {b"-", b" the", b"a", "é".encode()} <= roomy.keys()
