"""Takes the model's own taste among labels out of their scores.

Each token of a label is set against its usual log-probability, which leaves what this prompt did
for it. A label's sum is then measured in its own standard deviations.

"Usual" must not mean the commonest label, or calibrating would take out the truth. So a first
calibration comes from probes, made-up prompts that are balanced by construction. The real rows are
sorted by that one, and each label's rows together weigh about the same in the second.
"""

from __future__ import annotations

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import UsageError
from ...stored import Fields, Storable
from ..probability import log_softmax

Array = NDArray[np.float64]

# One word of a label that does not suit the text should not outweigh those that do. In nats.
_MOST_LOSS = 1.0
_WEIGHT_OF_A_PROBE = 0.1
_WEIGHT_OF_A_LABEL = 2.0
# How far a label's deviation is drawn towards that of all labels. Probes tell less of it.
_POOLING, _POOLING_OF_PROBES = 0.5, 0.75
_LEAST_DEVIATION = 1e-3
_NATS_A_DEVIATION = 2.0
# A label applies from this share of the score that the best of them would reach by chance.
_BAR = 0.75


@dataclass(frozen=True, repr=False)
class Calibration(Storable, kind="calibration"):
    """A model's taste among some labels, to pass to `Model.classify` as `calibrate=`.

    `Model.calibrate` fits one. It holds for that model, those labels and that kind of prompt.
    """

    labels: tuple[str, ...]
    """The labels that it was fitted for."""
    _spelled: tuple[str, ...]
    _sizes: tuple[int, ...]
    """Each label's number of tokens."""
    _usual: tuple[float, ...]
    _means: tuple[float, ...]
    _deviations: tuple[float, ...]

    def __repr__(self) -> str:
        return f"<Calibration of {len(self.labels)} labels>"

    def to_json(self) -> str:
        """A text to save, so that the fitting need not be done again."""
        return json.dumps(self._stored_fields(), ensure_ascii=False)

    @classmethod
    def from_json(cls, text: str) -> Calibration:
        """Loads what `to_json` wrote."""
        try:
            return cls._from_stored(json.loads(text))
        except (ValueError, TypeError, KeyError, RecursionError, OverflowError) as error:
            raise UsageError(
                f"this is not what Calibration.to_json writes ({error!r}); calibrate again"
            ) from None

    def _stored_fields(self) -> Fields:
        return {name.lstrip("_"): list(value) for name, value in asdict(self).items()}

    @classmethod
    def _from_stored(cls, fields: Fields) -> Calibration:
        kinds: dict[str, Any] = {"labels": str, "spelled": str, "sizes": int}
        kinds |= dict.fromkeys(("usual", "means", "deviations"), float)
        made = cls(*(tuple(map(kind, fields[name])) for name, kind in kinds.items()))
        counts = {len(fields[name]) for name in kinds if name != "usual"}
        if len(counts) > 1 or sum(made._sizes) != len(made._usual) or min(made._deviations) <= 0:
            raise ValueError("its lists do not fit together")
        return made

    def _scores(self, tokens: Array) -> Array:
        """For each row of token log-probabilities, each label's score."""
        lifts = _lifts(tokens, np.array(self._usual), self._sizes)
        scores: Array = (lifts - self._means) / self._deviations
        return scores

    def _probabilities(self, tokens: Array, *, multiple: bool, none: bool) -> list[float]:
        """With `none`, the last is that of no label."""
        bar = _BAR * NormalDist().inv_cdf(1 - 1 / (len(self.labels) + 1))
        logits = _NATS_A_DEVIATION * (self._scores(tokens[None])[0] - bar)
        if not multiple:
            return list(np.exp(log_softmax(np.append(logits, [0.0] * none))).tolist())
        each = np.exp(-np.logaddexp(0, -logits))
        return [*each.tolist(), *[float(np.prod(1 - each))] * none]


def fit(
    labels: Sequence[str], spelled: Sequence[str], sizes: Sequence[int], probes: Array, rows: Array
) -> Calibration:
    """A row of `probes` or `rows` has the log-probability of every token of every label."""

    def weighed(tokens: Array, weights: Array, pooling: float) -> Calibration:
        usual = np.average(tokens, axis=0, weights=weights)
        lifts = _lifts(tokens, usual, sizes)
        means = np.average(lifts, axis=0, weights=weights)
        own = np.sqrt(np.average((lifts - means) ** 2, axis=0, weights=weights))
        deviations = np.maximum((1 - pooling) * own + pooling * own.mean(), _LEAST_DEVIATION)
        numbers = (tuple(each.tolist()) for each in (usual, means, deviations))
        return Calibration(tuple(labels), tuple(spelled), tuple(sizes), *numbers)

    first = weighed(probes, np.ones(len(probes)), _POOLING_OF_PROBES)
    if len(rows) < 2:
        return first
    guesses = first._scores(rows).argmax(axis=1)
    weights = np.minimum(1, _WEIGHT_OF_A_LABEL / np.bincount(guesses)[guesses])
    # Where the rows have few labels among them, the probes must stand for the others.
    unseen = 1 - len(set(guesses.tolist())) / min(len(labels), len(probes))
    of_probes = np.full(len(probes), max(_WEIGHT_OF_A_PROBE, unseen))
    return weighed(np.vstack([probes, rows]), np.append(of_probes, weights), _POOLING)


def _lifts(tokens: Array, usual: Array, sizes: Sequence[int]) -> Array:
    sums = np.add.reduceat(np.maximum(tokens - usual, -_MOST_LOSS), np.cumsum([0, *sizes[:-1]]), 1)
    # What all labels gain is the row's doing. Among few labels, that is too much the winner's.
    lifts: Array = sums - sums.mean(axis=1, keepdims=True) * max(0, 1 - 2 / len(sizes))
    return lifts
