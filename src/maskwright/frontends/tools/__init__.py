"""Tool calls, written as the model was trained to write them."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import asdict
from typing import Any

from ...constraint import Constraint
from ...doubts import without_doubts
from ...errors import ConstraintError, brief
from ...limits import DEFAULT_LIMITS, Limits
from ...stored import Fields
from ..awaiting import Awaiting
from ..combinators.allowance import Allowance
from .calls import Request, make_calls
from .calls import ToolCall as ToolCall
from .definitions import Tool, read_tools, tool_from_stored
from .families import FAMILIES, check_format
from .learning import format_of


def tool_calls(
    tools: Sequence[Mapping[str, Any] | Callable[..., Any]],
    *,
    format: str = "hermes",
    template: str | None = None,
    tool_choice: str | Mapping[str, Any] | None = "auto",
    parallel: bool = True,
    key_order: str = "schema",
    extra_keys: bool = True,
    whitespace: str | int = "bounded",
    source: str | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Constraint:
    """Calls of the tools. The value is a list of `ToolCall`, or the text if there is no call.

    `format` names a family of models. `template` is a chat template to learn the format from, and
    `format="auto"` learns it from that of the model.

    `tool_choice` is "auto", "required", "none", or a tool, by its name or as OpenAI gives it. A
    tool that is named is called once. The options from `key_order` on are those of `json_schema`.
    """
    check_format(format, template)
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

    free = tool_choice in ("auto", "none")
    request = Request(by_name, free, parallel, key_order, extra_keys, whitespace, source)
    if template is not None:
        return make_calls(request, format_of(template), allowance)
    if format != "auto":
        return make_calls(request, FAMILIES[format], allowance)
    # A fault in a schema is told now, whatever the format will be.
    make_calls(request, FAMILIES["hermes"], allowance)
    return _AwaitingCalls(request, limits)


class _AwaitingCalls(Awaiting, kind="awaiting_tool_calls"):
    def __init__(self, request: Request, limits: Limits) -> None:
        self._request = request
        super().__init__(limits)

    def _make(self, template: str) -> Constraint:
        form = format_of(template)
        with without_doubts():
            return make_calls(self._request, form, Allowance(self._limits))

    def _stored_fields(self) -> Fields:
        tools = [tool.stored_fields() for tool in self._request.tools.values()]
        request = self._request._asdict() | {"tools": tools}
        return {"request": request, "limits": asdict(self._limits)}

    @classmethod
    def _from_stored(cls, fields: Fields) -> Constraint:
        tools = {tool.name: tool for tool in map(tool_from_stored, fields["request"]["tools"])}
        return cls(Request(**fields["request"] | {"tools": tools}), Limits(**fields["limits"]))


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
