"""For each parser: a way to draw a source with its options, and a way to make the constraint.

Sources start well-formed, so that most reach the core, and about half are then damaged.
"""

import json
from collections.abc import Callable
from typing import NamedTuple

import maskwright as mw
from maskwright.frontends.regex import ecma_search_expr
from maskwright.ir import lexeme
from maskwright.ir.program import Builder
from tests.support.ambiguous_grammars import ambiguous_lark, nested_counts
from tests.support.patterns import random_pattern
from tests.support.schemas import KEYS, PATTERNS, random_schema

from . import dialects
from .mutations import ODD_COUNTS, mutate_text, mutate_tree

_COMMON = r"( ) [ ] [^ - | * + ? . \ \x4 \x41 \u00e9 \ud83d \U0001f408 \n , # a { }"
_REGEX = r"""
    {2} {,3} {3,} {40} {0,300} *+ ++ ^ $ \b \B \A \Z \w \W \d \s \0 \1 \177 \cA \k<n> \p{L} \P{Lu}
    \p{Script=Han} \u{1f408} \N{DASH} (?: (?= (?! (?<= (?<! (?> (?# (?P<n> (?<n> (?P=n) (?(1) (?i)
    (?x) (?a) (?s: (?-i: && ſ ß
"""
_GBNF = r'::= root left "" {2} {0} {3,} {0,300} <[257]> <think> !<[97]> ! < > (= \d @'
_LARK = ': ! _ -> .2 .-1 ~ ~2 ~0..300 .. / /i "i start left WORD {left} pair{ % // <think>'
_LARK_LINES = [
    *["\n%ignore ", "\n%import common.", "\n%declare ", "\n%extend ", "\n%override ", "\n|"],
    *["\n%import common (INT, WS)\n", "\n%import unicode.WS -> W\n", "%json {}"],
]
_FORMATS = "date time date-time duration email hostname ipv4 ipv6 uri uuid regex json-pointer"
_SCHEMA = {
    "$schema": [
        *(f"http://json-schema.org/draft-0{number}/schema#" for number in (3, 4, 6, 7)),
        *(f"https://json-schema.org/draft/{year}/schema" for year in ("2019-09", "2020-12")),
    ],
    "$ref": ["#", "#/$defs/shared", "#/items", "#/allOf/0", "#a", "#/%", "#/~", "urn:b", "b#/not"],
    **{key: ["urn:b", "b", "#a", "urn://[", "../b"] for key in ("$id", "id")},
    **{key: ["a"] for key in ("$anchor", "$dynamicAnchor")},
    **{key: ["#", "#a"] for key in ("$dynamicRef", "$recursiveRef")},
    **{key: [True] for key in ("$recursiveAnchor", "uniqueItems", "nullable")},
    **{
        f"{end}{what}": [*ODD_COUNTS, 1, 2, 3, 4, 5]
        for end in ("min", "max")
        for what in ("Length", "Items", "Properties", "Contains")
    },
    **{
        key: [True, -7, 0.1, 1e-7, 12345.678, 2**53 + 1, 1e22, -1e300, 1e-300]
        for key in ("minimum", "maximum", "exclusiveMinimum", "exclusiveMaximum", "multipleOf")
    },
    **{
        key: [False, {"$ref": "#"}, {"type": "string"}, {"enum": [1, 1.0, "a"]}, [{}, False]]
        for key in ("items", "additionalItems", "additionalProperties", "propertyNames", "not")
    },
    "type": ["object", "array", "string", "integer", "number", ["array", "object"]],
    "format": _FORMATS.split(),
    "pattern": [*PATTERNS, r"^\p{L}{2,40}$", '^["\\\\\n]+$', "^(?!a)", "^🐈*$"],
    "required": [KEYS, ["\n", '"', "🐈"]],
    "dependencies": [{"a": ["b"], "b": {"required": ["c"]}}],
}
_STYLES = (
    "json qwen_xml minimax_xml minimax_m3_xml deepseek_xml deepseek_v4_1_xml glm_xml cohere_xml "
    "kimi_k3_xml gemma"
)
_MARKERS = ["<a>", "</a>", "<", "a", "ab", "aba", "é", "<think>", "<|call|>"]
_TOKENS = [97, 256, 257, 10**6, "<think>", "<|call|>", "a"]
_TAG = {
    **{key: [True] for key in ("at_least_one", "stop_after_first", "any_order")},
    **{key: [0, 1, 3, 300] for key in ("max_chars", "max_tokens", "max_whitespace_cnt", "min")},
    "excludes": [["a"], _MARKERS],
    "end": [_MARKERS, ["", "a"], {"token": 257}],
    "loop": [False],
}


