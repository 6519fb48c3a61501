"""How characters are written as bytes, and which of them a vocabulary can write."""

import json
from bisect import bisect_left, bisect_right
from functools import cache

from maskwright.ir.expr import MAX_CODE_POINT
from maskwright.ir.lexeme import Spelling

_BASIC = (range(0xD800), range(0xE000, 0x10000))
_ASTRAL = range(0x10000, MAX_CODE_POINT + 1)
_LOWER_HEX = bytes.maketrans(b"ABCDEF", b"abcdef")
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
def _candidates(spelling, pending):
    """Ways and ranges of the characters whose spelling begins with the bytes."""
    if not pending:
        return [(write, codes) for write, ranges in _WAYS[spelling] for codes in ranges]
    return _by_next_byte(spelling, pending[:-1]).get(pending[-1], [])


@cache
def _by_next_byte(spelling, pending):
    groups = {}
    for write, codes in _candidates(spelling, pending):
        while codes:
            head = write(codes[0])[: len(pending) + 1]
            count = bisect_right(codes, head + b"\xff", key=write)
            groups.setdefault(head[-1], []).append((write, codes[:count]))
            codes = codes[count:]
    return groups


def read(spelling, pending):
    """The code point that the bytes spell, or else the ranges of those that they begin."""
    if spelling == Spelling.JSON_STRING and pending.startswith(b"\\u"):
        pending = pending.translate(_LOWER_HEX)
    candidates = _candidates(spelling, pending)
    for write, codes in candidates:
        if write(codes[0]) == pending:
            return codes[0]
    return tuple(codes for _, codes in candidates)


def overlap(first, second):
    return first.start < second.stop and second.start < first.stop


class Alphabet:
    """A character is usable if one-byte tokens can spell it, or if it is a token by itself."""

    def __init__(self, tokens):
        self._bytes = sorted({token for token in tokens if token and len(token) == 1})
        self._short_tokens = {token for token in tokens if token and len(token) <= 4}
        self.ascii = {chr(byte[0]) for byte in self._bytes if byte.isascii()}
        for method in ("example", "_next_bytes", "_whole_characters"):
            setattr(self, method, cache(getattr(self, method)))

    def example(self, spelling, codes, pending=b"", between_tokens=False):
        """A usable code point in a range, whose spelling can go on from `pending`; or None.

        A character's own token is of no help `between_tokens`, once the character has begun.
        """
        if not between_tokens:
            whole = self._whole_characters(spelling, pending)
            index = bisect_left(whole, codes.start)
            if index < len(whole) and whole[index] in codes:
                return whole[index]
        for longer, found in self._next_bytes(spelling, pending):
            if isinstance(found, int):
                if found in codes:
                    return found
            elif any(overlap(codes, begun) for begun in found):
                code = self.example(spelling, codes, longer, True)
                if code is not None:
                    return code
        return None

    def _next_bytes(self, spelling, pending):
        longer = (pending + byte for byte in self._bytes)
        return [(text, found) for text in longer if (found := read(spelling, text)) != ()]

    def _whole_characters(self, spelling, pending):
        if pending:
            shorter = self._whole_characters(spelling, pending[:-1])
            return [code for code in shorter if utf8(code).startswith(pending)]
        texts = {token.decode(errors="surrogateescape") for token in self._short_tokens}
        codes = {ord(text) for text in texts if len(text) == 1}
        ranges = _WAYS[spelling][0][1]
        return sorted(code for code in codes if any(code in written for written in ranges))
