"""The founding cases, as a check that any vocabulary can be put to."""

import json
from pathlib import Path

from support.walks import accepts

import maskwright as mw

CASES = Path(__file__).parents[1] / "cases"


def check_founding_cases(vocabulary, encode, file="founding.jsonl"):
    """`encode` gives the tokenizer's own tokens for a whole text, with no special tokens."""
    for case in map(json.loads, (CASES / file).read_bytes().splitlines()):
        constraint = mw.JSON if case["kind"] == "json" else getattr(mw, case["kind"])(case["value"])
        compiled = constraint.compile(vocabulary)
        for text, valid in case["texts"]:
            assert accepts(compiled, encode(text)) == valid, (case["id"], text)
