"""Ordinary inputs that can make an engine stall, swell or stop halfway."""

import pytest
from support.cases import constraint_of, read_cases
from support.tokenizers import load_tokenizer, load_vocabulary
from support.walks import accepts


@pytest.mark.parametrize("case", read_cases("faults"), ids=lambda case: case["id"])
def test_a_case_holds(case):
    constraint = constraint_of(case)
    # The budgets were chosen for Llama 3's tokens.
    compiled = constraint.compile(load_vocabulary("llama3"))
    for text, valid in case["texts"]:
        tokens = load_tokenizer("llama3").encode(text, add_special_tokens=False)
        assert constraint.matches(text) == valid, text
        assert accepts(compiled, tokens, max_tokens=case.get("max_tokens")) == valid, text
