"""The one rule, applied to each token in turn."""

from functools import cache

from maskwright.ir.tokens import resolve_tokens

from .parser import start_parse
from .spellings import Alphabet

_SPACE = ord(" ")


@cache
def _tables(vocabulary):
    """The alphabet, and the tokens as a trie of (ids, children)."""
    trie = ([], {})
    for token, text in enumerate(vocabulary._tokens):
        node = trie
        for byte in text or b"":
            node = node[1].setdefault(byte, ([], {}))
        node[0].append(token)
    return Alphabet(vocabulary._tokens), trie


class ReferenceMatcher:
    def __init__(self, program, vocabulary, *, stop_tokens=None, leading_space=None):
        self._texts = vocabulary._tokens
        self._stops = set(vocabulary.stop_tokens if stop_tokens is None else stop_tokens)
        self._drops_space = vocabulary.leading_space if leading_space is None else leading_space
        alphabet, self._trie = _tables(vocabulary)
        text_tokens = {token for token, text in enumerate(self._texts) if text}
        self._parses = [start_parse(resolve_tokens(program, vocabulary), alphabet, text_tokens)]

    def is_satisfiable(self):
        return self._parses[0].is_live

    def is_complete(self):
        return self._parses[-1].is_complete

    def parse_count(self):
        """How many ways the text is being read, which is what a mask's time depends on."""
        return len(self._parses[-1].terminals)

    def allowed_tokens(self):
        """Tokens that share a start share its parse, and none is tried past a dead one."""
        parse = self._parses[-1]
        allowed = set(self._stops if parse.is_complete else ())
        stack = [(child, self._first_byte(byte)) for byte, child in self._trie[1].items()]
        while stack:
            (ids, children), spelled = stack.pop()
            if spelled is not None:
                if ids and spelled.can_pause() and spelled.is_live:
                    allowed |= set(ids) - self._stops
                stack += [(child, spelled.after_byte(byte)) for byte, child in children.items()]
        for symbol, _, _ in parse.terminals:
            allowed |= symbol.whole_tokens - self._stops
        return sorted(allowed)

    def accept(self, token):
        """Takes any token but a stop token."""
        text = self._texts[token]
        spelled = self._first_byte(text[0]) if text else None
        for byte in (text or b"")[1:]:
            spelled = spelled and spelled.after_byte(byte)
        parse = self._parses[-1].after_token(token, spelled)
        allowed = parse.can_pause() and parse.is_live
        if allowed:
            self._parses.append(parse)
        return allowed

    def rollback(self, count):
        del self._parses[len(self._parses) - count :]

    def _first_byte(self, byte):
        if self._drops_space and len(self._parses) == 1 and byte == _SPACE:
            return self._parses[0]
        return self._parses[-1].after_byte(byte)
