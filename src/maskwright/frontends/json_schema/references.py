"""Finds what a reference points at.

Nearly every reference is a pointer into its own resource, so nothing is done in advance: a URI is
joined, and a document scanned for ids and anchors, only when a reference needs it.
"""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple
from urllib.parse import unquote, urljoin, urlsplit

from ...errors import ConstraintError, LimitError, UnsupportedError
from ...json_text import load_document
from .drafts import DRAFTS, UNDECLARED, Draft, draft_name, with_vocabularies
from .options import Options

_SCHEMA_MAPS = frozenset(
    {"properties", "patternProperties", "$defs", "definitions", "dependencies", "dependentSchemas"}
)
_SCHEMA_HOLDERS = frozenset(
    {"allOf", "anyOf", "oneOf", "not", "if", "then", "else", "items", "prefixItems", "contains"}
    | {"additionalItems", "additionalProperties", "propertyNames", "contentSchema"}
    | {"unevaluatedItems", "unevaluatedProperties"}
)
_KNOWN_VOCABULARIES = frozenset(
    {"core", "applicator", "unevaluated", "validation", "meta-data", "content"}
    | {"format", "format-annotation", "format-assertion"}
)
# What joining a URI costs, in subschemas scanned.
_SUBSCHEMAS_PER_URI = 8
_CHARACTERS_PER_SUBSCHEMA = 64
RECURSIVE_ANCHOR = ""
"""The name under which `$recursiveAnchor` counts as a dynamic anchor."""

Path = tuple[Any, ...]
"""A place, as a linked list: its parent's `Path` or a pointer, followed by more steps."""


def pointer(path: Path | str) -> str:
    steps: list[object] = []
    while not isinstance(path, str):
        steps += path[:0:-1]
        path = path[0]
    escaped = (str(step).replace("~", "~0").replace("/", "~1") for step in reversed(steps))
    return "/".join([path, *escaped])


class Resource:
    """A document, or a subschema with an id of its own."""

    def __init__(
        self, schema: Any, draft: Draft, path: Path, parent: Resource | None, name: str
    ) -> None:
        self.schema = schema
        self.draft = draft
        self.path = path
        self.parent = parent
        self.name = name
        self.embedded: dict[int, Resource] = {}
        self.anchors: dict[str, Target] = {}
        self.dynamic_anchors: dict[str, Target] = {}
        self.scanned = False
        self.uri = None if parent else name
        """None until it is needed."""


class Target(NamedTuple):
    schema: Any
    resource: Resource
    path: Path


