"""Patterns and formats as sets of strings, cached for the whole process."""

from __future__ import annotations

from functools import cached_property, lru_cache

from ...errors import UnsupportedError
from ...ir.expr import ANY_CHAR, Expr, intersect, repeat, union
from ...ir.lexeme import Lexeme, pattern
from ...limits import Limits
from ..formats import format_expr, format_is_exact, format_length
from ..regex import ecma_search_expr, is_small

_HOST = r"^[^\x00-\x08\x0b-,/:-@\[-^`{-\x7f]*$"
# For formats of which we enforce a subset: a pattern that every string of the format matches.
_OUTLINES = {
    "duration": "^[+-]?P",
    "email": "@",
    "hostname": _HOST,
    "idn-email": "@",
    "idn-hostname": _HOST,
    "iri": ":",
    "relative-json-pointer": r"^[^\x00-/:-\x7f]",
}
_YEAR_0 = r"^0000-\d\d-\d\d"
_LEAP_SECOND = r"\d\d:\d\d:60[.Zz+-]"
# For the others: where the format's grammar has strings that we leave out, since validators differ.
_DISPUTED = {
    "date": f"{_YEAR_0}$",
    "date-time": rf"{_YEAR_0}[Tt]|^[\d-]{{10}}[Tt]{_LEAP_SECOND}",
    "time": f"^{_LEAP_SECOND}",
    "uri": r"//.*\[V",
    "uri-reference": r"//.*\[V",
}


class Language:
    """A set of strings between `inner` and `outer`, where those are known. Compared by identity."""

    def __init__(
        self,
        keyword: str,
        inner: Expr | None,
        outer: Expr | None,
        limits: Limits,
        problem: str = "",
        longest: int | None = None,
    ) -> None:
        self.keyword = keyword
        self.inner = inner
        self.longest = longest
        """Longer strings do not count as part of `inner`."""
        self.outer = outer
        self.problem = problem
        """Why one of the two is not known."""
        self.cacheable = True
        self._limits = limits

    def holds(self, text: str) -> bool | None:
        """None where that is not known."""
        inner, outer = self._lexemes
        if inner and inner.matches(text, self._limits):
            return True
        if outer and (outer is inner or not outer.matches(text, self._limits)):
            return False
        return None

    def swapped(self) -> Language:
        """With this in its place, what is enforced is a superset of the true set."""
        return self if self.inner is self.outer else self._swapped

    @cached_property
    def _swapped(self) -> Language:
        return Language(self.keyword, self.outer, self._whole_inner(), self._limits)

    @cached_property
    def _lexemes(self) -> tuple[Lexeme | None, Lexeme | None]:
        inner = self._whole_inner()
        lexemes = {expr: pattern(expr) if expr else None for expr in {inner, self.outer}}
        return lexemes[inner], lexemes[self.outer]

    def _whole_inner(self) -> Expr | None:
        if self.inner is None or self.longest is None:
            return self.inner
        return intersect(self.inner, repeat(ANY_CHAR, 0, self.longest))


def pattern_language(source: str, limits: Limits) -> Language:
    if is_small(source):
        return _read_pattern(source, limits)
    language = _read_pattern.__wrapped__(source, limits)
    language.cacheable = False
    return language


@lru_cache(maxsize=512)
def _read_pattern(source: str, limits: Limits) -> Language:
    try:
        expr = ecma_search_expr(source, limits)
    except UnsupportedError as error:
        return Language("pattern", None, None, limits, str(error))
    return Language("pattern", expr, expr, limits)


@lru_cache(maxsize=256)
def format_language(name: str, draft: str, limits: Limits) -> Language | None:
    """None for a format that is only an annotation."""
    expr = format_expr(name, draft)
    if expr is None:
        return None
    if name in _DISPUTED:
        outer = union(expr, ecma_search_expr(_DISPUTED[name], limits))
        return Language("format", expr, outer, limits)
    if format_is_exact(name):
        return Language("format", expr, expr, limits)
    if name in _OUTLINES:
        outline = ecma_search_expr(_OUTLINES[name], limits)
        return Language("format", expr, outline, limits, longest=format_length(name))
    problem = (
        f"only a safe subset of the format {name!r} is known, so it cannot be negated "
        "(by not, if or an overlapping oneOf); use anyOf or a pattern"
    )
    return Language("format", expr, None, limits, problem)
