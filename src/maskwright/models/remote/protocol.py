"""What `connect` and `maskwright serve` say to each other, beyond vLLM's own API.

Clients and servers of different releases meet, so none of these spellings may change.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...errors import UsageError, brief

PROGRAM_PREFIX = "%maskwright "
"""Begins a `grammar` that is a program as JSON. No grammar can, so other engines refuse it."""

BUDGET_STOP_REASON = "budget"
"""The `stop_reason` of a reply in which the budget took tokens out of a mask."""

CONSTRAINT_PARAMETER = "structured_outputs"
"""The `param` of an error that is the fault of a program, and not of the prompt beside it."""


class Switches(NamedTuple):
    """A request's `vllm_xargs`, which are `extra_args` offline."""

    finish_in_budget: bool = True
    leading_space: bool = False
    """The reply may begin with a space that is not a part of it."""
    as_model: bool = False
    """Do as `Model` does: the constraint holds for the whole reply, which no parser takes apart,
    and `max_tokens` may be more than the context has left."""

    @classmethod
    def of(cls, extra: Mapping[str, Any] | None) -> Switches:
        given = {name: value for name, value in (extra or {}).items() if name in cls._fields}
        for name, value in given.items():
            # vLLM turns JSON's true and false into numbers.
            if value not in (0, 1):
                raise UsageError(f"vllm_xargs: {name} must be true or false, not {brief(value)}")
        return cls(**{name: bool(value) for name, value in given.items()})
