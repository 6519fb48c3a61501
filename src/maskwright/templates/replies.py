"""Has a template write made-up replies, and cuts out of each what the model itself would write.

The words of a probe occur nowhere else, so whatever stands between them is the template's own.
"""

from __future__ import annotations

import json
import re
from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any, NamedTuple

from ..errors import UnsupportedError
from .markup import MARKER, common_end, common_start, first_marker
from .sandbox import Sandbox

QUESTION, TEXT, THOUGHT = "Zquestion", "Ztext", "Zthought"
NAMES = ("zfirst", "zsecond", "zthird")
IDS = ("Zidaaaaaa", "Zidbbbbbb", "Zidcccccc")
THINKING_ON: dict[str, Any] = {"enable_thinking": True, "thinking": True}
THINKING_OFF: dict[str, Any] = {"enable_thinking": False, "thinking": False}

_EOS = "<Zeos>"
_THOUGHT_FIELDS = ("reasoning_content", "reasoning", "thinking", "thought", "tool_plan")
_LONGEST_REPLY = 10_000
_ANY_ARGUMENTS = {"type": "object", "properties": {"z": {"type": "string", "description": "z"}}}
_TOOLS = [
    {
        "type": "function",
        "function": {
            "name": name,
            "description": "z",
            "parameters": _ANY_ARGUMENTS | {"required": []},
        },
    }
    for name in NAMES
]


class Dialect(NamedTuple):
    """Templates disagree on what a message with calls looks like."""

    arguments_as_text: bool = False
    no_text: str | None = ""
    needs_thought: bool = False
    name_in_id: bool = False


_DIALECTS = (
    Dialect(),
    Dialect(no_text=None),
    Dialect(needs_thought=True),
    Dialect(arguments_as_text=True),
    Dialect(arguments_as_text=True, no_text=None),
    Dialect(name_in_id=True),
)


class Replies:
    def __init__(self, sandbox: Sandbox) -> None:
        self.sandbox = sandbox
        self.dialect = Dialect()
        self.writes_calls = self._find_dialect()

    def prompt(self, **variables: Any) -> str:
        """What follows the question, up to where the model begins."""
        return self._after_question([], add_generation_prompt=True, **variables) or ""

    def turn(
        self,
        text: Any = "",
        calls: Sequence[Mapping[str, Any]] = (),
        *,
        thought: str = "",
        ids: Sequence[str] = IDS,
        **variables: Any,
    ) -> str:
        """What follows the question, or nothing if the template refuses. `calls` are arguments."""
        return self._after_question([self._message(text, calls, thought, ids)], **variables) or ""

    def reply(
        self, text: Any = "", calls: Sequence[Mapping[str, Any]] = (), ids: Sequence[str] = IDS
    ) -> str:
        """As `turn`, from where the model begins."""
        turn, prompt = self.turn(text, calls, ids=ids), self._prompt
        shared = common_start(turn, prompt)
        rest = turn[len(shared) :]
        if shared != prompt and (markers := MARKER.findall(prompt)) and prompt[len(shared) :]:
            # The prompt may have a turn of instructions before the assistant's.
            rest = rest.removeprefix(markers[-1]) if prompt.endswith(markers[-1]) else rest
        return rest

    def without_end(self, tail: str) -> tuple[str, str]:
        """Splits what follows a reply's last word into what the model must write, and what it may
        write before its stop token."""
        tail = tail.partition(_EOS)[0].rstrip()
        end = max((common_end(tail, each) for each in self._ends_of_turns), key=len).lstrip()
        body, markers = tail.removesuffix(end), MARKER.findall(end)
        if len(markers) == 1:
            # Some templates end the turn, and then write an empty one.
            empty_turn = rf"{re.escape(markers[0])}(?:{MARKER.pattern})?\s*$"
            return re.sub(empty_turn, "", body).rstrip(), ""
        if len(markers) == 2:
            return body.rstrip(), end.removesuffix(markers[1])
        last = "".join(MARKER.findall(tail)[-1:])
        if not end and self._ends_of_turns[0] and tail.endswith(last):
            # A turn with calls has a stop token of its own, which a vocabulary may not know as one.
            return tail.removesuffix(last).rstrip(), last
        return body.rstrip(), ""

    @cached_property
    def _prompt(self) -> str:
        return self.prompt()

    @cached_property
    def _ends_of_turns(self) -> list[str]:
        """Of the last reply, of a question, and of an earlier reply."""
        answer = self._message(TEXT, (), "", IDS)
        earlier = self._after_question([answer, {"role": "user", "content": "z"}]) or ""
        ends = [
            self.turn(TEXT).partition(TEXT)[2],
            self._after_question([]) or "",
            first_marker(earlier.partition(TEXT)[2]),
        ]
        return [end.partition(_EOS)[0].rstrip() for end in ends]

    def _find_dialect(self) -> bool:
        for self.dialect in _DIALECTS:
            if NAMES[0] in self.turn(calls=[{"z": "Zvalue"}]).rpartition("Zvalue")[0]:
                return True
        self.dialect = Dialect()
        # Leaves what it says of the usual dialect as its last error.
        self.sandbox.last_error = ""
        self.turn(calls=[{}])
        return False

    def _message(
        self, text: Any, calls: Sequence[Mapping[str, Any]], thought: str, ids: Sequence[str]
    ) -> dict[str, Any]:
        dialect = self.dialect
        message: dict[str, Any] = {
            "role": "assistant",
            "content": dialect.no_text if text == "" else text,
        }
        if thought or dialect.needs_thought:
            message |= dict.fromkeys(_THOUGHT_FIELDS, thought)
        for number, arguments in enumerate(calls):
            name = NAMES[number]
            as_text = json.dumps(arguments, ensure_ascii=False)
            given = as_text if dialect.arguments_as_text else arguments
            message.setdefault("tool_calls", []).append(
                {
                    "type": "function",
                    "id": f"functions.{name}:{number}" if dialect.name_in_id else ids[number],
                    "function": {"name": name, "arguments": given},
                }
            )
        return message

    def _after_question(self, messages: list[dict[str, Any]], **variables: Any) -> str | None:
        text = self.sandbox.render(
            {
                "messages": [{"role": "user", "content": QUESTION}, *messages],
                "tools": _TOOLS,
                "functions": json.dumps(_TOOLS),
                "datetime": "z",
                "add_generation_prompt": False,
                "bos_token": "",
                "eos_token": _EOS,
                **variables,
            }
        )
        if text is None or QUESTION not in text:
            return None
        after = text.rpartition(QUESTION)[2]
        if len(after) > _LONGEST_REPLY:
            raise UnsupportedError(
                f"it writes over {_LONGEST_REPLY:,} characters for a reply of a few words; "
                "name a format instead",
                "template",
            )
        return after
