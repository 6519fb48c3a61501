"""Models and constraints that every stack is tried on."""

import json
import re
from pathlib import Path

import jsonschema
from pydantic import BaseModel, Field

ROOT = Path(__file__).parents[2]
MODELS = ROOT / "build" / "stacks" / "models"
SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
TINY = str(MODELS / "tiny")

# The tiny model's favourite token, `▁P`.
SPACE_P = 367
FOODS = ["Salad", "Pizza", "Dessert"]

UNIQUE = {
    "type": "array",
    "items": {"enum": ["red", "green", "蓝"]},
    "minItems": 3,
    "uniqueItems": True,
}
STORY = {
    "type": "object",
    "properties": {"story": {"type": "string", "minLength": 20}, "words": {"type": "integer"}},
    "required": ["story", "words"],
    "additionalProperties": False,
}
STORY_PROMPT = "Write a very long story about a dragon, as JSON."

# Under `Limits(automaton_states=STATE_LIMIT)` this starts well and fails in mid-text.
STATE_LIMIT = 300
GROWS = "x{2000}"


class Person(BaseModel, extra="forbid"):
    name: str = Field(max_length=12)
    age: int = Field(ge=0, le=120)


def valid(text, schema):
    value = json.loads(text)
    jsonschema.validate(value, schema)
    return value


def run_page(name, replacements=(), section=None):
    """Runs the Python blocks of a page of the docs, and gives the names that they define."""
    page = (ROOT / "docs" / name).read_text(encoding="utf-8")
    if section is not None:
        page = page.partition(f"\n## {section}\n")[2].partition("\n## ")[0]
    blocks = re.findall(r"^```python\n(.*?)^```", page, re.MULTILINE | re.DOTALL)
    assert blocks
    names = {"__name__": "__main__"}
    for block in blocks:
        for old, new in replacements:
            block = block.replace(old, new)
        exec(compile(block, name, "exec"), names)
    return names
