"""An independent judge of JSON texts, and random schemas that nest the combinators."""

import json
from fractions import Fraction
from functools import cache

import jsonschema
import referencing


class _Spelled(float):
    """A float that remembers its decimal spelling."""

    def __new__(cls, spelling):
        number = super().__new__(cls, spelling)
        number.spelling = spelling
        return number


def _multiple_of(validator, step, instance, _schema):
    if validator.is_type(instance, "number"):
        mantissa, _, exponent = str(getattr(instance, "spelling", instance)).lower().partition("e")
        # A larger exponent gives the same verdict, and may take for ever.
        exact = Fraction(mantissa) * Fraction(10) ** max(-999, min(int(exponent or 0), 999))
        if exact % Fraction(str(step)):
            yield jsonschema.ValidationError(f"{instance} is not a multiple of {step}")


@cache
def _with_decimal_steps(validator):
    return jsonschema.validators.extend(validator, {"multipleOf": _multiple_of})


def _without_repeats(pairs):
    members = dict(pairs)
    if len(members) < len(pairs):
        raise ValueError("a key is repeated")
    return members


def judge(schema):
    """A function that gives the reason why a text is invalid, or None.

    It is `jsonschema` with formats on, `multipleOf` in exact arithmetic, and no repeated key.
    """
    base = jsonschema.validators.validator_for(schema, default=jsonschema.Draft202012Validator)
    if isinstance(schema, dict):
        # On meeting `$schema` again, `jsonschema` would go back to its own `multipleOf`.
        schema = {keyword: value for keyword, value in schema.items() if keyword != "$schema"}
    # Without a registry of its own, the validator would download a remote reference.
    validator = _with_decimal_steps(base)(
        schema, format_checker=base.FORMAT_CHECKER, registry=referencing.Registry()
    )

    def fault(text):
        try:
            value = json.loads(text, parse_float=_Spelled, object_pairs_hook=_without_repeats)
        except ValueError as error:
            return str(error)
        error = next(validator.iter_errors(value), None)
        return error and f"{error.json_path}: {error.message[:200]}"

    return fault


KEYS = ["a", "b", "ab", "c", "é"]
SCALARS = [None, True, False, 0, 1, 2, 3, -1, 6, 1.5, 0.25, "", "a", "b", "ab", "abc", "ba", "é"]
PATTERNS = ["^a", "b$", "b", "^[ab]$", "^..$", "^(ab)*$"]
TYPES = ["null", "boolean", "integer", "number", "string", "array", "object"]


def random_value(rng, depth=2):
    kind = rng.random() if depth else 1
    if kind < 0.35:
        return {key: random_value(rng, depth - 1) for key in rng.sample(KEYS, rng.randint(0, 3))}
    if kind < 0.65:
        return [random_value(rng, depth - 1) for _ in range(rng.randint(0, 4))]
    return rng.choice(SCALARS)


def random_schema(rng, depth=3):
    """Draft 2020-12. Members and items may refer back to the root, or to one definition."""
    theme = rng.choice(["object", "array", "scalar", None])
    root = _subschema(rng, depth, theme, False)
    if isinstance(root, bool):
        return root
    if theme in ("object", "array") and rng.random() < 0.8:
        root["type"] = theme
    return {**root, "$defs": {"shared": _subschema(rng, 2, theme, False)}}


def _subschema(rng, depth, theme, is_member):
    if is_member and rng.random() < 0.12:
        return {"$ref": rng.choice(["#", "#/$defs/shared"])}
    if rng.random() < 0.08:
        return rng.random() < 0.6

    def same():
        return _subschema(rng, depth - 1, theme, is_member)

    def several():
        return [same() for _ in range(rng.randint(1, 3))]

    def member():
        return _subschema(rng, depth - 1, rng.choice(["scalar", "scalar", None]), True)

    def count():
        return rng.randint(0, 3)

    def number():
        return rng.choice([-1, 0, 1, 2, 3, 0.5, 1.5])

    def keys():
        return rng.sample(KEYS, rng.randint(1, 2))

    groups = {
        "scalar": [
            lambda: {"type": rng.choice(TYPES)},
            lambda: {"type": rng.sample(TYPES, 3)},
            lambda: {"enum": [random_value(rng, rng.choice([0, 0, 1])) for _ in range(4)]},
            lambda: {"const": random_value(rng, rng.choice([0, 0, 2]))},
            lambda: {rng.choice(["minimum", "exclusiveMinimum"]): number()},
            lambda: {rng.choice(["maximum", "exclusiveMaximum"]): number()},
            lambda: {"multipleOf": rng.choice([2, 3, 0.5])},
            lambda: {rng.choice(["minLength", "maxLength"]): count()},
            lambda: {"pattern": rng.choice(PATTERNS)},
        ],
        "array": [
            lambda: {"type": "array"},
            lambda: {rng.choice(["minItems", "maxItems"]): count()},
            lambda: {"uniqueItems": rng.random() < 0.6},
        ],
        "object": [
            lambda: {"type": "object"},
            lambda: {"required": keys()},
            lambda: {rng.choice(["minProperties", "maxProperties"]): count()},
            lambda: {"dependentRequired": {rng.choice(KEYS): keys()}},
        ],
    }
    combinators = []
    if depth > 0:
        groups["array"] += [
            lambda: {"items": member()},
            lambda: {"prefixItems": [member() for _ in range(rng.randint(1, 2))]},
            lambda: {"contains": member()},
            lambda: {"contains": member(), rng.choice(["minContains", "maxContains"]): count()},
            lambda: {"unevaluatedItems": member()},
        ]
        groups["object"] += [
            lambda: {"properties": {key: member() for key in keys()}},
            lambda: {"properties": {key: member() for key in keys()}, "required": keys()},
            lambda: {"patternProperties": {rng.choice(PATTERNS): member()}},
            lambda: {"additionalProperties": rng.choice([False, member()])},
            lambda: {"propertyNames": rng.choice([member(), {"enum": keys()}])},
            lambda: {"dependentSchemas": {rng.choice(KEYS): same()}},
            lambda: {"unevaluatedProperties": rng.choice([False, member()])},
        ]
        combinators = [
            lambda: {rng.choice(["allOf", "anyOf", "oneOf", "oneOf"]): several()},
            lambda: {"not": same()},
            lambda: {
                "if": same(),
                **{branch: same() for branch in rng.sample(["then", "else"], 1)},
            },
            lambda: {"if": same(), "then": same(), "else": same()},
        ]
    schema = {}
    for _ in range(rng.randint(1, 3)):
        makers = groups[theme or rng.choice(list(groups))]
        schema |= rng.choice(combinators if combinators and rng.random() < 0.35 else makers)()
    return schema