class Target(NamedTuple):
    draw: Callable
    make: Callable


def _text(rng, draw, words, lines=()):
    fragments = [*_COMMON.split(), *words.split(), *lines]
    return draw(rng) if rng.random() < 0.45 else mutate_text(rng, draw(rng), fragments, draw(rng))


def _tree(rng, tree, members):
    roll = rng.random()
    if roll < 0.9:
        return tree if roll < 0.35 else mutate_tree(rng, tree, members)
    return mutate_text(rng, json.dumps(tree), [*'{}[]",:', "1e400", ".5", "\\u"], json.dumps(tree))


def _draw_regex(rng):
    python = rng.random() < 0.5
    return _text(rng, lambda rng: random_pattern(rng, 4, python=python), _REGEX), {"python": python}


def _make_regex(pattern, *, python, limits):
    if python:
        return mw.regex(pattern, limits=limits)
    builder = Builder(limits)
    start = builder.lexeme(lexeme.pattern(ecma_search_expr(pattern, limits)))
    return mw.Constraint(builder.finish(start), limits)


def _draw_schema(rng):
    options = {
        "draft": rng.choice([None] * 8 + ["4", "7", "2019-09"]),
        "key_order": rng.choice(["schema", "any"]),
        "extra_keys": rng.random() < 0.7,
        "whitespace": rng.choice(["bounded", "compact", "compact", "any", 1]),
        "strict": rng.random() < 0.8,
    }
    return _tree(rng, random_schema(rng, rng.randint(1, 3)), _SCHEMA), options


def _expansion(rng, atoms, counts, depth=2):
    def item():
        nests = depth and rng.random() < 0.2
        atom = f"({_expansion(rng, atoms, counts, depth - 1)})" if nests else rng.choice(atoms)
        return atom + (rng.choice(counts) if rng.random() < 0.35 else "")

    options = (" ".join(item() for _ in range(rng.randint(1, 3))) for _ in range(rng.randint(1, 3)))
    return " | ".join(options)


_LITERALS = ['"a"', '"ab"', '"b"', '"("', '")"', '" "', '"é"', '"🐈"', r'"\n"', r'"\""']


def _random_gbnf(rng):
    if rng.random() < 0.15:
        return nested_counts(rng)[1]
    rules = ["root", "left", "right"]
    atoms = [*_LITERALS, *rules * 2, '""', "[a-c]", '[^"a]', "[é-🐈]", "."]
    atoms += ["<[257]>", "<think>", "!<[97]>"] * (rng.random() < 0.2)
    counts = ["?", "*", "+", "{2}", "{0,3}", "{2,}", "{1,40}"]
    return "".join(f"{rule} ::= {_expansion(rng, atoms, counts)}\n" for rule in rules)


def _random_lark(rng):
    if rng.random() < 0.25:
        return ambiguous_lark(rng)
    rules = ["start", "?left", "_right"]
    patterns = [*_LITERALS, '"a".."c"', '"ab"i', "/[a-c]+/", "/a.*?b/", r"/\w{1,3}/", "/a(?!b)/"]
    atoms = [*patterns, "start", "left", "_right", "WORD", "TEXT", "[left]", 'pair{WORD, "a"}']
    counts = ["?", "*", "+", "~2", "~0..3", "~1..40"]
    atoms += ['%json {"enum": [1, "a"]}', '%json {"maxItems": 1}'] * (rng.random() < 0.2)
    ignored = rng.choice(["", "", '%ignore " "', r"%ignore /\s+|#[^\n]*\n/"])
    return "".join(f"{rule}: {_expansion(rng, atoms, counts)}\n" for rule in rules) + (
        f"WORD: {_expansion(rng, patterns, counts[2:4], 1)}\npair{{x, y}}: x y | y\n"
        f"%import common.{rng.choice(['ESCAPED_STRING', 'CNAME', 'NUMBER'])} -> TEXT\n{ignored}\n"
    )


