"""How characters are written as bytes, and which of them a vocabulary can write."""

import json
import re
from bisect import bisect_left, bisect_right
from functools import cache

from maskwright.ir.expr import MAX_CODE_POINT
from maskwright.ir.lexeme import Spelling

_BASIC = (range(0xD800), range(0xE000, 0x10000))
_ASTRAL = range(0x10000, MAX_CODE_POINT + 1)
_SHORT_ESCAPES = {ord(json.loads(f'"\\{letter}"')): f"\\{letter}" for letter in '"\\/bfnrt'}


def utf8(code):
    return chr(code).encode()


def _hex_escape(code):
    units = chr(code).encode("utf-16-be").hex()
    return "".join(f"\\u{units[at : at + 4]}" for at in range(0, len(units), 4)).encode()


def _short_escape(code):
    return _SHORT_ESCAPES[code].encode()


def _as_in_a_key(code):
    return json.dumps(chr(code), ensure_ascii=False)[1:-1].encode()


def _each(codes):
    return [range(code, code + 1) for code in codes]


_UNESCAPED = [range(0x20, 0x22), range(0x23, 0x5C), range(0x5D, 0xD800), _BASIC[1], _ASTRAL]
# Ways to write characters, each with the ranges that it serves. Within a range, later characters
# have later spellings, so those that begin with given bytes are a range too.
_WAYS = {
    Spelling.RAW: [(utf8, [*_BASIC, _ASTRAL])],
    Spelling.JSON_KEY: [(utf8, _UNESCAPED), (_as_in_a_key, _each([*range(0x20), 0x22, 0x5C]))],
    Spelling.JSON_STRING: [
        (utf8, _UNESCAPED),
        (_short_escape, _each(_SHORT_ESCAPES)),
        (_hex_escape, [*_BASIC, _ASTRAL]),
    ],
}


@cache
def read(spelling, pending):
    """The code point that the bytes spell, or else the ranges of those that they begin."""
    if spelling == Spelling.JSON_STRING and pending.startswith(b"\\u"):
        pending = re.sub(b"[A-F]", lambda digit: digit[0].lower(), pending)
    begun = []
    for write, ranges in _WAYS[spelling]:

        def head(code, write=write):
            return write(code)[: len(pending)]

        for codes in ranges:
            found = codes[
                bisect_left(codes, pending, key=head) : bisect_right(codes, pending, key=head)
            ]
            if found and write(found[0]) == pending:
                return found[0]
            if found:
                begun.append(found)
    return tuple(begun)


def overlap(first, second):
    return range(max(first.start, second.start), min(first.stop, second.stop))


class Alphabet:
    """A character is usable if one-byte tokens can spell it, or if it is a token by itself."""

    def __init__(self, tokens):
        self._bytes = sorted({token for token in tokens if token and len(token) == 1})
        self._short_tokens = {token for token in tokens if token and len(token) <= 4}
        self.ascii = {chr(byte[0]) for byte in self._bytes if byte.isascii()}
        self.example = cache(self.example)
        self._whole_characters = cache(self._whole_characters)

    def example(self, spelling, codes, pending=b""):
        """A usable code point in a range, whose spelling can go on from `pending`; or None."""
        if not pending:
            whole = self._whole_characters(spelling)
            index = bisect_left(whole, codes.start)
            if index < len(whole) and whole[index] in codes:
                return whole[index]
        found = read(spelling, pending)
        if isinstance(found, int):
            return found if found in codes else None
        if any(overlap(codes, begun) for begun in found):
            for byte in self._bytes:
                if (code := self.example(spelling, codes, pending + byte)) is not None:
                    return code
        return None

    def _whole_characters(self, spelling):
        texts = {token.decode(errors="surrogateescape") for token in self._short_tokens}
        codes = {ord(text) for text in texts if len(text) == 1}
        ranges = _WAYS[spelling][0][1]
        return sorted(code for code in codes if any(code in written for written in ranges))
