"""Maskwright as vLLM's structured-output engine, for its server and for its `LLM` class.

vLLM has no registry of engines, so a few of its methods are wrapped. The opt-in is a config object.
vLLM pickles it into each process that it starts, and there it installs the wrappers, which act only
for engines that have such a config. Nothing happens to a vLLM that was not given one.
"""

from __future__ import annotations

from typing import Any

from ...errors import UsageError
from ...limits import DEFAULT_LIMITS, Limits
from .hooks import against_this_vllm

__all__ = ["structured_outputs_config"]


def structured_outputs_config(*, limits: Limits = DEFAULT_LIMITS, **options: Any) -> Any:
    """Makes vLLM's offline engine use Maskwright: pass it as `LLM(structured_outputs_config=...)`.

    The options are vLLM's own for that config.
    """
    with against_this_vllm():
        from .config import MaskwrightConfig, install_hooks

    install_hooks()
    try:
        return MaskwrightConfig(limits=limits, **options)
    except ValueError as error:
        raise UsageError(str(error)) from error


def serve(arguments: list[str]) -> int:
    """For `maskwright serve`: runs vLLM's server on the arguments of `vllm serve`."""
    with against_this_vllm():
        from .server import run_server

    run_server(arguments)
    return 0
