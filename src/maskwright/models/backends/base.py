"""What `Model` needs from a stack that runs networks: tokens in, logits out.

Masks, sampling, budgets, forced tokens, beams and scoring are the same on every stack, and live
above this line. A read names its whole sequence, so a backend's cache only ever saves time: it may
drop anything, and no caller has anything to open, copy or close.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...errors import UsageError
from ...vocabulary import Vocabulary
from .logits import Logits

Message = Mapping[str, Any]
Tokens = tuple[int, ...]

DEFAULT_CACHE_BYTES = 512 * 2**20
MOST_LOGITS = 256
"""About how many rows of logits are asked for or computed at once, which bounds their memory."""


@dataclass(frozen=True, eq=False)
class Media:
    """What a stack made of a prompt's images."""

    inputs: Mapping[str, Any]


class Encoded(NamedTuple):
    """A prompt as the network reads it."""

    tokens: Tokens
    media: Media | None = None


class Session(NamedTuple):
    """A prompt and what follows it. It never changes, so to fork one is to use it twice."""

    prompt: Encoded
    written: Tokens = ()

    @property
    def tokens(self) -> Tokens:
        return self.prompt.tokens + self.written

    def extended(self, tokens: Iterable[int]) -> Session:
        return Session(self.prompt, (*self.written, *tokens))

    def back(self, count: int) -> Session:
        """Without the last `count` tokens that were written."""
        return Session(self.prompt, self.written[: max(0, len(self.written) - count)])


class Read(NamedTuple):
    """Asks for the logits after a session or, if there is `ahead`, after each of `ahead[skip:]`."""

    session: Session
    ahead: Tokens = ()
    skip: int = 0

    @property
    def tokens(self) -> Tokens:
        return self.session.tokens + self.ahead

    @property
    def rows(self) -> int:
        return len(self.ahead) - self.skip if self.ahead else 1


class Backend(ABC):
    """A loaded network with its tokenizer. Any thread may encode; one at a time does the rest."""

    vocabulary: Vocabulary
    """As wide as the logits, with every token on which the model ends an answer."""
    has_chat_template: bool
    context_size: int | None = None
    """The most tokens that prompt and answer may have together, if there is such a limit."""
    batches: bool = False
    """Whether sequences run side by side. Beam search needs it."""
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

    def check_images(self) -> None:
        """Raises unless `encode_with_images` can work."""
        raise UsageError(
            "this model reads text only, and the prompt holds an image; "
            "load an image-text model with transformers"
        )

    def encode_with_images(self, text: str, images: Sequence[Any]) -> Encoded:
        """`text` is the chat template's, and `images` are PIL's, in the order of its marks."""
        raise NotImplementedError

    @abstractmethod
    def read(self, reads: Sequence[Read], held: Sequence[Session]) -> Sequence[Logits | None]:
        """Works on the reads, and gives None for each that must be asked again.

        `held` are the other sequences in progress, whose place in the cache is worth keeping.
        """

    def refresh(self) -> None:  # noqa: B027
        """Rows begin after a pause, in which the network's owner may have changed it."""

    def end_row(self) -> None:  # noqa: B027
        """A row has ended, which is how a cache tells time."""

    def rest(self) -> None:  # noqa: B027
        """No call is in progress, so the cache must be within its limit."""

    @abstractmethod
    def clear_cache(self) -> None: ...


def common_length(one: Tokens, other: Tokens) -> int:
    """How many tokens two sequences begin with alike."""
    most = min(len(one), len(other))
    if one[:most] == other[:most]:
        return most
    return next(place for place in range(most) if one[place] != other[place])
