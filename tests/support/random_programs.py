"""Seeded random programs in the intermediate form, for what no front end would think to emit."""

import json
from fractions import Fraction

from support.patterns import random_pattern

import maskwright as mw
from maskwright.frontends.regex import python_expr
from maskwright.ir import expr, lexeme
from maskwright.ir.lexeme import Bound, Spelling
from maskwright.ir.nodes import BOTH, EITHER, EPSILON, HAS, LACKS, Edge, Gate, KeyClass, Punctuation
from maskwright.ir.program import Builder

LIMITS = mw.Limits()
WORDS = [
    "a",
    "b",
    "ab",
    "ba",
    "aab",
    "",
    " ",
    "1",
    "é",
    "开心",
    "🐈",
    '"',
    "\\",
    "a\n",
    "\x1f",
    "/",
]
_WIDE = [
    ".*",
    "(?s).*",
    "[^a]*",
    "[a-z ]+",
    "(?:ab)*",
    '["\\\\/\n]{0,3}',
    "[🐈-🐕é开]+",
    "[^\x00-\x7f]{2}",
    "(?s).*ab.*",
    "[^ ]+(?: [^ ]+){0,2}",
    "[a-zA-Z]{3,9}[0-9]?",
    "(?s).{0,5}b",
]
_DECIMALS = ["0", "1", "-1", "7", "10", "12.5", "-0.25", "0.1", "99", "100", "-37", "0.003", "250"]
_STEPS = ["1", "2", "3", "7", "10", "25", "0.5", "0.25", "0.03", "1.5"]


def _pattern(source, spelling=Spelling.RAW):
    return lexeme.pattern(python_expr(source, LIMITS), spelling)


def _expression(rng, depth=2):
    roll = rng.random()
    if depth == 0 or roll < 0.6:
        return python_expr(rng.choice([random_pattern(rng, 2), rng.choice(_WIDE)]), LIMITS)
    first, second = _expression(rng, depth - 1), _expression(rng, depth - 1)
    if roll < 0.8:
        return expr.intersect(first, rng.choice([second, expr.complement(second)]))
    return rng.choice(
        [
            expr.concat(expr.complement(first), second),
            expr.concat(first, second),
            expr.repeat(first, 1, 2),
        ]
    )


def _bounds(rng, highest):
    least = rng.choice([0, 0, rng.randint(0, highest)])
    return least, rng.choice([None, least + rng.randint(0, highest)])


def _text(rng, spelling):
    return lexeme.pattern(_expression(rng), spelling).with_length(*_bounds(rng, 5))


def _number(rng):
    def bound():
        return (
            Bound(Fraction(rng.choice(_DECIMALS)), rng.random() < 0.4)
            if rng.random() < 0.6
            else None
        )

    return lexeme.number(
        integer=rng.random() < 0.4,
        low=bound(),
        high=bound(),
        multiple_of=Fraction(rng.choice(_STEPS)) if rng.random() < 0.4 else None,
        not_multiple_of=map(Fraction, rng.sample(_STEPS, rng.choice([0, 0, 0, 1, 2]))),
        max_digits=rng.choice([2, 3, 5, 12]),
    )


def random_lexeme(rng):
    builder = Builder(LIMITS)
    return builder.finish(builder.lexeme(_text(rng, rng.choice(list(Spelling)))))


def random_number(rng):
    builder = Builder(LIMITS)
    number = builder.lexeme(_number(rng))
    after = builder.literals(rng.choice([[""], [",", "0"], [".", "]"]]))
    return builder.finish(builder.sequence([number, after]))


def random_rules(rng, *, token_ids=()):
    """Any automata over each other: ambiguous, left-recursive, counted, empty or dead."""
    builder = Builder(LIMITS)
    rules = [builder.declare() for _ in range(rng.randint(1, 4))]
    solid = [
        builder.literals(rng.sample([word for word in WORDS if word], rng.randint(1, 3)))
        for _ in range(3)
    ]
    solid.append(builder.lexeme(_text(rng, Spelling.JSON_STRING)))
    solid.append(builder.lexeme(_number(rng)))
    if token_ids:
        solid += [builder.tokens(rng.sample(token_ids, 2)) for _ in range(2)]
    symbols = [*solid, *rules, *rules, EPSILON, builder.lexeme(_text(rng, Spelling.RAW))]
    for rule in rules:
        if rng.random() < 0.25:
            builder.repeat(rng.choice(symbols), *_bounds(rng, 3), into=rule)
            continue
        states = rng.randint(2, 4)
        edges = []
        for source in [*range(states), *rng.choices(range(states), k=rng.randint(0, 3))]:
            target = rng.choice([(source + 1) % states, rng.randrange(states)])
            symbol = rng.choice(symbols)
            edges.append(Edge(source, symbol, target, symbol in solid and rng.random() < 0.5))
        least, most = _bounds(rng, 3) if any(edge.counted for edge in edges) else (0, None)
        finals = rng.sample(range(states), rng.randint(1, 2))
        builder.rule(edges, finals, min_count=least, max_count=most, into=rule)
    return builder.finish(rules[0])


