"""The grammar object that SGLang caches, and copies for each request."""

from __future__ import annotations

import weakref
from collections.abc import Sequence
from typing import Any

import torch
from sglang.srt.constrained.base_grammar_backend import BaseGrammarObject, GrammarStats
from sglang.srt.utils.device import is_pin_memory_available

from ...bitmask import allocate_bitmask, apply_bitmask
from ...constraint import CompiledConstraint
from ...errors import BudgetError, MaskwrightError
from ..served import sendable
from ..served_matcher import ServedMatcher


class Masks:
    """SGLang asks both the backend and its grammars for these."""

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: Any) -> torch.Tensor:
        # Only a copy from pinned memory does not block.
        shape = (batch_size, (vocab_size + 31) // 32)
        return torch.full(shape, -1, dtype=torch.int32, pin_memory=is_pin_memory_available())

    @staticmethod
    def reset_vocab_mask(vocab_mask: torch.Tensor) -> None:
        vocab_mask.fill_(-1)

    @staticmethod
    def move_vocab_mask(vocab_mask: torch.Tensor, device: Any) -> torch.Tensor:
        return vocab_mask.to(device, non_blocking=True)

    @staticmethod
    def apply_vocab_mask(logits: torch.Tensor, vocab_mask: torch.Tensor) -> None:
        apply_bitmask(logits, vocab_mask)


class Grammar(Masks, BaseGrammarObject):
    """`size` is what SGLang's cache is charged for it, in bytes."""

    def __init__(
        self, compiled: CompiledConstraint, leading_space: bool, size: int, stats: Any
    ) -> None:
        super().__init__()
        self.leading_space = leading_space
        self.grammar_stats = stats
        self.refusal: str | None = None
        self.compiled = compiled
        self._size = size
        self._served = self._new_matcher(None)
        self._reasoner: Any = None

    def fit(self, room: int, reasoner: Any, least_reasoning: int) -> None:
        """Gives it a budget, or a `refusal`.

        `reasoner` is SGLang's wrapper, which hides the reasoning from it. Even an empty reasoning
        takes `least_reasoning` tokens to close.
        """
        self._reasoner = reasoner and weakref.proxy(reasoner)
        self._served = self._new_matcher(room)
        self._served.begin_after(least_reasoning)
        try:
            self._served.start()
        except BudgetError as error:
            self.refusal = sendable(BudgetError(room, error.needed + least_reasoning))
        except (MaskwrightError, MemoryError) as error:
            self.refusal = sendable(error)
        else:
            # After a prefill SGLang sees a stop token before we can reject it, so a failure in the
            # first mask would pass for an empty reply.
            self._served.fill_bitmask(allocate_bitmask(1, self.compiled.vocabulary.size), 0)
            if self._served.failure is not None:
                self.refusal = sendable(self._served.failure)

    def accept_token(self, token: int) -> None:
        """SGLang aborts the request on a `ValueError`."""
        if not self.is_terminated() and not self.try_accept_tokens([token]):
            failure = self._served.failure
            raise ValueError(sendable(failure) if failure else f"the constraint forbids {token=}")

    def try_accept_tokens(self, tokens: Sequence[int]) -> bool:
        self._skip_reasoning(len(tokens))
        if self.is_terminated() or not self._served.accept_all(tokens):
            return False
        if tokens:
            self.current_token = tokens[-1]
        return True

    def rollback(self, k: int) -> None:
        self._served.rollback(k)

    def is_terminated(self) -> bool:
        return self._served.is_finished()

    def fill_vocab_mask(self, vocab_mask: torch.Tensor, idx: int) -> None:
        self._skip_reasoning(0)
        self._served.fill_bitmask(vocab_mask.numpy(), idx)

    def copy(self) -> Grammar:
        """At the start of the text and with no budget, as SGLang's cache expects."""
        stats = GrammarStats(dispatch_type=self.grammar_stats.dispatch_type, is_cache_hit=True)
        return Grammar(self.compiled, self.leading_space, self._size, stats)

    def memory_size_bytes(self) -> int:
        return self._size

    def _new_matcher(self, room: int | None) -> ServedMatcher:
        stop_tokens = self.compiled.vocabulary.stop_tokens
        return ServedMatcher(
            self.compiled, stop_tokens, leading_space=self.leading_space, room=room
        )

    def _skip_reasoning(self, arriving: int) -> None:
        """The wrapper counts a token before it passes it on. Ergo's keeps apart the tokens that
        open the reasoning again."""
        counted = getattr(self._reasoner, "_num_accepted", 0)
        reopened = len(getattr(self._reasoner, "_reopen_stack", ()))
        self._served.begin_after(max(counted + reopened - arriving, 0))
