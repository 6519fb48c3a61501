"""One allowance for the schemas and other sources in a tag, a grammar or a list of tools.

If each had the whole of `Limits` to itself, a thousand of them could cost a thousand times as much.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from ...errors import LimitError
from ...ir.nodes import LexemeUse, texts_of
from ...ir.program import Program
from ...limits import Limits, check_source_size
from ..cfg.tree import Budget
from ..json_schema import lower_schema

_Made = TypeVar("_Made")
_RULES_PER_SCHEMA = 20
"""What even the smallest schema costs to set up."""
_FIRST_GRANT = 100
_BYTES_PER_RULE = 100


class Allowance(Budget):
    def __init__(self, limits: Limits) -> None:
        super().__init__(limits)
        self._characters = 0

    def expect_schemas(self, count: int) -> None:
        """Refuses at once if so many schemas cannot be paid for, however small they are."""
        if count * _RULES_PER_SCHEMA > self.left:
            raise LimitError("grammar_size", f"{count:,} schemas are too many for one constraint")

    def read(self, value: object) -> None:
        """Pays for one value of the source. A dict may hold a value many times; each one counts."""
        self.spend(1)
        if isinstance(value, str):
            self._characters += len(value)
            check_source_size(self._characters, self.limits)

    def schema(self, schema: Any, **options: Any) -> Program:
        """The options are those of `check_options`."""
        self.spend(_RULES_PER_SCHEMA)
        limits = replace(self.limits, grammar_size=max(self.left, 1))
        program, rules_left = lower_schema(schema, **options, advises_options=False, limits=limits)
        self.spend(limits.grammar_size - rules_left)
        self.keep(program)
        return program

    def keep(self, program: Program) -> None:
        size = sum(
            node.lexeme.weight if type(node) is LexemeUse else sum(map(len, texts_of(node)))
            for node in program.nodes
        )
        self.spend(size // _BYTES_PER_RULE)

    def grant(self, make: Callable[[Limits], _Made]) -> _Made:
        """For a front end that does not say what it used: pays for ever larger limits."""
        rules = _FIRST_GRANT
        while True:
            last = rules >= self.left
            rules = max(self.left, 1) if last else rules
            self.spend(rules)
            work = max(self.limits.compile_work * rules // self.limits.grammar_size, 1)
            try:
                return make(replace(self.limits, grammar_size=rules, compile_work=work))
            except LimitError as error:
                if last or error.limit not in ("grammar_size", "compile_work"):
                    raise
            rules *= 4
