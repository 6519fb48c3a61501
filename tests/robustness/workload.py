"""Seeded walks whose masks can be compared between threads and processes.

The vocabulary is made up, as these also run under ThreadSanitizer, where torch cannot be loaded.
"""

import random
import zlib

import numpy as np

import maskwright as mw

TINY_CACHE = mw.Limits(cache_bytes=20_000)
_ITEM = {
    "type": "object",
    "properties": {
        "a": {"type": "string", "pattern": "^[a-c]+( [a-c]+)*$", "maxLength": 12},
        "b": {"type": "number", "minimum": 0, "multipleOf": 0.25},
        "c": {"enum": ["ab", "abc", 1, None]},
    },
    "required": ["a"],
}


def new_vocabulary():
    rng = random.Random(0)
    pieces = ["".join(rng.choices('abc é1.",:{}[]()', k=rng.randint(2, 5))) for _ in range(2000)]
    tokens = [*(bytes([byte]) for byte in range(256)), *(piece.encode() for piece in pieces), None]
    return mw.Vocabulary.from_bytes(tokens, stop_tokens=[len(tokens) - 1])


def new_constraints(limits=TINY_CACHE):
    return [
        mw.choice(["abc", "ab c", "é1"], limits=limits),
        mw.regex(r"\w*a\w{6}(\.[0-9]{1,3})?", limits=limits),
        mw.regex(r"(?!.*cc)[a-c ]{3,40}", limits=limits),
        mw.json_schema({}, limits=limits),
        mw.json_schema({"type": "array", "items": _ITEM, "uniqueItems": True}, limits=limits),
        mw.gbnf('root ::= root root | [a-c] | "(" root ")"', limits=limits),
        mw.lark('start: "[" start* "]" | /[a-c]+/\n%ignore " "', limits=limits),
        mw.reasoning(list[int], start="(", end=")", max_tokens=3, limits=limits),
    ]


def start(compiled, seed):
    return compiled.matcher(max_tokens=20 if seed % 2 else None)


def step(matcher, row, rng):
    """Accepts a token that the row allows, and gives the row's checksum."""
    allowed = np.flatnonzero(np.unpackbits(row.view(np.uint8), bitorder="little"))
    assert matcher.accept(rng.choice(allowed))
    return zlib.crc32(row)


def walk(matchers, size, seed, steps=15, threads=1):
    """Walks the matchers as a batch, which is filled without the GIL."""
    rng, bitmask = random.Random(seed), mw.allocate_bitmask(len(matchers), size)
    checksums = []
    for _ in range(steps):
        mw.fill_bitmasks(matchers, bitmask, threads=threads)
        checksums += [step(*pair, rng) for pair in zip(matchers, bitmask, strict=True)]
    return checksums


def walk_each(compiled, seed, threads=1):
    matchers = [start(one, seed) for one in compiled]
    return walk(matchers, compiled[0].vocabulary.size, seed, threads=threads)
