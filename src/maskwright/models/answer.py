"""One answer while it is being written: its tokens, its matcher and what the budget did to it."""

from __future__ import annotations

import codecs
import copy
from dataclasses import replace
from typing import Any

from ..constraint import CompiledConstraint
from ..errors import BudgetError, TruncatedError, UsageError
from ..frontends.regex import regex
from ..matcher import Matcher
from .backends.base import Backend, Session
from .healing import Healing, heal
from .options import Options
from .outputs import after_prompt
from .prompt_checks import check_thinking_is_closed
from .prompts import Prompt, RenderedPrompt, render, room_after
from .result import Result, result_of
from .thinking_cap import reached_its_cap


class Answer:
    """Without a constraint, `matcher` is None and any token may come."""

    def __init__(
        self,
        prompt: RenderedPrompt,
        compiled: CompiledConstraint | None,
        backend: Backend,
        options: Options,
    ) -> None:
        self.vocabulary = vocabulary = backend.vocabulary
        self._options = options
        if compiled is not None:
            if not prompt.is_plain:
                check_thinking_is_closed(prompt.text, compiled.constraint)
            compiled = after_prompt(compiled, prompt.text)
        self.constraint = None if compiled is None else compiled.constraint
        self._drops_space = vocabulary.leading_space or (prompt.is_plain and compiled is not None)
        self._healing = self._heal(prompt) if options.heal_prompt else None
        removed = 0
        if self._healing is not None:
            removed = self._healing.removed
            compiled = self._healing.constraint.compile(vocabulary)
            self._drops_space = False
        kept = prompt.encoded.tokens[: len(prompt.encoded.tokens) - removed]
        self.prompt = prompt.encoded._replace(tokens=kept)

        room = room_after(prompt.tokens, backend)
        self._out_of_room = room is not None and room < options.max_tokens
        self.max_tokens = options.max_tokens if room is None else min(options.max_tokens, room)
        self._budget = self.max_tokens + removed
        self.matcher = None if compiled is None else self._make_matcher(compiled)

        self.tokens: list[int] = []
        self.logprobs: list[float | None] = []
        """The model's own, for each token and then the stop token. None if it was not asked."""
        self.allowed_logprobs: list[float | None] = []
        """Likewise, the log of the share of its probability that the constraint let through."""
        self.banned: set[int] = set()
        """Tokens not to pick next, if anything else is allowed."""
        self.forced_places: set[int] = set()
        self.bent_places: set[int] = set()
        """Where the budget took away the token that would have been picked."""
        self.stop_token: int | None = None
        self.is_cut_off = False

    @property
    def is_over(self) -> bool:
        return self.stop_token is not None or self.is_cut_off

    @property
    def budget_changed(self) -> bool:
        return bool(self.bent_places) or self.is_cut_off

    def session(self) -> Session:
        return Session(self.prompt, tuple(self.tokens))

    def write(self, token: int, logprob: float | None = None, allowed: float | None = None) -> None:
        """Takes a token that the matcher allows."""
        if token in self.vocabulary.stop_tokens and self._ends_here(token):
            self.stop_token = token
        elif len(self.tokens) < self._budget:
            if self.matcher is not None:
                self.matcher.accept(token)
            self.tokens.append(token)
        else:
            self.is_cut_off = True
            return
        self.logprobs.append(logprob)
        self.allowed_logprobs.append(allowed)
        self.banned.clear()

    def fork(self) -> Answer:
        twin = copy.copy(self)
        twin.matcher = None if self.matcher is None else self.matcher.fork()
        twin.tokens = self.tokens.copy()
        twin.logprobs = self.logprobs.copy()
        twin.allowed_logprobs = self.allowed_logprobs.copy()
        twin.banned = self.banned.copy()
        twin.forced_places = self.forced_places.copy()
        twin.bent_places = self.bent_places.copy()
        return twin

    def rewind(self, kept: int) -> None:
        """Goes back to when the answer had this many tokens."""
        if self.matcher is not None:
            self.matcher.rollback(len(self.tokens) - kept + (self.stop_token is not None))
        del self.tokens[kept:], self.logprobs[kept:], self.allowed_logprobs[kept:]
        self.forced_places = {place for place in self.forced_places if place < kept}
        self.bent_places = {place for place in self.bent_places if place < kept}
        self.stop_token, self.is_cut_off = None, False
        self.banned.clear()

    def text_reader(self) -> TextReader:
        if self._healing is None:
            return TextReader(self, "", self._drops_space)
        return TextReader(self, self._healing.text, self._healing.allows_space)

    def check_whole(self) -> None:
        # Free text is valid wherever it ends, so cutting it off is how it keeps to its budget.
        if self.is_cut_off and not self._options.finish_in_budget:
            raise TruncatedError(
                f"the answer was cut off by {self.describe_limit()}; allow more tokens, or let "
                "it be closed in time with finish_in_budget=True",
                self.text_reader().read(),
            )

    def result(self, warning: str | None = None) -> Result[Any]:
        """`warning` says what the budget did, in words that follow "the answer was"."""
        self.check_whole()
        result = result_of(self.text_reader().read(), self.tokens, self.constraint, warning)
        if self.constraint and reached_its_cap(
            self.constraint, result.text, self.tokens, self.vocabulary
        ):
            return replace(result, reasoning_cut=True)
        return result

    def describe_limit(self) -> str:
        if self._out_of_room:
            return f"the {self.max_tokens} tokens left in the model's context"
        return f"max_tokens={self.max_tokens}"

    def _ends_here(self, stop_token: int) -> bool:
        """A grammar may name a stop token as a part of the text."""
        if self.matcher is None:
            return True
        if not self.matcher.accept(stop_token):
            return False
        if self.matcher.is_finished():
            return True
        self.matcher.rollback(1)
        return False

    def _heal(self, prompt: RenderedPrompt) -> Healing | None:
        if not prompt.is_plain:
            raise UsageError(
                "heal_prompt is for a plain prompt that the model continues; "
                "with a chat model, pass chat=False too"
            )
        return heal(prompt.tokens, self.constraint or regex("(?s).*"), self.vocabulary)

    def _make_matcher(self, compiled: CompiledConstraint) -> Matcher:
        try:
            return compiled.matcher(
                max_tokens=self._budget if self._options.finish_in_budget else None,
                leading_space=self._drops_space,
            )
        except BudgetError as error:
            needed = error.needed - (self._budget - self.max_tokens)
            if self._out_of_room:
                raise UsageError(
                    f"the answer needs {needed} tokens, more than {self.describe_limit()}; "
                    "shorten the prompt"
                ) from None
            raise BudgetError(self.max_tokens, needed) from None


def begin(
    prompt: Prompt, compiled: CompiledConstraint | None, backend: Backend, options: Options
) -> Answer:
    return Answer(render(prompt, backend, options), compiled, backend, options)


class TextReader:
    """Gives an answer's text as it grows, in whole characters.

    The output begins with `preamble`, then perhaps one space. Neither is part of the text.
    """

    def __init__(self, answer: Answer, preamble: str, drops_space: bool) -> None:
        self._answer = answer
        self._to_skip = len(preamble)
        self._drops_space = drops_space
        self._read = 0
        # Only a model with no constraint can write ill-formed UTF-8.
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")

    def read(self) -> str:
        """What has been written since the last call."""
        tokens = self._answer.tokens
        decoded = self._decoder.decode(self._answer.vocabulary._text(tokens[self._read :], False))
        self._read = len(tokens)
        text = decoded[self._to_skip :]
        self._to_skip = max(0, self._to_skip - len(decoded))
        if text and self._drops_space:
            self._drops_space = False
            return text.removeprefix(" ")
        return text
