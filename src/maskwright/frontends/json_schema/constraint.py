"""The constraint that a JSON Schema makes."""

from __future__ import annotations

import math
from collections.abc import Mapping
from typing import Any, Final

from ...captures import Span
from ...constraint import Constraint
from ...errors import LimitError, OutputError, UnsatisfiableError, UnsupportedError
from ...ir.program import Program
from ...json_text import load_document, read_json
from ...limits import DEFAULT_LIMITS, Limits
from ...stored import Fields
from .diagnosis import diagnose
from .document import Document, DynamicScopeNeeded, Skipped
from .lowering.lowerer import Lowerer
from .misreads import refuse_typed_wrapper
from .normalizer import Normalizer
from .options import Options, Whitespace, check_options

Schema = dict[str, Any] | bool | str | bytes


class JsonSchema(Constraint, kind="json"):
    """JSON texts that a schema accepts."""

    _has_value = _is_json = True
    _options: Options | None = None
    """They are not stored."""

    def __init__(self, program: Program, lowerer: Lowerer) -> None:
        self._skipped = tuple(lowerer.document.skipped)
        self._source = lowerer.document.source if lowerer.document.has_quotes else None
        self._options = lowerer.options
        try:
            super().__init__(program, lowerer.options.limits, {"schema": lowerer.document.schema})
        except UnsatisfiableError:
            raise diagnose(lowerer) from None
        lowerer.release()

    @property
    def skipped(self) -> list[Skipped]:
        """The keywords that `strict=False` left unenforced, with their pointers and reasons."""
        return list(self._skipped)

    def _like(self, schema: Any, source: str | None) -> JsonSchema:
        """Another schema, or this one with another source, under the same options."""
        assert self._options is not None
        return JsonSchema(*_lower(schema, self._options._replace(source=source)))

    def _value(self, span: Span) -> Any:
        text = span.text
        try:
            return read_json(text, parse_float=_finite)
        except (ValueError, RecursionError) as error:
            raise OutputError(f"the output cannot be loaded as JSON: {error}", text) from None

    def _stored_fields(self) -> Fields:
        own = {"skipped": list(map(list, self._skipped)), "source": self._source}
        return super()._stored_fields() | own

    def _restore(self, fields: Fields) -> None:
        self._skipped = tuple(map(Skipped._make, fields["skipped"]))
        self._source = fields.get("source")


def json_schema(
    schema: Schema,
    *,
    draft: str | int | None = None,
    key_order: str = "schema",
    extra_keys: bool = True,
    whitespace: Whitespace = "bounded",
    formats: bool = True,
    resources: Mapping[str, Schema] | None = None,
    strict: bool = True,
    source: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> JsonSchema:
    """JSON that is valid under the schema, which is a dict, a bool or JSON text.

    - `draft`: "4", "6", "7", "2019-09" or "2020-12", in place of `$schema`.
    - `key_order`: "schema" lets a key come once the required keys listed before it have; or "any".
    - `extra_keys`: False keeps out the keys that an object's schema does not describe.
    - `whitespace`: "bounded", "compact", "any", or an indent as in `json.dumps`.
    - `formats`: False makes `format` an annotation.
    - `resources`: other documents by URI, for `$ref`. Nothing is fetched.
    - `strict`: False skips what cannot be enforced, and lists it in `.skipped`.
    - `source`: the text of which each string with `"x-quote": true` is a piece.
    """
    options = check_options(
        draft=draft,
        key_order=key_order,
        extra_keys=extra_keys,
        whitespace=whitespace,
        formats=formats,
        resources=resources,
        strict=strict,
        source=source,
        limits=limits,
    )
    return JsonSchema(*_lower(schema, options))


def lower_schema(schema: Schema, **options: Any) -> tuple[Program, int]:
    """For other front ends: the grammar, and what is left of `Limits.grammar_size`.

    The options are those of `check_options`.
    """
    program, lowerer = _lower(schema, check_options(**options))
    rules_left = lowerer.document.rules_left
    lowerer.release()
    return program, rules_left


def why_unsatisfiable(schema: Schema, **options: Any) -> UnsatisfiableError | None:
    """For other front ends: the part of a schema that no value fits, if there is one."""
    try:
        JsonSchema(*_lower(schema, check_options(**options)))
    except UnsatisfiableError as error:
        return error
    return None


def _lower(source: Schema, options: Options, dynamic: bool = False) -> tuple[Program, Lowerer]:
    try:
        source = load_document(source, options.limits)
        refuse_typed_wrapper(source)
        document = Document(source, options, dynamic=dynamic)
        lowerer = Lowerer(Normalizer(document))
        try:
            program = lowerer.builder.finish(lowerer.lower(document.root))
        except (LimitError, UnsupportedError, RecursionError):
            if not lowerer.normalizer.conditions.are_used:
                raise
            # Conditions that share many keys can be harder to take apart than to multiply out.
            return _lower(source, options._replace(side_by_side=False), dynamic)
    except DynamicScopeNeeded:
        return _lower(source, options, dynamic=True)
    except RecursionError:
        raise LimitError("nesting", "the schema is nested too deeply for Python's stack") from None
    document.misreads.warn()
    return program, lowerer


def _finite(spelling: str) -> float:
    value = float(spelling)
    if math.isinf(value):
        raise ValueError(f"{spelling[:40]} is too large for a float; give the number bounds")
    return value


JSON: Final = json_schema({})
"""Any JSON value."""
