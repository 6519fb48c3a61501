"""Runs one input: makes its constraint, and drives matchers over a small, awkward vocabulary.

Anything but a `MaskwrightError` is a finding, and so is a failed assertion here.
"""

import dataclasses
import pickle
import random
from contextlib import suppress
from functools import cache
from itertools import product

import maskwright as mw

from .targets import TARGETS

_STOP = 256
_SPECIAL = {"<|end|>": _STOP, "<|call|>": 257}
_WORDS = r"""
    a aa ab ab aba bab abababababababab )( (a ") "" "a "a" a" ", "," ": ":" "} "] {" {} [] [[ ]] }}
    }, ],[ 1, 1,1 1,1] 10 00 .5 1e -0 \" \\ \u \u00 \ud83d \n" true false null rue, é é" 开心 🐈
    <think> <a> </a> a</ ></ =" "a":1,"a" "a","a"
"""
_PIECES = [
    *_WORDS.encode().split(),
    *[b" a", b' "', b"  ", b" " * 17, b"\n ", b"a\n", b"a" * 70],
    *[b"\xf0\x9f", b"\x90\x88", b"\xa9a", b'\x88"', b"a\xc3", b"\xed\xa0\x80", b"\xc0\x80"],
]
# Far below the defaults, so that costly inputs end soon under a sanitizer.
LIMITS = mw.Limits(grammar_size=10_000, compile_work=10**6, mask_work=10**6)
_STEPS = 24


@cache
def awkward_vocabulary(missing, crowded):
    tokens = [*(bytes([byte]) for byte in range(256)), None, None, *_PIECES]
    if crowded:  # Walks take their short cuts only in a large trie.
        tokens += [bytes(word) for size in (3, 5) for word in product(b"ab1", repeat=size)]
    return mw.Vocabulary.from_bytes(
        [None if token and set(token) & set(missing) else token for token in tokens],
        size=len(tokens) + 3,
        stop_tokens=[_STOP],
        special_tokens=_SPECIAL,
    )


def execute(target, source, options, seed):
    """Gives whether the input reached a matcher."""
    rng = random.Random(seed)
    vocabulary = awkward_vocabulary(rng.choice([b"", b"", b"", b"b\\\xa9"]), crowded=seed % 5 == 0)
    settings = {"max_tokens": rng.choice([None, None, 3, 8, 20]), "leading_space": seed % 4 == 0}
    tight = dataclasses.replace(
        LIMITS,
        cache_bytes=rng.choice([1, 10**5, 10**8]),
        **{rng.choice(["automaton_states", "mask_work"]): int(10 ** rng.uniform(0, 4))},
    )
    try:
        constraint = TARGETS[target].make(source, limits=LIMITS, **options)
        if rng.random() < 0.1:
            constraint = pickle.loads(pickle.dumps(constraint))
        matcher = constraint.compile(vocabulary).matcher(**settings)
    except mw.MaskwrightError as error:
        assert str(error)
        return False
    starved = None
    with suppress(mw.LimitError):
        twin = TARGETS[target].make(source, limits=tight, **options)
        starved = twin.compile(vocabulary).matcher(**settings)
    tokens = []
    try:
        _walk(constraint, vocabulary, matcher, starved, settings, rng, tokens)
    except mw.LimitError:
        _check_no_limit_in_mid_text(
            TARGETS[target].make(source, **options), vocabulary, settings, tokens
        )
    return True


def _check_no_limit_in_mid_text(constraint, vocabulary, settings, tokens):
    """What the small limits stopped must go on under the default ones."""
    try:
        matcher = constraint.compile(vocabulary).matcher(**settings)
        assert matcher.accept_all(tokens)
        matcher.allowed_tokens()
    except mw.LimitError as error:
        raise AssertionError(f"a limit in mid-text, after {tokens}: {error}") from None


def _walk(constraint, vocabulary, matcher, starved, settings, rng, tokens):
    """`starved` goes first, on tight limits: what it leaves half done must mislead neither."""
    masks = []
    for _ in range(_STEPS):
        starved_mask = _starved_mask(starved, tokens)
        mask = matcher.allowed_tokens()
        assert mask, f"the mask is empty after {tokens}"
        assert starved_mask in (None, mask), f"a limit changed the mask after {tokens}"
        if not constraint._has_tokens:  # A grammar may name the stop token anywhere.
            assert (_STOP in mask) == matcher.is_complete()
        if len(tokens) == settings["max_tokens"]:
            assert mask == [_STOP], f"the budget is spent after {tokens}"
        _check_agreement(matcher, mask, vocabulary, rng)
        if matcher.is_complete() and not constraint._has_tokens:
            text = vocabulary._text(tokens, settings["leading_space"]).decode()
            assert constraint.explain(text), f"{text!r} is complete, but does not match"
            if isinstance(constraint, mw.Grammar):
                with suppress(mw.UnsupportedError, mw.LimitError):
                    constraint.captures(text)

        token = pick(mask, rng)
        assert matcher.accept(token)
        tokens.append(token)
        masks.append(mask)
        if rng.random() < 0.1:
            matcher = matcher.fork()
        if matcher.is_finished() or rng.random() < 0.1:
            kept = rng.randrange(len(tokens)) if rng.random() < 0.3 else len(tokens) - 1
            matcher.rollback(len(tokens) - kept)
            assert matcher.allowed_tokens() == masks[kept], f"a rollback from {tokens} to {kept}"
            assert matcher.count_acceptable(tokens[kept:]) == len(tokens) - kept
            del tokens[kept:], masks[kept:]


def _starved_mask(starved, tokens):
    if starved is not None:
        with suppress(mw.LimitError):
            starved.reset()
            assert starved.accept_all(tokens), f"a limit made it refuse {tokens}"
            return starved.allowed_tokens()
    return None


def _check_agreement(matcher, mask, vocabulary, rng):
    allowed, everything = set(mask), range(vocabulary.size)
    for token in everything if rng.random() < 0.1 else rng.sample(everything, 8):
        assert matcher.allows(token) == (token in allowed), f"mask and allows differ on {token}"
        if token not in allowed:
            assert not matcher.accept(token), f"{token} is masked out, yet accepted"
    if rng.random() < 0.2:
        forced = matcher.forced_tokens()
        assert matcher.count_acceptable(forced) == len(forced), f"{forced} is forced, yet refused"


def pick(mask, rng):
    """Mostly the tokens that span lexemes or give structure, as free text would drown them."""
    pools = [[t for t in mask if t >= _STOP], [t for t in mask if t < 256 and t in b'"{}[],:ab1']]
    return rng.choice(rng.choice([*pools, mask]) or mask)