def random_token_rules(rng):
    """Ids 97 and 98 are text in a vocabulary made for the constraint, and 257 and 258 control."""
    return random_rules(rng, token_ids=[97, 98, 257, 258])


def random_capped_text(rng):
    """Free text that runs out of tokens, as reasoning does."""
    builder = Builder(LIMITS)
    text = builder.lexeme(_pattern(rng.choice(["(?s).*", "[^<]*"])), rng.randint(1, 4))
    parts = [builder.literals([rng.choice(["", "<t>"])]), text, builder.literals(["</t>"])]
    return builder.finish(builder.sequence(parts))


def random_object(rng):
    builder = Builder(LIMITS)
    return builder.finish(_object(builder, rng, 1))


def random_object_with_conditions(rng):
    builder = Builder(LIMITS)
    return builder.finish(_object(builder, rng, 1, has_conditions=True))


def _gates(rng, key_count, value):
    """A key's cases may overlap, or match nothing."""
    gates = []

    def gate(keys, choices):
        roll = rng.random()
        if choices and roll < 0.6:
            made = Gate(EITHER, gate(keys, choices - 1), gate(keys, choices - 1))
        elif len(keys) > 1:
            keys, cut = rng.sample(keys, len(keys)), rng.randrange(1, len(keys))
            made = Gate(BOTH, gate(keys[:cut], choices), gate(keys[cut:], choices))
        else:
            made = Gate(LACKS, *keys) if rng.random() < 0.35 else Gate(HAS, *keys, value())
        if made not in gates:
            gates.append(made)
        return gates.index(made)

    gate(list(range(key_count)), 2)
    return gates


def _object(builder, rng, depth, has_conditions=False):
    gap = rng.choice(["", " ?"])
    marks = [rf"\{{{gap}", f"{gap}:{gap}", f"{gap},{gap}", rf"{gap}\}}", r"\}"]
    punctuation = Punctuation(*(builder.lexeme(_pattern(mark)) for mark in marks))

    def value():
        roll = rng.random()
        if roll < 0.15 and depth:
            return _object(builder, rng, depth - 1)
        if roll < 0.25:
            return builder.lexeme(_text(rng, Spelling.JSON_STRING))
        return builder.literals(rng.choice([["1"], ["1", "12"], ["null"], ["2"], ['""'], []]))

    def key_class(source, needed=False):
        key = _pattern(source, Spelling.JSON_KEY)
        return KeyClass(
            builder.lexeme(key if needed else key.with_length(*_bounds(rng, 2))), value(), needed
        )

    names = rng.sample(WORDS, rng.randint(has_conditions, 4))
    indices = range(len(names))
    disjoint = rng.choice(
        [
            [],
            ["(?s).*"],
            ["[ab]"],
            ["a|ab|ba|é"],
            ["a.*", "b{1,2}"],
            ["[ab]{0,2}", "[🐈🐕\n]"],
            ["a*"],
        ]
    )
    classes = [key_class(source) for source in disjoint]
    classes += [key_class(source, True) for source in ("a+", ".*b") if rng.random() < 0.12]
    least, most = _bounds(rng, 3)
    needs = [tuple(rng.sample(indices, 2)) for _ in range(rng.choice([0, 0, 1, 3])) if names[1:]]
    needs = [] if has_conditions else needs
    return builder.object(
        punctuation,
        [json.dumps(name, ensure_ascii=False).encode() for name in names],
        [value() for _ in names],
        required=[index for index in indices if rng.random() < 0.3],
        classes=classes,
        dependencies=needs,
        min_count=least,
        max_count=None if needs and least else most,
        ordered=rng.random() < 0.5,
        conditions=_gates(rng, len(names), value) if has_conditions else (),
    )
