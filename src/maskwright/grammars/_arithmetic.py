"""Arithmetic expressions, as Python writes them."""

from __future__ import annotations

import keyword
from collections.abc import Iterable

from ..constraint import Constraint
from ..errors import ConstraintError
from ..frontends.choice import choice
from ..frontends.gbnf import gbnf
from ..limits import DEFAULT_LIMITS, Limits
from ._arguments import text_list

_OPERATORS = ("+", "-", "*", "/", "//", "%", "**")
_GRAMMAR = """
root    ::= operand (" "? operator " "? operand)*
operand ::= "-"? (number | variable | "(" root ")")
number  ::= ("0" | [1-9] [0-9]*) ("." [0-9]+)?
"""


def arithmetic(
    *,
    variables: Iterable[str] = (),
    operators: Iterable[str] = ("+", "-", "*", "/"),
    limits: Limits = DEFAULT_LIMITS,
) -> Constraint:
    """An expression of decimal numbers, the variables, brackets and a leading minus.

    `operators` may also hold `//`, `%` and `**`.
    """
    names = text_list(variables, "variables", limits)
    for name in names:
        if not name.isidentifier() or keyword.iskeyword(name):
            raise ConstraintError(f"{name!r:.60} cannot be a variable; use a name such as 'x'")
    signs = text_list(operators, "operators", limits)
    if not signs or not set(signs) <= set(_OPERATORS):
        raise ConstraintError(
            f"operators must be some of {' '.join(_OPERATORS)}, not {signs!r:.60}"
        )
    rules = {"operator": choice(signs, limits=limits)}
    if not names:
        return gbnf(_GRAMMAR + "variable ::= number", rules=rules, limits=limits)
    return gbnf(_GRAMMAR, rules={**rules, "variable": choice(names, limits=limits)}, limits=limits)
