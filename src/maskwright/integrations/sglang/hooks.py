"""What SGLang does not tell a backend, or let it choose, comes through its plug-in hooks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import msgspec
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarObject
from sglang.srt.environ import envs
from sglang.srt.plugins.hook_registry import HookRegistry, HookType
from sglang.srt.runtime_context import get_disagg

from ...errors import MaskwrightError
from ..served import sendable
from .grammar import Grammar

_MANAGER = "sglang.srt.constrained.grammar_manager.GrammarManager"
_HEADER = "sglang.srt.managers.incremental_detokenize.build_detokenize_header"


def decode_alone() -> bool:
    """Has our replies decoded without their prompts, so that `▁P` is "P". False if it cannot."""
    return not envs.SGLANG_RUST_SERVER.get() and _after(_HEADER, _without_prompt)


def keep_budgets() -> None:
    """Makes `max_new_tokens` the budget, whether a grammar comes from the cache or is compiled."""
    _after(f"{_MANAGER}.process_req_with_grammar", lambda _, manager, req: _fit(req))
    _after(f"{_MANAGER}.get_ready_grammar_requests", lambda ready, manager: _fit(*ready))


def _after(target: str, hook: Callable[..., Any]) -> bool:
    if target not in HookRegistry._patched:
        HookRegistry.register(target, hook, HookType.AFTER)
        HookRegistry.apply_hooks()
    return target in HookRegistry._patched


def _without_prompt(header: Any, req: Any, *, output_prefix_len: int = 0) -> Any:
    if not (isinstance(req.grammar, Grammar) and req.grammar.leading_space):
        return header
    tail = header.prompt_tail_ids
    return msgspec.structs.replace(header, prompt_tail_ids=tail[len(tail) - output_prefix_len :])


def _fit(*requests: Any) -> None:
    # There the first token is picked by another server, which is not told the limit.
    if get_disagg().disaggregation_mode != "null":
        return
    for req in requests:
        reasoner = req.grammar if isinstance(req.grammar, ReasonerGrammarObject) else None
        grammar = reasoner.grammar if reasoner else req.grammar
        # A request for no tokens only scores its prompt.
        if not isinstance(grammar, Grammar) or not req.sampling_params.max_new_tokens:
            continue
        try:
            grammar.fit(req.sampling_params.max_new_tokens, reasoner)
        except (MaskwrightError, MemoryError) as error:
            req.set_finish_with_abort(sendable(error))
