"""Public test sets. These skip where the data is not at hand."""

import json

import pytest
from support.shared import data_path

import maskwright as mw

# An integer, an `enum` and a `const` have one spelling, and these instances use another.
RESPELLED = {
    ("const", "float zero is valid"),
    ("const", "float one is valid"),
    ("const", "float is valid"),
    ("enum", "float zero is valid"),
    ("enum", "float one is valid"),
    ("enum", "[0.0] is valid"),
    ("enum", "[1.0] is valid"),
    ("type", "a float with zero fractional part is an integer"),
}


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


@pytest.mark.filterwarnings("ignore::maskwright.ConstraintWarning")
@pytest.mark.parametrize("draft", ["4", "6", "7", "2019-09", "2020-12"])
def test_official_suite(draft):
    """No schema is refused, and every instance gets its label."""
    suite = data_path("json-schema-test-suite")
    remotes = {
        f"http://localhost:1234/{path.relative_to(suite / 'remotes').as_posix()}": path.read_bytes()
        for path in (suite / "remotes").rglob("*.json")
    }
    paths = list((suite / "tests" / f"draft{draft}").glob("*.json"))
    assert paths
    for path in paths:
        # `draft=` would override the metaschemas that this file is about.
        chosen = None if path.stem == "vocabulary" else draft
        for group in json.loads(path.read_bytes()):
            try:
                constraint = mw.json_schema(
                    group["schema"], draft=chosen, key_order="any", resources=remotes, formats=False
                )
            except mw.UnsatisfiableError:
                assert not any(test["valid"] for test in group["tests"]), group["description"]
                continue
            for test in group["tests"]:
                text = json.dumps(test["data"], ensure_ascii=False)
                if (path.stem, test["description"]) in RESPELLED:
                    text = json.dumps(json.loads(text, parse_float=lambda n: int(float(n))))
                assert constraint.matches(text) == test["valid"], (group["description"], test)
