"""The caller's arguments, checked."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

from ...errors import UsageError
from ...ir.expr import Expr
from ...ir.source import check_source
from ...limits import DEFAULT_LIMITS, Limits, check_limits
from .drafts import DRAFTS, Draft, draft_name

_MAX_INDENT = 64


class Separators(NamedTuple):
    """What stands for a colon and a comma, and the white space around those and the brackets."""

    colon: Expr
    comma: Expr
    gap: str | Expr


Whitespace = str | int | Expr | Separators
"""An `Expr` is the text of each gap, for servers whose users give a pattern for it."""


class Options(NamedTuple):
    draft: Draft | None
    ordered: bool
    extra_keys: bool
    whitespace: Whitespace
    formats: bool
    resources: Mapping[str, Any]
    strict: bool
    finite_floats: bool
    only_objects: bool
    counts_every_item: bool
    advises_options: bool
    source: str | None
    side_by_side: bool
    limits: Limits


def check_options(
    *,
    draft: str | int | None = None,
    key_order: str = "schema",
    extra_keys: bool = True,
    whitespace: Whitespace = "bounded",
    formats: bool = True,
    resources: Mapping[str, Any] | None = None,
    strict: bool = True,
    source: str | None = None,
    finite_floats: bool = False,
    only_objects: bool = False,
    counts_every_item: bool = False,
    side_by_side: bool = True,
    advises_options: bool = True,
    limits: Limits = DEFAULT_LIMITS,
) -> Options:
    """The options of `json_schema`, and more for other front ends.

    With `finite_floats`, no number overflows a float. With `only_objects`, the whole text is one.
    With `counts_every_item`, an array's counted edges are exactly its items. Without
    `side_by_side`, conditions are multiplied out, and no object has any.
    Without `advises_options`, no error suggests `strict` or `formats`, which the caller lacks.
    """
    chosen = None
    if draft is not None:
        chosen = DRAFTS.get(draft_name(str(draft)) or "")
        if chosen is None:
            raise UsageError(f"draft must be one of {', '.join(map(repr, DRAFTS))}, not {draft!r}")
    if key_order not in ("schema", "any"):
        raise UsageError(f"key_order must be 'schema' or 'any', not {key_order!r}")
    if whitespace not in ("bounded", "compact", "any") and not (
        isinstance(whitespace, Expr | Separators)
        or (type(whitespace) is int and 0 <= whitespace <= _MAX_INDENT)
    ):
        raise UsageError(
            "whitespace must be 'bounded', 'compact', 'any' or an indent "
            f"of 0 to {_MAX_INDENT}, not {whitespace!r}"
        )
    for name, flag in (("extra_keys", extra_keys), ("formats", formats), ("strict", strict)):
        if type(flag) is not bool:
            raise UsageError(f"{name} must be True or False, not {flag!r}")
    if resources is not None and not (
        isinstance(resources, Mapping) and all(isinstance(uri, str) for uri in resources)
    ):
        raise UsageError("resources must be a dict from URIs to schemas")
    ordered = key_order == "schema"
    return Options(
        chosen,
        ordered,
        extra_keys,
        whitespace,
        formats,
        resources or {},
        strict,
        finite_floats,
        only_objects,
        counts_every_item,
        advises_options,
        None if source is None else check_source(source, limits),
        side_by_side,
        check_limits(limits),
    )
