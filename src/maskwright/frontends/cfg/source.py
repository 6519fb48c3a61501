"""A grammar's text: its words, the places in it, and the notation for a model's tokens."""

from __future__ import annotations

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from ...doubts import rewording_doubts
from ...errors import ConstraintError, LimitError, UnsupportedError, UsageError
from ...ir.expr import MAX_COUNT
from ...json_text import end_of_json
from ...limits import Limits, check_source_size
from ...slips import json_slip, place_in, slip_at
from ...text_files import as_if_read
from .tree import Budget, Embedded, Tokens

TOKEN_REFERENCE = r"!?<[^<>\n]+>"
# Every grammar has a colon, and a path has one only after a drive's letter.
_FILE_NAME = re.compile(r"(?:\w:[\\/])?[\w ./\\~-]{1,300}\.(?:lark|[ge]bnf)")
_SURROGATE = re.compile("[\ud800-\udfff]")
_TOKEN_ID = re.compile(r"<\[([0-9]{1,10})\]>")


@dataclass(eq=False, slots=True)
class Word:
    kind: str
    text: str
    offset: int


class Source:
    """`file` names an imported grammar in messages."""

    def __init__(self, text: str, limits: Limits, file: str | None = None) -> None:
        if not isinstance(text, str):
            raise ConstraintError(
                f"a grammar must be a str, not {type(text).__name__}; read a file first"
            )
        check_source_size(len(text), limits)
        if _FILE_NAME.fullmatch(text):
            raise ConstraintError("this is the name of a file; pass what the file holds")
        self.text = as_if_read(text)
        self.limits = limits
        self._file = file
        if surrogate := _SURROGATE.search(self.text):
            raise self.error("a lone surrogate is no character; remove it", surrogate.start())

    def place(self, offset: int) -> str:
        return (f"{self._file}, " if self._file else "") + place_in(self.text, offset)

    def error(self, cause: str, offset: int) -> ConstraintError:
        return ConstraintError(slip_at(self.text, offset) or cause, self.place(offset))

    def unsupported(self, cause: str, offset: int) -> UnsupportedError:
        return UnsupportedError(cause, self.place(offset))

    def limit_at(self, error: LimitError, offset: int) -> LimitError:
        return LimitError(error.limit, f"{self.place(offset)}: {error.cause}")

    @contextmanager
    def errors_at(self, offset: int) -> Iterator[None]:
        """Puts this place before that of any error or warning. Finding it takes a pass."""

        def whole(inner: str | None) -> str:
            return self.place(offset) + (f", {inner}" if inner else "")

        try:
            with rewording_doubts(lambda doubt: type(doubt)(doubt.cause, whole(doubt.place))):
                yield
        except ConstraintError as error:
            raise type(error)(error.cause, whole(error.place)) from None
        except LimitError as error:
            raise self.limit_at(error, offset) from None

    @contextmanager
    def errors_in_pattern(self, pattern: str, offset: int) -> Iterator[None]:
        """For a regular expression, which may have been put together from several places."""
        try:
            yield
        except ConstraintError as error:
            raise type(error)(f"in /{pattern[:60]}/, {error.cause}", self.place(offset)) from None
        except LimitError as error:
            raise self.limit_at(error, offset) from None

    def check_nesting(self, depth: int, offset: int) -> None:
        if depth > self.limits.nesting:
            cause = f"the grammar is nested more than {self.limits.nesting} levels deep"
            raise LimitError("nesting", f"{self.place(offset)}: {cause}")

    def scan(self, words: re.Pattern[str], budget: Budget) -> list[Word]:
        """Each group of `words` is a kind of word, and some word must match at every place.

        A word of the kind `SKIP` is dropped, as is what stands before the group. One of the kind
        `JSON` takes in the value after it.
        """
        # Matching a string takes memory for each escape in it.
        budget.spend(self.text.count("\\") // 4)
        found: list[Word] = []
        start, most = 0, budget.left
        while start < len(self.text) and len(found) <= most:
            start = self._scan_from(start, words, found, most)
        budget.spend(len(found))
        return found

    def _scan_from(self, start: int, words: re.Pattern[str], found: list[Word], most: int) -> int:
        """Adds words up to the first of the kind `JSON`, and gives the offset after them."""
        for match in words.finditer(self.text, start):
            kind = match.lastgroup or ""
            if kind == "JSON":
                start, end = match.start(kind), self._end_of_json(match.end())
                found.append(Word(kind, self.text[start:end], start))
                return end
            if kind != "SKIP":
                found.append(Word(kind, match[kind], match.start(kind)))
                if len(found) > most:
                    break
        return len(self.text)

    def _end_of_json(self, start: int) -> int:
        try:
            return end_of_json(self.text, start)
        except json.JSONDecodeError as error:
            cause, offset = json_slip(error)
            raise self.error(f"this is not JSON: {cause}", offset) from None

    def count(self, digits: str, offset: int) -> int:
        """A count of repeats. Any that no text can reach is as good as another."""
        if digits.startswith("-"):
            raise self.error("a count cannot be negative", offset)
        digits = digits.lstrip("+0") or "0"
        return int(digits) if len(digits) < 20 else 10**20

    def check_counts(self, least: int, most: int | None, offset: int) -> None:
        if most is not None and most < least:
            raise self.error(f"the counts {least} and {most} are reversed; swap them", offset)
        if least > MAX_COUNT:
            cause = f"a minimum count is over {MAX_COUNT:,}"
            raise LimitError("grammar_size", f"{self.place(offset)}: {cause}")

    def token_id(self, digits: str, offset: int) -> int:
        token = self.count(digits, offset)
        if token > MAX_COUNT:
            raise self.error(f"a token id must be at most {MAX_COUNT:,}", offset)
        return token

    def tokens(self, text: str, offset: int) -> Tokens:
        """Reads a `TOKEN_REFERENCE`: `<name>` or `<[id]>`, after `!` for any other token."""
        name = text.removeprefix("!")
        if not name.startswith("<["):
            return Tokens((name,), text != name)
        match = _TOKEN_ID.fullmatch(name)
        if match is None:
            raise self.error("a token is given by one id, as in <[128009]>", offset)
        return Tokens((self.token_id(match[1], offset),), text != name)


def given_rules(rules: Mapping[str, Any] | None) -> dict[str, Embedded]:
    """The constraints and Python types that the caller lets stand for names in a grammar."""
    if rules is None:
        return {}
    if not isinstance(rules, Mapping) or not all(isinstance(name, str) for name in rules):
        raise UsageError("rules must be a dict from names in the grammar to constraints")
    from ..python_types import as_constraint

    return {name: Embedded(as_constraint(output)) for name, output in rules.items()}


@contextmanager
def stack_guard() -> Iterator[None]:
    """Python's stack may run out before `Limits.nesting` does, if the caller raised that."""
    try:
        yield
    except RecursionError:
        raise LimitError("nesting", "the grammar is nested too deep for Python's stack") from None
