"""Each engine behind one interface. A token is a byte, and only masks decide what is valid."""

from functools import cache
from typing import ClassVar

import numpy as np

import maskwright as mw

STOP = 256
SIZE = 320
"""The tokens after `STOP` are control tokens, which `causes` uses as marks."""
_NAMES = [f"<|{token}|>".encode() for token in range(STOP, SIZE)]
_BYTES = [bytes([byte]) for byte in range(256)]


class RefusedError(Exception):
    pass


class Reader:
    """`start` gives a matcher, `fill` writes its mask, and `push` gives it a token."""

    def __init__(self):
        self.bitmask = np.zeros((1, SIZE // 32), np.int32)

    def allowed(self, matcher):
        self.fill(matcher)
        return int.from_bytes(self.bitmask.tobytes(), "little")

    def after(self, text):
        """The matcher that has read the text, if its masks let it."""
        matcher = self.start()
        for byte in text.encode():
            if not self.allowed(matcher) >> byte & 1:
                return None
            self.push(matcher, byte)
        return matcher

    def accepts(self, text):
        matcher = self.after(text)
        return matcher is not None and bool(self.allowed(matcher) >> STOP & 1)

    def walk(self, rng, alphabet, longest):
        matcher, written = self.start(), bytearray()
        while len(written) < longest:
            allowed = self.allowed(matcher)
            options = [byte for byte in alphabet.encode() if allowed >> byte & 1]
            if not options or (allowed >> STOP & 1 and rng.random() < 0.3):
                break
            written.append(rng.choice(options))
            self.push(matcher, written[-1])
        return written.decode(errors="ignore")


class Maskwright(Reader):
    def __init__(self, make, source):
        super().__init__()
        try:
            self.constraint = make(source)
        except mw.MaskwrightError as error:
            raise RefusedError(error) from None
        self._compiled = self.constraint.compile(self._vocabulary())

    @staticmethod
    @cache
    def _vocabulary():
        return mw.Vocabulary.from_bytes([*_BYTES, *[None] * len(_NAMES)], stop_tokens=[STOP])

    def start(self):
        return self._compiled.matcher()

    def fill(self, matcher):
        matcher.fill_bitmask(self.bitmask)

    def push(self, matcher, token):
        matcher.accept(token)


class _ByteTokenizer:
    eos_token_id, bos_token_id = STOP, None
    tokens: ClassVar = [*_BYTES, *_NAMES]
    special_token_ids: ClassVar = list(range(STOP, SIZE))

    def __call__(self, text):
        return list(text)


class LLGuidance(Reader):
    def __init__(self, source):
        from llguidance import LLMatcher

        super().__init__()
        # It would never return from a grammar that forces bytes for ever.
        unforced = source + '\n%llguidance {"no_forcing": true}'
        self._first = LLMatcher(self._tokenizer(), unforced, log_level=0)
        if self._first.is_error():
            raise RefusedError(self._first.get_error())

    @staticmethod
    @cache
    def _tokenizer():
        from llguidance import LLTokenizer, TokenizerWrapper

        return LLTokenizer(TokenizerWrapper(_ByteTokenizer()), slices=[])

    def start(self):
        return self._first.deep_copy()

    def fork(self, matcher):
        return matcher.deep_copy()

    def allowed(self, matcher):
        allowed = int.from_bytes(matcher.compute_bitmask(), "little")
        # After an error, which a dead end is, its mask holds the stop token.
        return 0 if matcher.is_error() else allowed

    def push(self, matcher, token):
        matcher.consume_token(token)


class XGrammar(Reader):
    def __init__(self, source, notation):
        import xgrammar

        super().__init__()
        try:
            grammar = getattr(xgrammar.Grammar, f"from_{notation}")(source)
            self._compiled = self._compiler().compile_grammar(grammar)
        except RuntimeError as error:
            raise RefusedError(error) from None
        self._matcher_of = xgrammar.GrammarMatcher

    @staticmethod
    @cache
    def _compiler():
        from xgrammar import GrammarCompiler, TokenizerInfo

        # It reads every token as text, so marks get bytes that no text has.
        marks = [bytes([0xFF, token - 128]) for token in range(STOP + 1, SIZE)]
        tokens = TokenizerInfo([*_BYTES, b"", *marks], stop_token_ids=[STOP])
        return GrammarCompiler(tokens, max_threads=1, cache_enabled=False)

    def start(self):
        return self._matcher_of(self._compiled)

    def fork(self, matcher):
        return matcher.fork()

    def accepts_string(self, text):
        matcher = self.start()
        return matcher.accept_string(text) and matcher.accept_token(STOP)

    def fill(self, matcher):
        matcher.fill_next_token_bitmask(self.bitmask)

    def push(self, matcher, token):
        matcher.accept_token(token)
