"""Seeded random grammars whose texts split in many ways: shared prefixes and nested counts."""

_NAMES = ["start", "left", "right"]
_SIGNS = ['"-"', '"--"', '"-"', '"a"', '"a-"', '"aa"']
# Lark finds every match of these, as each is tried from its longest down.
_RUNS = ["/a+/", "/[a-]{1,3}/", "/-{2,3}/", "/[ab]+/"]
_COUNTS = ["?", "*", "+", "~2", "~0..2", "~1..3", "~2..4", "~3..4"]
_IGNORED = ["", "", '%ignore " "', "%ignore / +/"]


def ambiguous_lark(rng):
    """Its texts are made of `a`, `b`, `-` and spaces."""

    def atom(depth):
        if depth and rng.random() < 0.3:
            return f"({' | '.join(row(depth - 1) for _ in range(rng.randint(1, 2)))})"
        return rng.choice(_SIGNS + _RUNS + _NAMES)

    def row(depth):
        parts = (atom(depth) for _ in range(rng.randint(1, 2)))
        return " ".join(
            part + (rng.choice(_COUNTS) if rng.random() < 0.5 else "") for part in parts
        )

    def option():
        sign, name, other = rng.choice(_SIGNS), rng.choice(_NAMES), rng.choice(_NAMES)
        shapes = [f"{sign} {name}", f"{sign} {name}+ {sign}", f"{name} {sign} {other}"]
        return rng.choice([*shapes, f"{name} {sign}?", row(1), row(1), row(1)])

    def rule(name):
        options = [option() for _ in range(rng.randint(1, 2))] + [rng.choice(_SIGNS + _RUNS)]
        return f"{name}: {' | '.join(dict.fromkeys(options))}\n"

    return "".join(map(rule, _NAMES)) + rng.choice(_IGNORED)


def nested_counts(rng, *, leasts=(0, 1, 1, 1, 2, 5, 6), spans=(0, 1, 3, 7, 20, 40)):
    """A pattern, and the same language in GBNF."""

    def count():
        least = rng.choice(leasts)
        return f"{{{least},{max(1, least + rng.choice(spans))}}}"

    pattern = grammar = rng.choice(["[a-z]", "[a-z ]", "[^.]"]) + rng.choice(["+", count()])
    for mark in rng.sample(" .,", rng.randint(1, 2)):
        optional, rounds = rng.choice(["?", "?", "*", ""]), count()
        pattern = f"(?:{pattern}[{mark}]{optional}){rounds}"
        grammar = f'({grammar} "{mark}"{optional}){rounds}'
    end = rng.choice(["", "", "!", "a"])
    return pattern + end, f'root ::= {grammar} "{end}"'
