"""Makes `max_new_tokens` the budget.

Starting a budget is a search, and must not hold up the scheduler's loop. So every request, cached
or not, waits in SGLang's grammar queue while its budget starts in the thread pool.
"""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from typing import Any, NamedTuple

from sglang.srt.constrained.base_grammar_backend import BaseGrammarBackend, InvalidGrammarObject
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarObject
from sglang.srt.plugins.hook_registry import HookType
from sglang.srt.runtime_context import get_disagg
from sglang.srt.sampling.sampling_params import get_request_reasoning_in_grammar

from .grammar import Grammar
from .hooks import hook

_MANAGER = "sglang.srt.constrained.grammar_manager.GrammarManager"


class _Room(NamedTuple):
    tokens: int
    reasoning_in_grammar: bool


_room: ContextVar[_Room | None] = ContextVar("room", default=None)
"""Of the request whose grammar SGLang is asking for."""


class Budgeting(BaseGrammarBackend):
    """For the backend that SGLang's grammar manager holds."""

    def get_cached_or_future_value(self, key: Any, require_reasoning: bool) -> tuple[Any, bool]:
        room, cached = _room.get(), self.cache.get(key)
        if room is None or isinstance(cached, InvalidGrammarObject):
            return super().get_cached_or_future_value(key, require_reasoning)  # type: ignore[no-any-return]
        copy = cached and super().get_cached_or_future_value(key, require_reasoning)[0]

        def start() -> Any:
            made = copy or self._init_value_dispatch(key, require_reasoning)
            grammar, reasoner = _unwrapped(made)
            if isinstance(grammar, Grammar):
                waits = reasoner and reasoner._is_thinking() and not room.reasoning_in_grammar
                grammar.fit(room.tokens, reasoner, len(reasoner.think_end_ids) if waits else 0)
            return made

        return self.executor.submit(start), False


def keep_budgets() -> None:
    hook(f"{_MANAGER}.process_req_with_grammar", _with_room, HookType.AROUND)
    hook(f"{_MANAGER}.get_ready_grammar_requests", _abort_refused)


def _with_room(original: Callable[..., Any], manager: Any, req: Any) -> Any:
    params = req.sampling_params
    # A request for no tokens only scores its prompt. Under disaggregation the first token is
    # picked by another server, which is not told the limit.
    if not params.max_new_tokens or get_disagg().disaggregation_mode != "null":
        return original(manager, req)
    in_grammar = get_request_reasoning_in_grammar(params.custom_params)
    before = _room.set(_Room(params.max_new_tokens, in_grammar))
    try:
        return original(manager, req)
    finally:
        _room.reset(before)


def _abort_refused(ready: list[Any], manager: Any) -> None:
    """An invalid grammar would be cached, and so refuse the requests that have more room too."""
    for req in ready:
        grammar, _ = _unwrapped(req.grammar)
        if isinstance(grammar, Grammar) and grammar.refusal is not None:
            req.set_finish_with_abort(grammar.refusal)


def _unwrapped(grammar: Any) -> tuple[Any, Any]:
    if isinstance(grammar, ReasonerGrammarObject):
        return grammar.grammar, grammar
    return grammar, None
