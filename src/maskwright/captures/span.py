"""A named stretch of a text, and its place in the value that the text stands for."""

from __future__ import annotations

import codecs
from collections.abc import Iterator
from dataclasses import dataclass, field

_WHOLE_VALUE = frozenset({"option", "answer", "value"})
"""These have the value of the span around them."""
_BY_NAME = frozenset({"name", "id", "arguments"})
_BY_LABEL = frozenset({"call", "field", "item"})


@dataclass(slots=True, eq=False)
class Span:
    """Offsets count bytes of UTF-8. A JSON string's span includes its quotes."""

    data: bytearray = field(repr=False)
    """The whole text so far."""
    parent: Span | None = field(repr=False)
    name: str
    """A capture's name, "field" or "item" within JSON, or "text" for the root."""
    label: int | str
    """A field's key or a capture's label; failing those, its index among its parent's children."""
    start: int
    end: int | None = None
    """None while it reaches to the end of an unfinished text."""
    is_json: bool = False
    is_certain: bool = True
    """False while more text could take this span away, with all that is in it."""
    is_finished: bool = False
    """Whether `end` is final, given the span itself."""
    children: list[Span] = field(default_factory=list, repr=False)

    @property
    def text(self) -> str:
        """Without a last character that is not yet whole."""
        return codecs.utf_8_decode(self.data[self.start : self.end], "surrogatepass", False)[0]

    @property
    def path(self) -> tuple[int | str, ...] | None:
        """The keys, attributes and indices that lead to it in the value of `Constraint.parse`.

        None for what is no part of that value, such as thinking.
        """
        steps: list[int | str] = []
        span = self
        while span.parent is not None:
            if span.name in _BY_LABEL:
                steps.append(span.label)
            elif span.name in _BY_NAME:
                steps.append(span.name)
            elif span.name not in _WHOLE_VALUE:
                return None
            span = span.parent
        return tuple(reversed(steps))

    @property
    def pointer(self) -> str | None:
        """`path` as a JSON pointer."""
        if (path := self.path) is None:
            return None
        return "".join("/" + str(step).replace("~", "~0").replace("/", "~1") for step in path)

    def walk(self) -> Iterator[Span]:
        """This span and all within it, in the order of the text."""
        pending = [self]
        while pending:
            span = pending.pop()
            yield span
            pending += reversed(span.children)
