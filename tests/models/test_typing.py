"""What type checkers see in a user's program."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

import maskwright

PROGRAM = """
import enum
from typing import Any, Literal

from pydantic import BaseModel
from typing_extensions import assert_type

import maskwright as mw


class Invoice(BaseModel):
    total: float


class Mood(enum.Enum):
    GOOD = "good"


async def main(model: mw.Model, texts: list[str], any_result: mw.Result) -> None:
    messages = [{"role": "user", "content": [{"type": "image", "image": "a.png"}]}]
    invoice = model.generate("a", Invoice, max_tokens=9)
    assert_type(invoice, Invoice)
    assert_type(model.generate(messages, Invoice), Invoice)
    assert_type(model.generate([{"role": "user", "content": "a"}], Invoice), Invoice)
    assert_type(model.generate("a", list[Invoice]), list[Invoice])
    assert_type(model.generate(texts, Invoice), list[Invoice])
    assert_type(model.generate(["a", "b"], Invoice), list[Invoice])
    assert_type(model.generate("a", Invoice, n=2, temperature=1), list[Invoice])
    assert_type(model.generate("a", mw.JSON), Any)
    assert_type(model.generate("a", Literal["a"]), Any)
    assert_type(model.run("a", Invoice), mw.Result[Invoice])
    assert_type(model.run(texts, Invoice), list[mw.Result[Invoice]])
    assert_type(next(model.map(iter(texts), Invoice)), mw.Result[Invoice])
    assert_type(await model.agenerate("a", Invoice), Invoice)
    assert_type(await model.arun(texts, Invoice), list[mw.Result[Invoice]])
    assert_type(next(model.stream("a", Invoice)), str)
    assert_type(await anext(model.astream("a", Invoice)), str)
    assert_type(model.classify("a", Mood), dict[Mood, float])
    assert_type(model.classify(texts, ["a"], chat=False), list[dict[str, float]])
    print(invoice.totl)  # wrong
    print(model.run("a", Invoice).value.totl)  # wrong
    model.generate("a", Invoice, max_new_tokens=9)  # wrong
"""
CHECKERS = {
    "mypy": ["--strict", "--follow-imports=silent", "--config-file=mypy.ini"],
    "pyright": ["--pythonpath", sys.executable],
}
# Reading these takes mypy a minute, and tells nothing about the verbs.
UNREAD = "[mypy]\n[mypy-torch.*,transformers.*,openai.*]\nfollow_imports = skip\n"


@pytest.mark.parametrize("checker", CHECKERS)
def test_a_checker_sees_the_type_and_catches_a_misspelt_field(checker, tmp_path):
    (tmp_path / "program.py").write_text(PROGRAM, encoding="utf-8")
    (tmp_path / "mypy.ini").write_text(UNREAD, encoding="utf-8")
    source = str(Path(maskwright.__file__).parents[1])
    # Otherwise pyright asks the registry for its newest version.
    settings = {"PYTHONPATH": source, "PYRIGHT_PYTHON_IGNORE_WARNINGS": "1"}
    command = [sys.executable, "-m", checker, *CHECKERS[checker], "program.py"]
    found = subprocess.run(
        command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True
    )
    faulted = {int(line) for line in re.findall(r"program\.py:(\d+):.*error", found.stdout)}
    wrong = {number for number, line in enumerate(PROGRAM.split("\n"), 1) if "# wrong" in line}
    assert faulted == wrong, found.stdout + found.stderr
