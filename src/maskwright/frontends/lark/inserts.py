"""What stands in a rule and is no text: a token, a schema, a long `%regex`, or another grammar."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial
from typing import Any

from ...constraint import Constraint
from ...errors import ConstraintError
from ..cfg.source import Word
from ..cfg.tree import Embedded, Node
from ..combinators.allowance import Allowance
from ..dialects.substrings import LONGEST_AS_PATTERN, quoted_substrings
from .engine_terminals import chunks_of, is_substring
from .modules import Module
from .schemas import whitespace_of
from .syntax import SCHEMA_SIGN, Syntax, Tree
from .token_sets import token_set


def is_insert(node: Syntax) -> bool:
    if isinstance(node, Tree):
        return node.data == "nested"
    if node.kind == "JSON":
        return node.text.startswith(SCHEMA_SIGN) or is_long_substring(node)
    return node.kind in ("TOKEN", "GRAMMAR")


def is_long_substring(node: Syntax) -> bool:
    return isinstance(node, Word) and len(node.text) > LONGEST_AS_PATTERN and is_substring(node)


class Inserts:
    """`nested` makes the grammar of a `%lark`, and `named` finds that of an `@name`."""

    def __init__(
        self,
        nested: Callable[[Tree, Module], Constraint],
        named: Callable[[str], Constraint | None],
        budget: Allowance,
    ) -> None:
        self._nested = nested
        self._named = named
        self._budget = budget
        self._known: dict[tuple[object, bool], Node] = {}

    def node(self, written: Syntax, module: Module) -> Node:
        key = written if isinstance(written, Tree) else written.text, module.dialect.parser is None
        if key not in self._known:
            self._known[key] = self._make(written, module)
        return self._known[key]

    def schema(self, schema: Any, *, is_lark: bool = False) -> Constraint:
        whitespace = "bounded" if is_lark else whitespace_of(schema, self._budget)
        program = self._budget.schema(schema, whitespace=whitespace)
        return self._budget.grant(partial(Constraint, program))

    def _make(self, written: Syntax, module: Module) -> Node:
        source, is_lark = module.source, module.dialect.parser is None
        if isinstance(written, Tree):
            return Embedded(self._nested(written, module))
        if written.kind == "TOKEN":
            if is_lark:
                return source.tokens(written.text, written.offset)
            return token_set(written, source, self._budget)
        if is_substring(written):
            return quoted_substrings(chunks_of(written, source), self._budget)
        with source.errors_at(written.offset):
            if written.kind == "GRAMMAR":
                return Embedded(self._grammar(written))
            return Embedded(self.schema(written.text.removeprefix(SCHEMA_SIGN), is_lark=is_lark))

    def _grammar(self, word: Word) -> Constraint:
        found = self._named(word.text[1:])
        if found is None:
            name = word.text[1:41]
            raise ConstraintError(f"no grammar is named {name}; pass rules={{{name!r}: ...}}")
        return found
