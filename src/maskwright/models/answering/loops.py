"""Notices that an answer repeats itself, and finds where the constraint lets it stop doing so."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...bitmask import allocate_bitmask
from ...matcher import Matcher
from ...vocabulary import Vocabulary
from ..answer import Answer
from ..backends.base import Read, Session
from ..job import Job
from ..spelling import spell

_LONGEST_CYCLE = 128
_LEAST_TURNS = 3
_LEAST_TOKENS = 24
_EXITS_TRIED = 64
# An earlier exit leaves fewer repeats, so it wins unless it is this much less likely, in nats.
_EARLY_EXIT_MARGIN = 3.0
# The budget needs a few tokens to close an answer, and those are no part of the loop.
_CLOSING_TOKENS = 8


class Loop(NamedTuple):
    start: int
    cycle: tuple[int, ...]


class Exit(NamedTuple):
    before: list[int]
    """The whole answer up to the exit."""
    token: int


def loop_at_end(tokens: Sequence[int], turns: int = _LEAST_TURNS) -> Loop | None:
    if len(tokens) < _LEAST_TOKENS:
        return None
    for period in range(1, min(_LONGEST_CYCLE, len(tokens) // turns) + 1):
        start = len(tokens) - period
        while start and tokens[start - 1] == tokens[start - 1 + period]:
            start -= 1
        if len(tokens) - start >= max(turns * period, _LEAST_TOKENS):
            return Loop(start, tuple(tokens[start : start + period]))
    return None


def budget_warning(answer: Answer) -> str:
    """What follows "the answer was". More tokens would not help one that goes round in a loop."""
    end = min(answer.bent_places, default=len(answer.tokens))
    for place in range(end, max(0, end - _CLOSING_TOKENS), -1):
        if loop := loop_at_end(answer.tokens[:place], _LEAST_TURNS - 1):
            repeated = answer.vocabulary._text(list(loop.cycle), False).decode(errors="replace")
            return (
                f"stuck in a loop, repeating {repeated[:60]!r}, until {answer.describe_limit()} "
                "ended it; pass leave_loops=True, bound its length, or reword the prompt"
            )
    limit = answer.describe_limit()
    return f"closed early to fit {limit}; allow more tokens to let the model finish"


def find_exit(answer: Answer, loop: Loop, earliest: int) -> Job[Exit | None]:
    """Looks through one turn of the loop, from the end of its first or from `earliest`.

    An exit is a token after which the constraint does not let the cycle go on, such as the bracket
    that closes a list.
    """
    period, written = len(loop.cycle), len(answer.tokens)
    # The last tokens of a cycle are mostly the separator, before which a list can end.
    first = max(earliest, loop.start + max(1, period - 2))
    path = answer.tokens + answer.tokens[-period:]
    before = Session(answer.prompt, tuple(path[: first - 1]))
    (logits,) = yield [Read(before, tuple(path[first - 1 : first + period - 1]))]
    turns = _turns(loop, answer.vocabulary)
    bitmask = allocate_bitmask(1, answer.vocabulary.size)[0]
    matcher = None if answer.matcher is None else answer.matcher.fork()
    if matcher is not None:
        matcher.rollback(written - first)
    exits: list[tuple[float, int, int]] = []
    for row, place in enumerate(range(first, first + period)):
        tokens = list(answer.vocabulary.stop_tokens)
        if matcher is not None:
            matcher.fill_bitmask(bitmask)
            tried = logits.best(bitmask, _EXITS_TRIED, row)[0] + tokens
            tokens = [token for token in tried if _leaves(matcher, token, turns)]
        exits += [
            (float(p), place, t) for p, t in zip(logits.logprobs(tokens, row), tokens, strict=True)
        ]
        if matcher is not None and not matcher.accept(path[place]):
            break
    if not exits:
        return None
    enough = max(exits)[0] - _EARLY_EXIT_MARGIN
    place, _, token = min((place, -p, token) for p, place, token in exits if p >= enough)
    return Exit(path[:place], token)


def _turns(loop: Loop, vocabulary: Vocabulary) -> list[list[int]]:
    """The cycle twice, from each of its characters, since a token may end within another."""
    text = vocabulary._text(list(loop.cycle), False).decode(errors="ignore")
    turns = (spell(text[shift:] + text * 2, vocabulary) for shift in range(len(text)))
    return list(filter(None, turns))


def _leaves(matcher: Matcher, token: int, turns: Sequence[list[int]]) -> bool:
    if not matcher.accept(token):
        return False
    leaves = all(matcher.count_acceptable(turn) < len(turn) for turn in turns)
    matcher.rollback(1)
    return leaves
