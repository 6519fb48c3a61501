r"""Rewrites a field's pattern in the dialect of JSON Schema.

Pydantic matches with Rust's `regex` or Python's `re`. In both, `\d`, `\w`, `\s` and `\b` know all
of Unicode, and in ECMA-262 they do not: taken as it stands, `^\w+$` would forbid 开心, and `^\W+$`
would let it through to a validator that rejects it.
"""

from __future__ import annotations

import re

from ...errors import UnsupportedError

_SPACE = r"\t-\r \x85\xa0\u1680\u2000-\u200a\u2028\u2029\u202f\u205f\u3000"
_RUST_CLASSES = {"d": r"\p{Nd}", "s": _SPACE, "w": r"\p{L}\p{Nl}\p{M}\p{Nd}\p{Pc}"}
_PYTHON_CLASSES = {"d": r"\p{Nd}", "s": rf"{_SPACE}\x1c-\x1f", "w": r"\p{L}\p{N}_"}
_ASCII_CLASSES = {"d": "0-9", "s": r"\t-\r ", "w": "a-zA-Z0-9_"}
# What Rust may count in a class though we do not: a few symbols, and what its newer Unicode has.
_RUST_DOUBTS = {
    "d": r"\p{Cn}",
    "s": "",
    "w": r"\p{Cn}\u200c\u200d\u24b6-\u24e9\u{1f130}-\u{1f189}",
}

_ESCAPE = r"\\(?:[pPxu]\{[^}]*\}|[pP].|U[0-9a-fA-F]{8}|.)"
_TOKEN = re.compile(rf"{_ESCAPE}|\[\^?\]?(?:\\.|[^\]\\])*\]|\(\?P<|.", re.DOTALL)
_MEMBER = re.compile(rf"{_ESCAPE}|\[|&&|--|~~|.", re.DOTALL)
_LEADING_FLAGS = re.compile(r"\(\?([a-zA-Z]+)\)")
_FLAGS = {"i": re.IGNORECASE, "m": re.MULTILINE, "s": re.DOTALL, "x": re.VERBOSE, "a": re.ASCII}

UNPADDED = rf"^(?![{_SPACE}])[^]*(?<![{_SPACE}])$"
"""Texts that stripping white space leaves as they are."""


def ecma_pattern(pattern: str | re.Pattern[str], engine: str) -> str:
    flags = set()
    if not isinstance(pattern, str):
        flags = {letter for letter, flag in _FLAGS.items() if pattern.flags & flag}
        pattern, engine = pattern.pattern, "python-re"
    if leading := _LEADING_FLAGS.match(pattern):
        flags |= set(leading[1])
        pattern = pattern[leading.end() :]
    if unknown := flags - set("imsau"):
        raise UnsupportedError(f"the pattern flag {min(unknown)!r} is not supported; remove it")
    dialect = _Dialect(engine == "python-re", flags)
    body = "".join(map(dialect.translate, _TOKEN.findall(pattern)))
    return f"(?i:{body})" if "i" in flags else body


class _Dialect:
    def __init__(self, python: bool, flags: set[str]) -> None:
        self._python = python
        unicode_classes = _PYTHON_CLASSES if python else _RUST_CLASSES
        self._classes = _ASCII_CLASSES if "a" in flags else unicode_classes
        word, other = self._set(r"[\w]"), self._set(r"[\W]")
        before, after = f"(?:^|(?<={other}))", f"(?={other}|$)"
        self._tokens = {
            ".": "[^]" if "s" in flags else r"[^\n]",
            "^": r"(?:^|(?<=\n))" if "m" in flags else "^",
            "$": r"(?=\n|$)" if "m" in flags else r"(?=\n?$)" if python else "$",
            "(?P<": "(?<",
            r"\A": "^",
            r"\z": "$",
            r"\Z": "$",
            r"\b": f"(?:{before}(?={word})|(?<={word}){after})",
            r"\B": f"(?:{before}{after}|(?<={word})(?={word}))",
        }

    def translate(self, token: str) -> str:
        if token in self._tokens:
            return self._tokens[token]
        if token[0] == "[" and len(token) > 1:
            return self._set(token)
        return self._set(f"[{token}]") if self._class_letter(token) else _escape(token)

    def _class_letter(self, token: str) -> str | None:
        return token[1] if token[0] == "\\" and token[1:].lower() in self._classes else None

    def _set(self, token: str) -> str:
        negated = token[1] == "^"
        members: list[str] = []
        complements: list[str] = []
        for member in _MEMBER.findall(token[1 + negated : -1]):
            if member in ("[", "&&", "--", "~~") and not self._python:
                raise UnsupportedError(
                    f"{member!r} inside the class {token} is not supported; list its characters"
                )
            letter = self._class_letter(member)
            if letter is None:
                members.append(r"\]" if member == "]" else _escape(member))
                continue
            listed = self._classes[letter.lower()]
            if letter.isupper() != negated and not self._python:
                listed += _RUST_DOUBTS[letter.lower()]
            (complements if letter.isupper() else members).append(listed)
        plain = "".join(members)
        if not complements:
            return f"[{'^' * negated}{plain}]"
        options = "|".join([f"[{plain}]"] * bool(plain) + [f"[^{part}]" for part in complements])
        return f"(?:(?!{options})[^])" if negated else f"(?:{options})"


def _escape(token: str) -> str:
    if token == r"\a":
        return r"\x07"
    if token.startswith((r"\x{", r"\U")):
        return rf"\u{{{token[2:].strip('{}')}}}"
    if token.startswith((r"\p", r"\P")):
        return f"{token[:2]}{{{token[2:].strip('{}')}}}"
    return token
