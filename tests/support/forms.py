"""Seeded random schemas with too many conditions on one object to multiply out."""

KEYS = ["a", "b", "ab", "c", "é", "ba", "bb"]
VALUES = [
    None,
    True,
    False,
    0,
    1,
    2,
    1.5,
    "",
    "a",
    "b",
    "ab",
    [],
    [1],
    [1, 1],
    ["a", "b"],
    {"a": 1},
]
_LABELS = VALUES[:11]
_PATTERNS = ["a", "b", "c", "é", "ab", "ba", "^.$", "a$", "^b"]


def random_member(rng):
    return rng.choice(
        [
            {"const": rng.choice(_LABELS)},
            {"const": rng.choice(_LABELS)},
            {"enum": rng.sample(_LABELS, 4)},
            {"not": {"const": rng.choice(_LABELS)}},
            {"type": rng.choice(["string", "integer", "number", "boolean", "array"])},
            {"type": rng.sample(["string", "integer", "null", "boolean", "array", "object"], 4)},
            {rng.choice(["minimum", "maximum", "minLength", "maxLength"]): rng.randint(0, 2)},
            {"uniqueItems": True},
            {"required": ["a"]},
            rng.random() < 0.7,
        ]
    )


def _branch(rng, keys):
    listed = rng.sample(keys, rng.randint(0, 2))
    branch = {"properties": {key: random_member(rng) for key in listed}}
    branch["required"] = [key for key in [*listed, rng.choice(keys)] if rng.random() < 0.4]
    branch["required"] = list(dict.fromkeys(branch["required"]))
    rare = [
        {"additionalProperties": False},
        {"maxProperties": 3},
        {"dependentRequired": {"a": ["b"]}},
    ]
    return branch | (rng.choice(rare) if rng.random() < 0.08 else {})


def _condition(rng, keys, depth=1):
    def branch():
        return _condition(rng, keys, 0) if depth and rng.random() < 0.1 else _branch(rng, keys)

    key = rng.choice(keys)
    test = {"properties": {key: random_member(rng)}, "required": [key] * (rng.random() < 0.8)}
    return rng.choice(
        [
            {"if": test, "then": branch()},
            {"if": test, "then": branch(), "else": branch()},
            {"if": branch(), "then": branch()},
            {"dependentSchemas": {key: branch()}},
            {rng.choice(["anyOf", "anyOf", "oneOf"]): [branch(), branch()]},
            {"not": {"required": rng.sample(keys, 2)}},
        ]
    )


def _host(rng, keys):
    choices = {
        "properties": {key: rng.choice([{}, {}, random_member(rng)]) for key in keys},
        "required": rng.sample(keys, 1),
        "minProperties": rng.randint(1, 4),
        "maxProperties": rng.randint(2, 5),
        "dependentRequired": {keys[0]: [keys[1]]},
        "unevaluatedProperties": rng.choice([False, {"type": "integer"}]),
    }
    host = {keyword: value for keyword, value in choices.items() if rng.random() < 0.3}
    if "properties" in host and rng.random() < 0.5:
        host["additionalProperties"] = False
    return {"type": "object"} | host


def random_form(rng, keys=None):
    keys = keys or rng.sample(KEYS, rng.randint(4, len(KEYS)))
    return _host(rng, keys) | {"allOf": [_condition(rng, keys) for _ in range(rng.randint(7, 11))]}


def random_loose_union(rng):
    """A `oneOf` whose tag need not be there."""
    closed = rng.choice([0, 0, 0.3, 1])

    def variant(tag):
        members = {key: random_member(rng) for key in rng.sample(KEYS[1:], rng.randint(1, 3))}
        return {
            "properties": {"a": {"const": tag}, **members},
            "required": [key for key in members if rng.random() < 0.15],
            "additionalProperties": rng.random() >= closed,
        }

    return _host(rng, KEYS) | {"oneOf": list(map(variant, rng.sample(_LABELS, rng.randint(4, 7))))}


def random_patterns(rng):
    members = [random_member(rng) for _ in range(4)]
    patterns = {source: rng.choice(members) for source in rng.sample(_PATTERNS, rng.randint(5, 8))}
    others = [{}, {"additionalProperties": rng.choice([False, random_member(rng)])}]
    counts = [{}, {"minProperties": 2}, {"propertyNames": {"maxLength": 2}}]
    return (
        {"type": "object", "patternProperties": patterns} | rng.choice(others) | rng.choice(counts)
    )


def random_repeats(rng):
    """An array that must not be a set."""
    items = rng.choice([{}, {"type": "string"}, {"type": "integer"}, {"type": ["array", "number"]}])
    more = rng.choice([{}, {"minItems": 3}, {"contains": {"enum": [1, "a"]}}])
    sets = {"uniqueItems": True} | rng.choice([{}, {"maxItems": 3}])
    return {"type": "array", "items": items, "not": sets} | more


def random_record(rng):
    return {key: rng.choice(VALUES) for key in rng.sample(KEYS, rng.randint(0, 5))}
