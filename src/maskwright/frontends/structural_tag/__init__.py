"""XGrammar's structural tags, in which vLLM and SGLang describe tool calls."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from typing import Any

from ...constraint import Constraint
from ...errors import LimitError
from ...ir.program import Builder, Program
from ...json_text import load_document
from ...limits import DEFAULT_LIMITS, Limits
from ..combinators.allowance import Allowance
from ..combinators.composite import Composite
from .lowering import CONTENT, Lowering
from .node import Node


def structural_tag(
    spec: Mapping[str, Any] | str,
    *,
    extra_keys: bool = True,
    whitespace: str | int = "bounded",
    control_tokens: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Constraint:
    """The texts that a structural tag describes.

    The tag is a dict, JSON text or one of XGrammar's objects, in the present or the older form.
    `extra_keys` and `whitespace` apply to each schema in it. With `control_tokens`, all its free
    text takes control tokens, as the tags that vLLM and SGLang write expect.
    """
    options = {"extra_keys": extra_keys, "whitespace": whitespace}
    return _lower(spec, limits, options, bool(control_tokens))


def framed(content: Constraint, frame: Callable[[dict[str, str]], Any]) -> Constraint:
    """The tag that `frame` builds around a node, with `content` in that node's place."""
    return _lower(frame(dict(CONTENT)), content._limits, {}, content=content._program)


def _lower(
    spec: Any,
    limits: Limits,
    json_options: Mapping[str, Any],
    control_tokens: bool = False,
    content: Program | None = None,
) -> Constraint:
    allowance, builder = Allowance(limits), Builder(limits)
    lowering = Lowering(builder, allowance, json_options, control_tokens, content)
    try:
        start = lowering.root(Node(_load(spec, limits), "#", 0, allowance))
    except RecursionError:
        raise LimitError("nesting", "the tag is nested too deeply") from None
    return Composite(builder.finish(start), limits)


def _load(spec: Any, limits: Limits) -> Any:
    if hasattr(spec, "model_dump") and not isinstance(spec, type):
        return spec.model_dump(by_alias=True)
    return load_document(spec, limits, kind="tag")
