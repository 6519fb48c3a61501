"""A server's reply, which is checked here as if the server had enforced nothing."""

from __future__ import annotations

import re
from typing import Any

from ...constraint import Constraint
from ...errors import BudgetError, ConstraintError, MaskwrightError, OutputError, TruncatedError
from ...explain import text_matcher
from ..options import Options
from ..result import Result, result_of
from .protocol import BUDGET_STOP_REASON

_NEEDED = re.compile(r"is too small for this constraint; allow at least (\d{1,18}) tokens")


class Reply:
    def __init__(self, constraint: Constraint | None, options: Options) -> None:
        self._constraint = constraint
        self._options = options
        self._matcher = None if constraint is None else text_matcher(constraint._grammar)
        self._pieces: list[str] = []
        self._tokens: list[int] = []
        self._is_narrowed = False
        self.finish_reason: str | None = None

    def read(self, chunk: Any) -> str | None:
        """Takes the whole reply or the next chunk, and gives its text. None if it is neither."""
        try:
            if not chunk["choices"]:
                return ""
            (choice,) = chunk["choices"]
            message = choice.get("message", choice.get("delta"))
            piece = (choice["text"] if message is None else message.get("content")) or ""
            data = piece.encode()
            self._tokens += map(int, choice.get("token_ids") or ())
        except (KeyError, TypeError, ValueError, AttributeError, OverflowError):
            return None
        self.finish_reason = choice.get("finish_reason") or self.finish_reason
        self._is_narrowed |= choice.get("stop_reason") == BUDGET_STOP_REASON
        self._pieces.append(piece)
        if self._matcher is not None and not self._matcher.accept_all(list(data)):
            raise self._invalid()
        return str(piece)

    def result(self) -> Result[Any]:
        constraint, options, text = self._constraint, self._options, "".join(self._pieces)
        limit = f"max_tokens={options.max_tokens} or the server's context"
        is_cut_off = self.finish_reason == "length"
        is_complete = self._matcher is None or self._matcher.is_complete()
        if is_cut_off and not (options.finish_in_budget and is_complete):
            raise TruncatedError(f"the answer was cut off by {limit}; allow more tokens", text)
        if not is_complete:
            raise self._invalid()
        tokens = self._tokens if is_cut_off else self._tokens[:-1]
        if len(tokens) > options.max_tokens:
            # The server spent the stop token's place on the text.
            raise BudgetError(options.max_tokens, len(tokens))
        advice = f"closed early to fit {limit}; allow more tokens to let the model finish"
        return result_of(
            text, tokens, constraint, advice if self._is_narrowed or is_cut_off else None
        )

    def _invalid(self) -> OutputError:
        assert self._constraint is not None
        text = "".join(self._pieces)
        return OutputError(
            f"the server's reply does not obey the constraint ({self._constraint.explain(text)}); "
            "start the server with `maskwright serve`",
            text,
        )


def in_our_terms(refusal: ConstraintError, options: Options) -> MaskwrightError:
    """The server's count of tokens has the stop token in it."""
    needed = _NEEDED.search(refusal.cause)
    return refusal if needed is None else BudgetError(options.max_tokens, int(needed[1]) - 1)
