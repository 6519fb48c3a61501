"""Regular expressions, in the dialects of Python, ECMA-262, Rust and XGrammar."""

from __future__ import annotations

import re
from functools import lru_cache

from ...constraint import Constraint
from ...errors import ConstraintError
from ...ir import lexeme
from ...ir.expr import Expr
from ...ir.program import Builder
from ...limits import DEFAULT_LIMITS, Limits, check_source_size
from .ecma import EcmaParser
from .parser import Parser
from .python import PythonParser, doubt_posix_classes

_LONGEST_CACHED = 2_000
_MOST_LARGE_SETS = 12


def regex(pattern: str | re.Pattern[str], *, limits: Limits = DEFAULT_LIMITS) -> Constraint:
    """A constraint for what `re.fullmatch` accepts. A compiled pattern keeps its flags."""
    if isinstance(pattern, re.Pattern):
        expr = python_expr(pattern.pattern, limits, flags=pattern.flags)
    else:
        expr = python_expr(pattern, limits)
    builder = Builder(limits)
    program = builder.finish(builder.lexeme(lexeme.pattern(expr)))
    return Constraint(program, limits, {"pattern": getattr(pattern, "pattern", pattern)})


def python_expr(pattern: str, limits: Limits, *, flags: int = 0) -> Expr:
    """The texts that `re.fullmatch(pattern, text, flags)` accepts."""
    expr = _lower(PythonParser, pattern, limits, int(flags))
    doubt_posix_classes(pattern)
    return expr


def ecma_search_expr(pattern: str, limits: Limits) -> Expr:
    """The texts in which an ECMA-262 pattern finds a match."""
    return _lower(EcmaParser, pattern, limits, 0)


def is_small(pattern: str, dialect: type[Parser] = EcmaParser) -> bool:
    """Whether what a pattern expands to is small enough to keep in a cache of hundreds."""
    return (
        len(pattern) <= _LONGEST_CACHED
        and sum(map(pattern.count, dialect.large_sets)) <= _MOST_LARGE_SETS
    )


def _lower(dialect: type[Parser], pattern: str, limits: Limits, flags: int) -> Expr:
    if not isinstance(pattern, str):
        raise ConstraintError(f"a pattern must be a str, not {type(pattern).__name__}")
    check_source_size(len(pattern), limits)
    parse = _parse if is_small(pattern, dialect) else _parse.__wrapped__
    return parse(dialect, pattern, limits, flags)


@lru_cache(maxsize=512)
def _parse(dialect: type[Parser], pattern: str, limits: Limits, flags: int) -> Expr:
    return dialect(pattern, limits, flags).parse()