def _draw_engine_lark(rng):
    text = _text(rng, dialects.random_lark, dialects.LARK_WORDS, dialects.LARK_LINES)
    return dialects.in_a_list(rng, text), {"separate_words": rng.random() < 0.1}


def _random_format(rng, depth):
    def inner():
        return _random_format(rng, depth - 1)

    def tags(begin):
        return [{"begin": begin, "content": inner(), "end": rng.choice(_MARKERS)}]

    def styled():
        members = {key: random_schema(rng, rng.randint(0, 1)) for key in rng.sample(KEYS, 2)}
        arguments = {"type": "object", "properties": members, "required": list(members)[:1]}
        schema = rng.choice([arguments, arguments, random_schema(rng, 2)])
        return {"json_schema": schema, "style": rng.choice(_STYLES.split())}

    marker, token = rng.choice(_MARKERS), rng.choice(_TOKENS)
    leaves = {
        "const_string": lambda: {"value": marker},
        "any_text": lambda: {"excludes": rng.sample(_MARKERS, rng.randint(0, 2))},
        "regex": lambda: {"pattern": random_pattern(rng, 2)},
        "grammar": lambda: {"grammar": _random_gbnf(rng)},
        "json_schema": styled,
        "token": lambda: {"token": token},
        "exclude_token": lambda: {"exclude_tokens": [token]},
        "any_tokens": lambda: {"exclude_tokens": [token], "max_tokens": rng.choice([None, 2])},
    }
    branches = {
        "sequence": lambda: {"elements": [inner(), inner()]},
        "or": lambda: {"elements": [inner(), inner()]},
        rng.choice(["optional", "plus", "star"]): lambda: {"content": inner()},
        "repeat": lambda: {"content": inner(), "min": 2, "max": rng.choice([-1, 2, 40])},
        "tag": lambda: tags(marker)[0],
        "triggered_tags": lambda: {"triggers": [marker], "tags": tags(marker + "b") + tags(marker)},
        "tags_with_separator": lambda: {"separator": ",", "tags": tags(marker)},
        "dispatch": lambda: {"rules": [[marker, inner()]]},
        "token_dispatch": lambda: {"rules": [[token, inner()]]},
        "token_triggered_tags": lambda: {"trigger_tokens": [token], "tags": tags({"token": token})},
    }
    kinds = branches if depth and rng.random() < 0.8 else leaves
    kind = "json_schema" if kinds is leaves and rng.random() < 0.3 else rng.choice(list(kinds))
    return {"type": kind, **kinds[kind]()}


def _draw_tag(rng):
    tag = {"type": "structural_tag", "format": _random_format(rng, rng.randint(0, 2))}
    if rng.random() < 0.05:
        structure = {"begin": "<a>", "schema": random_schema(rng, 1), "end": "</a>"}
        tag = {"type": "structural_tag", "structures": [structure], "triggers": ["<a"]}
    return _tree(rng, tag, _TAG), {"extra_keys": rng.random() < 0.5}


TARGETS = {
    "regex": Target(_draw_regex, _make_regex),
    "json-schema": Target(_draw_schema, mw.json_schema),
    "gbnf": Target(lambda rng: (_text(rng, _random_gbnf, _GBNF), {}), mw.gbnf),
    "lark": Target(
        lambda rng: (
            _text(rng, _random_lark, _LARK, _LARK_LINES),
            {"separate_words": rng.random() < 0.3},
        ),
        mw.lark,
    ),
    "engine-lark": Target(_draw_engine_lark, mw.lark),
    "ebnf": Target(
        lambda rng: (_text(rng, dialects.random_ebnf, dialects.EBNF_WORDS), {}), mw.gbnf
    ),
    "structural-tag": Target(_draw_tag, mw.structural_tag),
}
