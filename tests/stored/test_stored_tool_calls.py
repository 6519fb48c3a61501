"""Version 1 kept no captures, so they are added to each shape of grammar that it wrote for tools.

The file holds `{options: make(*options) for options in OPTIONS}`, pickled by commit 3607106.
"""

import pickle
import random
from itertools import product
from pathlib import Path

import pytest
from support.walks import random_walk

import maskwright as mw

STORED = Path(__file__).with_name("tool-calls-of-version-1.pickle")
BYTES = mw.Vocabulary.from_bytes([bytes([byte]) for byte in range(256)])
NESTED = {"properties": {"a": {"anyOf": [{"type": "null"}, {"$ref": "#"}]}}, "type": "object"}
TOOLS = [{"name": "f", "parameters": NESTED}, {"name": 'é "'}, {"name": "g"}]
OPTIONS = list(product(["hermes", "llama3", "mistral", "mistral-v11"], [1, 3], [False, True]))


def make(format, count, parallel, tool_choice="auto"):
    options = {"extra_keys": False, "whitespace": "compact", "parallel": parallel}
    return mw.tool_calls(TOOLS[:count], format=format, tool_choice=tool_choice, **options)


@pytest.mark.parametrize("options", OPTIONS, ids=str)
def test_calls_are_read_as_a_new_constraint_reads_them(options):
    old, new = pickle.loads(STORED.read_bytes())[options], make(*options, "required")
    compiled, rng = new.compile(BYTES), random.Random(0)
    for _ in range(10):
        text = bytes(random_walk(compiled.matcher(max_tokens=200), BYTES, rng)).decode()
        assert old.parse(text) == new.parse(text) != text
    assert old.parse("No call.") == "No call."
