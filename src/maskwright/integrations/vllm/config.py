"""The config that opts an engine in, and carries the opt-in to vLLM's other processes."""

from __future__ import annotations

from functools import cache
from typing import Any, Literal

from pydantic import model_validator
from vllm.config import StructuredOutputsConfig
from vllm.config.utils import config

from ...limits import DEFAULT_LIMITS, Limits
from . import engine, frontend
from .hooks import install


@config
class MaskwrightConfig(StructuredOutputsConfig):
    """vLLM's config for structured outputs, with Maskwright as the backend."""

    backend: Literal["maskwright"] = "maskwright"
    limits: Limits = DEFAULT_LIMITS

    # Takes the place of vLLM's validator of this name, which keeps options for its own backends.
    @model_validator(mode="after")
    def _validate_structured_output_config(self) -> MaskwrightConfig:
        _install_hooks()
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        _install_hooks()


@cache
def _install_hooks() -> None:
    install([*frontend.HOOKS, *engine.HOOKS])
