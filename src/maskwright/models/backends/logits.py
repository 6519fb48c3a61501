"""Rows of logits, and all that is done with them, where they lie.

The arithmetic is written once, in what NumPy and torch have in common. A subclass for a device
replaces the few operations that differ, so only tokens and single numbers leave it.
"""

from __future__ import annotations

import math
from collections.abc import Collection, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from ...bitmask import apply_bitmask

Bitmask = NDArray[np.int32]

# Most distributions have their nucleus among this many tokens, which saves sorting the rest.
_LIKELY_NUCLEUS = 512


class Sampling(NamedTuple):
    temperature: float = 0.0
    top_k: int | None = None
    top_p: float = 1.0
    min_p: float = 0.0
    repetition_penalty: float = 1.0
    seen: Collection[int] = ()
    """The tokens that the penalty applies to."""


class Logits:
    """In float32, and `vocabulary.size` wide. No method changes them."""

    _arrays: Any = np

    def __init__(self, values: Any) -> None:
        self._values = values
        self._log_totals: dict[int, float] = {}

    def __len__(self) -> int:
        return len(self._values)

    def numpy(self) -> NDArray[np.float32]:
        """A copy of every row, on the CPU."""
        return np.array(self._to_host(self._values))

    def logprobs(self, tokens: Sequence[int], row: int = 0) -> NDArray[np.float64]:
        """The model's own log-probabilities of these tokens, before any mask."""
        chosen = self._to_host(self._values[row][list(tokens)]).astype(np.float64)
        return chosen - self._log_total(row)

    def allowed_logprob(self, bitmask: Bitmask, row: int = 0) -> float:
        """The log of the share of the model's probability that a mask lets through."""
        return min(0.0, self._log_sum(self._masked(bitmask, row)) - self._log_total(row))

    def best(
        self, bitmask: Bitmask | None, count: int, row: int = 0
    ) -> tuple[list[int], NDArray[np.float64]]:
        """Up to `count` allowed tokens, likeliest first, with their `logprobs`."""
        scores = self._masked(bitmask, row)
        places = self._heaviest(scores, count)
        tokens = places[self._arrays.isfinite(scores[places])].tolist()
        return tokens, self.logprobs(tokens, row)

    def pick(
        self, bitmask: Bitmask | None, sampling: Sampling, random: np.random.Generator
    ) -> int | None:
        """An allowed token from the first row, or None if the best has no finite logit."""
        arrays, scores = self._arrays, self._masked(bitmask, 0)
        if sampling.repetition_penalty != 1:
            seen, penalty = list(sampling.seen), sampling.repetition_penalty
            before = scores[seen]
            scores[seen] = arrays.where(before > 0, before / penalty, before * penalty)
        best = int(scores.argmax())
        if not math.isfinite(scores[best]):
            return None
        if not sampling.temperature:
            return best
        (tokens,) = arrays.where(scores > -math.inf)
        weights = arrays.exp(self._precise(scores[tokens] - scores[best]) / sampling.temperature)
        if sampling.top_k is not None:
            kept = self._heaviest(weights, sampling.top_k)
            tokens, weights = tokens[kept], weights[kept]
        if sampling.top_p < 1:
            kept = self._nucleus(weights, sampling.top_p)
            tokens, weights = tokens[kept], weights[kept]
        if sampling.min_p:
            # The best token's weight is 1.
            kept = weights >= sampling.min_p
            tokens, weights = tokens[kept], weights[kept]
        bounds = weights.cumsum(0)
        passed = int((bounds[:-1] <= random.random() * bounds[-1]).sum())
        return int(tokens[passed])

    def _nucleus(self, weights: Any, share: float) -> Any:
        """The places of the fewest largest weights that make up `share` of the total."""
        wanted = share * weights.sum()
        places = self._heaviest(weights, _LIKELY_NUCLEUS)
        if weights[places].sum() < wanted:
            places = self._heaviest(weights, len(weights))
        return places[: int((weights[places].cumsum(0) < wanted).sum()) + 1]

    def _masked(self, bitmask: Bitmask | None, row: int) -> Any:
        scores = self._values[row] * 1
        if bitmask is not None:
            self._apply(scores, bitmask)
        return scores

    def _log_total(self, row: int) -> float:
        if row not in self._log_totals:
            self._log_totals[row] = self._log_sum(self._values[row])
        return self._log_totals[row]

    def _log_sum(self, scores: Any) -> float:
        top = float(scores.max())
        if not math.isfinite(top):
            return top
        return top + math.log(self._arrays.exp(scores - top).sum())

    def _apply(self, scores: Any, bitmask: Bitmask) -> None:
        apply_bitmask(scores, bitmask)

    def _heaviest(self, weights: Any, count: int) -> Any:
        """The places of the `count` largest weights, largest first."""
        places = np.argpartition(-weights, min(count, len(weights)) - 1)[:count]
        return places[np.argsort(-weights[places], kind="stable")]

    def _precise(self, values: Any) -> Any:
        return values.astype(np.float64)

    def _to_host(self, values: Any) -> NDArray[np.float32]:
        return np.asarray(values)
