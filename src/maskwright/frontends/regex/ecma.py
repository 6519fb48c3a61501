r"""ECMA-262's dialect in Unicode mode, unanchored, as JSON Schema has it.

Real schemas also use spellings that Unicode mode rejects. Those with one evident meaning are
accepted: Annex B's (`\-`, a lone `]` or `{`, `[\w-.]`) and Python's (`(?i)`, `(?P<name>...)`, `\A`,
`\Z`, `{,3}`).
"""

from __future__ import annotations

import re

from ...ir.expr import END, Expr, chars
from .assertions import Side, extend
from .characters import ASCII
from .parser import Parser
from .unicode import Folding, other_than

_LINE_BREAKS = [(0xA, 0xA), (0xD, 0xD), (0x2028, 0x2029)]
_SPACES = [(ord(space), ord(space)) for space in " \xa0\u1680\u202f\u205f\u3000\ufeff"]
ECMA_SHORTHANDS = {
    "d": chars([(0x30, 0x39)]),
    "s": chars([*_SPACES, *_LINE_BREAKS, (0x9, 0xD), (0x2000, 0x200A)]),
    "w": chars([(0x30, 0x39), (0x41, 0x5A), (0x5F, 0x5F), (0x61, 0x7A)]),
}
ECMA_SHORTHANDS |= {letter.upper(): other_than(found) for letter, found in ECMA_SHORTHANDS.items()}

_CONTROL_LETTER = re.compile(r"[A-Za-z]")
_BRACED_HEX = re.compile(r"\{([0-9A-Fa-f]+)\}")
_LOW_SURROGATE = re.compile(r"\\u([Dd][C-Fc-f][0-9A-Fa-f]{2})")
_POSIX_CLASS = re.compile(r"[^\]]{0,100}\[:[a-z]{4,6}:\]")


class EcmaParser(Parser):
    within_line = other_than(chars(_LINE_BREAKS))
    dollar = END

    def as_whole_text(self, expr: Expr) -> Expr:
        return extend(extend(expr, Side.LEFT), Side.RIGHT)

    def shorthand(self, letter: str) -> Expr:
        return ECMA_SHORTHANDS[letter]

    def folding(self) -> Folding:
        return Folding.ASCII if self.flags & ASCII else Folding.SIMPLE

    def read_own_escape(self, letter: str, start: int) -> int | None:
        if letter == "c" and (control := self.scan(_CONTROL_LETTER)):
            return ord(control[0]) % 32
        if letter == "k" and self.take("<"):
            self.refuse_back_reference(start)
        if letter != "u":
            return None
        if braced := self.scan(_BRACED_HEX):
            return self.code_point(braced[1], start)
        code = self.read_hex(4, start)
        if 0xD800 <= code <= 0xDBFF and (low := self.scan(_LOW_SURROGATE)):
            return 0x10000 + (code - 0xD800) * 0x400 + int(low[1], 16) - 0xDC00
        return code

    def check_class_syntax(self, start: int) -> bool:
        if _POSIX_CLASS.match(self.pattern, self.position):
            self.refuse(r"ECMA-262 has no POSIX classes; write a range, or \p{...}", start)
        return True

    def check_range_of_sets(self, start: int) -> None:
        """Annex B allows it."""
