"""Sends the model back to the field that a validator rejected.

It is told what the validator said, the fields before that one stay as they are, and it may not
write the same value again.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from typing import Any

from ...captures import Span
from ...errors import OutputError, UsageError
from ..answer import Answer
from ..backends.base import Tokens
from ..prompts import Prompt
from ..spelling import spell
from .conversation import Conversation
from .places import Places

_LONGEST_COMPLAINT = 300
_LONGEST_TOKEN = 24


class Rejections:
    """What has been learnt from one row's rejected answers."""

    def __init__(self, conversation: Conversation) -> None:
        self.bans: dict[Tokens, set[int]] = defaultdict(set)
        self._conversation = conversation
        self._kept: list[int] = []
        self._turn: tuple[str, str] | None = None

    def note(self, answer: Answer, places: Places, pointer: str, complaint: str) -> None:
        self._turn = (answer.text_reader().read(), complaint)
        own = places.of(places.spans[pointer]) if pointer in places.spans else range(0)
        self._kept = answer.tokens[: own.start]
        if (place := _least_sure(answer, own)) is not None:
            self.bans[tuple(answer.tokens[:place])].update(_same_beginnings(answer, place))

    def begin(self, prompt: Prompt, make: Callable[[Prompt], Answer]) -> Answer:
        if self._turn is None:
            return make(prompt)
        text, complaint = self._turn
        request = f"That was rejected. {complaint}\nGive a corrected answer."
        answer = None
        # Where the context has no room for the complaint, going back must do.
        with suppress(UsageError):
            answer = make(self._conversation.continued(prompt, text, request))
        answer = answer or make(prompt)
        for token in self._kept:
            if answer.matcher is not None and not answer.matcher.allows(token):
                break
            answer.write(token)
        return answer


def blame(error: OutputError, spans: Mapping[str, Span]) -> tuple[str, str]:
    """The pointer of the first value that was rejected, and why in the validator's words."""
    cause: Any = error.__cause__ or error
    if not callable(getattr(cause, "errors", None)):
        return "", str(cause)[:_LONGEST_COMPLAINT]
    # A tool's validator sees only its own arguments.
    calls = [
        pointer
        for pointer, span in spans.items()
        if span.name == "arguments" and span.text in error.cause
    ]
    first = cause.errors()[0]
    pointer = calls[0] if calls else ""
    for step in first["loc"]:
        # Pydantic's path also names the members of unions.
        if (inner := f"{pointer}/{pointer_step(step)}") in spans:
            pointer = inner
    message = first["msg"].removeprefix("Value error, ")
    return pointer, f"{pointer[1:]}: {message}".removeprefix(": ")[:_LONGEST_COMPLAINT]


def pointer_step(key: object) -> str:
    return str(key).replace("~", "~0").replace("/", "~1")


def _least_sure(answer: Answer, own: range) -> int | None:
    """Another space or quotation mark would leave the value as it is, so words go first."""
    doubts = [
        (not any(map(str.isalnum, _text(answer, place, place + 1))), logprob, place)
        for place in own
        if place < len(answer.tokens)
        and place not in answer.forced_places
        and (logprob := answer.logprobs[place]) is not None
    ]
    return min(doubts)[2] if doubts else None


def _same_beginnings(answer: Answer, place: int) -> Iterator[int]:
    """The token at this place, and the others with which the same text could be spelled."""
    yield answer.tokens[place]
    rest = _text(answer, place, place + _LONGEST_TOKEN)[:_LONGEST_TOKEN]
    for size in range(1, len(rest) + 1):
        if len(tokens := spell(rest[:size], answer.vocabulary) or []) == 1:
            yield tokens[0]


def _text(answer: Answer, start: int, end: int) -> str:
    return answer.vocabulary._text(answer.tokens[start:end], False).decode(errors="replace")
