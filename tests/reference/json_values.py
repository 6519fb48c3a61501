"""Equality of JSON values, for arrays whose items must be distinct."""

import json
import re
from collections import Counter
from fractions import Fraction
from functools import cache

_TOKEN = re.compile(rb'"(?:[^"\\]|\\.)*(?:"|\\?\Z)|[-0-9.]+|[^ \t\r\n]', re.DOTALL)
_WHOLE_STRING = re.compile(rb'"(?:[^"\\]|\\.)*"', re.DOTALL)
# The longest spelling of a character: two escapes of six bytes.
_LONGEST_CHARACTER = 12


@cache
def value_of(text):
    """Equal for equal JSON values: 1 and 1.0 are, 1 and true are not."""
    return _tagged(json.loads(text, parse_int=Fraction, parse_float=Fraction))


def _tagged(value):
    if isinstance(value, list):
        return list, tuple(map(_tagged, value))
    if isinstance(value, dict):
        return dict, frozenset((key, _tagged(member)) for key, member in value.items())
    return type(value), value


def is_in_string(text):
    last = b"".join(_TOKEN.findall(text)[-1:])
    return last.startswith(b'"') and not _WHOLE_STRING.fullmatch(last)


def might_become(prefix, text):
    """False only if no way to go on from the prefix gives the text's value.

    It compares bags of tokens, which is enough to end a search.
    """
    tokens, wanted = _TOKEN.findall(prefix), _TOKEN.findall(text)
    if is_in_string(prefix):
        begun = _decode_start(tokens.pop())
        if not any(token[:1] == b'"' and json.loads(token).startswith(begun) for token in wanted):
            return False
    elif tokens and _is_number(tokens[-1]) and prefix.endswith(tokens[-1]):
        begun = tokens.pop()
        if not any(_is_number(token) and _might_equal(begun, token) for token in wanted):
            return False
    return Counter(map(_canonical, tokens)) <= Counter(map(_canonical, wanted))


def _is_number(token):
    return token[0] in b"-0123456789"


def _canonical(token):
    return value_of(token) if token[:1] == b'"' or _is_number(token) else token


def _might_equal(begun, number):
    begun, digits = begun.lstrip(b"-"), number.lstrip(b"-")
    return (digits + b"." * (b"." not in digits) + b"0" * len(begun)).startswith(begun)


def _decode_start(token):
    """The whole characters of an unfinished string."""
    for cut in range(_LONGEST_CHARACTER):
        try:
            text = json.loads(token[: len(token) - cut].decode() + '"')
            return text.encode().decode()
        except ValueError:
            continue
    raise AssertionError(f"{token!r} starts no string")
