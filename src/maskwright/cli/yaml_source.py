"""Reads YAML as the JSON that it stands for, and finds the line of a JSON pointer.

Scalars follow YAML 1.2, as JSON Schema and OpenAPI expect: `no`, `on` and `2024-01-01` are strings,
and `1e3` is a number. PyYAML parses the text, but no library's loader makes the values. PyYAML's
follows 1.1. That of ruamel.yaml makes dates, rounds decimals, takes `1_000` for a number, lets
aliases grow without bound, and in C overflows the stack on deep input.
"""

from __future__ import annotations

import json
import re
from collections.abc import Iterator
from decimal import Decimal
from typing import Any, NamedTuple

import yaml

from ..errors import ConstraintError, LimitError
from ..limits import DEFAULT_LIMITS, check_source_size
from ..slips import place_in, slip_at

# A subschema is two levels below its parent: the keyword, then a name or an index.
_MOST_LEVELS = 2 * DEFAULT_LIMITS.nesting + 2
# Reading a key or value takes about as long as making two rules. An alias is only written out.
_MOST_NODES = DEFAULT_LIMITS.grammar_size // 2
_ALIASED_CHARACTERS_A_NODE = 32
_WORDS = {"": "null", "~": "null"} | {
    spelling: word
    for word in ("null", "true", "false")
    for spelling in (word, word.title(), word.upper())
}
_DECIMAL = re.compile(r"[-+]?(\.[0-9]+|[0-9]+(\.[0-9]*)?)([eE][-+]?[0-9]{1,9})?")
_OTHER_BASE = re.compile(r"0o[0-7]{1,1000}|0x[0-9a-fA-F]{1,1000}")
_NOT_FINITE = re.compile(r"[-+]?\.(inf|Inf|INF)|\.(nan|NaN|NAN)")
_quoted = json.JSONEncoder(ensure_ascii=False).encode
_CLOSINGS = {"[": "]", "{": "}"}
_STRING_TAGS = ("!", "tag:yaml.org,2002:str")


class Node(NamedTuple):
    opening: str
    """A scalar's JSON, or the bracket that opens a collection."""
    line: int
    children: dict[str, Node]
    """By key, or by index written out."""
    size: int
    """About how many characters its JSON has. Aliases can make that far more than the file has."""
    height: int

    @property
    def json(self) -> str:
        parts: list[str] = []
        self._write(parts)
        return "".join(parts)

    def _write(self, parts: list[str]) -> None:
        parts.append(self.opening)
        separator = ""
        for key, child in self.children.items():
            parts.append(f"{separator}{_quoted(key)}:" if self.opening == "{" else separator)
            child._write(parts)
            separator = ","
        parts.append(_CLOSINGS.get(self.opening, ""))

    def line_of(self, pointer: str) -> int:
        """The line of what a JSON pointer names, or else of its nearest ancestor."""
        node = self
        for step in pointer.split("/")[1:]:
            child = node.children.get(step.replace("~1", "/").replace("~0", "~"))
            if child is None:
                break
            node = child
        return node.line


def read_yaml(text: str) -> Node:
    check_source_size(len(text), DEFAULT_LIMITS)
    try:
        return _Reader(text).document()
    except yaml.MarkedYAMLError as error:
        cause = ", ".join(filter(None, [error.context, error.problem]))
        # The parser's own message does not name what cannot be seen.
        at = error.problem_mark.index if error.problem_mark else len(text)
        if text.startswith("\t", at):
            cause += "; use spaces here, not a tab"
        elif (after_key := text.find(":\xa0", 0, at)) >= 0:
            raise ConstraintError(
                str(slip_at(text, after_key + 1)), place_in(text, after_key + 1)
            ) from None
        cause = slip_at(text, at) or cause
        raise ConstraintError(f"this is not YAML: {cause}", _place(error.problem_mark)) from None
    except yaml.reader.ReaderError as error:
        character = chr(error.character)
        line = text.count("\n", 0, text.find(character)) + 1
        raise ConstraintError(
            f"YAML cannot hold {character!r}; escape it", f"line {line}"
        ) from None


