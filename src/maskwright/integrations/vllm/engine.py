"""The side of vLLM that schedules tokens: a backend, and a grammar for each request."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from contextlib import suppress
from typing import Any

import torch
from vllm.v1.structured_output.backend_types import StructuredOutputBackend, StructuredOutputGrammar

from ...bitmask import allocate_bitmask
from ...errors import BudgetError
from ...models.remote.protocol import BUDGET_STOP_REASON
from ..served_matcher import ServedMatcher
from .compiler import BACKEND, Compiler, Order, is_ours
from .hooks import Hook, against_this_vllm


class Grammar(StructuredOutputGrammar):
    def __init__(self, served: ServedMatcher, order: Order) -> None:
        self.served = served
        self.holds_from_start = order.switches.as_model
        self._runs_past_stop = order.runs_past_stop

    def accept_tokens(self, request_id: str, tokens: list[int]) -> bool:
        return self.served.accept_all(tokens)

    def validate_tokens(self, tokens: list[int]) -> list[int]:
        return tokens[: self.served.count_acceptable(tokens)]

    def rollback(self, num_tokens: int) -> None:
        self.served.rollback(num_tokens)

    def fill_bitmask(self, bitmask: torch.Tensor, batch_index: int) -> None:
        self.served.fill_bitmask(bitmask.numpy(), batch_index)

    def is_terminated(self) -> bool:
        # vLLM lifts the mask from a terminated grammar, and `ignore_eos` would then write freely.
        return self.served.is_finished() and not self._runs_past_stop

    def reset(self) -> None:
        self.served.rollback(self.served.accepted)


class Backend(StructuredOutputBackend):
    def __init__(self, vllm_config: Any, tokenizer: Any) -> None:
        super().__init__(vllm_config, tokenizer, vllm_config.model_config.get_vocab_size())
        self._compiler = Compiler(vllm_config, tokenizer)

    def compile_grammar(
        self, request_type: Any, grammar_spec: str, stop_token_ids: set[int] | None = None
    ) -> Grammar:
        order = Order.loads(grammar_spec)
        vocabulary = self._compiler.vocabulary
        served = ServedMatcher(
            self._compiler.compile(order.source),
            sorted(stop_token_ids or vocabulary.stop_tokens),
            leading_space=vocabulary.leading_space or order.switches.leading_space,
            room=order.room,
            watches_budget=True,
        )
        # This thread holds up no other request. A node that only fills a cache has no room.
        with suppress(BudgetError):
            served.start()
        return Grammar(served, order)

    def allocate_token_bitmask(self, max_num_seqs: int) -> torch.Tensor:
        return torch.from_numpy(allocate_bitmask(max_num_seqs, self.vocab_size))

    def destroy(self) -> None:
        """There is nothing to release but memory."""


def _start(original: Callable[..., None], self: Any, vllm_config: Any) -> None:
    """The manager makes a backend only if it has none, so ours is put in first."""
    original(self, vllm_config)
    if (
        not is_ours(vllm_config.structured_outputs_config)
        or vllm_config.model_config.skip_tokenizer_init
    ):
        return
    backend = Backend(vllm_config, self.tokenizer)
    if hasattr(self, "backend"):
        self.backend = backend
    else:
        with against_this_vllm():
            self.backends[BACKEND] = backend


def _constraint_bounds(
    original: Callable[..., Any],
    self: Any,
    request: Any,
    spec_tokens: Sequence[int],
    spec_tokens_committed: bool = False,
) -> Any:
    """The manager asks this before it uses a grammar, to learn where the reasoning ends."""
    structured = request.structured_output_request
    if isinstance(structured.grammar, Grammar) and structured.grammar.holds_from_start:
        structured.reasoning_ended = True
    bounds = original(self, request, spec_tokens, spec_tokens_committed)
    is_reasoning = structured.reasoning_ended is False and not self.enable_in_reasoning
    if is_reasoning and isinstance(structured.grammar, Grammar):
        before = request.num_output_tokens - (len(spec_tokens) if spec_tokens_committed else 0)
        structured.grammar.served.begin_after(before + bounds.grammar_start)
    return bounds


def _accept_tokens(
    original: Callable[..., bool], self: Any, request: Any, new_token_ids: list[int]
) -> bool:
    """The scheduler has just set `stop_reason`, and sends it out if the reply ends here."""
    accepted = original(self, request, new_token_ids)
    grammar = getattr(request.structured_output_request, "grammar", None)
    is_narrowed = isinstance(grammar, Grammar) and grammar.served.narrowed_at is not None
    if is_narrowed and not isinstance(request.stop_reason, str):
        request.stop_reason = BUDGET_STOP_REASON
    return accepted


_MANAGER = "vllm.v1.structured_output:StructuredOutputManager"
HOOKS = [
    Hook(f"{_MANAGER}.__init__", _start),
    Hook(f"{_MANAGER}._get_constraint_bounds", _constraint_bounds),
    Hook(f"{_MANAGER}.accept_tokens", _accept_tokens),
]
