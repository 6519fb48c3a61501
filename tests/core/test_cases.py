"""The faults that users of other engines have reported, on every family of tokenizer."""

import pytest
from reference.matcher import ReferenceMatcher
from support.cases import constraint_of, read_cases
from support.tokenizers import load_tokenizer, load_vocabulary
from support.vocabularies import byte_vocabulary
from support.walks import accepts

NAMES = ["gpt2", "smollm2", "llama3", "qwen2", "phi-3", "mistral"]
CASES = {case["id"]: case for name in ("founding", "field-reports") for case in read_cases(name)}


def compiled_case(case_id, name):
    return constraint_of(CASES[case_id]).compile(load_vocabulary(name))


@pytest.mark.parametrize("case_id", CASES)
@pytest.mark.parametrize("name", NAMES)
def test_case_on_a_tokenizer(name, case_id):
    compiled = compiled_case(case_id, name)
    for text, valid in CASES[case_id]["texts"]:
        tokens = load_tokenizer(name).encode(text, add_special_tokens=False)
        assert accepts(compiled, tokens) == valid, text


@pytest.mark.parametrize("case_id", CASES)
def test_case_as_text_and_on_the_reference(case_id):
    constraint = constraint_of(CASES[case_id])
    for text, valid in CASES[case_id]["texts"]:
        assert constraint.matches(text) == valid, text
        reference = ReferenceMatcher(constraint._program, byte_vocabulary())
        assert (all(map(reference.accept, text.encode())) and reference.is_complete()) == valid, (
            text
        )


def test_phi_3_may_begin_pizza_with_its_own_token():
    assert load_tokenizer("phi-3").encode("Pizza", add_special_tokens=False) == [349, 24990]
    assert accepts(compiled_case("leading-space-marker", "phi-3"), [349, 24990])


def test_llama_3_writes_a_cat_in_three_tokens():
    assert load_tokenizer("llama3").encode("🐈", add_special_tokens=False) == [9468, 238, 230]
    assert accepts(compiled_case("emoji-choice", "llama3"), [9468, 238, 230])


@pytest.mark.parametrize("name", NAMES)
def test_a_chinese_enum_value_cannot_be_escaped(name):
    vocabulary = load_vocabulary(name)
    matcher = compiled_case("non-ascii-enum", name).matcher()
    assert matcher.accept_all(load_tokenizer(name).encode('{"心情": "', add_special_tokens=False))
    allowed = [vocabulary._tokens[token] for token in matcher.allowed_tokens()]
    assert any("开心".encode().startswith(text) for text in allowed)
    assert not any(b"\\" in text for text in allowed)
