"""A rule's attributes, as in `notes[capture, suffix=".", max_tokens=20]`."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from typing import Any, NamedTuple

from ...doubts import doubt
from ...errors import ConstraintError, UnsupportedError
from ...ir.expr import MAX_COUNT, Expr, literal
from ..cfg.source import Source, Word


class Marker(NamedTuple):
    """The value of `stop` or `suffix`. `texts` are all that it matches, if it lists them."""

    expr: Expr
    texts: tuple[str, ...] = ()


Value = Marker | str | None
"""A str is a number as it was written, and None stands for no value."""

_KNOWN = "capture, lazy, max_chars, max_tokens, stop, stop_capture, suffix and temperature"
# XGrammar prints a stop or a suffix as a part of the body, and these say which part.
_HIDING = re.compile(r"capture_hidden_(?:(?:stop|suffix)_bytes|(?:body|marker)_rule_id)")
# Guidance's way to say that a name holds a list. Here every name does.
_LIST_PREFIX = "__LIST_APPEND:"
_COUNT = re.compile(r"\+?[0-9]+")
_NUMBER = re.compile(r"\+?[0-9]+(?:\.[0-9]*)?(?:[eE][+-]?[0-9]+)?")
_EBNF_ATTRIBUTE = re.compile(r"""\s*(\w+)\s*(?:=\s*(?:"([^"\\]*)"|([\w.+-]+))\s*)?(?:,|\]\Z)""")


@dataclass(frozen=True)
class Attributes:
    source: Source
    offset: int
    capture: str | None = None
    lazy: bool = False
    stop: Marker | None = None
    suffix: Marker | None = None
    stop_capture: str | None = None
    max_tokens: int | None = None
    max_chars: int | None = None
    temperature: bool = False
    hides_bytes: bool = False
    """Whether the body ends in a marker that captures should leave out."""

    @property
    def marker(self) -> Marker | None:
        """`stop=""` asks only that the end of the output may end the rule, as it always can."""
        marker = self.stop or self.suffix
        return None if marker and marker.texts == ("",) else marker

    @property
    def is_capped(self) -> bool:
        return self.max_tokens is not None or self.max_chars is not None

    def refusal(self, cause: str) -> ConstraintError:
        return self.source.unsupported(cause, self.offset)


def read_attributes(
    rule: str, written: Iterable[tuple[str, Value, int]], source: Source, offset: int
) -> Attributes:
    """`written` has each attribute's name, value and offset."""
    found: dict[str, Any] = {}
    for name, value, at in written:
        if _HIDING.fullmatch(name):
            found["hides_bytes"] = True
            continue
        if name in found:
            raise source.error(f"{name} is given twice; remove one", at)
        with source.errors_at(at):
            found[name] = rule if (name, value) == ("capture", None) else _checked(name, value)
    if "stop" in found and "suffix" in found:
        raise source.error("a rule cannot have both stop and suffix; remove one", offset)
    attributes = Attributes(source, offset, **found)
    has_marker = attributes.stop or attributes.suffix or attributes.hides_bytes
    if attributes.stop_capture is not None and not has_marker:
        raise source.error("stop_capture needs stop or suffix; add one, or remove it", offset)
    return attributes


def without_attributes(
    words: list[Word], source: Source
) -> tuple[list[Word], dict[str, Attributes]]:
    """Takes them out of the words of an EBNF grammar, where they look like a character class."""
    found, taken = {}, set()
    for at in [at for at, word in enumerate(words) if word.kind == "DEFINE" and at]:
        if at > 1 and words[at - 1].kind == "CLASS":
            rule, written = words[at - 2].text, _in_ebnf(words[at - 1], source)
            found[rule] = read_attributes(rule, written, source, words[at - 2].offset)
            taken.add(at - 1)
        else:
            # The last definition of a name counts.
            found.pop(words[at - 1].text, None)
    return [word for at, word in enumerate(words) if at not in taken] if taken else words, found


def _in_ebnf(word: Word, source: Source) -> Iterator[tuple[str, Value, int]]:
    at = 1
    while at < len(word.text):
        found = _EBNF_ATTRIBUTE.match(word.text, at)
        if found is None:
            cause = 'write attributes as in name[lazy, capture="a", max_tokens=5] ::='
            raise source.error(cause, word.offset + at)
        name, text, number = found.groups()
        value = number if text is None else Marker(literal(text), (text,))
        yield name, value, word.offset + found.start(1)
        at = found.end()


def _checked(name: str, value: Value) -> object:
    if name == "lazy":
        if value is None:
            return True
        wanted = "no value"
    elif name in ("stop", "suffix"):
        if isinstance(value, Marker):
            return value
        wanted = "a string, a regular expression or a terminal"
    elif name in ("capture", "stop_capture"):
        if isinstance(value, Marker) and len(value.texts) == 1:
            return value.texts[0].removeprefix(_LIST_PREFIX)
        wanted = "a name in double quotes"
    elif name in ("max_tokens", "max_chars"):
        if isinstance(value, str) and _COUNT.fullmatch(value):
            return int(value) if len(value) < 20 else MAX_COUNT
        wanted = "a whole number of 0 or more"
    elif name == "temperature":
        if isinstance(value, str) and _NUMBER.fullmatch(value):
            doubt("a mask cannot set the temperature, so pass it where you generate", None)
            return True
        wanted = "a number of 0 or more"
    else:
        raise UnsupportedError(f"the attribute {name[:40]} is not supported; there are {_KNOWN}")
    raise ConstraintError(f"{name} takes {wanted}")
