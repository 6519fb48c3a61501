"""XGrammar's structural tags, in which vLLM and SGLang describe tool calls."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from ...constraint import Constraint
from ...errors import LimitError
from ...ir.program import Builder
from ...json_text import load_document
from ...limits import DEFAULT_LIMITS, Limits
from ..combinators.allowance import Allowance
from ..combinators.composite import Composite
from .lowering import Lowering
from .node import Node


def structural_tag(
    spec: Mapping[str, Any] | str,
    *,
    extra_keys: bool = True,
    whitespace: str | int = "bounded",
    limits: Limits = DEFAULT_LIMITS,
) -> Constraint:
    """The texts that a structural tag describes. The options apply to each schema in it.

    The tag is a dict, JSON text or one of XGrammar's objects, in the present or the older form.
    """
    allowance, builder = Allowance(limits), Builder(limits)
    lowering = Lowering(builder, allowance, {"extra_keys": extra_keys, "whitespace": whitespace})
    try:
        start = lowering.root(Node(_load(spec, limits), "#", 0, allowance))
    except RecursionError:
        raise LimitError("nesting", "the tag is nested too deeply") from None
    return Composite(builder.finish(start), limits)


def _load(spec: Any, limits: Limits) -> Any:
    if hasattr(spec, "model_dump") and not isinstance(spec, type):
        return spec.model_dump(by_alias=True)
    return load_document(spec, limits, kind="tag")
