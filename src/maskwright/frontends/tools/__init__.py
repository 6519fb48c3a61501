"""Tool calls, written as the model was trained to write them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from typing import Any

from ...captures import Span
from ...constraint import Constraint
from ...doubts import without_doubts
from ...errors import ConstraintError, OutputError, UnsatisfiableError, brief
from ...ir.nodes import Symbol
from ...ir.program import Builder, Program
from ...limits import DEFAULT_LIMITS, Limits
from ...stored import Fields
from ..combinators.allowance import Allowance
from ..combinators.composite import Composite, errors_within
from .definitions import FunctionTool, Tool, read_tools, tool_from_stored
from .formats import FORMATS
from .grammar import lower_calls


@dataclass(frozen=True)
class ToolCall:
    """For a Python function, `arguments` holds values of its parameters' types."""

    name: str
    arguments: dict[str, Any]
    id: str | None = None


def tool_calls(
    tools: Sequence[Mapping[str, Any] | Callable[..., Any]],
    *,
    format: str = "hermes",
    tool_choice: str | Mapping[str, Any] | None = "auto",
    parallel: bool = True,
    key_order: str = "schema",
    extra_keys: bool = True,
    whitespace: str | int = "bounded",
    source: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Constraint:
    """Calls of the tools. The value is a list of `ToolCall`, or the text if there is no call.

    `tool_choice` is "auto", "required", "none", or a tool, by its name or as OpenAI gives it. A
    tool that is named is called once. The options from `key_order` on are those of `json_schema`.
    """
    if not isinstance(format, str) or format not in FORMATS:
        raise ConstraintError(f"format must be one of {', '.join(FORMATS)}, not {brief(format)}")
    if not isinstance(parallel, bool):
        raise ConstraintError(f"parallel must be True or False, not {brief(parallel)}")
    allowance = Allowance(limits)
    by_name = read_tools(tools, allowance)
    if tool_choice is None:
        tool_choice = "auto"
    elif isinstance(tool_choice, Mapping) and tool_choice.get("type") == "allowed_tools":
        tool_choice, by_name = _allowed_tools(tool_choice, by_name)
    if tool_choice == "none":
        by_name = {}
    elif tool_choice not in ("auto", "required"):
        tool = _named_tool(tool_choice, by_name)
        by_name, parallel = {tool.name: tool}, False

    builder = Builder(limits)
    arguments = {}
    for name, tool in by_name.items():
        is_typed = isinstance(tool, FunctionTool)
        with errors_within(tool.place), without_doubts() if is_typed else nullcontext():
            program = allowance.schema(
                tool.schema(limits),
                finite_floats=is_typed,
                only_objects=True,
                key_order=key_order,
                extra_keys=extra_keys,
                whitespace=whitespace,
                source=source,
            )
        arguments[name] = builder.embed(program)
    free = tool_choice in ("auto", "none")
    start = lower_calls(builder, FORMATS[format], arguments, free=free, parallel=parallel)
    constraint = _ToolCalls(builder.finish(start), limits, by_name, arguments)
    constraint._source = source
    constraint._made_of = {"call": FORMATS[format].sample_call(), "may_talk": free}
    constraint._check_callable()
    return constraint


class _ToolCalls(Composite, kind="tool_calls"):
    _has_value = True
    _source: str | None = None
    _arguments: Mapping[str, Symbol] = {}
    """Only to name the tool that makes a new constraint unsatisfiable."""

    def __init__(
        self,
        program: Program,
        limits: Limits,
        tools: Mapping[str, Tool],
        arguments: Mapping[str, Symbol],
    ) -> None:
        self._tools = tools
        self._arguments = arguments
        super().__init__(program, limits)

    def _value(self, span: Span) -> list[ToolCall] | str:
        return [self._read_call(call, span) for call in span.children] or span.text

    def _read_call(self, call: Span, output: Span) -> ToolCall:
        parts = {part.name: part for part in call.children}
        name, arguments = str(parts["name"].label), parts["arguments"].text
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

    def _unsatisfiable(self) -> UnsatisfiableError:
        self._check_callable()
        return super()._unsatisfiable()

    def _check_callable(self) -> None:
        for name, symbol in self._arguments.items():
            if not self._grammar.is_productive(symbol):
                raise UnsatisfiableError(
                    f"no arguments satisfy the tool {name!r}; mend its schema or leave it out",
                    self._tools[name].place,
                )


def _allowed_tools(
    tool_choice: Mapping[str, Any], tools: Mapping[str, Tool]
) -> tuple[str, dict[str, Tool]]:
    """Chat completions nest the mode and the list; the Responses API does not."""
    match tool_choice.get("allowed_tools", tool_choice):
        case {"mode": "auto" | "required" as mode, "tools": [_, *_] as listed}:
            allowed = [_named_tool(choice, tools) for choice in listed]
            return mode, {tool.name: tool for tool in allowed}
    raise ConstraintError("allowed_tools needs a 'mode', auto or required, and a list of 'tools'")


def _named_tool(tool_choice: Any, tools: Mapping[str, Tool]) -> Tool:
    name = tool_choice
    if isinstance(name, Mapping):
        named = name.get("function", name)
        name = named.get("name") if isinstance(named, Mapping) else None
    if not isinstance(name, str) or name not in tools:
        raise ConstraintError(
            "tool_choice must be 'auto', 'required', 'none' or one of "
            f"{brief(list(tools))}, not {brief(tool_choice)}"
        )
    return tools[name]
