"""The part of a logits processor that is the same on every stack.

A processor sees only rows of ids, with no call at the start or the end. Beam search reorders the
rows, speculative decoding goes backwards, and one processor may serve many runs. So nothing is
inferred from the count of calls: each row's matcher is rolled back to where it parts from the
row's ids, and advanced from there.

A call belongs to a run if its rows begin with the run's prompts, and each is at most one token
past something that the run has seen. Any other call starts a run, with its ids as the prompts.
"""

from __future__ import annotations

import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ..bitmask import allocate_bitmask, apply_bitmask
from ..constraint import CompiledConstraint
from ..errors import BudgetWarning, UsageError
from ..matcher import Matcher
from ..models.outputs import after_prompt, compile_outputs
from ..models.probability import allowed_flags, log_softmax
from ..vocabulary import Vocabulary
from .served_matcher import allow_only

Ids = NDArray[np.integer[Any]]

# Finite in float16, and too low for beam search to prefer.
_LAST_RESORT_SCORE = -1e4
_TELLING_SHARE = 0.5


class PrefixMasker:
    """Masks scores by the ids that came before them.

    `output` is a constraint or a Python type, or a list with one for each prompt, whose rows are
    then consecutive. The options are those of `CompiledConstraint.matcher`.
    """

    def __init__(
        self,
        output: Any,
        vocabulary: Vocabulary,
        *,
        max_tokens: int | None = None,
        stop_tokens: Iterable[int] | None = None,
        leading_space: bool | None = None,
    ) -> None:
        self.vocabulary = vocabulary
        self.stop_tokens = vocabulary.stop_tokens if stop_tokens is None else tuple(stop_tokens)
        if not self.stop_tokens:
            raise UsageError("the tokenizer names no token that ends a text; pass stop_tokens")
        if not all(0 <= token < vocabulary.size for token in self.stop_tokens):
            raise UsageError(f"stop_tokens must be ids below {vocabulary.size}: {self.stop_tokens}")
        self._compiled = compile_outputs(output, vocabulary)
        self._max_tokens = max_tokens
        self._options: dict[str, Any] = {
            "max_tokens": max_tokens,
            "stop_tokens": self.stop_tokens,
            "leading_space": leading_space,
        }
        for compiled in filter(None, self._compiled):
            # Bad options are refused now, and not in the middle of someone else's loop.
            compiled.matcher(**self._options)
        self._run: _Run | None = None

    def reset(self) -> None:
        """Makes the next call the start of a run, whatever its ids."""
        self._run = None

    def apply(self, ids: Ids, scores: Any) -> None:
        """Masks `scores` in place: a NumPy array or a torch tensor with a row for each of `ids`.

        `ids` is two-dimensional and holds the prompts too. A row that has ended, or that holds a
        forbidden token, is left only the stop tokens. If an earlier processor removed all that the
        constraint allows, the constraint wins. Warns once a run if the budget bends the answer.
        """
        if self._run is None or not self._run.follow(ids):
            self._run = self._start(ids)
        run = self._run
        bitmask = allocate_bitmask(len(ids), max(self.vocabulary.size, scores.shape[-1]))
        for row, matcher in enumerate(run.matchers):
            if matcher is None:
                continue
            if not run.is_open[row]:
                allow_only(bitmask[row], self.stop_tokens)
                continue
            matcher.fill_bitmask(bitmask, row)
            if self._max_tokens is not None and not run.warned:
                run.warned = self._warn_if_bent(matcher, bitmask[row], scores, row)
        apply_bitmask(scores, bitmask)
        best = scores.max(-1) if isinstance(scores, np.ndarray) else scores.amax(-1)
        for row, score in enumerate(best.tolist()):
            if score == -np.inf:
                scores[row] = _LAST_RESORT_SCORE
                apply_bitmask(scores[row], bitmask[row])

    def _start(self, prompts: Ids) -> _Run:
        count = len(self._compiled)
        share, extra = divmod(len(prompts), count)
        # The rows of one prompt, its beams or samples, begin as copies of it.
        if extra or (count > 1 and (prompts != prompts[::share].repeat(share, axis=0)).any()):
            raise UsageError(
                f"{count} constraints cannot be shared out among {len(prompts)} rows, "
                "a prompt to each; give one constraint, or one for each prompt"
            )
        matchers: list[Matcher | None] = []
        for row, prompt in enumerate(prompts):
            compiled = self._compiled[row // share]
            if compiled is None:
                matchers.append(None)
                continue
            known = prompt[(prompt >= 0) & (prompt < self.vocabulary.size)].tolist()
            matchers.append(self._after_prompt(compiled, known).matcher(**self._options))
        return _Run(prompts, matchers)

    def _after_prompt(self, compiled: CompiledConstraint, prompt: list[int]) -> CompiledConstraint:
        return after_prompt(compiled, self.vocabulary._text(prompt, False).decode(errors="replace"))

    def _warn_if_bent(
        self, matcher: Matcher, words: NDArray[np.int32], scores: Any, row: int
    ) -> bool:
        """We cannot see which token is picked, so this goes by the likeliest and by the share."""
        loose_words = np.empty_like(words)
        matcher._fill_without_budget(loose_words)
        if np.array_equal(words, loose_words):
            return False
        logits = scores[row]
        if not isinstance(logits, np.ndarray):
            logits = logits.detach().float().cpu().numpy()
        loose = allowed_flags(loose_words, len(logits)) & (logits > -np.inf)
        if not loose.any():
            return False
        probabilities = np.exp(log_softmax(logits[loose]))
        removed = ~allowed_flags(words, len(logits))[loose]
        if not removed[probabilities.argmax()] and probabilities[removed].sum() < _TELLING_SHARE:
            return False
        warnings.warn(
            f"row {row} is being closed early to fit max_tokens={self._max_tokens}; "
            "raise max_tokens to let the model finish",
            BudgetWarning,
            stacklevel=3,
        )
        return True


class _Run:
    """One call of a stack's own `generate`: its prompts, and a matcher for each row."""

    def __init__(self, prompts: Ids, matchers: list[Matcher | None]) -> None:
        self.matchers = matchers
        self.is_open = [True] * len(matchers)
        self.warned = False
        self._prompts = prompts.copy()
        self._generated = self._prompts[:, :0]
        self._accepted = [0] * len(matchers)

    def follow(self, ids: Ids) -> bool:
        """Brings the matchers to these ids. False if they do not belong to this run."""
        start = self._prompts.shape[1]
        if not np.array_equal(ids[:, :start], self._prompts):
            return False
        generated = ids[:, start:].copy()
        length = generated.shape[1]
        if length > self._generated.shape[1] + 1:
            return False
        shared = _shared_lengths(generated, self._generated)
        for row in np.flatnonzero(shared < length - 1):
            if _shared_lengths(generated[row : row + 1], self._generated).max() < length - 1:
                return False
        for row, kept in enumerate(shared.tolist()):
            self._move(row, generated[row], kept)
        went_forward = length > self._generated.shape[1]
        self._generated = generated
        self.warned &= length > 0
        # A run goes back only to tokens that it allowed, so these would be new prompts.
        return went_forward or any(self.is_open)

    def _move(self, row: int, tokens: Ids, shared: int) -> None:
        matcher = self.matchers[row]
        if matcher is None:
            return
        accepted = min(shared, self._accepted[row])
        matcher.rollback(self._accepted[row] - accepted)
        size = matcher._vocabulary.size
        for token in tokens[accepted:].tolist():
            if matcher.is_finished() or not 0 <= token < size or not matcher.accept(token):
                break
            accepted += 1
        self._accepted[row] = accepted
        self.is_open[row] = accepted == len(tokens) and not matcher.is_finished()


def _shared_lengths(these: Ids, those: Ids) -> NDArray[np.intp]:
    """For each pair of rows, the length of their common beginning."""
    width = min(these.shape[1], those.shape[1])
    same = np.logical_and.accumulate(these[:, :width] == those[:, :width], axis=1)
    lengths: NDArray[np.intp] = same.sum(axis=1)
    return lengths
