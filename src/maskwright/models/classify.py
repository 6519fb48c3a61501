"""Each label's probability as the model would write it.

A label scores the probability of its own tokens followed by the end of the answer, so `C` gains
nothing from being the beginning of `C++`. Where an answer may begin with a space, the label with
and without one are both ways to write it, and their probabilities add up.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from enum import Enum, EnumMeta
from functools import cached_property
from typing import Any, Literal, get_args, get_origin

import numpy as np

from ..constraint import Constraint
from ..errors import ConstraintError, OutputError, UnsatisfiableError, UsageError
from ..frontends.choice import choice
from .backends.base import Backend, Session
from .job import Job
from .probability import log_softmax
from .prompts import RenderedPrompt, room_after
from .scoring import Scored, score_continuations
from .spelling import spell


class Labels:
    """Texts, or the members of an `Enum`, or the values of a `Literal`."""

    def __init__(self, labels: Any) -> None:
        if isinstance(labels, Constraint):
            raise ConstraintError("classify takes no constraint; pass the list of labels itself")
        keys: Any = list(labels) if isinstance(labels, Iterator | EnumMeta) else labels
        texts: Any
        if get_origin(labels) is Literal:
            keys = get_args(labels)
            texts = [_text(key) for key in keys]
        elif isinstance(keys, str | bytes) or not isinstance(keys, Iterable):
            texts = keys
        else:
            texts = [_text(key) if isinstance(key, Enum) else key for key in keys]
        choice(texts)  # Refuses whatever is no list of labels.
        by_text = dict(zip(texts, keys, strict=True))
        for text, key in zip(texts, keys, strict=True):
            if key != by_text[text]:
                raise UsageError(
                    f"the labels {key!r} and {by_text[text]!r} are both written {text!r}; "
                    "rename one"
                )
        self.texts: list[str] = list(by_text)
        self.keys: list[Any] = list(by_text.values())
        """What stands for each text in the table of probabilities."""
        self._classifier: Classifier | None = None

    def classifier(self, backend: Backend) -> Classifier:
        self._classifier = self._classifier or Classifier(self, backend)
        return self._classifier

    def rate(self, prompt: RenderedPrompt, backend: Backend) -> Job[Any]:
        """What `classify` gives for one prompt."""
        return self.classifier(backend).probabilities(prompt)


def _text(label: Any) -> str:
    """What the model writes for a member: its value if that is a text, and otherwise its name."""
    if isinstance(label, Enum):
        return label.value if isinstance(label.value, str) else label.name
    return str(label)


class Classifier:
    def __init__(self, labels: Labels, backend: Backend) -> None:
        self._labels = labels.texts
        self._keys = labels.keys
        self._backend = backend
        self._vocabulary = backend.vocabulary
        self._spellings: dict[tuple[str, ...], list[list[list[int]]]] = {}

    def probabilities(self, prompt: RenderedPrompt) -> Job[dict[Any, float]]:
        return self._normalised(self.scores(prompt))

    def scores(self, prompt: RenderedPrompt, *, with_end: bool = True) -> Job[list[list[Scored]]]:
        """For each label, each way to write it."""
        context, beginnings = self._split_at_answer(prompt)
        if beginnings not in self._spellings:
            self._spellings[beginnings] = [self._spell(label, beginnings) for label in self._labels]
        spellings = self._spellings[beginnings]
        room = room_after(context, self._backend)
        if room is not None and max(len(way) for ways in spellings for way in ways) > room:
            raise UsageError("the prompt leaves no room in the model's context; shorten it")
        ends = list(self._vocabulary.stop_tokens) if with_end else []
        if prompt.is_plain and with_end:
            ends = sorted({*ends, *self._line_breaks})
        return _score(Session(prompt.encoded._replace(tokens=tuple(context))), spellings, ends)

    def _normalised(self, scores: Job[list[list[Scored]]]) -> Job[dict[Any, float]]:
        labels = yield from scores
        totals = np.array(
            [np.logaddexp.reduce([way.tokens.sum() + way.end for way in ways]) for ways in labels]
        )
        if not np.isfinite(totals.max()):
            raise OutputError("the model gives no label a finite logit", "")
        return dict(zip(self._keys, np.exp(log_softmax(totals)).tolist(), strict=True))

    def _split_at_answer(self, prompt: RenderedPrompt) -> tuple[list[int], tuple[str, ...]]:
        """The tokens before the answer, and what may stand between them and a label."""
        tokens = prompt.tokens
        if self._backend.continues_prompt and len(tokens) > 1 and prompt.encoded.media is None:
            # A tokenizer joins a final space to the word after it.
            last = self._vocabulary._tokens[tokens[-1]]
            if last and not last.strip(b" "):
                return tokens[:-1], (last.decode(),)
        return tokens, ("", " ") if prompt.is_plain or self._vocabulary.leading_space else ("",)

    def _spell(self, label: str, beginnings: Sequence[str]) -> list[list[int]]:
        if "" in beginnings and " " in beginnings and label.startswith(" "):
            # The first space would be dropped, and another label left.
            beginnings = [" "]
        found = [spell(beginning + label, self._vocabulary) for beginning in beginnings]
        if all(tokens is None for tokens in found):
            raise UnsatisfiableError(
                f"this model's vocabulary cannot spell the label {label!r}; reword it"
            )
        return [tokens for tokens in found if tokens is not None]

    @cached_property
    def _line_breaks(self) -> list[int]:
        """A model that continues a plain text ends its answer by starting a new line."""
        if any("\n" in label or "\r" in label for label in self._labels):
            return []
        pieces = enumerate(self._vocabulary._tokens)
        return [token for token, piece in pieces if piece and piece[0] in b"\r\n"]


def _score(
    session: Session, spellings: list[list[list[int]]], ends: list[int]
) -> Job[list[list[Scored]]]:
    everything = [way for ways in spellings for way in ways]
    found = iter((yield from score_continuations(session, everything, ends)))
    return [[next(found) for _ in ways] for ways in spellings]
