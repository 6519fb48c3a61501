"""Ways to compare a grammar's language with an oracle's."""

import itertools
import random

from support.tokenizers import load_vocabulary
from support.walks import mask_of, pick_token


def all_texts(alphabet, longest):
    for length in range(longest + 1):
        yield from map("".join, itertools.product(alphabet, repeat=length))


def check_texts(constraint, valid=(), invalid=()):
    assert [text for text in valid if not constraint.matches(text)] == []
    assert [text for text in invalid if constraint.matches(text)] == []


def sample_texts(constraint, count, *, max_tokens=60, tokenizer="gpt2"):
    """Seeded walks through the masks. The token budget brings each one to an end."""
    vocabulary = load_vocabulary(tokenizer)
    compiled = constraint.compile(vocabulary)
    for seed in range(count):
        rng, matcher, tokens = random.Random(seed), compiled.matcher(max_tokens=max_tokens), []
        while True:
            allowed = mask_of(matcher, vocabulary)
            assert len(allowed), f"an empty mask after {vocabulary._text(tokens, False)!r}"
            token = pick_token(allowed, vocabulary, rng)
            assert matcher.accept(token)
            if token in vocabulary.stop_tokens:
                break
            tokens.append(token)
        yield vocabulary._text(tokens, False).decode()
