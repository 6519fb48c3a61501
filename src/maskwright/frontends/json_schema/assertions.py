"""Reads the keywords that speak of one type, and `type`, `enum` and `const`."""

from __future__ import annotations

from collections.abc import Collection
from decimal import Decimal
from fractions import Fraction
from functools import cache
from typing import Any

from ...errors import ConstraintError, brief
from ...ir.expr import MAX_COUNT
from ..quotes.value import QUOTE_KEYWORD
from .document import Document
from .drafts import ARRAY_KEYWORDS, NUMBER_KEYWORDS, OBJECT_KEYWORDS, STRING_KEYWORDS
from .languages import Language, format_language, pattern_language
from .nodes import ANYTHING, Node, Subschema
from .quotes import read_quotes
from .scalars import tighter
from .shapes import (
    AS_FLOAT,
    AS_INTEGER,
    CLOSED,
    FALSE,
    FULL,
    INTEGERS,
    NULL,
    TRUE,
    TYPES,
    Arrays,
    Contains,
    Exact,
    KeyRule,
    Limit,
    Numbers,
    Objects,
    Shape,
    Strings,
)

_MOST_DIGITS = 1_000
_A_NUMBER = f"a finite number of at most {_MOST_DIGITS:,} digits"
_LONGEST_FORMAT = 40
_STEPS_PER_PATTERN = 20
_STEPS_PER_FRACTION = 10
_RARE_OBJECT_KEYWORDS = OBJECT_KEYWORDS - {"properties", "required", "additionalProperties"}


def read_types(node: Subschema) -> Shape:
    if "type" not in node.keywords:
        return FULL
    names = node.schema["type"]
    nullable = "nullable" in node.keywords and node.schema["nullable"] is True
    if isinstance(names, str) and names in TYPES and not nullable:
        return TYPES[names]
    names = names if isinstance(names, list | tuple) else [names]
    for name in names:
        if not isinstance(name, str) or name not in TYPES:
            raise ConstraintError(
                f"{brief(name)} is not a type; use {', '.join(TYPES)}", node.place("type")
            )
    return _types(frozenset([*names, "null"] if nullable else names))


@cache
def _types(names: frozenset[str]) -> Shape:
    return Shape(
        sum(TYPES[name].words for name in names),
        strings=FULL.strings if "string" in names else (),
        numbers=FULL.numbers if "number" in names else (INTEGERS,) if "integer" in names else (),
        arrays=FULL.arrays if "array" in names else (),
        objects=FULL.objects if "object" in names else (),
    )


def read_typed(document: Document, node: Subschema, types: Shape) -> Shape:
    """At most one alternative for each of the types. `patternProperties` are only in the rules."""
    keywords = node.keywords
    words, texts, figures, strings, numbers, arrays, objects = types
    if strings and not keywords.isdisjoint(STRING_KEYWORDS):
        strings = (_read_strings(document, node),)
    if numbers and not keywords.isdisjoint(NUMBER_KEYWORDS):
        numbers = (_read_numbers(document, node, numbers[0].integer),)
    if arrays and not keywords.isdisjoint(ARRAY_KEYWORDS):
        arrays = (read_arrays(document, node),)
    if objects and not keywords.isdisjoint(OBJECT_KEYWORDS):
        objects = (read_objects(document, node),)
    elif "required" in keywords:
        # Draft 3's `"required": true` on a property must not pass for an idle keyword.
        _name_list(node, "required", node.schema["required"])
    return Shape(words, texts, figures, strings, numbers, arrays, objects)


def read_constants(document: Document, node: Subschema, keyword: str) -> Shape:
    """`enum` or `const`."""
    values = node.schema[keyword] if keyword == "enum" else [node.schema[keyword]]
    if not isinstance(values, list | tuple):
        raise node.malformed(keyword, "a list")
    document.spend(len(values))
    words = 0
    texts: dict[str, None] = {}
    figures: dict[Exact, int] = {}
    arrays, objects = [], []
    for value in values:
        if isinstance(value, str):
            texts[value] = None
        elif value is None or isinstance(value, bool):
            words |= NULL if value is None else TRUE if value else FALSE
        elif isinstance(value, list | tuple):
            items = tuple(document.derived(node, "const", item) for item in value)
            arrays.append(Arrays(items, least=len(items), most=len(items)))
        elif isinstance(value, dict):
            required = _names(node, keyword, value)
            members = {key: document.derived(node, "const", value[key]) for key in required}
            objects.append(Objects(members, required, (CLOSED,)))
        elif (figure := _exact(value)) is not None:
            spellings = AS_INTEGER if figure.denominator == 1 else 0
            if not isinstance(value, int):
                document.spend(_STEPS_PER_FRACTION)
                spellings |= AS_FLOAT
            figures[figure] = figures.get(figure, 0) | spellings
        else:
            raise ConstraintError(
                f"{brief(value)} is not a JSON value or {_A_NUMBER}", node.place(keyword)
            )
    return Shape(words, texts, figures, (), (), tuple(arrays), tuple(objects))


