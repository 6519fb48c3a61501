"""Symbols that take bytes or tokens. `step` gives None unless the result can be completed."""

from collections import deque
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

from maskwright.ir.expr import UNBOUNDED
from maskwright.ir.lexeme import Spelling

from .expressions import Expression, excluding
from .spellings import overlap, read

QUOTE = ord('"')


class Terminal:
    start = None
    whole_tokens = frozenset()

    @property
    def productive(self):
        return self.start is not None

    def step(self, state, byte):
        return None

    def can_pause(self, state):
        """Whether a token may end here."""
        return True

    def after_token(self, state):
        return state


class Tokens(Terminal):
    def __init__(self, ids):
        self.whole_tokens = ids
        self.start = "waiting" if ids else None

    def accepts(self, state):
        return False


class Place(NamedTuple):
    position: int
    length: int = 0
    pending: bytes = b""
    tokens: int = 0


class Text(Terminal):
    """A pattern. A state is a `Place`, or else is outside the quotes."""

    def __init__(self, nodes, spelling, alphabet, least=0, most=UNBOUNDED, max_tokens=UNBOUNDED):
        self._expression = Expression(nodes)
        self._spelling, self._alphabet = spelling, alphabet
        self._least, self._most, self._max_tokens = least, most, max_tokens
        self._quoted = spelling != Spelling.RAW
        for method in ("step", "excluding", "_characters", "_shortest_ending"):
            setattr(self, method, cache(getattr(self, method)))

    @cached_property
    def start(self):
        if self.example is None:
            return None
        return "before" if self._quoted else Place(self._expression.start)

    @cached_property
    def example(self):
        if self._quoted and '"' not in self._alphabet.ascii:
            return None
        return self._shortest_ending(self._expression.start, 0)

    def excluding(self, texts):
        nodes = excluding(self._expression.nodes, sorted(texts))
        return Text(nodes, self._spelling, self._alphabet, self._least, self._most)

    def accepts(self, state):
        return state == "after" if self._quoted else self._may_end(state)

    def can_pause(self, state):
        if isinstance(state, str) or not state.pending:
            return True
        return any(self._take(state, code) for code in self._characters(state.pending, True))

    def after_token(self, state):
        if self._max_tokens == UNBOUNDED or isinstance(state, str):
            return state
        return state._replace(tokens=state.tokens + bool(state.length or state.pending))

    def step(self, state, byte):
        if isinstance(state, str):
            return Place(self._expression.start) if (state, byte) == ("before", QUOTE) else None
        if not state.pending:
            if self._quoted and byte == QUOTE:
                return "after" if self._may_end(state) else None
            if state.tokens >= self._max_tokens:
                return None
        pending = state.pending + bytes([byte])
        found = read(self._spelling, pending)
        if isinstance(found, int):
            usable = self._alphabet.example(self._spelling, range(found, found + 1)) is not None
            return self._take(state, found) if usable else None
        live = found and any(self._take(state, code) for code in self._characters(pending))
        return state._replace(pending=pending) if live else None

    def _may_end(self, place):
        long_enough = place.length >= self._least
        return not place.pending and long_enough and self._expression.accepts(place.position)

    def _take(self, place, code):
        position, length = self._expression.step(place.position, code), place.length + 1
        if self._most == UNBOUNDED:
            length = min(length, max(self._least, 1))
        if self._shortest_ending(position, length) is None:
            return None
        return Place(position, length, b"", place.tokens)

    def _characters(self, pending, between_tokens=False):
        """One usable character from each class that has one."""
        begun, codes = read(self._spelling, pending), []
        for ranges in self._expression.classes:
            near = (part for part in ranges for span in begun if overlap(part, span))
            examples = (
                self._alphabet.example(self._spelling, part, pending, between_tokens)
                for part in near
            )
            codes += islice((code for code in examples if code is not None), 1)
        return codes

    def _shortest_ending(self, position, length):
        queue, seen = deque([(position, "")]), set()
        while queue:
            position, ending = queue.popleft()
            total = length + len(ending)
            # Past the minimum, a longer way to the same position is no better.
            key = (position, min(total, self._least))
            if total <= self._most and key not in seen:
                seen.add(key)
                if self._may_end(Place(position, total)):
                    return ending
                for code in self._characters(b""):
                    queue.append((self._expression.step(position, code), ending + chr(code)))
        return None
