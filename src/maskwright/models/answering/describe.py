"""Tells the model what its output is to be. Otherwise it sees the prompt alone."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

from ...constraint import Constraint
from ..options import Options
from ..prompts import Prompt
from .conversation import Conversation
from .schema_words import SchemaWords


def described(
    prompt: Prompt, constraint: Constraint | None, conversation: Conversation, options: Options
) -> tuple[Prompt, Options]:
    """Tools go through the chat template if it takes them, as the model was trained."""
    variables = options.template_options or {}
    if (tools := _tools(constraint)) and conversation.takes_tools():
        listed = [{"type": "function", "function": tool} for tool in tools]
        return prompt, replace(options, template_options={"tools": listed, **variables})
    words = description(constraint)
    return conversation.instructed(prompt, words) if words else prompt, options


def description(constraint: Constraint | None) -> str:
    """Empty where there is nothing to say."""
    match {} if constraint is None else constraint._outline():
        case {"schema": schema}:
            return _schema_description(schema)
        case {"labels": labels}:
            return "Answer with one of these:\n" + "\n".join(f"- {label}" for label in labels)
        case {"pattern": pattern}:
            return f"Answer with a text that matches this regular expression: {pattern}"
        case {"quote": _}:
            return "Answer with an exact quote from the text."
        case {"tools": [_, *_] as tools, **manner}:
            return _tools_description(tools, **manner)
        case {"answer": answer}:
            return description(answer)
        case {"options": options}:
            return "\n\nOr: ".join(filter(None, map(description, options)))
        case {"parts": parts}:
            return "\n\nThen: ".join(filter(None, map(description, parts)))
    return ""


def _tools(constraint: Constraint | None) -> list[dict[str, Any]]:
    match {} if constraint is None else constraint._outline():
        case {"tools": tools}:
            return list(tools)
        case {"answer": answer}:
            return _tools(answer)
    return []


def _schema_description(schema: Any) -> str:
    words = SchemaWords(schema)
    if lines := words.lines(schema):
        heading = "Answer with a JSON object that has these fields."
    else:
        heading = f"Answer with JSON: {words.kind(schema)}"
    return "\n".join(filter(None, [heading, words.description(schema), *lines]))


def _tools_description(tools: list[dict[str, Any]], call: str = "", may_talk: bool = False) -> str:
    orders = f"Call one of these functions{', if one is of use' if may_talk else ''}."
    sections = [f"{orders} Write a call as:\n{call}" if call else orders]
    for tool in tools:
        heading = f"{tool['name']}: {tool['description']}".removesuffix(": ")
        lines = SchemaWords(tool["parameters"]).lines(tool["parameters"])
        sections.append("\n".join([heading, *lines]))
    return "\n\n".join(sections)