class Registry:
    """The root document, the caller's other documents, and the drafts' own metaschemas."""

    def __init__(self, schema: Any, options: Options) -> None:
        self._options = options
        self._supplied = {uri.rstrip("#"): source for uri, source in options.resources.items()}
        self._unopened = dict(self._supplied)
        self._by_uri: dict[str, Resource] = {}
        self._work_left = options.limits.grammar_size
        draft = options.draft or self._declared_draft(schema, UNDECLARED, ("#",))
        self.root = self._document(schema, "", draft)

    def enter(self, schema: dict[str, Any], outer: Resource, path: Path) -> Resource:
        """The resource that a subschema of `outer` belongs to."""
        if schema is outer.schema:
            return outer
        name = _own_id(schema, outer.draft).partition("#")[0]
        if not name:
            return outer
        resource = outer.embedded.get(id(schema))
        if resource is None:
            draft = self._declared_draft(schema, outer.draft, path)
            resource = outer.embedded[id(schema)] = Resource(schema, draft, path, outer, name)
        return resource

    def resolve(self, reference: str, base: Resource) -> Target | None:
        address, _, fragment = reference.partition("#")
        resource = self._find(self._join(self._uri(base), address)) if address else base
        if resource is None:
            return None
        fragment = unquote(fragment)
        if not fragment or fragment[0] == "/":
            return self._follow(fragment, resource)
        self.scan(resource)
        return resource.anchors.get(fragment)

    def scan(self, resource: Resource) -> None:
        """Records the ids and anchors in and below a resource."""
        if resource.scanned:
            return
        stack = [(resource.schema, resource, resource.path)]
        seen = set()
        while stack:
            schema, outer, path = stack.pop()
            if not isinstance(schema, dict) or (id(schema), outer) in seen:
                continue
            seen.add((id(schema), outer))
            self._spend(1)
            owner = self.enter(schema, outer, path)
            if schema is owner.schema:
                owner.scanned = True
                self._by_uri.setdefault(self._uri(owner), owner)
            _record_anchors(Target(schema, owner, path))
            stack += [(child, owner, (path, *steps)) for child, steps in _subschemas(schema)]

    def _spend(self, subschemas: int) -> None:
        self._work_left -= subschemas
        if self._work_left < 0:
            raise LimitError(
                "grammar_size", "the schema has too many subschemas, ids or references"
            )

    def _join(self, base: str, reference: str) -> str:
        self._spend(_SUBSCHEMAS_PER_URI + (len(base) + len(reference)) // _CHARACTERS_PER_SUBSCHEMA)
        return _join(base, reference)

    def _uri(self, resource: Resource) -> str:
        if resource.uri is None:
            base = self._uri(resource.parent) if resource.parent else ""
            resource.uri = self._join(base, resource.name)
        return resource.uri

    def _find(self, uri: str) -> Resource | None:
        if uri not in self._by_uri:
            self.scan(self.root)
        if uri not in self._by_uri and uri in self._unopened:
            self._open(uri, self._unopened.pop(uri))
        if uri not in self._by_uri and (metaschema := _metaschema(uri)) is not None:
            self._open(uri, metaschema)
        # The id may be inside a document that was supplied under another URI.
        while uri not in self._by_uri and self._unopened:
            self._open(*self._unopened.popitem())
        return self._by_uri.get(uri)

    def _open(self, uri: str, source: Any) -> None:
        schema = load_document(source, self._options.limits, uri)
        draft = self._declared_draft(schema, self.root.draft, (uri + "#",))
        self.scan(self._document(schema, uri, draft))

    def _document(self, schema: Any, uri: str, draft: Draft) -> Resource:
        name = _own_id(schema, draft) if isinstance(schema, dict) else ""
        if not name and draft is UNDECLARED and isinstance(schema, dict):
            name = _own_id(schema, DRAFTS["4"])
        name = _join(uri, name.partition("#")[0])
        resource = Resource(schema, draft, (uri + "#",), None, name)
        self._by_uri.setdefault(uri, resource)
        self._by_uri.setdefault(name, resource)
        return resource

    def _follow(self, fragment: str, resource: Resource) -> Target | None:
        schema, path = resource.schema, resource.path
        for escaped in fragment.split("/")[1:]:
            step = escaped.replace("~1", "/").replace("~0", "~")
            if isinstance(schema, dict) and step in schema:
                schema = schema[step]
            elif isinstance(schema, list | tuple) and _is_index(step, len(schema)):
                schema = schema[int(step)]
            else:
                return None
            path = (path, step)
            if isinstance(schema, dict):
                resource = self.enter(schema, resource, path)
        return Target(schema, resource, path)

    def _declared_draft(self, schema: Any, default: Draft, path: Path) -> Draft:
        uri = schema.get("$schema") if isinstance(schema, dict) else None
        if not isinstance(uri, str):
            return default
        name = draft_name(uri)
        if name in DRAFTS:
            return DRAFTS[name]
        place = pointer((path, "$schema"))
        if name is not None:
            raise UnsupportedError(
                f"draft {name} is not supported; choose one of {', '.join(DRAFTS)} with draft=",
                place,
            )
        metaschema = load_document(self._supplied.get(uri.rstrip("#")), self._options.limits, uri)
        return (
            _custom_draft(metaschema, default, place) if isinstance(metaschema, dict) else default
        )


def _custom_draft(metaschema: dict[str, Any], default: Draft, place: str) -> Draft:
    draft = DRAFTS.get(draft_name(str(metaschema.get("$schema"))) or "", default)
    vocabularies = metaschema.get("$vocabulary")
    if not isinstance(vocabularies, dict):
        return draft
    names = set()
    for uri, needed in vocabularies.items():
        origin, _, name = str(uri).rpartition("/")
        if origin.startswith("https://json-schema.org/draft/") and name in _KNOWN_VOCABULARIES:
            names.add(name)
        elif needed:
            raise UnsupportedError(
                f"the metaschema needs the unknown vocabulary {uri}; "
                "choose a standard draft with draft=",
                place,
            )
    return with_vocabularies(draft, names)


def _own_id(schema: dict[str, Any], draft: Draft) -> str:
    name = schema.get(draft.id_keyword)
    hidden = draft.ref_hides_siblings and schema.get("$ref") is not None
    return name if isinstance(name, str) and not hidden else ""


def _record_anchors(target: Target) -> None:
    schema, resource, _ = target
    names = [_own_id(schema, resource.draft).partition("#")[2]]
    if resource.draft is UNDECLARED:
        names.append(_own_id(schema, DRAFTS["4"]).partition("#")[2])
    if not resource.draft.ref_hides_siblings:
        names.append(schema.get("$anchor"))
        if isinstance(dynamic := schema.get("$dynamicAnchor"), str):
            names.append(dynamic)
            resource.dynamic_anchors[dynamic] = target
        if schema.get("$recursiveAnchor") is True and schema is resource.schema:
            resource.dynamic_anchors[RECURSIVE_ANCHOR] = target
    for name in names:
        if name and isinstance(name, str):
            resource.anchors[name] = target


def _subschemas(schema: dict[str, Any]) -> Iterator[tuple[Any, tuple[str | int, ...]]]:
    for keyword, value in schema.items():
        if keyword in _SCHEMA_MAPS and isinstance(value, dict):
            yield from ((child, (keyword, name)) for name, child in value.items())
        elif keyword in _SCHEMA_HOLDERS and isinstance(value, list | tuple):
            yield from ((child, (keyword, index)) for index, child in enumerate(value))
        elif keyword in _SCHEMA_HOLDERS:
            yield value, (keyword,)


def _is_index(step: str, length: int) -> bool:
    return step.isascii() and step.isdigit() and len(step) < 10 and int(step) < length


def _join(base: str, reference: str) -> str:
    if not base or not reference:
        return base or reference
    try:
        scheme = urlsplit(base).scheme
        if not scheme or urlsplit(reference).scheme:
            return urljoin(base, reference)
        # `urljoin` joins only under the schemes that it knows.
        return scheme + urljoin("http" + base[len(scheme) :], reference).removeprefix("http")
    except ValueError as error:
        raise ConstraintError(f"{reference!r} under {base!r} is not a URI: {error}") from None


def _metaschema(uri: str) -> Any:
    if not uri.startswith(("http://json-schema.org/", "https://json-schema.org/")):
        return None
    from jsonschema_specifications import REGISTRY

    return REGISTRY.contents(uri) if uri in REGISTRY else None
