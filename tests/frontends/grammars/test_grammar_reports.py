"""Faults that users of other engines met with grammars, each on real tokenizers."""

import json

import pytest
from support.shared import shared_path
from support.tokenizers import load_tokenizer, load_vocabulary
from support.walks import accepts

import maskwright as mw


@pytest.mark.parametrize("name", ["llama3", "phi-3", "qwen2"])
def test_field_reports(name):
    lines = shared_path("cases", "field-reports.jsonl").read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if case["kind"] in ("lark", "gbnf")]
    assert cases
    for case in cases:
        compiled = getattr(mw, case["kind"])(case["value"]).compile(load_vocabulary(name))
        for text, valid in case["texts"]:
            tokens = load_tokenizer(name).encode(text, add_special_tokens=False)
            assert accepts(compiled, tokens) == valid, (case["id"], text)
