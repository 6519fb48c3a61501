"""Public test sets and reported faults. These skip where the data is not at hand."""

import json

import pytest
from support.shared import data_path, shared_path
from support.tokenizers import load_tokenizer, load_vocabulary
from support.walks import accepts

import maskwright as mw


@pytest.mark.parametrize("name", ["llama3", "phi-3"])
@pytest.mark.parametrize("file", ["founding.jsonl", "field-reports.jsonl"])
def test_reported_cases(file, name):
    lines = shared_path("cases", file).read_text(encoding="utf-8").splitlines()
    cases = [case for case in map(json.loads, lines) if case["kind"] in ("json", "json_schema")]
    tokenizer, vocabulary = load_tokenizer(name), load_vocabulary(name)
    assert cases
    for case in cases:
        constraint = mw.JSON if case["kind"] == "json" else mw.json_schema(case["value"])
        compiled = constraint.compile(vocabulary)
        for text, valid in case["texts"]:
            tokens = tokenizer.encode(text, add_special_tokens=False)
            assert accepts(compiled, tokens) == valid, (case["id"], text)


def test_json_parsing_suite():
    folder = data_path("json-parsing")

    def matching(prefix):
        texts = {
            path.name: path.read_bytes().decode(errors="surrogateescape")
            for path in folder.glob(f"{prefix}_*.json")
        }
        return {name: mw.JSON.matches(text.strip(" \t\r\n")) for name, text in texts.items()}

    assert not any(matching("n").values())
    assert {name for name, matches in matching("y").items() if not matches} == {
        "y_object_duplicated_key.json",
        "y_object_duplicated_key_and_value.json",
    }


@pytest.mark.parametrize("draft", ["4", "6", "7", "2019-09", "2020-12"])
def test_official_suite_admits_nothing_invalid(draft):
    folder = data_path("json-schema-test-suite", "tests", f"draft{draft}")
    groups = [
        group
        for path in folder.glob("*.json")
        for group in json.loads(path.read_text(encoding="utf-8"))
        if path.name != "vocabulary.json"
    ]
    compiled = 0
    for group in groups:
        try:
            constraint = mw.json_schema(group["schema"], draft=draft, key_order="any")
        except (mw.UnsupportedError, mw.UnsatisfiableError):
            continue
        compiled += 1
        for test in group["tests"]:
            text = json.dumps(test["data"], ensure_ascii=False)
            assert test["valid"] or not constraint.matches(text), group["description"]
    assert compiled > 0.85 * len(groups)
