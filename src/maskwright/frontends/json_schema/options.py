"""The caller's arguments, checked."""

from __future__ import annotations

import json
from collections.abc import Mapping
from decimal import Decimal
from typing import Any, NamedTuple

from ...errors import ConstraintError, UsageError
from ...ir.expr import Expr
from ...json_text import read_json
from ...limits import DEFAULT_LIMITS, Limits, check_limits, check_source_size
from .drafts import DRAFTS, Draft, draft_name

_MAX_INDENT = 64

Whitespace = str | int | Expr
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
    finite_floats: bool = False,
    only_objects: bool = False,
    counts_every_item: bool = False,
    limits: Limits = DEFAULT_LIMITS,
) -> Options:
    """The options of `json_schema`, and three for other front ends.

    With `finite_floats`, no number overflows a float. With `only_objects`, the whole text is one.
    With `counts_every_item`, an array's counted edges are exactly its items.
    """
    chosen = None
    if draft is not None:
        chosen = DRAFTS.get(draft_name(str(draft)) or "")
        if chosen is None:
            raise UsageError(f"draft must be one of {', '.join(map(repr, DRAFTS))}, not {draft!r}")
    if key_order not in ("schema", "any"):
        raise UsageError(f"key_order must be 'schema' or 'any', not {key_order!r}")
    if whitespace not in ("bounded", "compact", "any") and not (
        isinstance(whitespace, Expr) or (type(whitespace) is int and 0 <= whitespace <= _MAX_INDENT)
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
        check_limits(limits),
    )


def load_document(source: Any, limits: Limits, uri: str = "") -> Any:
    """The schema itself, parsed first if it is JSON text."""
    if not isinstance(source, str | bytes):
        return source
    check_source_size(len(source), limits)
    try:
        text = source if isinstance(source, str) else source.decode()
        return read_json(text.removeprefix("\ufeff"), parse_float=_lossless)
    except json.JSONDecodeError as error:
        place = f"{uri} line {error.lineno}, column {error.colno}".lstrip()
        raise ConstraintError(f"the schema is not JSON: {error.msg}", place) from None
    except (ValueError, ArithmeticError) as error:
        raise ConstraintError(f"the schema cannot be read: {error}", uri or None) from None


def _lossless(spelling: str) -> float | Decimal:
    exact, rounded = Decimal(spelling), float(spelling)
    return rounded if Decimal(repr(rounded)) == exact else exact
