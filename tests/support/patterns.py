"""Seeded random regular expressions, over an alphabet small enough to try every short text."""

import itertools

ALPHABET = "aAb1 \né"
_ATOMS = ["a", "b", "A", "1", " ", r"\n", "é", "É", "ab", "ba", ".", "[ab]", "[^a]", "[a-é]"]
_SHORTHANDS = [r"\d", r"\w", r"\s", r"\D", r"\W", r"\S", r"[^\Wb]", r"[\s1]"]
_ANCHORS = ["^", "$", r"\b", r"\B"]
_COUNTS = ["*", "+", "?", "*?", "+?", "??", "{2}", "{0,2}", "{1,3}", "{2,}", "{0}"]
_BEHIND = ["a", "[^b]", "ab", r"\w", "^a", "a|b", "(?<!b)a", r"\s.", "^"]


def short_texts(longest):
    for length in range(longest + 1):
        yield from map("".join, itertools.product(ALPHABET, repeat=length))


def random_pattern(rng, depth=3, *, python=True):
    """Valid in Python's dialect or, if not `python`, in ECMA-262's Unicode mode."""

    def inner():
        return random_pattern(rng, depth - 1, python=python)

    roll = rng.random()
    if depth == 0 or roll < 0.1:
        return rng.choice(rng.choices([_ATOMS, _SHORTHANDS, _ANCHORS], [6, 2, 1])[0])
    if roll < 0.4:
        return "".join(inner() for _ in range(rng.randint(2, 3)))
    if roll < 0.55:
        return f"(?:{inner()}|{inner() if rng.random() < 0.85 else ''})"
    if roll < 0.77:
        return f"({inner()}){rng.choice(_COUNTS)}"
    if roll < 0.84:
        return f"(?{rng.choice('=!')}{inner()}){inner()}"
    if roll < 0.89:
        return f"{inner()}(?<{rng.choice('=!')}{rng.choice(_BEHIND)})"
    if roll < 0.95 and python:
        return f"(?{rng.choice(['i', 's', 'm', 'a', 'ai', 'is-m', '-i'])}:{inner()})"
    return rng.choice(["^{}", "{}$", "^{}$"]).format(inner())
