"""Each label's probability as the model would write it.

A label scores the probability of its own tokens followed by the end of the answer, so `C` gains
nothing from being the beginning of `C++`. Where an answer may begin with a space, the label with
and without one are both ways to write it, and their probabilities add up.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property

import numpy as np

from ..errors import OutputError, UnsatisfiableError, UsageError
from ..frontends.choice import choice
from ..vocabulary import Vocabulary
from .backends.base import Backend
from .probability import log_softmax
from .prompts import RenderedPrompt, room_after


class Classifier:
    def __init__(self, labels: Iterable[str], backend: Backend) -> None:
        if isinstance(labels, Iterator):
            labels = list(labels)
        choice(labels)  # Refuses whatever is no list of labels.
        self._labels = list(dict.fromkeys(labels))
        self._backend = backend
        self._vocabulary = backend.vocabulary

    def probabilities(self, prompt: RenderedPrompt) -> dict[str, float]:
        context, beginnings = self._split_at_answer(prompt)
        spellings = [
            (index, tokens)
            for index, label in enumerate(self._labels)
            for tokens in self._spell(label, beginnings)
        ]
        room = room_after(context, self._backend)
        if room is not None and max(len(tokens) for _, tokens in spellings) > room:
            raise UsageError("the prompt leaves no room in the model's context; shorten it")
        ends = list(self._vocabulary.stop_tokens)
        if prompt.is_plain:
            ends = sorted({*ends, *self._line_breaks})

        session = self._backend.start([context])
        first = log_softmax(session.feed([[]]))
        later = session.look_ahead([tokens for _, tokens in spellings if tokens] or [ends[:1]])
        totals = np.full(len(self._labels), -np.inf)
        for index, tokens in spellings:
            scores = np.concatenate([first, log_softmax(next(later))]) if tokens else first
            written = scores[np.arange(len(tokens)), tokens].sum()
            ended = np.logaddexp.reduce(scores[-1, ends])
            totals[index] = np.logaddexp(totals[index], written + ended)
        if not np.isfinite(totals.max()):
            raise OutputError("the model gives no label a finite logit", "")
        return dict(zip(self._labels, np.exp(log_softmax(totals)).tolist(), strict=True))

    def _split_at_answer(self, prompt: RenderedPrompt) -> tuple[list[int], list[str]]:
        """The tokens before the answer, and what may stand between them and a label."""
        tokens = prompt.tokens
        if self._backend.continues_prompt and len(tokens) > 1:
            # A tokenizer joins a final space to the word after it.
            last = self._vocabulary._tokens[tokens[-1]]
            if last and not last.strip(b" "):
                return tokens[:-1], [last.decode()]
        return tokens, ["", " "] if prompt.is_plain or self._vocabulary.leading_space else [""]

    def _spell(self, label: str, beginnings: Sequence[str]) -> list[list[int]]:
        if "" in beginnings and " " in beginnings and label.startswith(" "):
            # The first space would be dropped, and another label left.
            beginnings = [" "]
        found = [_own_tokens(beginning + label, self._vocabulary) for beginning in beginnings]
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


def _own_tokens(text: str, vocabulary: Vocabulary) -> list[int] | None:
    """The tokenizer's tokens or, if it changes the text, the fewest that spell it."""
    if vocabulary._encode is not None:
        tokens = vocabulary._encode(text)
        pieces = [vocabulary._tokens[token] or b"" for token in tokens]
        if all(pieces) and b"".join(pieces) == text.encode():
            return tokens
    return vocabulary._core.fewest_tokens(text.encode())
