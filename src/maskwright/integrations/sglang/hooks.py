"""What SGLang does not tell a backend, or let it choose, comes through its plug-in hooks."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import msgspec
from sglang.srt.environ import envs
from sglang.srt.plugins.hook_registry import HookRegistry, HookType

from .grammar import Grammar

_HEADER = "sglang.srt.managers.incremental_detokenize.build_detokenize_header"


def decode_alone() -> bool:
    """Has our replies decoded without their prompts, so that `▁P` is "P". False if it cannot."""
    return not envs.SGLANG_RUST_SERVER.get() and hook(_HEADER, _without_prompt)


def hook(target: str, function: Callable[..., Any], when: HookType = HookType.AFTER) -> bool:
    if target not in HookRegistry._patched:
        HookRegistry.register(target, function, when)
        HookRegistry.apply_hooks()
    return target in HookRegistry._patched


def _without_prompt(header: Any, req: Any, *, output_prefix_len: int = 0) -> Any:
    if not (isinstance(req.grammar, Grammar) and req.grammar.leading_space):
        return header
    tail = header.prompt_tail_ids
    return msgspec.structs.replace(header, prompt_tail_ids=tail[len(tail) - output_prefix_len :])