def _read_strings(document: Document, node: Subschema) -> Strings:
    matching = read_quotes(document, node) if QUOTE_KEYWORD in node.keywords else []
    if "pattern" in node.keywords:
        if not isinstance(node.schema["pattern"], str):
            raise node.malformed("pattern", "a string")
        matching.append(_language(document, node, node.schema["pattern"], "pattern"))
    if "format" in node.keywords and document.options.formats:
        name = node.schema["format"]
        if not isinstance(name, str):
            raise node.malformed("format", "a string")
        if language := format_language(
            name[:_LONGEST_FORMAT], node.scope.draft.name, document.limits
        ):
            matching.append(language)
    for language in matching:
        if language.problem:
            document.users.setdefault(language, []).append(node)
    return Strings(_count(node, "minLength") or 0, _most(node, "maxLength"), tuple(matching))


def _language(document: Document, node: Subschema, source: str, *steps: str) -> Language:
    document.spend(_STEPS_PER_PATTERN + len(source))
    try:
        return pattern_language(source, document.limits)
    except ConstraintError as error:
        raise ConstraintError(str(error), node.place(*steps)) from None


def _read_numbers(document: Document, node: Subschema, integer: bool) -> Numbers:
    step = None
    if "multipleOf" in node.keywords:
        step = _exact(node.schema["multipleOf"])
        if step is None or step <= 0:
            raise node.malformed("multipleOf", f"{_A_NUMBER}, above 0")
        document.users.setdefault(step, []).append(node)
    low = _limit(node, "minimum", "exclusiveMinimum", 1)
    return Numbers(integer, low, _limit(node, "maximum", "exclusiveMaximum", -1), step)


def _limit(node: Subschema, inclusive: str, exclusive: str, sign: int) -> Limit | None:
    flag = node.schema.get(exclusive)
    limit = None
    for keyword in (inclusive,) if isinstance(flag, bool) else (inclusive, exclusive):
        if keyword in node.keywords:
            given = node.schema[keyword]
            value = _exact(given)
            if value is None:
                raise node.malformed(keyword, _A_NUMBER)
            found = Limit(value, keyword is exclusive or flag is True, isinstance(given, float))
            limit = tighter(limit, found, sign)
    return limit


def _exact(value: object) -> Exact | None:
    """A float stands for its shortest decimal spelling."""
    if isinstance(value, int):
        fits = not isinstance(value, bool) and value.bit_length() < _MOST_DIGITS * 3.32
        return int(value) if fits else None
    if isinstance(value, float):
        value = Decimal(float.__repr__(value))
    if not isinstance(value, Decimal) or not value.is_finite():
        return None
    _, digits, exponent = value.as_tuple()
    if len(digits) + abs(int(exponent)) > _MOST_DIGITS:
        return None
    numerator, denominator = value.as_integer_ratio()
    return numerator if denominator == 1 else Fraction(numerator, denominator)


def _count(node: Subschema, keyword: str) -> int | None:
    if keyword not in node.keywords:
        return None
    count = _exact(node.schema[keyword])
    if not isinstance(count, int) or count < 0:
        raise node.malformed(keyword, "an integer of 0 or more")
    return count


def _most(node: Subschema, keyword: str) -> int | None:
    """No output reaches `MAX_COUNT`, which Java's generators write for "no bound"."""
    count = _count(node, keyword)
    return None if count is None or count >= MAX_COUNT else count


