"""The keywords that each draft gives a meaning to. Any other keyword is an annotation."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import Final, NamedTuple

from ..quotes.value import QUOTE_KEYWORD

STRING_KEYWORDS: Final = frozenset({"minLength", "maxLength", "pattern", "format", QUOTE_KEYWORD})
NUMBER_KEYWORDS: Final = frozenset(
    {"minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf"}
)
ARRAY_KEYWORDS: Final = frozenset(
    {"items", "prefixItems", "minItems", "maxItems", "uniqueItems", "contains"}
)
OBJECT_KEYWORDS: Final = frozenset(
    {"properties", "patternProperties", "additionalProperties", "propertyNames", "required"}
    | {"minProperties", "maxProperties", "dependencies", "dependentRequired"}
)
TYPED_KEYWORDS: Final = STRING_KEYWORDS | NUMBER_KEYWORDS | ARRAY_KEYWORDS | OBJECT_KEYWORDS
REFERENCES: Final = ("$ref", "$dynamicRef", "$recursiveRef")
UNEVALUATED: Final = ("unevaluatedProperties", "unevaluatedItems")
IN_PLACE: Final = frozenset(
    {"allOf", "anyOf", "oneOf", "not", "if", "dependencies", "dependentSchemas"}
    | {*REFERENCES, *UNEVALUATED}
)
"""Keywords that apply other schemas to the same value."""

_VALIDATION: Final = frozenset(
    {"type", "enum", "const", "minLength", "maxLength", "pattern", "minItems", "maxItems"}
    | {"uniqueItems", "minContains", "maxContains", "required", "minProperties", "maxProperties"}
    | {"dependentRequired", *NUMBER_KEYWORDS}
)
_ALL: Final = _VALIDATION | STRING_KEYWORDS | ARRAY_KEYWORDS | OBJECT_KEYWORDS | IN_PLACE
_APPLICATORS: Final = _ALL - _VALIDATION - {"format", QUOTE_KEYWORD, *REFERENCES}
_DRAFT_2019: Final = _ALL - {"prefixItems", "$dynamicRef"}
_DRAFT_7: Final = _DRAFT_2019 - {
    *UNEVALUATED,
    "$recursiveRef",
    "dependentRequired",
    "dependentSchemas",
    "minContains",
    "maxContains",
}
_ANNOTATIONS: Final = frozenset(
    {"title", "description", "default", "examples", "deprecated", "readOnly", "writeOnly"}
    | {"$schema", "$id", "id", "$comment", "$defs", "definitions", "$vocabulary", "$anchor"}
    | {"$dynamicAnchor", "$recursiveAnchor", "contentEncoding", "contentMediaType", "contentSchema"}
    # OpenAPI's, and those of editors.
    | {"example", "discriminator", "externalDocs", "xml", "markdownDescription", "nullable"}
)


class Draft(NamedTuple):
    name: str
    keywords: frozenset[str]
    id_keyword: str = "$id"
    ref_hides_siblings: bool = False


DRAFTS: Final = {
    draft.name: draft
    for draft in (
        Draft("4", _DRAFT_7 - {"if", "const", "contains", "propertyNames"}, "id", True),
        Draft("6", _DRAFT_7 - {"if"}, "$id", True),
        Draft("7", _DRAFT_7, "$id", True),
        Draft("2019-09", _DRAFT_2019),
        Draft("2020-12", _ALL - {"$recursiveRef"}),
    )
}
UNDECLARED: Final = Draft("2020-12", _ALL | {"nullable"})
"""For a schema that names no draft: 2020-12, with the older spellings and OpenAPI's."""

_DRAFT_NAME = re.compile(
    r"(?:https?://json-schema\.org/)?(?:draft[-/]?)?0?(\d|\d{4}-\d\d)(?:/(?:hyper-)?schema#?)?"
)


@lru_cache(maxsize=32)
def familiar_keys(keywords: frozenset[str]) -> frozenset[str]:
    """A draft's keywords, those that only serve them, and the usual annotations."""
    return keywords | {"then", "else", "additionalItems"} | _ANNOTATIONS


def draft_name(text: str) -> str | None:
    """The name in "7", "draft-07" or a metaschema's URI. It may not be one of `DRAFTS`."""
    match = _DRAFT_NAME.fullmatch(text)
    return match[1] if match else None


def with_vocabularies(draft: Draft, names: set[str]) -> Draft:
    """The draft as a custom metaschema narrows it. `names` are the ends of the vocabulary URIs."""
    keywords = draft.keywords
    if "validation" not in names:
        keywords -= _VALIDATION
    if "applicator" not in names:
        keywords -= _APPLICATORS.difference(UNEVALUATED)
    if ("unevaluated" if draft.name == "2020-12" else "applicator") not in names:
        keywords = keywords.difference(UNEVALUATED)
    return draft._replace(keywords=keywords)
