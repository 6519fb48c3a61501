"""Reads the code blocks of the manual.

A comment on the line before a block says what the block is for:

    <!-- not run -->          Python that needs a server or another stack; it is only compiled
    <!-- run -->              one `maskwright` command
    <!-- prints -->           exactly what the last block that ran has printed
    <!-- saved as NAME -->    a file that the reader makes
    <!-- found in NAME -->    a file that the page's code has written

Other Python blocks run, and those of one page share their names.
"""

import re
from pathlib import Path
from typing import NamedTuple

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
PAGES = sorted([*ROOT.glob("*.md"), *DOCS.rglob("*.md")])

_BLOCK = re.compile(r"(?:^<!-- ([^\n]*) -->\n)?^```(\w*)\n(.*?)^```", re.DOTALL | re.MULTILINE)


class Block(NamedTuple):
    role: str
    language: str
    text: str
    lines_before: int


def read(page):
    return page.read_text(encoding="utf-8")


def blocks(page):
    text = read(page)
    return [
        Block(found[1] or "", found[2], found[3], text.count("\n", 0, found.start(3)))
        for found in _BLOCK.finditer(text)
    ]


def save_files(page):
    """Writes the page's files into the current folder."""
    for block in blocks(page):
        if block.role.startswith("saved as "):
            Path(block.role.removeprefix("saved as ")).write_text(block.text, encoding="utf-8")
