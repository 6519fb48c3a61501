"""Vocabularies small enough for the reference to try every token at every step."""

import random
from functools import cache

from support.tokenizers import load_vocabulary
from support.walks import random_walk, spelled

import maskwright as mw

BYTES = [bytes([byte]) for byte in range(256)]
STOP = 256
_CONTROL = [None] * 3


@cache
def byte_vocabulary():
    return mw.Vocabulary.from_bytes([*BYTES, *_CONTROL], stop_tokens=[STOP])


def vocabulary_for(constraint, rng, *, missing=b"", longest=80):
    """Single bytes, and tokens cut at random from valid texts, so that they span anything.

    Some are spliced or stutter, which makes repeated keys and items within one token, and some
    come twice. No token holds a byte of `missing`.
    """
    compiled = constraint.compile(byte_vocabulary())
    texts = []
    for _ in range(8):
        matcher = compiled.matcher()
        random_walk(
            matcher, compiled.vocabulary, rng, wander=rng.choice([3, longest // 3]), limit=longest
        )
        texts.append(spelled(compiled.vocabulary, matcher._tokens()) or b" ")

    def cut():
        text = rng.choice(texts)
        start = rng.randrange(len(text))
        return text[start : start + rng.choice([2, 2, 3, 4, 6, 9, 16, 40])]

    pieces = [cut() for _ in range(120)]
    pieces += [cut() + cut() for _ in range(40)] + [cut() * 2 for _ in range(30)]
    pieces += [b" " + text[: rng.randint(1, 4)] for text in texts] + texts
    pieces += [text.encode() for text in ("é", "开", "🐈", '\\"', "\\u00", '":', '","', "  ")]
    pieces += BYTES[:128] if rng.random() < 0.3 else []  # as byte fallback has
    tokens = [
        None if token is None or set(token) & set(missing) else token
        for token in (*BYTES, *_CONTROL, *(piece[:longest] for piece in pieces))
    ]
    return mw.Vocabulary.from_bytes(tokens, stop_tokens=[STOP], leading_space=rng.random() < 0.3)


@cache
def sample_of(name):
    """A real vocabulary's single characters, with samples of its punctuation and of the rest."""
    real = load_vocabulary(name)
    rng = random.Random(name)
    texts = [text for text in real._tokens if text]
    single = [text for text in texts if len(text) == 1]
    marks = [text for text in texts if len(text) > 1 and set(text) & set(b'"\\{}[],:')]
    longer = rng.sample(marks, min(len(marks), 200)) + rng.sample(texts, 200)
    # A character that can be written by itself stays so.
    used = {character.encode() for text in longer for character in text.decode(errors="ignore")}
    tokens = single + longer + sorted(set(texts) & (used | {b"\xc3\xa9"}) - set(single))
    return mw.Vocabulary.from_bytes(
        [*tokens, None], stop_tokens=[len(tokens)], leading_space=real.leading_space
    )
