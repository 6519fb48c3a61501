"""The state of one sequence under a compiled constraint."""

from __future__ import annotations

from typing import TYPE_CHECKING

from . import _core
from .forced import forced_tokens

if TYPE_CHECKING:
    from .vocabulary import Vocabulary


class Matcher(_core.Matcher):
    """Follows one sequence in your own decoding loop, and says which tokens may come next.

    `CompiledConstraint.matcher` makes one.
    """

    __slots__ = ("_vocabulary",)
    _vocabulary: Vocabulary

    def fork(self) -> Matcher:
        """An independent copy, which can roll back as far as this one."""
        twin = Matcher(self)
        twin._vocabulary = self._vocabulary
        return twin

    def forced_tokens(self) -> list[int]:
        """The tokenizer's own tokens for the text that must come next. Does not advance.

        The end of that text is left to the model if a longer token could join it to what follows.
        """
        return forced_tokens(self, self._vocabulary)
