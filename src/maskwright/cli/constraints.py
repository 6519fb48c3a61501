"""Makes the constraint that the flags ask for, and names the file and line of a mistake in it."""

from __future__ import annotations

import json
import re
import warnings
from argparse import Namespace
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ..constraint import Constraint
from ..doubts import rewording_doubts
from ..errors import ConstraintError, LimitError, MaskwrightError, UsageError
from ..frontends.choice import choice
from ..frontends.gbnf import gbnf
from ..frontends.json_schema import json_schema
from ..frontends.json_schema.quotes import NO_SOURCE
from ..frontends.lark import lark
from ..frontends.regex import regex
from ..grammars import python, sql
from .files import read_source

# To check a schema with quotes before there is a text to take them from.
ANY_SOURCE = "any text " * 1000
_NO_SOURCE = (
    "a quote needs the text that it is taken from; add --extract to take it from the prompt or, "
    'for check, give the root of the schema "x-source": text'
)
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
_LARK_FLAGS = {
    "separate_words": "--separate-words",
    "indenter": "--indenter",
    "import_from": "--import-from",
}
_GRAMMAR_FLAGS = {"start": "--start"}
_SQL_FLAGS = {"values": "--values"}
_SURROGATE_PAIR = re.compile(r"\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}", re.IGNORECASE | re.ASCII)


def constraint_of(
    arguments: Namespace, source: str | None = None, read: Callable[[str], str] = read_source
) -> Constraint | None:
    """A schema's quotes are pieces of `source`."""
    is_json = arguments.json or arguments.schema is not None
    suffix = None if arguments.grammar is None else Path(arguments.grammar).suffix.lower()
    schema_options = _given(arguments, _SCHEMA_FLAGS, is_json, "--schema or --json")
    grammar_options = _given(arguments, _GRAMMAR_FLAGS, suffix is not None, "--grammar")
    grammar_options |= _given(arguments, _LARK_FLAGS, suffix == ".lark", "a .lark grammar")
    sql_options = _given(arguments, _SQL_FLAGS, arguments.sqlite is not None, "--sqlite")
    if arguments.json:
        return json_schema({}, **schema_options)
    if arguments.schema is not None:
        return _schema(arguments.schema, {**schema_options, "source": source}, read)
    if arguments.regex is not None:
        with _naming("--regex"):
            return regex(arguments.regex)
    if arguments.choice is not None:
        return choice(arguments.choice)
    if arguments.python:
        return python()
    if arguments.sqlite is not None:
        return _query(arguments.sqlite, sql_options.get("values", []))
    if suffix is None:
        return None
    if suffix not in (".lark", ".gbnf", ".ebnf"):
        raise UsageError(f"{arguments.grammar}: a grammar's name must end in .lark, .gbnf or .ebnf")
    text = read(arguments.grammar)
    if "indenter" in grammar_options:
        grammar_options["indenter"] = _indenter(arguments.indenter)
    with _naming(arguments.grammar):
        return (lark if suffix == ".lark" else gbnf)(text, **grammar_options)


def _indenter(newline: str) -> object:
    from lark.indenter import PythonIndenter

    indenter = PythonIndenter()
    indenter.NL_type = newline
    return indenter


def constraint_on_any_source(arguments: Namespace) -> Constraint | None:
    """A schema that has quotes and no text for them gets a stand-in."""
    read = cache(read_source)
    try:
        return constraint_of(arguments, None, read)
    except ConstraintError as error:
        if not error.cause.endswith(_NO_SOURCE):
            raise
    return constraint_of(arguments, ANY_SOURCE, read)


def _given(arguments: Namespace, flags: dict[str, str], fit: bool, owner: str) -> dict[str, Any]:
    options = {name: getattr(arguments, name) for name in flags if name in arguments}
    if options and not fit:
        raise UsageError(f"{flags[next(iter(options))]} goes with {owner}")
    return options


def _query(name: str, columns: list[list[str]]) -> Constraint:
    from .database import read_only

    values: dict[str, list[str]] = {}
    for table, column in columns:
        values.setdefault(table, []).append(column)
    with read_only(name) as connection, _naming(name):
        return sql(connection, values=values)


class _SchemaFile(NamedTuple):
    name: str
    source: str

    def as_json(self) -> str:
        if Path(self.name).suffix.lower() not in (".yaml", ".yml"):
            return self.source
        from .yaml_source import read_yaml

        with _naming(self.name):
            return read_yaml(self.source).json

    def place_of(self, pointer: str) -> str:
        """The file's name, with the line that a JSON pointer points at."""
        from .yaml_source import read_yaml

        # JSON is YAML, but for tabs between its words and characters that are escaped in halves.
        text = _SURROGATE_PAIR.sub(lambda pair: json.loads(f'"{pair[0]}"'), self.source)
        try:
            line = read_yaml(text.replace("\t", " ")).line_of(pointer)
        except MaskwrightError:
            return self.name
        return f"{self.name}: line {line}"


def _schema(name: str, options: dict[str, Any], read: Callable[[str], str]) -> Constraint:
    schema = _SchemaFile(name, read(name))
    files = {uri: _SchemaFile(file, read(file)) for uri, file in options.get("resources", ())}
    if files:
        options["resources"] = {uri: file.as_json() for uri, file in files.items()}
    text = schema.as_json()
    with _naming(name, {**files, "": schema}):
        constraint = json_schema(text, **options)
    for keyword, pointer, reason in constraint.skipped:
        warnings.warn(f"{name}: {pointer}: {keyword} is not enforced: {reason}", stacklevel=1)
    return constraint


@contextmanager
def _naming(name: str, schemas: Mapping[str, _SchemaFile] | None = None) -> Iterator[None]:
    """`schemas` are by the URI with which a place in them begins."""

    def file_of(place: str | None) -> str:
        for uri, file in (schemas or {}).items():
            if place and place.startswith(f"{uri}#"):
                return file.place_of(place.removeprefix(uri))
            if place and place.startswith(f"{uri} line "):
                return file.name
        return name

    try:
        with rewording_doubts(lambda doubt: type(doubt)(str(doubt), file_of(doubt.place))):
            yield
    except ConstraintError as error:
        cause = str(error).replace(NO_SOURCE, _NO_SOURCE)
        raise ConstraintError(cause, file_of(error.place)) from error
    except LimitError as error:
        raise ConstraintError(f"{error.cause} (the limit {error.limit})", name) from error
