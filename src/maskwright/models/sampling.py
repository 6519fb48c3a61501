"""Picks an answer's next token.

The pick is made as if there were no budget, and made again under the budget only if it does not
fit. The tokens are as likely as under the budget's mask from the start, and we know for certain
whether the budget changed the answer: with the same seed and no budget, it goes another way just
where a pick was made again.
"""

from __future__ import annotations

import numpy as np

from ..bitmask import allocate_bitmask
from ..errors import OutputError
from .answer import Answer
from .backends.logits import Bitmask, Logits, Sampling
from .options import Options
from .probability import allowed_flags


class Sampler:
    """One for each answer, so that a seeded answer does not depend on the rest of its batch."""

    def __init__(self, answer: Answer, options: Options, position: int) -> None:
        self.answer = answer
        self._options = options
        self._random = np.random.default_rng(
            None if options.seed is None else [options.seed, position]
        )
        self._bitmask = allocate_bitmask(1, answer.vocabulary.size)[0]

    def write_next(self, logits: Logits) -> None:
        answer, matcher = self.answer, self.answer.matcher
        if matcher is None:
            token, allowed = self._pick(logits), 0.0
        else:
            matcher._fill_without_budget(self._bitmask)
            token, allowed = self._pick(logits), logits.allowed_logprob(self._bitmask)
            if not matcher.allows(token):
                answer.bent_places.add(len(answer.tokens))
                matcher.fill_bitmask(self._bitmask)
                token = self._pick(logits)
        answer.write(token, float(logits.logprobs([token])[0]), allowed)

    def write_forced(self) -> None:
        """Writes the text that must come next, and ends the answer if nothing can follow."""
        answer, matcher = self.answer, self.answer.matcher
        if matcher is None or not self._options.force_tokens or answer.is_over:
            return
        for token in matcher.forced_tokens():
            self._force(token)
        if not answer.is_over and matcher.is_complete():
            matcher._fill_without_budget(self._bitmask)
            stops = answer.vocabulary.stop_tokens
            if np.count_nonzero(allowed_flags(self._bitmask, answer.vocabulary.size)) == len(stops):
                self._force(stops[0])

    def _force(self, token: int) -> None:
        self.answer.forced_places.add(len(self.answer.tokens))
        self.answer.write(token)

    def _pick(self, logits: Logits) -> int:
        answer, options = self.answer, self._options
        sampling = Sampling(
            options.temperature,
            options.top_k,
            options.top_p,
            options.min_p,
            options.repetition_penalty,
            seen=set(answer.session().tokens) if options.repetition_penalty != 1 else (),
        )
        token = None
        if answer.banned:
            token = logits.pick(_without(answer.banned, self._bitmask), sampling, self._random)
        if token is None:
            token = logits.pick(self._bitmask, sampling, self._random)
        if token is None:
            raise OutputError(
                "the model's best logit for an allowed token is not finite; if it runs in "
                "float16, try bfloat16 or float32",
                answer.text_reader().read(),
            )
        return token


def _without(tokens: set[int], bitmask: Bitmask) -> Bitmask:
    words = bitmask.copy()
    for token in tokens:
        words.view(np.uint32)[token // 32] &= ~np.uint32(1 << token % 32)
    return words
