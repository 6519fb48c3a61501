"""A constraint bound to a vocabulary, and the state of one sequence under it."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from . import _core
from .errors import UsageError
from .forced import forced_tokens

if TYPE_CHECKING:
    from .constraint import Constraint
    from .vocabulary import Vocabulary


class CompiledConstraint:
    """Immutable, and safe to share between threads."""

    def __init__(
        self, constraint: Constraint, vocabulary: Vocabulary, grammar: _core.Grammar
    ) -> None:
        self.constraint = constraint
        self.vocabulary = vocabulary
        self._grammar = grammar

    def matcher(
        self,
        *,
        max_tokens: int | None = None,
        stop_tokens: Iterable[int] | None = None,
        leading_space: bool | None = None,
    ) -> Matcher:
        """Starts a sequence.

        With `max_tokens`, the text is complete after at most that many tokens, whichever allowed
        ones are picked; the stop token is not counted. With `leading_space`, one space may come
        first and is not part of the text. The other two default to the vocabulary's.
        """
        if max_tokens is not None and (type(max_tokens) is not int or max_tokens < 0):
            raise UsageError(f"max_tokens must be an integer of 0 or more, not {max_tokens!r}")
        vocabulary = self.vocabulary
        matcher = Matcher(
            self._grammar,
            vocabulary._core,
            vocabulary.stop_tokens if stop_tokens is None else stop_tokens,
            vocabulary.leading_space if leading_space is None else bool(leading_space),
            max_tokens if max_tokens is None else min(max_tokens, sys.maxsize),
        )
        matcher._vocabulary = vocabulary
        return matcher

    def __reduce__(self) -> tuple[Any, ...]:
        return self.constraint.compile, (self.vocabulary,)


class Matcher(_core.Matcher):
    """One sequence. The per-token methods are the core's own, with no Python in between."""

    __slots__ = ("_vocabulary",)
    _vocabulary: Vocabulary

    def fork(self) -> Matcher:
        """An independent copy, which can roll back as far as this one."""
        twin = Matcher(self)
        twin._vocabulary = self._vocabulary
        return twin

    def forced_tokens(self) -> list[int]:
        """The tokenizer's own tokens for the text that must come next. Does not advance.

        A tail that a longer allowed token could span is left for the model to choose.
        """
        return forced_tokens(self, self._vocabulary)
