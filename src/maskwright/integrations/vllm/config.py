"""The config that opts an engine in, and carries the opt-in to vLLM's other processes."""

from __future__ import annotations

from dataclasses import field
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
    disable_any_whitespace: bool = False
    disable_additional_properties: bool = False
    compact: bool = field(default=False, init=False)
    closed: bool = field(default=False, init=False)

    @model_validator(mode="after")
    def _validate_structured_output_config(self) -> MaskwrightConfig:
        """vLLM's validator of this name keeps two options for its own backends, and runs again on
        the whole config. So they are moved out of its sight."""
        self.compact |= self.disable_any_whitespace
        self.closed |= self.disable_additional_properties
        self.disable_any_whitespace = self.disable_additional_properties = False
        return self

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(state)
        install_hooks()


@cache
def install_hooks() -> None:
    install([*frontend.HOOKS, *engine.HOOKS])
