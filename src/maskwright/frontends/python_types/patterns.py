r"""Rewrites a field's pattern in the dialect of JSON Schema.

Pydantic matches with Rust's `regex` or Python's `re`. In both, `\d`, `\w`, `\s` and `\b` know all
of Unicode, and in ECMA-262 they do not: taken as it stands, `^\w+$` would forbid 开心, and `^\W+$`
would let it through to a validator that rejects it. Each engine also has its own version of
Unicode, so the engine itself is asked which characters a class holds.
"""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator
from functools import cache, lru_cache

from pydantic_core import SchemaError, SchemaValidator, core_schema

from ...errors import UnsupportedError
from ...ir.expr import MAX_CODE_POINT, merge_ranges

_RUST, _PYTHON = "rust-regex", "python-re"
_PLAIN_CLASS = re.compile(r"\[(?!\^\])(?:[^][\\&~-]|-(?!-))+\]")
_TOKEN = re.compile(r"\\(?:[pPxu]\{[^}]*\}|[pP].|U[0-9a-fA-F]{8}|.)|\(\?P<|.", re.DOTALL)
_CLASS_ESCAPES = tuple(f"\\{letter}" for letter in "dDsSwWpP")
_LEADING_FLAGS = re.compile(r"\(\?([a-zA-Z]+)\)")
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE, "a": re.ASCII}
_BLOCKS = ((0, 0xD7FF), (0xE000, MAX_CODE_POINT))


def ecma_pattern(pattern: str | re.Pattern[str], engine: str) -> str:
    flags = set()
    if not isinstance(pattern, str):
        flags = {letter for letter, flag in _FLAGS.items() if pattern.flags & flag}
        pattern, engine = pattern.pattern, _PYTHON
    if leading := _LEADING_FLAGS.match(pattern):
        flags |= set(leading[1])
        pattern = pattern[leading.end() :]
    if unknown := flags - set("imsau"):
        raise UnsupportedError(f"the pattern flag {min(unknown)!r} is not supported; remove it")
    letters = "".join(sorted(flags))
    body = "".join(_translate(token, letters, engine) for token in _tokens(pattern, engine))
    return f"(?i:{body})" if "i" in flags else body


def unpadded_pattern() -> str:
    """Texts that stripping white space leaves as they are."""
    space = _members(r"\s", "", _RUST)
    return f"^(?!{space})[^]*(?<!{space})$"


def _tokens(pattern: str, engine: str) -> Iterator[str]:
    at = 0
    while token := _PLAIN_CLASS.match(pattern, at) or _TOKEN.match(pattern, at):
        end = _class_end(pattern, at, engine) if token[0] == "[" else token.end()
        yield pattern[at:end]
        at = end


def _class_end(pattern: str, start: int, engine: str) -> int:
    """Classes nest in Rust. The first bracket at which one compiles closes it."""
    end = start
    while end := pattern.find("]", end) + 1:
        try:
            _matcher(pattern[start:end], engine)
        except (SchemaError, re.error):
            continue
        return end
    raise UnsupportedError(f"a class in the pattern {pattern!r} is not closed")


def _translate(token: str, flags: str, engine: str) -> str:
    if token.startswith(("[", *_CLASS_ESCAPES)):
        return token if _PLAIN_CLASS.fullmatch(token) else _members(token, flags, engine)
    if token in (r"\b", r"\B"):
        word = _members(r"\w", flags, engine)
        same, other = ("=", "!") if token == r"\B" else ("!", "=")
        return f"(?:(?<={word})(?{same}{word})|(?<!{word})(?{other}{word}))"
    if token.startswith((r"\x{", r"\U")):
        return rf"\u{{{token[2:].strip('{}')}}}"
    at_end = r"(?=\n?$)" if engine == _PYTHON else "$"
    return {
        ".": "[^]" if "s" in flags else r"[^\n]",
        "^": r"(?:^|(?<=\n))" if "m" in flags else "^",
        "$": r"(?=\n|$)" if "m" in flags else at_end,
        "(?P<": "(?<",
        r"\A": "^",
        r"\z": "$",
        r"\Z": "$",
        r"\a": r"\x07",
    }.get(token, token)


@lru_cache(maxsize=256)
def _members(token: str, flags: str, engine: str) -> str:
    """A class of ranges, found by halving each span that lies partly inside."""
    prefix = f"(?{flags})" if flags else ""
    some = _matcher(prefix + token, engine)
    every = _matcher(rf"{prefix}\A{token}*" + (r"\Z" if engine == _PYTHON else r"\z"), engine)
    ranges, pending = [], list(_BLOCKS)
    while pending:
        first, last = pending.pop()
        span = _all_characters()[first : last + 1]
        if every(span):
            ranges.append((first, last))
        elif some(span):
            middle = (first + last) // 2
            pending += [(first, middle), (middle + 1, last)]
    listed = "".join(rf"\u{{{first:x}}}-\u{{{last:x}}}" for first, last in merge_ranges(ranges))
    return f"[{listed}]"


def _matcher(pattern: str, engine: str) -> Callable[[str], object]:
    if engine == _PYTHON:
        return re.compile(pattern).search
    return SchemaValidator(core_schema.str_schema(pattern=pattern)).isinstance_python


@cache
def _all_characters() -> str:
    return "".join(map(chr, range(MAX_CODE_POINT + 1)))