class _Reader:
    def __init__(self, text: str) -> None:
        loader = getattr(yaml, "CSafeLoader", yaml.SafeLoader)
        self._events: Iterator[Any] = yaml.parse(text, Loader=loader)
        self._anchors: dict[str, Node] = {}
        self._nodes = 0

    def document(self) -> Node:
        next(self._events)
        if isinstance(next(self._events), yaml.StreamEndEvent):
            raise ConstraintError("the file is empty; for any JSON, write {}", "line 1")
        root = self._node(next(self._events), 0)
        next(self._events)
        if not isinstance(event := next(self._events), yaml.StreamEndEvent):
            raise _error("a second document begins here; keep one schema in a file", event)
        return root

    def _node(self, event: Any, level: int) -> Node:
        _check_level(level, event)
        self._count(1, event)
        if isinstance(event, yaml.AliasEvent):
            return self._alias(event, level)
        _check_tag(event)
        children: dict[str, Node] = {}
        if isinstance(event, yaml.ScalarEvent):
            opening = _scalar(event)
        elif isinstance(event, yaml.SequenceStartEvent):
            opening = "["
            while not isinstance(item := next(self._events), yaml.SequenceEndEvent):
                children[str(len(children))] = self._node(item, level + 1)
        else:
            opening, children = "{", self._members(level + 1)
        size, height = len(opening) + 1, 0
        for key, child in children.items():
            size += child.size + (len(key) if opening == "{" else 0)
            height = max(height, child.height + 1)
        node = Node(opening, event.start_mark.line + 1, children, size, height)
        if event.anchor:
            self._anchors[event.anchor] = node
        return node

    def _alias(self, event: Any, level: int) -> Node:
        if event.anchor not in self._anchors:
            raise _error(f"*{event.anchor} is not defined yet; for recursion, use $ref", event)
        node = self._anchors[event.anchor]
        _check_level(level + node.height, event)
        self._count(node.size // _ALIASED_CHARACTERS_A_NODE, event)
        return node

    def _count(self, nodes: int, event: Any) -> None:
        self._nodes += nodes
        if self._nodes > _MOST_NODES:
            cause = f"the YAML expands to over {_MOST_NODES:,} keys and values; give it as JSON"
            raise LimitError("grammar_size", f"{_place(event.start_mark)}: {cause}")

    def _members(self, level: int) -> dict[str, Node]:
        members: dict[str, Node] = {}
        written = set()
        while not isinstance(key := next(self._events), yaml.MappingEndEvent):
            if not isinstance(key, yaml.ScalarEvent):
                raise _error("a key must be a plain or quoted string", key)
            self._count(1, key)
            if key.tag or key.anchor:
                self._node(key, level)  # Checks the tag, and records the anchor.
            if key.value in written:
                raise _error(f"the key {key.value!r} is repeated; remove one", key)
            written.add(key.value)
            value = self._node(next(self._events), level)
            if key.value != "<<" or not key.implicit[0]:
                members[key.value] = value._replace(line=key.start_mark.line + 1)
                continue
            for merged in value.children.values() if value.opening == "[" else [value]:
                if merged.opening != "{":
                    raise _error("<< takes a mapping, or a list of mappings", key)
                for name, child in merged.children.items():
                    members.setdefault(name, child)
        return members


def _check_level(level: int, event: Any) -> None:
    if level > _MOST_LEVELS:
        raise LimitError("nesting", f"{_place(event.start_mark)}: it is nested too deeply")


def _check_tag(event: Any) -> None:
    is_string = isinstance(event, yaml.ScalarEvent) and event.tag in _STRING_TAGS
    if event.tag is not None and not is_string:
        raise _error(f"the tag {event.tag} is not read; remove it", event)


def _scalar(event: Any) -> str:
    text: str = event.value
    if event.tag is not None or not event.implicit[0]:
        return _quoted(text)
    if _DECIMAL.fullmatch(text):
        return str(Decimal(text))
    if _OTHER_BASE.fullmatch(text):
        return str(int(text, 0))
    if _NOT_FINITE.fullmatch(text):
        raise _error(f"JSON has no number {text}; leave the bound out", event)
    return _WORDS.get(text) or _quoted(text)


def _error(cause: str, event: Any) -> ConstraintError:
    return ConstraintError(cause, _place(event.start_mark))


def _place(mark: Any) -> str:
    return f"line {mark.line + 1}, column {mark.column + 1}"
