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
from .conditions import is_plain
from .document import Unknown
from .drafts import REFERENCES
from .languages import Language
from .nodes import ANYTHING, Node, Subschema, negate
from .shaper import Shaper
from .shapes import FULL, Arrays, Condition, Contains, KeyRule, Objects, Shape, Witness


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


def unevaluated_by_key(normalizer: Shaper, node: Subschema) -> Shape | None:
    """`unevaluatedProperties` without cases: a key fits it, or a branch that holds lists it.

    None unless the branches are plain, and evaluate only keys that they name.
    """
    keyword = "unevaluatedProperties"
    rest = normalizer.document.at(node, keyword)
    always = _NONE
    ways: dict[str, list[Objects]] = {}
    for cases in _Cases(normalizer, node, keyword, False).factors(node, 0):
        for condition, evaluated in cases:
            if condition is ANYTHING:
                always = always.plus(evaluated)
            elif evaluated != _NONE:
                options = normalizer.shape(condition).objects
                if evaluated != _Evaluated(evaluated.keys) or not all(map(is_plain, options)):
                    return None
                for key in evaluated.keys:
                    ways.setdefault(key, [Objects({key: rest})]).extend(options)
    if always.everything or rest is ANYTHING:
        return FULL
    rule = KeyRule(always.patterns, False, rest)
    listed = dict.fromkeys(always.keys, ANYTHING)
    conditions = tuple(
        Condition(tuple(ways[key])) for key in ways if key not in listed and rule.covers(key)
    )
    listed |= dict.fromkeys(ways, ANYTHING)
    return Shape(objects=(Objects(listed, rules=(rule,), conditions=conditions),))


class _Cases:
    def __init__(self, normalizer: Shaper, owner: Subschema, keyword: str, exact: bool) -> None:
        self._owner = owner
        self._normalizer = normalizer
        self._document = normalizer.document
        self._keyword = keyword
        self._exact = exact

    def beside(self, node: Subschema, depth: int) -> list[_Case]:
        """For a value that the node's keywords other than ours accept."""
        factors = self.factors(node, depth)
        cases = next(factors)
        for options in factors:
            if any(evaluated != _NONE for _, evaluated in options):
                cases = self._combine(cases, options)
        return cases

    def factors(self, node: Subschema, depth: int) -> Iterator[list[_Case]]:
        """Such a value is in a case of each list."""
        if depth > self._document.limits.nesting:
            raise LimitError("nesting", f"{node.place()[:80]}: combinators are nested too deeply")
        yield [(ANYTHING, self._own(node))]
        document, keywords = self._document, node.keywords
        parts = [document.referenced(node, each) for each in REFERENCES if each in keywords]
        for part in parts + (document.listed(node, "allOf") if "allOf" in keywords else []):
            if isinstance(part, Subschema) and self._keyword not in part.keywords:
                yield from self.factors(part, depth + 1)
            else:
                yield self._within(part, ANYTHING, depth + 1)
        yield from self._choices(node, depth + 1)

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
