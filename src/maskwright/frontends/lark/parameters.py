"""The values and tests of llguidance's parametric rules, as in `list::set_bit(2) %if bit_clear(2)`.

A parameter has 64 bits. A rule is copied for each value with which it can be reached.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import NamedTuple

from ..cfg.source import Source, Word
from .syntax import Syntax, Tree, first_offset, words

_WIDTH = 64
_VALUES = "_, a number, set_bit(k), clear_bit(k), bit_and(v), bit_or(v), incr([x:y]) or decr([x:y])"
_TESTS = "bit_clear(k), is_ones([x:y]), lt([x:y], v), bit_count_lt([x:y], k) or and(a, b)"
_COMPARISONS: dict[str, Callable[[int, int], bool]] = {
    name: getattr(operator, name) for name in ("eq", "ne", "lt", "le", "gt", "ge")
}


class _Bits(NamedTuple):
    """Some adjacent bits of the parameter."""

    value: int
    most: int
    lowest: int
    """What one in `value` is worth in the parameter."""


class Parameter:
    """`value` is None in a rule that has no parameter."""

    def __init__(self, value: int | None, source: Source) -> None:
        self._value = value
        self._source = source

    def evaluate(self, node: Syntax) -> int:
        if isinstance(node, Word):
            return self._own(node) if node.text == "_" else self._number(node, 2**_WIDTH)
        match _call(node):
            case "set_bit", [index]:
                return self._own(node) | 1 << self._number(index, _WIDTH)
            case "clear_bit", [index]:
                return self._own(node) & ~(1 << self._number(index, _WIDTH))
            case "bit_and", [other]:
                return self._own(node) & self._number(other, 2**_WIDTH)
            case "bit_or", [other]:
                return self._own(node) | self._number(other, 2**_WIDTH)
            case "incr", [written]:
                bits = self._bits(written)
                return self._own(node) + bits.lowest * (bits.value < bits.most)
            case "decr", [written]:
                bits = self._bits(written)
                return self._own(node) - bits.lowest * (bits.value > 0)
        raise self._source.error(f"expected {_VALUES}", first_offset(node))

    def holds(self, node: Syntax) -> bool:
        match _call(node):
            case "true", []:
                return True
            case "not", [test]:
                return not self.holds(test)
            case "and", [first, second]:
                return self.holds(first) & self.holds(second)
            case "or", [first, second]:
                return self.holds(first) | self.holds(second)
            case ("bit_set" | "bit_clear") as name, [index]:
                return self._own(node) >> self._number(index, _WIDTH) & 1 == (name == "bit_set")
            case ("is_ones" | "is_zeros") as name, [written]:
                bits = self._bits(written)
                return bits.value == bits.most * (name == "is_ones")
            case name, [written, other] if name.removeprefix("bit_count_") in _COMPARISONS:
                value = self._bits(written).value
                own = value if name in _COMPARISONS else value.bit_count()
                return _COMPARISONS[name[-2:]](own, self._number(other, 2**_WIDTH))
        raise self._source.error(f"expected a test such as {_TESTS}", first_offset(node))

    def _own(self, place: Syntax) -> int:
        if self._value is None:
            cause = "this rule has no parameter; write ::_ after its name, or a number here"
            raise self._source.error(cause, first_offset(place))
        return self._value

    def _bits(self, node: Syntax) -> _Bits:
        first, end = 0, _WIDTH
        if isinstance(node, Tree) and node.data == "bits":
            first, end = (self._number(number, _WIDTH + 1) for number in node.children)
        elif not isinstance(node, Word) or node.text != "_":
            end = 0
        if end <= first:
            cause = "expected _, or a range of bits such as [0:3]"
            raise self._source.error(cause, first_offset(node))
        most = 2 ** (end - first) - 1
        return _Bits(self._own(node) >> first & most, most, 1 << first)

    def _number(self, node: Syntax, end: int) -> int:
        text = node.text.lower() if isinstance(node, Word) and len(node.text) < 100 else ""
        number = int(text, 16) if text.startswith("0x") else int(text) if text.isdigit() else end
        if number >= end:
            raise self._source.error(f"expected a number from 0 to {end - 1}", first_offset(node))
        return number


def _call(node: Syntax) -> tuple[str, list[Syntax]]:
    if isinstance(node, Word) or node.data != "call":
        return "", []
    return words(node)[0].text, node.children[1:]
