"""Forced tokens take no choice from the model, and are the ones the tokenizer would write."""

import json
import random

import pytest
from support.draws import KINDS, draw_with_vocabulary
from support.tokenizers import load_tokenizer, load_vocabulary
from support.vocabularies import STOP
from support.walks import mask_of, pick_token, spelled

import maskwright as mw

NAMES = ["gpt2", "smollm2", "llama3", "qwen2", "phi-3", "mistral"]


@pytest.mark.parametrize("seed", range(6))
@pytest.mark.parametrize("kind", KINDS)
def test_forced_tokens_spell_what_every_allowed_token_agrees_with(kind, seed):
    rng = random.Random(seed)
    source, vocabulary = draw_with_vocabulary(kind, rng)
    matcher = source.constraint.compile(vocabulary).matcher(leading_space=False)
    for _ in range(25):
        mask, forced = matcher.allowed_tokens(), matcher.forced_tokens()
        assert matcher.allowed_tokens() == mask
        twin = matcher.fork()
        for index, token in enumerate(forced):
            rest = spelled(vocabulary, forced[index:])
            for other in twin.allowed_tokens():
                text = vocabulary._tokens[other]
                assert other == token or (text and rest.startswith(text[: len(rest)])), source.value
            assert twin.accept(token)
        token = pick_token(mask_of(matcher, vocabulary), vocabulary, rng)
        if token != STOP:
            assert matcher.accept(token)


@pytest.mark.parametrize("name", NAMES)
def test_forced_tokens_never_leave_the_tokenizers_own_path(name):
    value = {
        "temperature_unit": "celsius",
        "心情": "开心",
        "number of days ahead": 12,
        "city": "Oslo",
    }
    properties = {key: {"type": "string"} for key in value}
    properties |= {"temperature_unit": {"enum": ["celsius", "fahrenheit"]}}
    properties |= {"number of days ahead": {"type": "integer"}}
    schema = {"type": "object", "properties": properties, "required": list(value)}
    constraint = mw.json_schema(schema, whitespace="compact", extra_keys=False)
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    tokens = load_tokenizer(name).encode(text, add_special_tokens=False)

    matcher = constraint.compile(load_vocabulary(name)).matcher()
    done = saved = 0
    while done < len(tokens):
        forced = matcher.forced_tokens()
        assert forced == tokens[done : done + len(forced)]
        step = forced or [tokens[done]]
        assert matcher.accept_all(step)
        done, saved = done + len(step), saved + len(forced)
    assert saved >= len(tokens) // 3


def test_a_tail_that_a_longer_token_could_span_is_left_to_the_model():
    vocabulary = mw.Vocabulary.from_bytes([b"a", b"b", b"c", b"d", b"bc", None], stop_tokens=[5])
    assert mw.regex("ab[cd]").compile(vocabulary).matcher().forced_tokens() == [0]
    assert mw.regex("ab[ad]").compile(vocabulary).matcher().forced_tokens() == [0, 1]


def test_nothing_is_forced_where_the_text_may_end():
    vocabulary = mw.Vocabulary.from_bytes([b"a", b"b", None], stop_tokens=[2])
    assert mw.regex("a(bb)?").compile(vocabulary).matcher().forced_tokens() == [0]
