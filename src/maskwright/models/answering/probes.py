"""Made-up prompts like the caller's, each with a label's name, or nothing, in place of the row."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile
from typing import Any

from ..source import Source

_MOST_NAMES = 20
_NOTHING = ("", "N/A")
_HUMP = re.compile(r"(?<=[a-z])(?=[A-Z][a-z])")


def probe_prompts(prompts: Sequence[Any], labels: Sequence[str]) -> list[Any]:
    count = min(len(labels), _MOST_NAMES)
    names = [_words(labels[index * len(labels) // count]) for index in range(count)]
    before, after = _template([_row_of(prompt) for prompt in prompts])
    return [_with_row(prompts[0], f"{before}{text}{after}" or " ") for text in (*names, *_NOTHING)]


def spelling(label: str, prompt: Any) -> str:
    """`BookTable` is scored as `Book table`, unless the prompt shows how it is written."""
    if not _HUMP.search(label) or label in str(prompt):
        return label
    first, *rest = _HUMP.split(label)
    return " ".join([first, *(word[0].lower() + word[1:] for word in rest)])


def _words(label: str) -> str:
    return _HUMP.sub(" ", label).replace("_", " ").lower()


def _template(rows: Sequence[str]) -> tuple[str, str]:
    """What the rows begin and end with alike. A lone one shows only a cue such as `Topic:`."""
    if len(set(rows)) == 1:
        _, line_break, cue = rows[0].rpartition("\n")
        return "", f"\n{cue}" if line_break and cue.rstrip().endswith(":") else ""
    before = _beginning(rows)
    after = _beginning([row[len(before) :][::-1] for row in rows])[::-1]
    return before, after


def _beginning(texts: Sequence[str]) -> str:
    """What the first and the last in order share, all share."""
    pairs = takewhile(lambda pair: pair[0] == pair[1], zip(min(texts), max(texts), strict=False))
    return "".join(character for character, _ in pairs)


def _row_of(prompt: Any) -> str:
    if isinstance(prompt, Source):
        return prompt.text
    content = prompt if isinstance(prompt, str) else prompt[-1].get("content")
    return content if isinstance(content, str) else ""


def _with_row(prompt: Any, text: str) -> Any:
    if isinstance(prompt, Source):
        return replace(prompt, text=text)
    return text if isinstance(prompt, str) else [*prompt[:-1], {**prompt[-1], "content": text}]
