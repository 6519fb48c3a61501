"""One allowance for all the schemas, patterns and grammars in a structural tag or a list of tools.

If each had the whole of `Limits` to itself, a thousand of them could cost a thousand times as much.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from typing import Any, TypeVar

from ...errors import LimitError
from ...ir.program import Program
from ...limits import Limits, check_limits, check_source_size
from ..json_schema.constraint import _lower
from ..json_schema.document import _STEPS_PER_RULE
from ..json_schema.options import Whitespace, check_options

_Made = TypeVar("_Made")
_RULES_PER_SCHEMA = 20
"""What even the smallest schema costs to set up."""
_FIRST_GRANT = 100
_BYTES_PER_RULE = 100


class Allowance:
    def __init__(self, limits: Limits) -> None:
        self.limits = check_limits(limits)
        self._rules_left = limits.grammar_size
        self._characters = 0

    def spend(self, rules: int) -> None:
        self._rules_left -= rules
        if self._rules_left <= 0:
            raise LimitError(
                "grammar_size",
                f"the parts expand to over {self.limits.grammar_size:,} rules in all",
            )

    def read(self, value: object) -> None:
        """Pays for one value of the source. A dict may hold a value many times; each one counts."""
        self.spend(1)
        if isinstance(value, str):
            self._characters += len(value)
            check_source_size(self._characters, self.limits)

    def schema(
        self,
        schema: Any,
        *,
        key_order: str,
        extra_keys: bool,
        whitespace: Whitespace,
        finite_floats: bool = False,
    ) -> Program:
        self.spend(_RULES_PER_SCHEMA)
        options = check_options(
            draft=None,
            key_order=key_order,
            extra_keys=extra_keys,
            whitespace=whitespace,
            formats=True,
            resources=None,
            strict=True,
            finite_floats=finite_floats,
            limits=replace(self.limits, grammar_size=self._rules_left),
        )
        program, lowerer = _lower(schema, options)
        self.spend(self._rules_left - lowerer.document._steps_left // _STEPS_PER_RULE)
        self.keep(program)
        return program

    def keep(self, program: Program) -> None:
        size = sum(len(text) for _, _, _, texts in program.records for text in texts)
        self.spend(size // _BYTES_PER_RULE)

    def grant(self, make: Callable[[Limits], _Made]) -> _Made:
        """For a front end that does not say what it used: pays for ever larger limits."""
        rules = _FIRST_GRANT
        while True:
            last = rules >= self._rules_left - 1
            rules = max(self._rules_left - 1, 1) if last else rules
            self.spend(rules)
            work = max(self.limits.compile_work * rules // self.limits.grammar_size, 1)
            try:
                return make(replace(self.limits, grammar_size=rules, compile_work=work))
            except LimitError as error:
                if last or error.limit not in ("grammar_size", "compile_work"):
                    raise
            rules *= 4