def read_arrays(document: Document, node: Subschema) -> Arrays:
    schema, keywords = node.schema, node.keywords
    prefix = document.listed(node, "prefixItems") if "prefixItems" in keywords else []
    rest = ANYTHING
    if "items" in keywords:
        if isinstance(schema["items"], list | tuple) and "prefixItems" not in keywords:
            prefix, rest = document.listed(node, "items"), document.at(node, "additionalItems")
        else:
            rest = document.at(node, "items")
    contains: tuple[Contains, ...] = ()
    if "contains" in keywords:
        least, most = _count(node, "minContains"), _most(node, "maxContains")
        contains = (Contains(document.at(node, "contains"), 1 if least is None else least, most),)
    unique = "uniqueItems" in keywords and schema["uniqueItems"]
    if not isinstance(unique, bool):
        raise node.malformed("uniqueItems", "true or false")
    least, most = _count(node, "minItems"), _most(node, "maxItems")
    return Arrays(tuple(prefix), rest, least or 0, most, contains, node if unique else None)


def read_objects(document: Document, node: Subschema) -> Objects:
    keywords = node.keywords
    values = document.members(node, "properties", _members(node, "properties"))
    required = (
        _name_list(node, "required", node.schema["required"]) if "required" in keywords else {}
    )
    if keywords.isdisjoint(_RARE_OBJECT_KEYWORDS):
        rest = (
            document.at(node, "additionalProperties")
            if "additionalProperties" in keywords
            else ANYTHING
        )
        return Objects(values, required, () if rest is ANYTHING else (KeyRule((), False, rest),))
    dependencies = [
        (key, needed)
        for keyword in ("dependencies", "dependentRequired")
        if keyword in keywords
        for key, names in _members(node, keyword).items()
        if keyword == "dependentRequired" or isinstance(names, list | tuple)
        for needed in _name_list(node, keyword, names)
        if needed != key
    ]
    return Objects(
        values,
        required,
        _read_rules(document, node),
        document.at(node, "propertyNames") if "propertyNames" in keywords else ANYTHING,
        _count(node, "minProperties") or 0,
        _most(node, "maxProperties"),
        tuple(dependencies),
    )


def _read_rules(document: Document, node: Subschema) -> tuple[KeyRule, ...]:
    rules = []
    sources = _members(node, "patternProperties")
    for source, schema in sources.items():
        language = _language(document, node, source, "patternProperties", source)
        if not language.problem:
            value = document.child(node, schema, "patternProperties", source)
            rules.append(KeyRule((language,), True, value))
        else:
            document.refuse(node, "patternProperties", language.problem, source)
    if "additionalProperties" in node.keywords:
        value = document.at(node, "additionalProperties")
        if value is not ANYTHING and len(rules) < len(sources):
            document.refuse(node, "additionalProperties", "it depends on a skipped pattern")
        elif value is not ANYTHING:
            rules.append(KeyRule(tuple([rule.patterns[0] for rule in rules]), False, value))
    return tuple(rules)


def skips_a_pattern(node: Subschema, objects: Objects) -> bool:
    """`objects` is what `read_objects` gave for the node."""
    return sum(rule.inside for rule in objects.rules) < len(_members(node, "patternProperties"))


def read_dependent_schemas(document: Document, node: Subschema) -> list[tuple[str, Node]]:
    return [
        (key, document.child(node, schema, keyword, key))
        for keyword in ("dependencies", "dependentSchemas")
        for key, schema in _members(node, keyword).items()
        if keyword == "dependentSchemas" or not isinstance(schema, list | tuple)
    ]


def _members(node: Subschema, keyword: str) -> dict[str, Any]:
    if keyword not in node.keywords:
        return {}
    members = node.schema[keyword]
    if not isinstance(members, dict):
        raise node.malformed(keyword, "an object")
    _check_names(node, keyword, members)
    return members


def _name_list(node: Subschema, keyword: str, names: object) -> dict[str, None]:
    if not isinstance(names, list | tuple):
        raise ConstraintError(
            f"{keyword} takes a list of keys, not {brief(names)}", node.place(keyword)
        )
    return _names(node, keyword, names)


def _names(node: Subschema, keyword: str, names: Collection[Any]) -> dict[str, None]:
    _check_names(node, keyword, names)
    return dict.fromkeys(names)


def _check_names(node: Subschema, keyword: str, names: Collection[Any]) -> None:
    for name in names:
        if not isinstance(name, str):
            raise ConstraintError(
                f"a key must be a string, not {brief(name)}; quote it", node.place(keyword)
            )
