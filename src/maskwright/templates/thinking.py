"""How a template marks the model's thinking, and what a prompt has done to that section."""

from __future__ import annotations

import re
from functools import lru_cache
from typing import NamedTuple

from .markup import MARKER, common_start, first_marker, trimmed
from .replies import NAMES, TEXT, THINKING_ON, THOUGHT, Replies
from .sandbox import sandboxed

_CLOSING_TAG = re.compile(r"[<\[]/[\w:|]{0,20}(?:think|thought|reason)[\w:]{0,20}[>\]]", re.I)
_OPENING_AT_END = re.compile(
    r"(<\|open\|>think<\|sep\|>|[<\[](?!\|END)[\w:|]{0,20}think[\w:|]{0,20}[>\]])\s*$", re.I
)


class Thinking(NamedTuple):
    start: str = "<think>"
    end: str = "</think>"
    before_answer: str = ""
    """Opens an answer in words, where a tool call would have an opening of its own."""
    before_start: str = ""
    """White space that the model may write first."""

    def is_open_after(self, prompt: str) -> bool:
        return bool(self.start.strip()) and prompt.rstrip().endswith(self.start.strip())

    def is_over_after(self, prompt: str) -> bool:
        """A template turns thinking off with an empty section, or with its closing tag alone."""
        start, end, tail = self.start.strip(), self.end.strip(), prompt.rstrip()
        if self.before_answer and tail.endswith(self.before_answer):
            return True
        # Other ends, such as that of any message, may well end a prompt.
        is_closing_tag = end != start and end.replace("/", "", 1) == start
        before = tail.removesuffix(end)
        return tail.endswith(end) and (is_closing_tag or self.is_open_after(before))


def opened_section(prompt: str) -> str | None:
    """The marker with which a prompt ends, if its name says that it opens thinking."""
    found = _OPENING_AT_END.search(prompt[-100:])
    return found[1] if found else None


@lru_cache(maxsize=32)
def thinking_of(template: str) -> Thinking | None:
    with sandboxed(template) as sandbox:
        return learn_thinking(Replies(sandbox))


def learn_thinking(replies: Replies) -> Thinking | None:
    as_parts = [{"type": "thinking", "thinking": THOUGHT}, {"type": "text", "text": TEXT}]
    probes = (
        (replies.turn(TEXT, thought=THOUGHT, **THINKING_ON), TEXT),
        (replies.turn(calls=[{}], thought=THOUGHT, **THINKING_ON), NAMES[0]),
        (replies.turn(as_parts, **THINKING_ON), TEXT),
    )
    for turn, word in probes:
        before, _, rest = turn.partition(THOUGHT)
        between, found, _ = rest.partition(word)
        if found and MARKER.search(between):
            return _from_probe(replies, before, between, has_text=word == TEXT)
    # Many templates write no thinking, and only take it out of earlier replies.
    if tag := _CLOSING_TAG.search(replies.sandbox.source):
        return Thinking(tag[0].replace("/", "", 1), tag[0])
    return None


def _from_probe(replies: Replies, before: str, between: str, *, has_text: bool) -> Thinking:
    end = first_marker(between)
    prompt = replies.prompt(**THINKING_ON)
    shared = common_start(before, prompt)
    start = trimmed(before[len(shared) :]).rstrip() or prompt[len(shared) :].strip()
    if not start or end in start:
        start = "".join(MARKER.findall(before)[-1:])
    plain, found, _ = replies.reply(TEXT).partition(TEXT)
    plain = trimmed(plain.rpartition(end)[2]).rstrip() if found else ""
    if has_text and plain and (longer := between.rstrip().removesuffix(plain).strip()):
        end = longer
    return Thinking(start, end, plain, "\n" * before[len(shared) :].startswith(f"\n{start}"))
