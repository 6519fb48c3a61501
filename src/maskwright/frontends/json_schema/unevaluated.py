"""`unevaluatedProperties` and `unevaluatedItems`, by cases.

Which members count as evaluated depends on which branches of `anyOf`, `oneOf`, `if` and
`dependentSchemas` hold. Each case pairs a condition with what is then evaluated, and so turns the
keyword into a plain `additionalProperties` or `items`. Evaluating more never makes a value
invalid, so a condition need not say which branches fail, unless the keyword is to be broken.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import NamedTuple

from ...errors import LimitError
from .assertions import read_arrays, read_dependent_schemas, read_objects, skips_a_pattern
from .document import Unknown
from .drafts import REFERENCES
from .languages import Language
from .nodes import ANYTHING, Node, Subschema, negate
from .shaper import Shaper
from .shapes import FULL, Arrays, Contains, KeyRule, Objects, Shape, Witness


class _Evaluated(NamedTuple):
    keys: tuple[str, ...] = ()
    patterns: tuple[Language, ...] = ()
    prefix: int = 0
    contained: tuple[Node, ...] = ()
    everything: bool = False

    def plus(self, other: _Evaluated) -> _Evaluated:
        if self.everything or other.everything:
            return _EVERYTHING
        return _Evaluated(
            tuple(dict.fromkeys(self.keys + other.keys)),
            tuple(dict.fromkeys(self.patterns + other.patterns)),
            max(self.prefix, other.prefix),
            tuple(dict.fromkeys(self.contained + other.contained)),
        )


_NONE = _Evaluated()
_EVERYTHING = _Evaluated(everything=True)
_Case = tuple[Node, _Evaluated]


def unevaluated_cases(
    normalizer: Shaper, node: Subschema, keyword: str, *, broken: bool
) -> Iterator[tuple[tuple[Node, ...], Shape]]:
    """Conditions, each with the shape in which the keyword holds or, if `broken`, does not."""
    document = normalizer.document
    items = keyword == "unevaluatedItems"
    rest = document.at(node, keyword)
    cases = [(ANYTHING, _EVERYTHING)]
    if rest is not ANYTHING:
        cases = _Cases(normalizer, node, keyword, broken).beside(node, 0)
    for condition, evaluated in cases:
        parts = condition.parts or (condition,)
        if evaluated.everything:
            if not broken:
                yield parts, FULL
        elif items:
            allowed = rest
            if evaluated.contained:
                allowed = document.derived(node, "anyOf", [rest, *evaluated.contained])
            arrays = Arrays((ANYTHING,) * evaluated.prefix, allowed)
            if broken:
                arrays = Arrays(contains=(Contains(negate(allowed), start=evaluated.prefix),))
            yield parts, Shape(arrays=(arrays,))
        else:
            rule = KeyRule(evaluated.patterns, False, negate(rest) if broken else rest)
            objects = Objects(dict.fromkeys(evaluated.keys, ANYTHING), rules=(rule,))
            if broken:
                objects = Objects(witnesses=(Witness(rule, exempt=frozenset(evaluated.keys)),))
            yield parts, Shape(objects=(objects,))


class _Cases:
    def __init__(self, normalizer: Shaper, owner: Subschema, keyword: str, exact: bool) -> None:
        self._owner = owner
        self._normalizer = normalizer
        self._document = normalizer.document
        self._keyword = keyword
        self._exact = exact

    def beside(self, node: Subschema, depth: int) -> list[_Case]:
        """For a value that the node's keywords other than ours accept."""
        if depth > self._document.limits.nesting:
            raise LimitError("nesting", f"{node.place()[:80]}: combinators are nested too deeply")
        cases = [(ANYTHING, self._own(node))]
        for options in self._choices(node, depth + 1):
            if any(evaluated != _NONE for _, evaluated in options):
                cases = self._combine(cases, options)
        return cases

    def _combine(self, cases: list[_Case], options: list[_Case]) -> list[_Case]:
        self._normalizer.algebra.check_breadth(len(cases) * len(options))
        combined = []
        for condition, evaluated in cases:
            for option, more in [(ANYTHING, _NONE)] if evaluated.everything else options:
                self._document.spend(8 + len(evaluated.keys) // 8)
                met = self._document.both(condition, option)
                if not self._normalizer.is_empty(met):
                    combined.append((met, evaluated.plus(more)))
        return combined

    def _choices(self, node: Subschema, depth: int) -> Iterator[list[_Case]]:
        document, keywords = self._document, node.keywords
        for keyword in REFERENCES:
            if keyword in keywords:
                yield self._within(document.referenced(node, keyword), ANYTHING, depth)
        if "allOf" in keywords:
            yield from (
                self._within(part, ANYTHING, depth) for part in document.listed(node, "allOf")
            )
        if "anyOf" in keywords:
            for branch in document.listed(node, "anyOf"):
                yield self._optional(branch, branch, depth)
        if "oneOf" in keywords:
            branches = document.listed(node, "oneOf")
            yield [case for branch in branches for case in self._within(branch, branch, depth)]
        if "if" in keywords:
            condition = document.at(node, "if")
            then = self._within(document.at(node, "then"), ANYTHING, depth)
            otherwise = self._within(document.at(node, "else"), negate(condition), depth)
            yield self._combine(self._within(condition, condition, depth), then) + otherwise
        if self._keyword == "unevaluatedProperties":
            for key, dependent in read_dependent_schemas(document, node):
                yield self._optional(dependent, document.derived(node, "required", [key]), depth)

    def _optional(self, node: Node, condition: Node, depth: int) -> list[_Case]:
        otherwise = negate(condition) if self._exact else ANYTHING
        return [*self._within(node, condition, depth), (otherwise, _NONE)]

    def _within(self, node: Node, condition: Node, depth: int) -> list[_Case]:
        if isinstance(node, Unknown):
            return [(condition, self._skip())]
        if not isinstance(node, Subschema):
            return [(condition, _NONE)]
        if self._keyword in node.keywords:
            return [(condition, _EVERYTHING)]
        cases = self.beside(node, depth)
        return [(self._document.both(condition, inner), evaluated) for inner, evaluated in cases]

    def _skip(self) -> _Evaluated:
        self._document.refuse(self._owner, self._keyword, "it depends on a skipped keyword")
        return _EVERYTHING

    def _own(self, node: Subschema) -> _Evaluated:
        self._document.spend(10)
        if self._keyword == "unevaluatedProperties":
            if "additionalProperties" in node.keywords:
                return _EVERYTHING
            objects = read_objects(self._document, node)
            if skips_a_pattern(node, objects):
                return self._skip()
            return _Evaluated(
                tuple(objects.values), tuple(rule.patterns[0] for rule in objects.rules)
            )
        if "items" in node.keywords and (
            not isinstance(node.schema["items"], list | tuple) or "additionalItems" in node.schema
        ):
            return _EVERYTHING
        arrays = read_arrays(self._document, node)
        counted = arrays.contains if node.scope.draft.name == "2020-12" else ()
        return _Evaluated(prefix=len(arrays.prefix), contained=tuple(each.node for each in counted))
