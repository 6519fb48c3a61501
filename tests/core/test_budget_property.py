"""Whichever allowed tokens are picked, the text is complete within the budget."""

import random

import numpy as np
import pytest
from support.draws import KINDS, SOURCES, draw, draw_with_vocabulary
from support.tokenizers import load_vocabulary
from support.walks import mask_of, pick_token, smallest_budget, spelled

import maskwright as mw


def text_tokens(matcher, vocabulary):
    mask = mask_of(matcher, vocabulary)
    return mask[~np.isin(mask, vocabulary.stop_tokens)]


def costliest_token(matcher, allowed, vocabulary, rng):
    """Of a few tokens, the one after which the budget takes away the most."""

    def cost(token):
        twin = matcher.fork()
        assert twin.accept(token)
        loose = mw.allocate_bitmask(1, vocabulary.size)
        twin._fill_without_budget(loose)
        kept = len(mask_of(twin, vocabulary))
        return not twin.is_complete(), np.unpackbits(loose.view(np.uint8)).sum() / max(kept, 1)

    return max((pick_token(allowed, vocabulary, rng) for _ in range(6)), key=cost)


def spend_budget(source, vocabulary, rng):
    """Never stops while it may go on, and changes its mind by fork and rollback."""
    compiled = source.constraint.compile(vocabulary)
    budget = smallest_budget(compiled) + rng.choice([0, 0, 1, 2, 5, 12])
    matcher, tokens = compiled.matcher(max_tokens=budget), []
    adversarial, second_thoughts = rng.random() < 0.5, 3
    while len(allowed := text_tokens(matcher, vocabulary)):
        context = (source.value, budget, [vocabulary._tokens[token] for token in tokens])
        assert len(tokens) < budget, context
        free = compiled.matcher()
        assert free.accept_all(tokens)
        assert np.isin(allowed, mask_of(free, vocabulary)).all(), context
        for other in rng.choices(mask_of(free, vocabulary), k=5):
            if other not in vocabulary.stop_tokens:
                assert matcher.allows(int(other)) == (other in allowed), context
        if adversarial:
            tokens.append(costliest_token(matcher, allowed, vocabulary, rng))
        else:
            tokens.append(pick_token(allowed, vocabulary, rng))
        assert matcher.accept(tokens[-1]), context
        if second_thoughts and rng.random() < 0.15:
            second_thoughts -= 1
            count = rng.randint(0, len(tokens))
            matcher = matcher.fork()
            matcher.rollback(count)
            del tokens[len(tokens) - count :]
    context = (source.value, budget, [vocabulary._tokens[token] for token in tokens])
    assert matcher.is_complete(), context
    assert matcher.accept(vocabulary.stop_tokens[0]), context
    text = spelled(vocabulary, tokens).decode()
    if source.is_valid:
        assert source.is_valid(text.removeprefix(" " * vocabulary.leading_space)), context


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("kind", KINDS)
def test_every_walk_ends_in_time(kind, seed):
    rng = random.Random(seed)
    source, vocabulary = draw_with_vocabulary(kind, rng)
    for _ in range(3):
        spend_budget(source, vocabulary, rng)


@pytest.mark.parametrize("seed", range(2))
@pytest.mark.parametrize("kind", SOURCES)
@pytest.mark.parametrize("name", ["gpt2", "smollm2", "llama3", "phi-3", "t5"])
def test_every_walk_ends_in_time_on_real_vocabularies(name, kind, seed):
    rng = random.Random(f"{name} {seed}")
    vocabulary = load_vocabulary(name)
    spend_budget(draw(kind, rng, vocabulary), vocabulary, rng)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_a_loose_budget_changes_no_mask(kind, seed):
    rng = random.Random(seed)
    source, vocabulary = draw_with_vocabulary(kind, rng)
    compiled = source.constraint.compile(vocabulary)
    free, loose = compiled.matcher(), compiled.matcher(max_tokens=10_000)
    for _ in range(20):
        assert loose.allowed_tokens() == free.allowed_tokens(), (source.value, free._tokens())
        if len(allowed := text_tokens(free, vocabulary)):
            token = pick_token(allowed, vocabulary, rng)
            assert free.accept(token)
            assert loose.accept(token)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", KINDS)
def test_a_refusal_names_the_smallest_budget_that_is_taken(kind, seed):
    rng = random.Random(seed)
    source, vocabulary = draw_with_vocabulary(kind, rng)
    compiled = source.constraint.compile(vocabulary)
    needed = smallest_budget(compiled)
    assert compiled.matcher(max_tokens=needed).allowed_tokens()
    assert (needed == 0) == compiled.matcher().is_complete()
    if needed:
        with pytest.raises(mw.BudgetError) as refusal:
            compiled.matcher(max_tokens=needed - 1)
        assert refusal.value.needed == needed
