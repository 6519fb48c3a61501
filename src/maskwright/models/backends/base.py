"""What `Model` needs from a stack that runs networks: tokens in, logits out.

Masks, sampling, budgets, forced tokens, beams and scoring are the same on every stack, and live
above this line.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from ...errors import UsageError
from ...vocabulary import Vocabulary

Logits = NDArray[np.float32]
"""C-contiguous, `vocabulary.size` wide, and the caller's to keep and overwrite."""
Message = Mapping[str, Any]


class Session(ABC):
    """Sequences in progress, one a row, with the network's cache."""

    @abstractmethod
    def feed(self, tokens: Sequence[Sequence[int]]) -> Logits:
        """Appends `tokens[i]` to row `i` and gives each row's logits for the next token.

        All rows get the same number of tokens, in one pass if the stack can. The first call also
        runs the prompts, and it alone may bring no tokens.
        """

    @abstractmethod
    def look_ahead(self, continuations: Sequence[Sequence[int]]) -> Iterator[Logits]:
        """For each continuation, the logits after each of its tokens. Does not advance.

        The session has one row and has been fed. No continuation is empty.
        """

    def select(self, rows: Sequence[int]) -> None:
        """Keeps these rows, in this order and with repeats. Needed only where `batches` is set."""
        raise UsageError("this backend runs one sequence at a time")


class Backend(ABC):
    """A loaded network with its tokenizer."""

    vocabulary: Vocabulary
    """As wide as the logits, with every token on which the model ends an answer."""
    has_chat_template: bool
    context_size: int | None = None
    """The most tokens that prompt and answer may have together, if there is such a limit."""
    batches: bool = False
    """Whether a session may have several rows. Beam search needs it."""
    continues_prompt: bool = True
    """False for an encoder-decoder, whose answer is a text of its own."""

    @abstractmethod
    def render_chat(self, messages: Sequence[Message], options: Mapping[str, Any]) -> str:
        """The chat template's text, up to where the assistant's answer begins.

        `options` are the template's own variables, such as `tools` or `enable_thinking`.
        """

    @abstractmethod
    def encode(self, text: str, *, templated: bool) -> list[int]:
        """A prompt's tokens, at least one.

        A templated text spells out its own special tokens. A plain one gets those that the
        tokenizer adds, such as a first token.
        """

    @abstractmethod
    def start(self, prompts: Sequence[Sequence[int]]) -> Session:
        """A session with a row for each prompt. Nothing runs until it is fed."""
