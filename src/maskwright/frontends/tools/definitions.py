"""Reads a list of tools: OpenAI-style definitions, or typed Python functions."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from types import SimpleNamespace
from typing import Annotated, Any, get_type_hints

from ...errors import ConstraintError, UnsupportedError, brief
from ...limits import Limits
from ...stored import Fields
from ..combinators.allowance import Allowance
from ..json_schema import JSON

_NO_PARAMETERS = {"type": "object", "additionalProperties": False}
_OTHER_NAMES = ("input_schema", "inputSchema", "parameters_json_schema", "schema")
"""Where other APIs put the parameters. A tool with one of these does not lack them."""


@dataclass(frozen=True)
class DefinedTool:
    name: str
    parameters: Any
    place: str
    """Where the parameters stand in the list of tools."""
    description: str = ""

    def schema(self, limits: Limits) -> Any:
        return self.parameters

    def load(self, arguments: str, source: str | None, limits: Limits) -> dict[str, Any]:
        return dict(JSON._parse(arguments))

    def stored_fields(self) -> Fields:
        return dict(vars(self))


@dataclass(frozen=True)
class FunctionTool:
    name: str
    function: Callable[..., Any]
    place: str

    @property
    def description(self) -> str:
        """A class would inherit the docstring of its base, such as Pydantic's."""
        return inspect.cleandoc(self.function.__doc__ or "")

    def schema(self, limits: Limits) -> Any:
        from ..python_types.schema import loadable_schema

        return loadable_schema(self._adapter(limits))

    def load(self, arguments: str, source: str | None, limits: Limits) -> dict[str, Any]:
        from ..python_types.placing import load_placed

        return dict(load_placed(self._adapter(limits), arguments, source))

    def stored_fields(self) -> Fields:
        return {"name": self.name, "function": self.function, "place": self.place}

    def _adapter(self, limits: Limits) -> Any:
        from ..python_types.adapter import make_adapter, pydantic_errors

        with pydantic_errors():
            return make_adapter(_arguments_type(self.function), limits)


Tool = DefinedTool | FunctionTool


def tool_from_stored(fields: Fields) -> Tool:
    if "function" in fields:
        return FunctionTool(fields["name"], fields["function"], fields["place"])
    return DefinedTool(**fields)


def read_tools(tools: object, allowance: Allowance) -> dict[str, Tool]:
    if not isinstance(tools, list | tuple) or not tools:
        raise ConstraintError(f"give a list of one or more tools, not {brief(tools)}")
    allowance.expect_schemas(len(tools))
    by_name: dict[str, Tool] = {}
    for index, source in enumerate(tools):
        tool = _read_tool(source, f"#/{index}")
        allowance.read(tool.name)
        if not isinstance(tool.name, str) or not tool.name:
            raise ConstraintError("a tool needs a name", f"#/{index}")
        if by_name.setdefault(tool.name, tool) is not tool:
            raise ConstraintError(f"two tools are named {tool.name!r}; rename one", f"#/{index}")
    return by_name


def _read_tool(source: Any, place: str) -> Tool:
    if callable(source):
        return FunctionTool(getattr(source, "__name__", ""), source, place)
    if not isinstance(source, Mapping):
        raise ConstraintError(f"a tool is a dict or a function, not {brief(source)}", place)
    if source.get("type", "function") != "function":
        raise UnsupportedError(
            f"a tool of type {brief(source['type'])} is not supported; use 'function'", place
        )
    if isinstance(source.get("function"), Mapping):
        source, place = source["function"], f"{place}/function"
    place += "/parameters"
    parameters = source.get("parameters")
    if parameters is None:
        for name in _OTHER_NAMES:
            if name in source:
                raise ConstraintError(f"give the tool's {name} as 'parameters'", place)
        parameters = _NO_PARAMETERS
    must = "a tool's parameters must be the schema of an object"
    if not isinstance(parameters, Mapping):
        raise ConstraintError(f"{must}, not {brief(parameters)}", place)
    if (kind := parameters.get("type")) not in ("object", None):
        raise ConstraintError(f"{must}, but the type is {brief(kind)}; write 'object'", place)
    description = str(source.get("description") or "")
    return DefinedTool(source.get("name", ""), dict(parameters), place, description)


def _arguments_type(function: Callable[..., Any]) -> Any:
    """A TypedDict with a key for each parameter, so that `function(**arguments)` works."""
    from pydantic import ConfigDict
    from pydantic.fields import FieldInfo
    from typing_extensions import NotRequired, TypedDict

    parameters = inspect.signature(function).parameters
    hints = _hints(function, parameters)
    fields: dict[str, Any] = {}
    extra = False
    for name, parameter in parameters.items():
        hint = hints.get(name, Any)
        if parameter.kind is parameter.VAR_KEYWORD:
            # Extra keys take any value, which a typed ** parameter would not want.
            extra = hint is Any
        elif parameter.kind is parameter.POSITIONAL_ONLY:
            raise UnsupportedError(f"{name!r} is positional-only, and a tool is called by keyword")
        elif isinstance(parameter.default, FieldInfo):
            fields[name] = Annotated[hint, parameter.default]
        elif parameter.kind is not parameter.VAR_POSITIONAL:
            fields[name] = hint if parameter.default is parameter.empty else NotRequired[hint]
    make: Any = TypedDict
    arguments = make("Arguments", fields)
    if extra:
        arguments.__pydantic_config__ = ConfigDict(extra="allow")
    return arguments


def _hints(
    function: Callable[..., Any], parameters: Mapping[str, inspect.Parameter]
) -> dict[str, Any]:
    """From the signature, which has a Pydantic model's constraints, and leaves out a return type
    that may be imported only for type checkers."""
    written = {
        name: parameter.annotation
        for name, parameter in parameters.items()
        if parameter.annotation is not parameter.empty
    }
    module = inspect.getmodule(function)
    names = getattr(inspect.unwrap(function), "__globals__", vars(module) if module else {})
    return get_type_hints(SimpleNamespace(__annotations__=written), names, include_extras=True)
