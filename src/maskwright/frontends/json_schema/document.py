"""Turns subschemas into nodes as they are reached, and keeps the accounts of one compile."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import lru_cache
from io import IOBase
from os import PathLike
from typing import Any, NamedTuple
from urllib.parse import unquote

from ...errors import ConstraintError, LimitError, UnsupportedError, brief
from ...ir.lexeme import Lexeme
from ...limits import Limits
from ..quotes.value import SOURCE_KEYWORD
from .misreads import Misreads
from .nodes import ANYTHING, NOTHING, Node, Scope, Subschema, endless_loop, negate
from .options import Options
from .references import RECURSIVE_ANCHOR, Path, Registry, Resource, Target, pointer
from .shapes import FULL, TYPES, other_types

_ONLY_REF = frozenset({"$ref"})
_ONLY_TYPE = frozenset({"type"})
_STEPS_PER_RULE = 5
_STEPS_PER_SUBSCHEMA = 7
_FIRST_WORK = 1_000
_WORK_PER_STEP = 32
_CHARACTERS_PER_STEP = 32


class Unknown(Node):
    """What a skipped reference leads to. Any value may be in it, and any may be outside."""

    def __init__(self) -> None:
        self.shape = negate(self).shape = FULL


class Skipped(NamedTuple):
    """A keyword that `strict=False` left unenforced."""

    keyword: str
    pointer: str
    reason: str


class DynamicScopeNeeded(Exception):
    """Asks for a new start with dynamic anchors tracked, which few schemas should pay for."""


@lru_cache(maxsize=64)
def _with_work(limits: Limits, work: int) -> Limits:
    return replace(limits, compile_work=work)


def _type_node(name: str) -> Node:
    node = Node()
    node.shape = TYPES[name]
    negate(node).shape = other_types(node.shape)
    return node


TYPE_NODES = {name: _type_node(name) for name in TYPES}


def _without_nulls(schema: dict[str, Any]) -> dict[str, Any]:
    """Clients in Go, and other typed languages, write null for a keyword that they did not set."""
    return {key: value for key, value in schema.items() if value is not None or key == "const"}


class Document:
    def __init__(self, schema: Any, options: Options, *, dynamic: bool) -> None:
        self.schema = schema
        self.options = options
        self.limits = options.limits
        self.skipped: dict[Skipped, None] = {}
        self.users: dict[object, list[Subschema]] = {}
        """Where each pattern, format or step that may have to be refused was read."""
        self.source = options.source
        """The text that quotes are taken from."""
        if self.source is None and isinstance(schema, dict) and SOURCE_KEYWORD in schema:
            self.source = schema[SOURCE_KEYWORD]
        self.has_quotes = False
        self._dynamic = dynamic
        self._registry = Registry(schema, options)
        self.scopes: dict[tuple[object, ...], Scope] = {}
        self._conjunctions: dict[frozenset[Node], Node] = {}
        self._steps_left = self.limits.grammar_size * _STEPS_PER_RULE
        self._following: set[int] = set()
        resource = self._registry.root
        self.misreads = Misreads(schema, resource.draft, resource.path)
        self.root = self._node(schema, self._scope(resource, {}), resource.path, 0)

    def child(self, parent: Subschema, schema: Any, *steps: str | int) -> Node:
        return self._node(schema, parent.scope, (parent.path, *steps), parent.depth + 1)

    def members(self, parent: Subschema, keyword: str, schemas: dict[str, Any]) -> dict[str, Node]:
        scope, path, depth = parent.scope, parent.path, parent.depth + 1
        nodes = {}
        for key, schema in schemas.items():
            nodes[key] = self._node(schema, scope, (path, keyword, key), depth)
        return nodes

    def at(self, parent: Subschema, keyword: str) -> Node:
        """The subschema under a keyword, which need not be there."""
        return self.child(parent, parent.schema.get(keyword, True), keyword)

    def listed(self, parent: Subschema, keyword: str) -> list[Node]:
        schemas = parent.schema[keyword]
        if not isinstance(schemas, list | tuple):
            raise parent.malformed(keyword, "a list of schemas")
        return [self.child(parent, schema, keyword, index) for index, schema in enumerate(schemas)]

    def derived(self, parent: Subschema, keyword: str, value: Any) -> Subschema:
        """A schema of one keyword that the source only implies."""
        self.spend(3 * _STEPS_PER_RULE)
        self._check_depth(parent.path, parent.depth)
        keywords = frozenset({keyword})
        return Subschema({keyword: value}, keywords, parent.scope, parent.path, parent.depth + 1)

    def referenced(self, node: Subschema, keyword: str) -> Node:
        reference, scope = node.schema[keyword], node.scope
        if not isinstance(reference, str):
            raise node.malformed(keyword, "a string")
        if keyword == "$ref" and reference in scope.by_reference:
            return scope.by_reference[reference]
        if keyword != "$ref" and not self._dynamic:
            raise DynamicScopeNeeded
        self.spend(len(reference) // 2)
        target = self._registry.resolve(reference, scope.resource)
        if target is None:
            return self._dangling(node, keyword)
        if keyword != "$ref":
            name = unquote(reference.partition("#")[2])
            name = name if keyword == "$dynamicRef" else RECURSIVE_ANCHOR
            anchored = target.resource.dynamic_anchors.get(name)
            if anchored and anchored.schema is target.schema:
                target = scope.bindings.get(name, target)
        if id(target.schema) in self._following:
            raise endless_loop(node)
        self._check_depth(node.path, len(self._following))
        self._following.add(id(target.schema))
        inner = self._scope(target.resource, scope.bindings)
        found = self._node(target.schema, inner, target.path, 0)
        self._following.remove(id(target.schema))
        if keyword == "$ref":
            scope.by_reference[reference] = found
        return found

    def both(self, first: Node, second: Node) -> Node:
        if first is second or second is ANYTHING or first is NOTHING:
            return first
        if first is ANYTHING or second is NOTHING:
            return second
        parts = dict.fromkeys((first.parts or (first,)) + (second.parts or (second,)))
        self.spend(2 + len(parts) // 4)
        key = frozenset(parts)
        node = self._conjunctions.get(key)
        if node is None:
            if any(part.opposite in key for part in second.parts or (second,)):
                return NOTHING
            node = self._conjunctions[key] = Node()
            node.parts = tuple(parts)
            node.extends = first if first.parts else None
        return node

    @property
    def rules_left(self) -> int:
        return self._steps_left // _STEPS_PER_RULE

    @property
    def steps_spent(self) -> int:
        return self.limits.grammar_size * _STEPS_PER_RULE - self._steps_left

    def spend(self, steps: int) -> None:
        """A step is about a microsecond."""
        self._steps_left -= steps
        if self._steps_left < 0:
            raise LimitError("grammar_size", "the schema expands to too many combinations")

    def spend_on_texts(self, texts: Iterable[str]) -> None:
        """The grammar holds a copy of a key or a constant for each place that uses it."""
        self.spend(sum(map(len, texts)) // _CHARACTERS_PER_STEP)

    def count_texts(self, lexeme: Lexeme, cap: int) -> int:
        """The core does not say what a count cost, so we pay for ever larger allowances."""
        work = _FIRST_WORK
        while True:
            self.spend((work + lexeme.weight) // _WORK_PER_STEP)
            if work >= self.limits.compile_work:
                return lexeme.count_texts(cap, self.limits)
            try:
                return lexeme.count_texts(cap, _with_work(self.limits, work))
            except LimitError:
                work *= 4

    def refuse(self, node: Node, keyword: str, reason: str, *steps: str) -> None:
        """Raises, or with `strict=False` records that the keyword is skipped."""
        place = node.place(keyword, *steps)
        if self.options.strict:
            advice = "pass strict=False to skip" if self.options.advises_options else "remove"
            raise UnsupportedError(f"{reason} (or {advice} {keyword})", place)
        self.skipped[Skipped(keyword, place, reason)] = None

    def _node(self, schema: Any, scope: Scope, path: Path, depth: int) -> Node:
        if not isinstance(schema, dict):
            if isinstance(schema, bool):
                return ANYTHING if schema else NOTHING
            if isinstance(schema, Node):
                return schema
            found = "a class; use from_type" if isinstance(schema, type) else brief(schema)
            if isinstance(schema, PathLike | IOBase):
                found = "a file; pass what the file holds"
            raise ConstraintError(
                f"a schema must be an object or a boolean, not {found}", pointer(path)
            )
        if scope.draft.id_keyword in schema:
            resource = self._registry.enter(schema, scope.resource, path)
            scope = self._scope(resource, scope.bindings)
        keywords = scope.draft.keywords.intersection(schema)
        if not scope.familiar_keys.issuperset(schema):
            self.misreads.check(schema, scope.draft, path)
        if keywords == _ONLY_TYPE:
            name = schema["type"]
            if isinstance(name, str) and name in TYPE_NODES:
                return TYPE_NODES[name]
        elif not keywords:
            return ANYTHING
        identity = id(schema)
        node = scope.by_identity.get(identity)
        if node is None:
            self._check_depth(path, depth)
            self.spend(_STEPS_PER_SUBSCHEMA)
            for value in schema.values():
                if value is None:
                    self.misreads.check(schema, scope.draft, path)
                    schema = _without_nulls(schema)
                    keywords = keywords.intersection(schema)
                    if not keywords:
                        return ANYTHING
                    break
            node = Subschema(schema, keywords, scope, path, depth)
            if "$ref" in keywords and (scope.draft.ref_hides_siblings or keywords == _ONLY_REF):
                node = self.referenced(node, "$ref")
            scope.by_identity[identity] = node
        return node

    def _check_depth(self, path: Path, depth: int) -> None:
        if depth > self.limits.nesting:
            raise LimitError(
                "nesting", f"{pointer(path):.200}: over {self.limits.nesting} levels deep"
            )

    def _scope(self, resource: Resource, bindings: dict[str, Target]) -> Scope:
        key: tuple[object, ...] = (resource,)
        if self._dynamic:
            self._registry.scan(resource)
            bindings = resource.dynamic_anchors | bindings
            self.spend(len(bindings))
            key += (frozenset((name, target.resource) for name, target in bindings.items()),)
        scope = self.scopes.get(key)
        if scope is None:
            scope = self.scopes[key] = Scope(resource, bindings)
        return scope

    def _dangling(self, node: Subschema, keyword: str) -> Node:
        reference = node.schema[keyword]
        if reference.startswith("#") or not reference:
            raise ConstraintError(
                f"{brief(reference)} points at nothing; correct it or add the definition",
                node.place(keyword),
            )
        reason = f"{reference[:200]!r} is not known and is never fetched; supply it in resources="
        self.refuse(node, keyword, reason)
        return Unknown()
