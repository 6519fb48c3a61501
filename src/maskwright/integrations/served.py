"""A constraint as a server's request spells it, and what it costs to keep."""

from __future__ import annotations

import json
from functools import partial
from typing import Any, Literal, NamedTuple

from ..constraint import CompiledConstraint, Constraint
from ..doubts import without_doubts
from ..errors import ConstraintError, UnsatisfiableError
from ..frontends.choice import choice
from ..frontends.grammar_text import grammar
from ..frontends.json_schema import json_schema
from ..frontends.regex import python_expr, regex
from ..frontends.structural_tag import structural_tag
from ..ir.expr import intersect
from ..ir.lexeme import pattern
from ..ir.nodes import count_parts, texts_of
from ..ir.program import Builder
from ..json_text import load_document
from ..limits import Limits
from ..models.remote.protocol import PROGRAM_PREFIX
from ..stored.programs import program_from_data

Kind = Literal["json", "regex", "choice", "grammar", "structural_tag"]

_BYTES_A_NODE = 704
_BYTES_A_PART = 128
_BYTES_A_TEXT = 32
_BYTES_A_CHARACTER = 8


class Source(NamedTuple):
    """A constraint as a request spells it: hashable, and easy to send to another process."""

    kind: Kind
    text: str
    """For a choice, the labels as a JSON array."""
    whitespace_pattern: str | None = None
    extra_keys: bool = True

    def constraint(self, limits: Limits) -> Constraint:
        with without_doubts():
            return self._constraint(limits)

    def _constraint(self, limits: Limits) -> Constraint:
        if self.kind == "choice":
            return choice(json.loads(self.text), limits=limits)
        if self.kind == "grammar" and self.text.startswith(PROGRAM_PREFIX):
            return _from_program(self.text.removeprefix(PROGRAM_PREFIX), limits)
        if self.kind in ("regex", "grammar"):
            return (regex if self.kind == "regex" else grammar)(self.text, limits=limits)
        make = json_schema if self.kind == "json" else partial(structural_tag, control_tokens=True)
        whitespace = _whitespace(self.whitespace_pattern, limits)
        return make(self.text, whitespace=whitespace, extra_keys=self.extra_keys, limits=limits)


def _from_program(text: str, limits: Limits) -> Constraint:
    """What `connect` sends. It is only data, and the limits are the server's."""
    try:
        data = load_document(text, limits, kind="program")
    except RecursionError:
        raise ConstraintError("the program is nested too deeply") from None
    return Constraint(program_from_data(data, limits), limits)


def _whitespace(gap: str | None, limits: Limits) -> Any:
    if gap is None:
        return "bounded"
    if not gap:
        return "compact"
    try:
        expr = intersect(python_expr(gap, limits), python_expr(r"[ \t\r\n]*", limits))
        builder = Builder(limits)
        Constraint(builder.finish(builder.lexeme(pattern(expr))), limits)
    except UnsatisfiableError as error:
        raise ConstraintError(
            "it matches no run of spaces, tabs and line breaks", "whitespace_pattern"
        ) from error
    except ConstraintError as error:
        raise ConstraintError(str(error), "whitespace_pattern") from error
    return expr


def footprint(source: Source, compiled: CompiledConstraint) -> int:
    """About the bytes that keeping both takes. A short source may expand to a large grammar."""
    nodes = compiled.constraint._program.nodes
    texts = [text for node in nodes for text in texts_of(node)]
    parts = sum(map(count_parts, nodes))
    characters = len(source.text) + len(source.whitespace_pattern or "") + sum(map(len, texts))
    return (
        len(nodes) * _BYTES_A_NODE
        + parts * _BYTES_A_PART
        + len(texts) * _BYTES_A_TEXT
        + characters * _BYTES_A_CHARACTER
    )


def sendable(error: Exception) -> str:
    """An error's message may quote a lone surrogate, which no response can hold."""
    return str(error).encode(errors="backslashreplace").decode()
