"""Walks over a matcher's masks, as a model would make them."""

import numpy as np

import maskwright as mw

# Tokens with these bytes tend to close what is open.
CLOSERS = (b'"', b"}", b"]", b")")


def accepts(compiled, token_ids, **matcher_options):
    """Whether every token is in its mask, and the text is complete at the end."""
    matcher = compiled.matcher(**matcher_options)
    bitmask = mw.allocate_bitmask(1, compiled.vocabulary.size)
    for token in token_ids:
        matcher.fill_bitmask(bitmask)
        in_mask = bool(int(bitmask[0, token // 32]) >> token % 32 & 1)
        assert matcher.accept(token) == in_mask, f"the mask and accept disagree on {token}"
        if not in_mask:
            return False
    return matcher.is_complete()


def smallest_budget(compiled):
    try:
        compiled.matcher(max_tokens=0)
    except mw.BudgetError as error:
        return error.needed
    return 0


def mask_of(matcher, vocabulary):
    """The allowed ids in ascending order, as an array, read from the bitmask."""
    bitmask = mw.allocate_bitmask(1, vocabulary.size)
    matcher.fill_bitmask(bitmask)
    return np.flatnonzero(np.unpackbits(np.asarray(bitmask[0]).view(np.uint8), bitorder="little"))


def random_walk(matcher, vocabulary, rng, *, wander=30, limit=2000):
    """Advances the matcher to a complete text, and gives the tokens, with no stop token.

    `rng` is a `random.Random`. After `wander` tokens the walk steers to an end. It fails on an
    empty mask, and gives None if the text is still open after `limit` tokens.
    """
    tokens = []
    while len(tokens) <= limit:
        allowed = mask_of(matcher, vocabulary)
        allowed = allowed[~np.isin(allowed, vocabulary.stop_tokens)]
        steering = len(tokens) >= wander
        if matcher.is_complete() and (steering or not len(allowed) or rng.random() < 0.1):
            return tokens
        assert len(allowed), f"an empty mask after {spelled(vocabulary, tokens)!r}"
        token = (_closing_token if steering else pick_token)(allowed, vocabulary, rng)
        assert matcher.accept(token), f"{token} is masked in after {tokens}, yet not accepted"
        tokens.append(token)
    return None


def pick_token(allowed, vocabulary, rng):
    """Half the time any allowed token, and otherwise a short one, so that structure is met too."""
    if rng.random() < 0.5:
        return int(allowed[rng.randrange(len(allowed))])
    short = allowed[_table(vocabulary)[0][allowed] <= 1]
    pool = short if len(short) else allowed
    return int(pool[rng.randrange(len(pool))])


def spelled(vocabulary, tokens):
    return b"".join(vocabulary._tokens[token] or b"" for token in tokens)


def _closing_token(allowed, vocabulary, rng):
    _, closes, is_punctuation = _table(vocabulary)
    for wanted, chance in ((closes, 0.9), (is_punctuation, 0.5)):
        pool = allowed[wanted[allowed]]
        if len(pool) and rng.random() < chance:
            return int(pool[rng.randrange(len(pool))])
    return pick_token(allowed, vocabulary, rng)


_tables = {}


def _table(vocabulary):
    """For each id: its length, whether it is a closer, and whether it is one punctuation mark."""
    if vocabulary not in _tables:
        texts = [text or b"" for text in vocabulary._tokens]
        _tables[vocabulary] = (
            np.array([len(text) for text in texts]),
            np.array([text in CLOSERS for text in texts]),
            np.array(
                [len(text) == 1 and b"!" <= text <= b"~" and not text.isalnum() for text in texts]
            ),
        )
    return _tables[vocabulary]
