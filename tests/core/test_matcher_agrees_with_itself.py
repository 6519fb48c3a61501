"""Every way to ask a matcher gives the mask's answer, and a state depends on its tokens alone."""

import random

import numpy as np
import pytest
from support.draws import KINDS, SOURCES, draw, draw_with_vocabulary
from support.tokenizers import load_vocabulary
from support.vocabularies import STOP
from support.walks import mask_of, pick_token, random_walk, spelled


def compiled_for(kind, rng):
    source, vocabulary = draw_with_vocabulary(kind, rng)
    return source.constraint.compile(vocabulary)


def some_tokens(compiled, rng):
    matcher = compiled.matcher()
    random_walk(matcher, compiled.vocabulary, rng, wander=10, limit=30)
    return matcher._tokens()


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", KINDS)
def test_accept_and_drafts_follow_the_mask(kind, seed):
    rng = random.Random(seed)
    compiled = compiled_for(kind, rng)
    tokens, matcher = some_tokens(compiled, rng), compiled.matcher()
    for index, token in enumerate(tokens):
        mask = matcher.allowed_tokens()
        assert mask == mask_of(matcher, compiled.vocabulary).tolist()
        assert matcher.count_acceptable(tokens[index:]) == len(tokens) - index
        for other in rng.sample(range(compiled.vocabulary.size), 30):
            assert matcher.count_acceptable([other]) == (other in mask)
            assert matcher.accept(other) == (other in mask)
            matcher.rollback(int(other in mask))
        draft = [token, *rng.choices(tokens, k=3)]
        twin = matcher.fork()
        fitting = next((at for at, each in enumerate(draft) if not twin.accept(each)), len(draft))
        assert matcher.count_acceptable(draft) == fitting
        assert fitting == len(draft) or not matcher.accept_all(draft)
        assert matcher.allowed_tokens() == mask
        assert matcher.accept(token)


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("kind", KINDS)
def test_forks_and_rollbacks_equal_a_fresh_matcher(kind, seed):
    rng = random.Random(seed)
    compiled = compiled_for(kind, rng)
    family = [(compiled.matcher(), [])]
    for _ in range(80):
        matcher, tokens = rng.choice(family)
        roll = rng.random()
        if roll < 0.08:
            family.append((matcher.fork(), list(tokens)))
        elif roll < 0.2 or matcher.is_finished():
            count = rng.randint(0, min(len(tokens), 4))
            matcher.rollback(count)
            del tokens[len(tokens) - count :]
        elif roll < 0.22:
            matcher.reset()
            tokens.clear()
        else:
            tokens.append(
                pick_token(mask_of(matcher, compiled.vocabulary), compiled.vocabulary, rng)
            )
            assert matcher.accept(tokens[-1])
        fresh = compiled.matcher()
        assert fresh.accept_all(tokens)
        assert matcher.allowed_tokens() == fresh.allowed_tokens()
        assert matcher.is_complete() == fresh.is_complete()
        assert matcher.is_finished() == (STOP in tokens)


@pytest.mark.parametrize("seed", range(1))
@pytest.mark.parametrize("kind", [*SOURCES, "lexeme", "object"])
@pytest.mark.parametrize("name", ["gpt2", "llama3", "phi-3"])
def test_a_whole_vocabularys_mask_is_what_accept_takes(name, kind, seed):
    """Masks take short cuts on large vocabularies, and a single token takes none."""
    rng = random.Random(f"{name} {seed}")
    vocabulary = load_vocabulary(name)
    source = draw(kind, rng, vocabulary)
    compiled = source.constraint.compile(vocabulary)
    tokens = some_tokens(compiled, rng)
    for length in rng.sample(range(len(tokens) + 1), min(len(tokens) + 1, 2)):
        matcher = compiled.matcher()
        assert matcher.accept_all(tokens[:length])
        taken = np.flatnonzero(
            [matcher.count_acceptable((token,)) for token in range(vocabulary.size)]
        )
        differing = np.setxor1d(taken, mask_of(matcher, vocabulary))
        assert not len(differing), (
            source.value,
            spelled(vocabulary, tokens[:length]),
            [vocabulary._tokens[token] for token in differing[:8]],
        )
