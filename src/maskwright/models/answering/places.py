"""Finds the values in an answer's text, and the tokens that wrote each."""

from __future__ import annotations

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from itertools import accumulate

from ...captures import Span
from ...constraint import Constraint
from ...frontends.json_schema import JSON
from ..answer import Answer


def spans_of(text: str, constraint: Constraint | None) -> dict[str, Span]:
    """Each value in a valid text by its JSON pointer, in the order of the text."""
    reader = None if constraint is None else constraint._span_reader()
    root = reader.spans(whole=True) if reader and reader.feed(text.encode()) else None
    spans = root.walk() if root else ()
    return {pointer: span for span in spans if (pointer := span.pointer) is not None}


def source_places(
    text: str, constraint: Constraint | None, starts: Mapping[str, int]
) -> dict[str, tuple[int, int]]:
    """Where a valid text's strings start and end in the source, given where they start."""
    return {
        pointer: (starts[pointer], starts[pointer] + len(string_of(span)))
        for pointer, span in (spans_of(text, constraint) if starts else {}).items()
        if pointer in starts
    }


def string_of(span: Span) -> str:
    """For a JSON string, or text that is not JSON."""
    string: str = JSON._parse(span.text) if span.is_json else span.text
    return string


class Places:
    """Which of a finished answer's tokens wrote each value that a constraint finds in it."""

    def __init__(self, answer: Answer, constraint: Constraint | None) -> None:
        text = answer.text_reader().read()
        self.spans = spans_of(text, constraint)
        sizes = [len(answer.vocabulary._text([token], False)) for token in answer.tokens]
        # The tokens may begin with a space, or the end of a healed prompt, that the text lacks.
        self._bounds = list(accumulate(sizes, initial=len(text.encode()) - sum(sizes)))

    def of(self, span: Span) -> range:
        """The place after the last token is the stop token's."""
        end = self._bounds[-1] if span.end is None else span.end
        # Only the token after a number, a label or a word says that it goes no further.
        is_open = not (span.is_json and span.text.endswith(('"', "]", "}")))
        return range(
            max(0, bisect_right(self._bounds, span.start) - 1),
            bisect_left(self._bounds, end + is_open) + (is_open and end == self._bounds[-1]),
        )
