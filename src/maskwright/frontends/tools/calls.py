"""The constraint that tools and a format make, and how its texts are read."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...captures import Span
from ...captures.spelled import as_json
from ...constraint import Constraint
from ...doubts import without_doubts
from ...errors import OutputError, UnsatisfiableError
from ...ir.nodes import Symbol
from ...ir.program import Builder, Program
from ...limits import Limits
from ...stored import Fields
from ..combinators.allowance import Allowance
from ..combinators.composite import Composite, errors_within
from ..json_schema.constraint import why_unsatisfiable
from .arguments import respell_arguments
from .definitions import FunctionTool, Tool, tool_from_stored
from .formats import Format
from .grammar import lower_calls


@dataclass(frozen=True)
class ToolCall:
    """One call that the model asked for under `tool_calls`. Running it is up to you."""

    name: str
    """The tool's name."""
    arguments: dict[str, Any]
    """By parameter. For a Python function, they are values of its parameters' types."""
    id: str | None = None
    """The call's id, in formats where the model writes one."""


class Request(NamedTuple):
    """All that `tool_calls` was asked for, but the format."""

    tools: Mapping[str, Tool]
    may_talk: bool
    parallel: bool
    key_order: str = "schema"
    extra_keys: bool = True
    whitespace: str | int = "bounded"
    source: str | None = None


def make_calls(request: Request, form: Format, allowance: Allowance) -> Constraint:
    builder = Builder(allowance.limits)
    arguments = {}
    for name, tool in request.tools.items():
        with _errors_of(tool):
            program = allowance.schema(tool.schema(allowance.limits), **_options(request, form))
            if form.notation is None:
                arguments[name] = builder.embed(program)
            else:
                is_sorted = form.sorts_keys and request.key_order == "schema"
                order = "sorted" if is_sorted else request.key_order
                arguments[name] = respell_arguments(
                    builder, allowance, program, form.notation, key_order=order
                )
    start = lower_calls(builder, form, arguments, free=request.may_talk, parallel=request.parallel)
    return _ToolCalls(builder.finish(start), allowance.limits, request, form, arguments)


def _options(request: Request, form: Format) -> dict[str, Any]:
    frees_order = form.sorts_keys and request.key_order == "schema"
    return {
        # A number that overflows could only be returned as an error.
        "finite_floats": True,
        "only_objects": True,
        # Respelling tells items from punctuation by that.
        "counts_every_item": form.notation is not None,
        # Only JSON's own objects can track conditions.
        "side_by_side": form.notation is None,
        "key_order": "any" if frees_order else request.key_order,
        "extra_keys": request.extra_keys,
        "whitespace": request.whitespace,
        "source": request.source,
    }


@contextmanager
def _errors_of(tool: Tool) -> Iterator[None]:
    is_typed = isinstance(tool, FunctionTool)
    with errors_within(tool.place), without_doubts() if is_typed else nullcontext():
        yield


class _ToolCalls(Composite, kind="tool_calls"):
    _has_value = True

    def __init__(
        self,
        program: Program,
        limits: Limits,
        request: Request,
        form: Format,
        arguments: Mapping[str, Symbol],
    ) -> None:
        self._tools = request.tools
        self._source = request.source
        try:
            super().__init__(program, limits)
        except UnsatisfiableError:
            self._check_callable(request, form, arguments)
            raise
        self._check_callable(request, form, arguments)
        self._made_of = {"call": form.sample_call(), "may_talk": request.may_talk}

    def _value(self, span: Span) -> list[ToolCall] | str:
        calls = [self._read_call(call, span) for call in span.children if call.name == "call"]
        # A child that is no call is the text, without what the format puts around it.
        return calls or (span.children or [span])[0].text

    def _read_call(self, call: Span, output: Span) -> ToolCall:
        parts = {part.name: part for part in call.children}
        name, arguments = str(parts["name"].label), as_json(parts["arguments"])
        try:
            loaded = self._tools[name].load(arguments, self._source, self._limits)
        # A custom validator may raise anything.
        except Exception as error:
            raise OutputError(f"{name} rejects {arguments}: {error}", output.text) from error
        return ToolCall(name, loaded, parts["id"].text if "id" in parts else None)

    def _outline(self) -> Fields:
        tools = [
            {"name": name, "description": tool.description, "parameters": tool.schema(self._limits)}
            for name, tool in self._tools.items()
        ]
        return super()._outline() | {"tools": tools}

    def _stored_fields(self) -> Fields:
        tools = [tool.stored_fields() for tool in self._tools.values()]
        return super()._stored_fields() | {"tools": tools, "source": self._source}

    def _restore(self, fields: Fields) -> None:
        super()._restore(fields)
        self._tools = {tool.name: tool for tool in map(tool_from_stored, fields["tools"])}
        self._source = fields.get("source")

    def _check_callable(
        self, request: Request, form: Format, arguments: Mapping[str, Symbol]
    ) -> None:
        for name, tool in self._tools.items():
            if self._grammar.is_productive(arguments[name]):
                continue
            options = _options(request, form) | {"advises_options": False, "limits": self._limits}
            with without_doubts():
                cause = why_unsatisfiable(tool.schema(self._limits), **options)
            if cause is None:
                cause = UnsatisfiableError("this format cannot write any of them; name another")
            with errors_within(tool.place):
                raise UnsatisfiableError(
                    f"no arguments satisfy the tool {name!r}: {cause.cause}", cause.place
                )
