"""XGrammar's structural tags, in which vLLM and SGLang describe tool calls."""

from __future__ import annotations

import json
from collections.abc import Mapping
from typing import Any

from ...constraint import Constraint
from ...errors import ConstraintError, LimitError
from ...ir.program import Builder
from ...json_text import read_json
from ...limits import DEFAULT_LIMITS, Limits, check_source_size
from ..combinators.allowance import Allowance
from ..combinators.composite import Composite
from ..json_schema.options import _lossless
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
    if not isinstance(spec, str):
        dump = getattr(spec, "model_dump", None)
        return spec if dump is None or isinstance(spec, type) else dump(by_alias=True)
    check_source_size(len(spec), limits)
    try:
        return read_json(spec.removeprefix("\ufeff"), parse_float=_lossless)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise ConstraintError(f"the tag is not JSON: {error.msg}", place) from None
    except (ValueError, ArithmeticError) as error:
        raise ConstraintError(f"the tag cannot be read: {error}") from None
