"""Masks judged from outside, by the tokenizer's own decoding and by `re`, `jsonschema` and Lark."""

import json
import random

import pytest
from support.draws import SOURCES, draw
from support.tokenizers import TOKENIZERS, load_tokenizer, load_vocabulary
from support.walks import accepts, random_walk

import maskwright as mw

WORDS = [
    *[
        "Pizza",
        "naïve",
        "Straße",
        "мороз",
        "καλημέρα",
        "开心",
        "天気です",
        "한국어",
        "नमस्ते",
        "ชาไทย",
        "مرحبا",
        "שלום",
        "ꙮ",
        "ᚠ",
        "𠜎",
    ],
    *[
        "🐈",
        "👩‍🔬",
        "🇯🇵",
        "\ufffd",
        "e\u0301",
        "1234",
        "C++",
        '"',
        "\\",
        "\n",
        "\t",
        " ",
        "  ",
        ".",
    ],
]


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("name", TOKENIZERS)
def test_a_walk_decodes_to_a_valid_text(name, kind, seed):
    rng = random.Random(f"{name} {seed}")
    vocabulary = load_vocabulary(name)
    source = draw(kind, rng, vocabulary)
    matcher = source.constraint.compile(vocabulary).matcher()
    tokens = random_walk(matcher, vocabulary, rng, wander=8, limit=40)
    if tokens is None:
        tokens = random_walk(
            source.constraint.compile(vocabulary).matcher(max_tokens=200), vocabulary, rng
        )
    text = load_tokenizer(name).decode(tokens)
    assert source.is_valid(text), (source.value, text)
    assert source.constraint.matches(text), (source.value, text)


@pytest.mark.parametrize("seed", range(1))
@pytest.mark.parametrize("name", TOKENIZERS)
def test_the_tokenizers_own_tokens_are_allowed_in_any_script(name, seed):
    rng = random.Random(seed)
    tokenizer, vocabulary = load_tokenizer(name), load_vocabulary(name)
    tried = 0
    for _ in range(40):
        text = "".join(rng.choices(WORDS, k=rng.randint(1, 3)))
        string = {"type": "string", "minLength": len(text), "maxLength": len(text)}
        for make, source, written in [
            (mw.choice, [text, text + "!"], text),
            (mw.regex, f"(?s).{{{len(text)}}}", text),
            (mw.json_schema, string, json.dumps(text, ensure_ascii=rng.random() < 0.3)),
            (mw.json_schema, {"type": "object"}, json.dumps({text: [text]}, ensure_ascii=False)),
            (mw.json_schema, {"enum": [text, 1]}, json.dumps(text, ensure_ascii=False)),
        ]:
            tokens = tokenizer.encode(written, add_special_tokens=False)
            if tokenizer.decode(tokens) == written:
                tried += 1
                assert accepts(make(source).compile(vocabulary), tokens), (source, written)
    assert tried >= 10
