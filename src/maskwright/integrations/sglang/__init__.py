"""Offers SGLang `--grammar-backend maskwright`. Nothing changes unless it is chosen."""

from __future__ import annotations

from typing import Any

__all__: list[str] = []

_NAME = "maskwright"
_READ_SETTING = "sglang.srt.runtime_context.RuntimeContext.config_leaf"


def _register() -> None:
    """The entry point that SGLang calls in each of its processes."""
    from sglang.srt.constrained.base_grammar_backend import register_grammar_backend
    from sglang.srt.plugins.hook_registry import HookRegistry, HookType
    from sglang.srt.server_args import GRAMMAR_BACKEND_CHOICES, add_grammar_backend_choices

    register_grammar_backend(_NAME, _create_backend)
    if _NAME not in GRAMMAR_BACKEND_CHOICES:
        add_grammar_backend_choices([_NAME])
        HookRegistry.register(_READ_SETTING, _pass_for_xgrammar, HookType.AFTER)


def _pass_for_xgrammar(value: Any, context: Any, name: str) -> Any:
    """The chat route builds some structural tags only if the backend is named `xgrammar`.

    Nothing else reads the backend's name in this way, so the server still reports ours.
    """
    return "xgrammar" if name == "grammar_backend" and value == _NAME else value


def _create_backend(server_args: Any, tokenizer: Any, vocab_size: int, eos_token_ids: Any) -> Any:
    from .backend import create_backend

    return create_backend(tokenizer, vocab_size, eos_token_ids)
