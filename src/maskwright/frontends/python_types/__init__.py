"""Python types as constraints: the text is JSON that Pydantic loads into an instance."""

from __future__ import annotations

from collections.abc import Mapping
from functools import cached_property
from typing import TYPE_CHECKING, Any

from ...captures import Span
from ...constraint import Constraint
from ...doubts import without_doubts
from ...errors import OutputError
from ...limits import DEFAULT_LIMITS, Limits
from ...stored import Fields
from ..json_schema.constraint import JsonSchema, _lower
from ..json_schema.options import check_options

if TYPE_CHECKING:
    from pydantic import TypeAdapter


class TypeConstraint(JsonSchema, kind="type"):
    _annotation: Any

    @cached_property
    def _adapter(self) -> TypeAdapter[Any]:
        from .adapter import make_adapter

        return make_adapter(self._annotation, self._limits)

    def _value(self, span: Span) -> Any:
        return self._parse_at(span.text, {})

    def _parse_at(self, text: str, starts: Mapping[str, int]) -> Any:
        """The value of a valid text, with its quotes placed as by `load_placed`."""
        from .placing import load_placed

        try:
            return load_placed(self._adapter, text, self._source, starts)
        # Pydantic wraps only some of the exceptions that a custom validator may raise.
        except Exception as error:
            raise OutputError(f"the type rejects the output {text!r}: {error}", text) from error

    def _stored_fields(self) -> Fields:
        return super()._stored_fields() | {"annotation": self._annotation}

    def _restore(self, fields: Fields) -> None:
        super()._restore(fields)
        self._annotation = fields["annotation"]


def from_type(
    annotation: Any,
    *,
    key_order: str = "schema",
    extra_keys: bool = True,
    whitespace: str | int = "bounded",
    formats: bool = True,
    resources: Mapping[str, Any] | None = None,
    strict: bool = True,
    source: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> JsonSchema:
    """JSON that Pydantic loads as this type. The options are those of `json_schema`.

    Each `Quote` in the type is a piece of `source`.
    """
    from .adapter import make_adapter
    from .schema import loadable_schema

    options = check_options(
        key_order=key_order,
        extra_keys=extra_keys,
        whitespace=whitespace,
        formats=formats,
        resources=resources,
        strict=strict,
        source=source,
        finite_floats=True,
        limits=limits,
    )
    adapter = make_adapter(annotation, limits)
    schema = loadable_schema(adapter)
    with without_doubts():
        constraint = TypeConstraint(*_lower(schema, options))
    constraint._annotation = annotation
    constraint._adapter = adapter
    return constraint


def as_constraint(output: Any) -> Constraint:
    return output if isinstance(output, Constraint) else from_type(output)
