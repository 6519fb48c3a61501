"""Makes the constraint that the flags ask for, and names the file and line of a mistake in it."""

from __future__ import annotations

import warnings
from argparse import Namespace
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from ..constraint import Constraint
from ..errors import ConstraintError, LimitError, MaskwrightError, UsageError
from ..frontends.choice import choice
from ..frontends.gbnf import gbnf
from ..frontends.json_schema import json_schema
from ..frontends.lark import lark
from ..frontends.regex import regex
from .files import read_source

# Each option's flag.
_SCHEMA_FLAGS = {
    "draft": "--draft",
    "key_order": "--key-order",
    "whitespace": "--whitespace",
    "extra_keys": "--no-extra-keys",
    "formats": "--no-formats",
    "strict": "--no-strict",
    "resources": "--resource",
}
_LARK_FLAGS = {"separate_words": "--separate-words", "import_from": "--import-from"}
_GRAMMAR_FLAGS = {"start": "--start"}


def constraint_of(arguments: Namespace) -> Constraint | None:
    is_json = arguments.json or arguments.schema is not None
    suffix = None if arguments.grammar is None else Path(arguments.grammar).suffix.lower()
    schema_options = _given(arguments, _SCHEMA_FLAGS, is_json, "--schema or --json")
    grammar_options = _given(arguments, _GRAMMAR_FLAGS, suffix is not None, "--grammar")
    grammar_options |= _given(arguments, _LARK_FLAGS, suffix == ".lark", "a .lark grammar")
    if arguments.json:
        return json_schema({}, **schema_options)
    if arguments.schema is not None:
        return _schema(arguments.schema, schema_options)
    if arguments.regex is not None:
        with _naming("--regex"):
            return regex(arguments.regex)
    if arguments.choice is not None:
        return choice(arguments.choice)
    if suffix is None:
        return None
    if suffix not in (".lark", ".gbnf"):
        raise UsageError(f"{arguments.grammar}: a grammar's name must end in .lark or .gbnf")
    text = read_source(arguments.grammar)
    with _naming(arguments.grammar):
        return (lark if suffix == ".lark" else gbnf)(text, **grammar_options)


def _given(arguments: Namespace, flags: dict[str, str], fit: bool, owner: str) -> dict[str, Any]:
    options = {name: getattr(arguments, name) for name in flags if name in arguments}
    if options and not fit:
        raise UsageError(f"{flags[next(iter(options))]} goes with {owner}")
    return options


def _schema(name: str, options: dict[str, Any]) -> Constraint:
    if "resources" in options:
        options["resources"] = {uri: _resource(file) for uri, file in options["resources"]}
    source = read_source(name)
    with _naming(name, source):
        constraint = json_schema(_as_json(name, source), **options)
    for keyword, pointer, reason in constraint.skipped:
        warnings.warn(f"{name}: {pointer}: {keyword} is not enforced: {reason}", stacklevel=1)
    return constraint


def _resource(name: str) -> str:
    source = read_source(name)
    with _naming(name):
        return _as_json(name, source)


def _as_json(name: str, source: str) -> str:
    if Path(name).suffix.lower() not in (".yaml", ".yml"):
        return source
    from .yaml_source import read_yaml

    return read_yaml(source).json


@contextmanager
def _naming(name: str, schema_source: str | None = None) -> Iterator[None]:
    try:
        yield
    except ConstraintError as error:
        line = _line_of(error.place or "", schema_source)
        raise ConstraintError(str(error), f"{name}: line {line}" if line else name) from error
    except LimitError as error:
        raise ConstraintError(f"{error.cause} (the limit {error.limit})", name) from error


def _line_of(place: str, schema_source: str | None) -> int | None:
    """Where a JSON pointer points in the schema's file."""
    if not place.startswith("#") or schema_source is None:
        return None
    from .yaml_source import read_yaml

    try:
        # JSON is YAML, but for tabs between its words.
        return read_yaml(schema_source.replace("\t", " ")).line_of(place)
    except MaskwrightError:
        return None
