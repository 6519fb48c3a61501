"""Asks the model what a calibration needs, and classifies by one."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ...errors import OutputError, UsageError, brief
from ..backends.base import Backend
from ..calls import ListCall
from ..classify import Classifier, Labels
from ..job import Job
from ..options import Options
from ..outputs import Output
from ..prompts import RenderedPrompt
from ..rows import Runner, Task
from ..scoring import Scored
from .calibration import Array, Calibration, fit
from .probes import probe_prompts, spelling

_PROBE_SETS_KEPT = 16

TokenScores = list[Array]
"""For each label, the log-probability of each of its tokens."""


class CalibratedLabels(Labels):
    """As the output of a `classify` task, it gives calibrated probabilities."""

    def __init__(
        self, labels: Labels, calibration: Calibration, *, multiple: bool, none: bool
    ) -> None:
        if set(labels.texts) != set(calibration.labels):
            odd = min(set(labels.texts) ^ set(calibration.labels))
            raise UsageError(
                f"the calibration is for other labels ({brief(odd)} is not in both); "
                "calibrate again with these"
            )
        if none and None in labels.keys:
            raise UsageError("None is one of the labels already; drop none=True")
        super().__init__(calibration._spelled)
        self._calibration = calibration
        self._kinds = {"multiple": multiple, "none": none}
        self._keys = dict(zip(labels.texts, labels.keys, strict=True))

    def rate(self, prompt: RenderedPrompt, backend: Backend) -> Job[Any]:
        return self._rated(_token_scores(self.classifier(backend), prompt))

    def table(self, scores: TokenScores) -> dict[Any, float]:
        calibration = self._calibration
        found = calibration._probabilities(_row(scores, calibration._sizes), **self._kinds)
        by_text = dict(zip(calibration.labels, found, strict=False))
        table = {key: by_text[text] for text, key in self._keys.items()}
        return table | {None: found[-1]} if self._kinds["none"] else table

    def _rated(self, scoring: Job[TokenScores]) -> Job[dict[Any, float]]:
        return self.table((yield from scoring))


class _RawLabels(Labels):
    def rate(self, prompt: RenderedPrompt, backend: Backend) -> Job[Any]:
        return _token_scores(self.classifier(backend), prompt)


class Calibrator:
    """Remembers its latest probes, so that one prompt after another pays for them once."""

    def __init__(self) -> None:
        self._probes: dict[str, list[TokenScores]] = {}

    def clear(self) -> None:
        self._probes = {}

    def fit(
        self, prompts: Sequence[Any], labels: Labels, options: Options, runner: Runner
    ) -> tuple[Calibration, list[TokenScores]]:
        """Gives the prompts' scores too."""
        if not prompts:
            raise UsageError("calibrating needs at least one prompt, to make its probes from")
        if "" in labels.texts:
            raise UsageError("an empty label has no tokens to calibrate; use none=True instead")
        spelled = [spelling(text, prompts[0]) for text in labels.texts]
        if len(set(spelled)) < len(spelled):
            spelled = labels.texts
        output = Output(_RawLabels(spelled))
        rows = _run(prompts, output, options, runner)
        made_up = probe_prompts(prompts, labels.texts)
        key = repr((spelled, made_up, options))
        probes = self._probes.get(key) or _run(made_up, output, options, runner)
        self._probes = dict([*self._probes.items(), (key, probes)][-_PROBE_SETS_KEPT:])
        sizes = list(map(len, rows[0]))
        arrays = (np.array([_row(each, sizes) for each in found]) for found in (probes, rows))
        return fit(labels.texts, spelled, sizes, *arrays), rows


def _run(
    prompts: Sequence[Any], output: Output, options: Options, runner: Runner
) -> list[TokenScores]:
    """A text that comes again is run once."""
    seen: dict[str | int, int] = {}
    firsts = [
        seen.setdefault(prompt if isinstance(prompt, str) else index, index)
        for index, prompt in enumerate(prompts)
    ]
    tasks = [Task(index, prompts[index], output, options, "classify") for index in seen.values()]
    results = ListCall(tasks, options, is_list=len(prompts) > 1).run(runner)
    by_index = {result.index: result.value for result in results}
    return [by_index[first] for first in firsts]


def _token_scores(classifier: Classifier, prompt: RenderedPrompt) -> Job[TokenScores]:
    """The end of the answer is left out: a model that would go on has not rejected the label."""
    return _last_spellings(classifier.scores(prompt, with_end=False))


def _last_spellings(scoring: Job[list[list[Scored]]]) -> Job[TokenScores]:
    """Where a space may come first, that is the last spelling, and the model's usual one."""
    return [ways[-1].tokens for ways in (yield from scoring)]


def _row(scores: TokenScores, sizes: Sequence[int]) -> Array:
    if list(map(len, scores)) != list(sizes):
        raise UsageError(
            "the labels have other tokens here than where they were calibrated; "
            "calibrate with this model, on prompts that all end alike"
        )
    row = np.concatenate(scores)
    if not np.isfinite(row).all():
        raise OutputError("the model gives a label no finite logit", "")
    return row
