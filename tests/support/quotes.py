"""Random sources, and the quotes of a text listed the slow way."""

import json
import unicodedata
from itertools import combinations, pairwise

import regex
from support.random_sources import Source

import maskwright as mw

PARTS = [
    *("a", "ab", "art", "party", "b1", "é", "e\u0301", "да", "한글", "हिन्दी", "_"),
    *(" ", " ", " ", " ", "\n", "\r\n", "\t", ",", ".", "'", '"', "\\", "/", "\x01"),
    *("开", "心", "开心", "の", "น้ำ", "🐈", "👍🏽", "👩‍💻", "🇫🇷", "🇫"),
]
_UNSPACED = ("CJK", "HIRAGANA", "KATAKANA", "THAI")


def _in_word(cluster):
    base = cluster[0]
    return (base.isalnum() or base == "_") and not unicodedata.name(base).startswith(_UNSPACED)


def spans_of(text):
    clusters = list(regex.finditer(r"\X", text))
    joined = {
        after.start()
        for before, after in pairwise(clusters)
        if _in_word(before[0]) and _in_word(after[0])
    }
    solid = [cluster for cluster in clusters if not cluster[0][0].isspace()]
    pairs = [*zip(solid, solid, strict=True), *combinations(solid, 2)]
    spans = [(first.start(), last.end()) for first, last in pairs]
    return sorted(span for span in spans if joined.isdisjoint(span))


def quotes_of(text):
    return {text[start:end] for start, end in spans_of(text)}


def random_text(rng, most=8):
    """Of few parts, so that phrases repeat."""
    return "".join(rng.choices([" ", *rng.sample(PARTS, 3)], k=rng.randint(1, most)))


def random_quotes(rng):
    text = random_text(rng)
    quotes = quotes_of(text)
    shape = rng.choice(["bare", "string", "list", "set", "set", "keys"])
    if shape == "bare":
        return Source(text, mw.quote(text), quotes.__contains__)
    least = rng.choice([0, 0, 2, 3])
    most = rng.choice([99, least + rng.randint(1, 4)])
    string = {"type": "string", "x-quote": True, "minLength": least}
    string |= {"maxLength": most} if most < 99 else {}
    array = {"type": "array", "items": string, "minItems": rng.choice([0, 1, 2, 3])}
    schema = {
        "string": string,
        "list": array,
        "set": array | {"uniqueItems": True},
        "keys": {"type": "object", "propertyNames": string, "additionalProperties": {"const": 1}},
    }[shape]

    def is_valid(output):
        value = json.loads(output, object_pairs_hook=lambda pairs: [key for key, _ in pairs])
        items = [value] if shape == "string" else value
        return (
            all(item in quotes and least <= len(item) <= most for item in items)
            and (shape not in ("set", "keys") or len(set(items)) == len(items))
            and len(items) >= schema.get("minItems", 0)
        )

    constraint = mw.json_schema(schema, source=text, whitespace="compact")
    return Source((schema, text), constraint, is_valid)
