"""Turns the attributes of a version-1 constraint into the kind and fields of version 2."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

from ...ir.nodes import EPSILON, Capture, LexemeUse, Literals, Marker, Rule, Symbol, renumbered
from ...ir.program import Program
from .. import Fields, load
from ..programs import program_to_data
from .program import upgrade_program


def become(blank: object, kind: str, fields: Fields) -> None:
    """Pickle has already made an object of the old class, and others may refer to it."""
    loaded = load(2, kind, fields)
    blank.__class__ = type(loaded)
    vars(blank).update(vars(loaded))


def upgrade_constraint(state: Mapping[str, Any]) -> tuple[str, Fields]:
    fields: Fields = {"limits": asdict(state["_limits"])}
    # These are built again from their parts, which gives them their captures.
    if "_parts" in state:
        return "sequence", fields | {"parts": state["_parts"]}
    if "_options" in state:
        return "one_of", fields | {"options": state["_options"]}
    if "_answer" in state:
        names = "answer", "start", "end", "max_tokens", "opened"
        return "reasoning", fields | {name: state[f"_{name}"] for name in names}

    program = upgrade_program(state["_program"])
    if "_tools" in state:
        program = _capture_calls(program, state["_arguments"])
    fields["program"] = program_to_data(program)
    if "_depth" in state:
        fields["depth"] = state["_depth"]
        if "_tools" not in state:
            return "composite", fields
        return "tool_calls", fields | {"tools": list(map(vars, state["_tools"].values()))}
    if "_skipped" not in state:
        return "text", fields
    fields["skipped"] = list(map(list, state["_skipped"]))
    if "_annotation" in state:
        return "type", fields | {"annotation": state["_annotation"]}
    return "json", fields


def _capture_calls(program: Program, arguments: Mapping[str, Symbol]) -> Program:
    """Adds captures to the rules that version 1 wrote for tool calls, in this order:

        tool:  NAME middle ARGUMENTS          one for each tool
        tools: tool | tool...                 unless there is only one
        call:  markers... tools [id] markers...

    An id, which may come earlier, is the only lexeme that follows a marker in a rule of three.
    """
    if not arguments:
        return program
    nodes = list(program.nodes)
    rules = {symbol: node for symbol, node in enumerate(nodes) if type(node) is Rule}
    triples = {symbol: rule for symbol, rule in rules.items() if len(rule.edges) == 3}

    def capture(rule: Symbol, at: int, name: str, label: str | None, is_json: bool) -> None:
        edges = list(rules[rule].edges)
        nodes.append(Capture(name, edges[at].symbol, label, is_json))
        edges[at] = edges[at]._replace(symbol=len(nodes) - 1)
        nodes[rule] = rules[rule] = rules[rule]._replace(edges=edges)

    def holder(part: Symbol) -> Symbol:
        return next(
            at for at, rule in rules.items() if part in (edge.symbol for edge in rule.edges)
        )

    # A schema's own rules come first, so the last to name its start is the tool's.
    by_arguments = {rule.edges[2].symbol: symbol for symbol, rule in triples.items()}
    tools = {name: by_arguments[start] for name, start in arguments.items()}
    call = holder(max(tools.values()))
    if len(tools) > 1:
        call = holder(call)
    for symbol, rule in triples.items():
        before, body, _ = (type(program.nodes[edge.symbol]) for edge in rule.edges)
        if (before, body) == (Marker, LexemeUse):
            capture(symbol, 1, "id", None, False)
    for name, tool in tools.items():
        is_quoted = nodes[rules[tool].edges[0].symbol] != Literals([name.encode()])
        capture(tool, 0, "name", name, is_quoted)
        capture(tool, 2, "arguments", None, True)
    symbols = [*range(len(nodes)), EPSILON]
    symbols[call] = len(nodes)
    nodes[call + 1 :] = [renumbered(node, symbols) for node in nodes[call + 1 :]]
    return Program([*nodes, Capture("call", call)], program.start)
