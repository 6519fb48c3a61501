"""Damage to well-formed sources: to a text's characters, or to a JSON tree's members."""

import copy

ODD_TEXTS = [
    "",
    " ",
    "\n",
    "\r\n",
    "\0",
    "\\",
    '"',
    "é",
    "🐈",
    "\ud800",
    "\ufeff",
    "\U0010ffff",
    "²",
]
ODD_COUNTS = [
    0,
    1,
    2,
    31,
    32,
    33,
    64,
    65,
    255,
    256,
    1000,
    2**31 - 1,
    2**31,
    2**32 - 1,
    2**32,
    2**64,
]
_ODD_VALUES = [
    *ODD_TEXTS,
    *ODD_COUNTS,
    *[None, True, False, -1, -0.0, 0.1, 2.0, 1e308, 5e-324, float("inf"), float("nan")],
    *[[], {}, [[]], [{}], [None], [""], ["a", "a"], {"": {}}, {"a": []}, "a", "#"],
]


def mutate_text(rng, text, fragments, other):
    """`fragments` are pieces of the language, and `other` is another source to borrow from."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randint(0, len(text))
        end = start + rng.choice([0, 0, 0, 1, 1, 2, 8])
        borrowed = other[rng.randint(0, len(other)) :][: rng.randint(1, 30)]
        pieces = [
            "",
            rng.choice(fragments),
            rng.choice(ODD_TEXTS),
            str(rng.choice(ODD_COUNTS)),
            borrowed,
            text[start:end] * rng.choice([2, 3, 150]),
        ]
        text = text[:start] + rng.choices(pieces, [2, 8, 1, 1, 2, 1])[0] + text[end:]
    return text


def mutate_tree(rng, tree, members):
    """`members` maps the language's keys to values that suit them."""
    holder = [copy.deepcopy(tree)]
    for _ in range(rng.choice([1, 1, 2, 4])):
        places = list(slots(holder))
        parent, key = rng.choice(places)
        objects = [at[name] for at, name in places if isinstance(at[name], dict)]
        roll = rng.random()
        if roll < 0.6 and objects:
            parent, key = rng.choice(objects), rng.choice(list(members))
            value = rng.choice(members[key] if rng.random() < 0.85 else _ODD_VALUES)
        elif roll < 0.7 and parent is not holder:
            del parent[key]
            continue
        elif roll < 0.8:
            at, name = rng.choice(places)
            value = at[name]
        else:
            value = rng.choice(ODD_COUNTS if type(parent[key]) is int else _ODD_VALUES)
        parent[key] = copy.deepcopy(value)
    return holder[0]


def slots(container):
    for key in container if isinstance(container, dict) else range(len(container)):
        yield container, key
        if isinstance(container[key], dict | list):
            yield from slots(container[key])
