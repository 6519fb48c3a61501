"""One request's state inside a server's engine.

An engine runs many requests in one loop, where an exception would end them all. So only `start`
raises. A matcher that hits a limit later allows only stop tokens and accepts none, which both
engines take as the failure of that request alone.
"""

from __future__ import annotations

import logging
from collections.abc import Callable, Iterable, Sequence
from itertools import takewhile
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from ..bitmask import allocate_bitmask
from ..constraint import CompiledConstraint
from ..errors import BudgetError, MaskwrightError
from ..matcher import Matcher

logger = logging.getLogger("maskwright")

T = TypeVar("T")


def fitting_matcher(compiled: CompiledConstraint, room: int | None, **options: Any) -> Matcher:
    """A matcher for a reply of `room` tokens. The stop token is among them if that is possible."""
    if room is None:
        return compiled.matcher(**options)
    try:
        return compiled.matcher(max_tokens=max(room - 1, 0), **options)
    except BudgetError:
        # Classifiers ask for one token and need no stop token.
        try:
            return compiled.matcher(max_tokens=max(room, 0), **options)
        except BudgetError as error:
            raise BudgetError(error.max_tokens, error.needed + 1) from None


def allow_only(words: NDArray[np.int32], tokens: Iterable[int]) -> None:
    words[:] = 0
    for token in tokens:
        words.view(np.uint32)[token // 32] |= np.uint32(1 << token % 32)


class ServedMatcher:
    """Sees the answer alone, and not the reasoning before it.

    `room` is the tokens that the reply may have, with its reasoning and its stop token. The matcher
    is made on first use: it keeps its automata alive, which an engine's cached copy must not do.
    """

    def __init__(
        self,
        compiled: CompiledConstraint,
        stop_tokens: Sequence[int],
        *,
        leading_space: bool,
        room: int | None = None,
        watches_budget: bool = False,
    ) -> None:
        self.failure: Exception | None = None
        self.accepted = 0
        self.narrowed_at: int | None = None
        """With `watches_budget`, the first place at which the budget took tokens out of the mask.
        An engine sees no logits, so it cannot know whether the model wanted one of them."""
        self._watches_budget = watches_budget and room is not None
        self._compiled = compiled
        self._stop_tokens = stop_tokens
        self._leading_space = leading_space
        self._room = room
        self._reasoning = 0
        self._matcher: Matcher | None = None

    def start(self) -> None:
        """Makes the matcher now, and raises if it cannot be made or no valid text fits."""
        room = None if self._room is None else self._room - self._reasoning
        self._matcher = fitting_matcher(self._compiled, room, **self._options())

    def begin_after(self, reasoning: int) -> None:
        """A draft may end the reasoning and be rejected, so this can change until a token comes."""
        if reasoning != self._reasoning and not self.accepted:
            self._reasoning = reasoning
            self._matcher = None

    def is_finished(self) -> bool:
        return self.failure is None and self._matcher is not None and self._matcher.is_finished()

    def count_acceptable(self, tokens: Sequence[int]) -> int:
        return self._attempt(Matcher.count_acceptable, list(takewhile(self._is_token, tokens))) or 0

    def accept_all(self, tokens: Sequence[int]) -> bool:
        """All or nothing."""
        if not (all(map(self._is_token, tokens)) and self._attempt(self._accept_all, tokens)):
            return False
        self.accepted += len(tokens)
        return True

    def rollback(self, count: int) -> None:
        self.accepted -= count
        if self.narrowed_at is not None and self.narrowed_at >= self.accepted:
            self.narrowed_at = None
        self._attempt(Matcher.rollback, count)

    def fill_bitmask(self, bitmask: NDArray[np.int32], row: int) -> None:
        self._attempt(Matcher.fill_bitmask, bitmask, row)
        if self.failure is not None:
            allow_only(bitmask[row], self._stop_tokens)

    def _accept_all(self, matcher: Matcher, tokens: Sequence[int]) -> bool:
        if not self._watches_budget or self.narrowed_at is not None:
            return matcher.accept_all(tokens)
        narrowed_at = None
        for place, token in enumerate(tokens):
            if narrowed_at is None and self._is_narrowed(matcher):
                narrowed_at = self.accepted + place
            if not matcher.accept(token):
                matcher.rollback(place)
                return False
        self.narrowed_at = narrowed_at
        return True

    def _is_narrowed(self, matcher: Matcher) -> bool:
        if not matcher._is_budget_tight():
            return False
        masks = allocate_bitmask(2, self._compiled.vocabulary.size)
        matcher.fill_bitmask(masks, 0)
        matcher._fill_without_budget(masks, 1)
        return not np.array_equal(masks[0], masks[1])

    def _is_token(self, token: int) -> bool:
        """Drafts may hold placeholders."""
        return 0 <= token < self._compiled.vocabulary.size

    def _attempt(self, method: Callable[..., T], *arguments: Any) -> T | None:
        if self.failure is not None:
            return None
        try:
            if self._matcher is None:
                self._start_anyway()
            return method(self._matcher, *arguments)
        except (MaskwrightError, MemoryError) as error:
            logger.error("A constrained request is being aborted: %s", error)
            # The traceback would keep this object, and its automata, until a collection.
            self.failure = error.with_traceback(None)
            return None

    def _start_anyway(self) -> None:
        try:
            self.start()
        except BudgetError:
            # The reasoning left too little room, so the reply will end with `length`.
            self._matcher = self._compiled.matcher(**self._options())

    def _options(self) -> dict[str, Any]:
        # An answer after reasoning is not at the start of the text, so no decoder drops its space.
        leading_space = self._leading_space and not self._reasoning
        return {"stop_tokens": self._stop_tokens, "leading_space": leading_space}
