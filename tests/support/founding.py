"""The founding cases, as a check that any vocabulary can be put to."""

import json

from support.shared import shared_path
from support.walks import accepts

import maskwright as mw


def check_founding_cases(vocabulary, encode):
    """`encode` gives the tokenizer's own tokens for a whole text, with no special tokens."""
    makers = {
        "choice": mw.choice,
        "regex": mw.regex,
        "json_schema": mw.json_schema,
        "json": lambda _: mw.JSON,
    }
    for line in shared_path("cases", "founding.jsonl").read_text("utf-8").splitlines():
        case = json.loads(line)
        compiled = makers[case["kind"]](case["value"]).compile(vocabulary)
        for text, valid in case["texts"]:
            assert accepts(compiled, encode(text)) == valid, (case["id"], text)
