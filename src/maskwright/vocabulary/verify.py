"""Checks a table of bytes against the tokenizer's own decoding.

Every token is decoded between two letters, thousands at a time. A token that holds part of a
character is first completed with single-byte tokens, since a decoder hides broken characters behind
U+FFFD. A few short texts then show what the decoder does at the ends of a text and between tokens.
"""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from itertools import chain

from ..errors import VocabularyError
from .pieces import SPACE_MARK
from .table import Table

Decode = Callable[[list[int]], str]

_BATCH = 4096
_CONTINUATIONS = bytes(range(0x80, 0xC0))
# By how many continuation bytes a token begins with: first bytes that can stand before them.
_HEADS = ([b""], [b"\xc3"], [b"\xe1"], [b"\xf0", b"\xf1"])
_TAILS = (b"", b"\x80", b"\x80\x80", b"\xa0\x80", b"\x80\x80\x80", b"\x90\x80\x80")
_WAY_OUT = "use another tokenizer, or give each token's bytes to Vocabulary.from_bytes"


def cannot_model(reason: str, way_out: str = _WAY_OUT) -> VocabularyError:
    return VocabularyError(f"this tokenizer cannot be modelled as bytes: {reason}; {way_out}")


def verified_table(
    tokens: list[bytes | None], pieces: Sequence[str], special: Mapping[str, int], decode: Decode
) -> Table:
    """Leaves out of `tokens` those that are no text, or are not the same text everywhere."""
    for token in special.values():
        tokens[token] = None
    verifier = Verifier(tokens, decode)
    # Whisper's timestamps are not marked as special, but its decoding leaves them out.
    silent = verifier.check_tokens()
    for token in silent:
        tokens[token] = None

    spaces = [token for token, text in enumerate(tokens) if text and text[:1] == b" "]
    marked = [token for token in spaces if pieces[token].startswith(SPACE_MARK)]
    # A decoder may have a mark of its own, so the shortest piece with each first sign is tried.
    by_length = sorted(marked or spaces, key=lambda token: len(pieces[token]))
    shortest = {pieces[token][0]: token for token in reversed(by_length)}
    space = max(shortest.values(), key=verifier.drops_space_of, default=None)
    verifier.check_edges(space)
    leading_space = space is not None and verifier.drops_space_of(space)
    if leading_space:
        # Some decoders drop only a space that is written as the mark. There `<0x20>`, which the
        # tokenizer itself never writes, would spell one text at the start and another later.
        for token in set(spaces) - set(marked):
            if not verifier.drops_space_of(token):
                tokens[token] = None
    special = {**special, **{pieces[token]: token for token in silent}}
    return Table(tokens, special, leading_space=leading_space)


class Verifier:
    def __init__(self, tokens: Sequence[bytes | None], decode: Decode) -> None:
        self._tokens = tokens
        self._decode = decode
        self._by_byte = {
            text[0]: token for token, text in enumerate(tokens) if text and len(text) == 1
        }
        letters = (token for token, text in enumerate(tokens) if text and text.isalnum())
        letter = next(letters, None)
        if letter is None:
            raise cannot_model("it has no token of plain letters or digits")
        self._letter = letter

    def check_tokens(self) -> list[int]:
        """Raises if a token decodes to the wrong text; returns those that give none."""
        silent = []
        nothing = self._spell(self._framed([]))
        for start in range(0, len(self._tokens), _BATCH):
            runs = {
                token: [token] if text.isascii() else self._completed(token, text)
                for token, text in enumerate(self._tokens[start : start + _BATCH], start)
                if text
            }
            if self._agrees(self._framed(list(chain.from_iterable(runs.values())))):
                continue
            for token, run in list(runs.items()):
                # One character that vanishes is no name, but a byte that we have misread.
                if len(self._spell(run)) > 1 and self._decode(self._framed(run)) == nothing:
                    silent.append(token)
                    del runs[token]
                else:
                    self._expect(self._framed(run), f"token {token} does not decode as its piece")
            rest = self._framed(list(chain.from_iterable(runs.values())))
            if not self._agrees(rest):
                raise cannot_model("its decoder changes a token by the tokens beside it")
        return silent

    def check_edges(self, space: int | None) -> None:
        """Raises if the decoder does more to repeats or spaces than to drop the first space."""
        self._expect([self._letter] * 2, "its decoder merges repeated tokens")
        if space is None:
            return
        self._expect([self._letter, space], "its decoder changes the end of a text")
        if not self.drops_space_of(space):
            self._expect([space, self._letter], "its decoder changes the start of a text")
        # Some decoders start a new text after an added token, and those have the highest ids.
        last = max(token for token, text in enumerate(self._tokens) if text and text.isascii())
        self._expect(self._framed([last, space]), "its decoder changes a space after a token")

    def drops_space_of(self, first: int) -> bool:
        run = [first, self._letter]
        return self._decode(run) == self._spell(run)[1:]

    def keeps_spaces_before_punctuation(self, decode: Decode) -> bool:
        run = self._single_bytes(b" . ,")
        return run is None or decode(self._framed(run)) == self._spell(self._framed(run))

    def _completed(self, token: int, text: bytes) -> list[int]:
        """The token within whole characters; nothing if single-byte tokens cannot do that."""
        if _is_utf8(text):
            return [token]
        missing = len(text) - len(text.lstrip(_CONTINUATIONS))
        for head in _HEADS[missing] if missing < len(_HEADS) else ():
            for tail in _TAILS:
                before, after = self._single_bytes(head), self._single_bytes(tail)
                if before is not None and after is not None and _is_utf8(head + text + tail):
                    return [*before, token, *after]
        return []

    def _single_bytes(self, text: bytes) -> list[int] | None:
        tokens = [self._by_byte[byte] for byte in text if byte in self._by_byte]
        return tokens if len(tokens) == len(text) else None

    def _framed(self, run: list[int]) -> list[int]:
        return [self._letter, *run, self._letter]

    def _spell(self, run: list[int]) -> str:
        return b"".join([self._tokens[token] or b"" for token in run]).decode(errors="replace")

    def _agrees(self, run: list[int]) -> bool:
        return self._decode(run) == self._spell(run)

    def _expect(self, run: list[int], reason: str) -> None:
        if not self._agrees(run):
            raise cannot_model(
                f"{reason} (ids {run} give {self._decode(run)!r}, not {self._spell(run)!r})"
            )


def _is_utf8(text: bytes) -> bool:
    try:
        text.decode()
    except UnicodeDecodeError:
        return False
    return True
