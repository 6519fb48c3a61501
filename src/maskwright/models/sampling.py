"""Picks an answer's next token.

The pick is made as if there were no budget, and made again under the budget only if it does not
fit. The tokens are as likely as under the budget's mask from the start, and we know for certain
whether the budget changed the answer: with the same seed and no budget, it goes another way just
where a pick was made again.
"""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray

from ..bitmask import allocate_bitmask, apply_bitmask
from ..errors import OutputError
from .answer import Answer
from .backends.base import Logits
from .options import Options
from .probability import allowed_flags

# Most distributions have their nucleus among this many tokens, which saves sorting the rest.
_LIKELY_NUCLEUS = 512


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
            answer.write(self._pick(logits))
            return
        matcher._fill_without_budget(self._bitmask)
        token = self._pick_allowed(logits)
        if not matcher.allows(token):
            answer.bent_places.add(len(answer.tokens))
            matcher.fill_bitmask(self._bitmask)
            token = self._pick_allowed(logits)
        answer.write(token)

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

    def _pick_allowed(self, logits: Logits) -> int:
        apply_bitmask(logits, self._bitmask)
        return self._pick(logits)

    def _pick(self, logits: Logits) -> int:
        best = int(logits.argmax())
        if not np.isfinite(logits[best]):
            raise OutputError(
                f"the model's best logit for an allowed token is {logits[best]}; if it runs in "
                "float16, try bfloat16 or float32",
                self.answer.text_reader().read(),
            )
        if not self._options.temperature:
            return best
        tokens = np.flatnonzero(logits > -np.inf)
        gaps = (logits[tokens] - logits[best]).astype(np.float64)
        weights = np.exp(gaps / self._options.temperature)
        if self._options.top_k is not None:
            kept = _heaviest(weights, self._options.top_k)
            tokens, weights = tokens[kept], weights[kept]
        if self._options.top_p < 1:
            kept = _nucleus(weights, self._options.top_p)
            tokens, weights = tokens[kept], weights[kept]
        bounds = weights.cumsum()
        return int(tokens[bounds.searchsorted(self._random.random() * bounds[-1], side="right")])


def _heaviest(weights: NDArray[np.float64], count: int) -> NDArray[np.intp]:
    """The places of the `count` largest weights, largest first."""
    places = np.argpartition(-weights, min(count, len(weights)) - 1)[:count]
    return places[np.argsort(-weights[places], kind="stable")]


def _nucleus(weights: NDArray[np.float64], share: float) -> NDArray[np.intp]:
    """The places of the fewest largest weights that make up `share` of the total."""
    wanted = share * weights.sum()
    places = _heaviest(weights, _LIKELY_NUCLEUS)
    if weights[places].sum() < wanted:
        places = _heaviest(weights, len(weights))
    return places[: weights[places].cumsum().searchsorted(wanted) + 1]
