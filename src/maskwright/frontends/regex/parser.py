"""The syntax that all dialects share: sequences, alternatives, groups, repeats and flags.

One pass builds the expression, with the open groups on a stack of its own, so no pattern can
overflow Python's. Captures and laziness change where a match ends but not whether there is one,
and are dropped.
"""

from __future__ import annotations

import re
from abc import abstractmethod
from typing import ClassVar

from ...errors import LimitError
from ...ir.expr import ANY_CHAR, EMPTY, END, START, Expr, Op, chars, concat, literal, repeat, union
from ...limits import Limits
from .assertions import Side, line_edge, look, word_boundary
from .atomic import Widths, without_backtracking
from .characters import (
    ASCII,
    DOTALL,
    IGNORECASE,
    MULTILINE,
    RANGES_PER_PIECE,
    VERBOSE,
    CharacterReader,
)
from .unicode import in_any_case, ranges_of

_PLAIN = re.compile(r"[^\\\[(){|*+?.^$]{1,32}")
_PLAIN_IF_VERBOSE = re.compile(r"[^\\\[(){|*+?.^$\s#]{1,32}", re.ASCII)
_SPACE_OR_COMMENT = re.compile(r"\s+|#[^\\\n]*(?:\\.[^\\\n]*)*", re.ASCII | re.DOTALL)
_COMMENT = re.compile(r"#[^\\)]*(?:\\.[^\\)]*)*\)", re.DOTALL)
_COUNTS = re.compile(r"\{(?:([0-9]+)|([0-9]*),([0-9]*))\}")
_KIND = re.compile(r"[:=!>]|<[=!]")
_NAME = re.compile(r"P?<([^>]*)>")
_FLAGS = re.compile(r"(?=[-a-z])([aimsux]*)(?:(?:-([imsx]+))?:|(\)))")
_FLAG_BITS = {"a": ASCII, "i": IGNORECASE, "m": MULTILINE, "s": DOTALL, "u": 0, "x": VERBOSE}
_QUANTIFIERS = {"*": (0, None), "+": (1, None), "?": (0, 1)}
_MAX_COUNT_DIGITS = 30


# What a repeat sign would apply to. These are not an enum, whose members are slow to look up.
_NO_OPERAND, _ATOM, _REPEAT = range(3)


class _Group:
    """An open group. Adjacent literal text waits in `text`, to become a single node."""

    __slots__ = ("items", "kind", "options", "outer_flags", "start", "text")

    def __init__(self, kind: str, start: int, outer_flags: int) -> None:
        self.kind = kind
        self.start = start
        self.outer_flags = outer_flags
        self.options: list[Expr] = []
        self.items: list[Expr] = []
        self.text: list[str] = []

    def add(self, item: Expr) -> None:
        if self.text:
            self._end_text()
        self.items.append(item)

    def pop(self) -> Expr:
        if not self.text:
            return self.items.pop()
        last = self.text.pop()
        if len(last) > 1:
            self.text.append(last[:-1])
        return literal(last[-1])

    def end_option(self) -> None:
        if self.text:
            self._end_text()
        items = self.items
        self.options.append(items[0] if len(items) == 1 else concat(*items) if items else EMPTY)
        self.items = []

    def _end_text(self) -> None:
        self.items.append(literal("".join(self.text)))
        self.text = []


class Parser(CharacterReader):
    within_line: ClassVar[Expr]
    """What `.` matches."""
    dollar: ClassVar[Expr]
    """What `$` means outside multi-line mode."""
    large_sets: ClassVar[tuple[str, ...]] = (r"\p", r"\P")
    """Escapes that stand for hundreds of ranges."""

    def __init__(self, pattern: str, limits: Limits, flags: int) -> None:
        super().__init__(pattern, limits, flags)
        self._group = _Group(":", 0, flags)
        self._outer: list[_Group] = []
        self._last = _NO_OPERAND
        self._open_look_behinds = 0
        self._greedy: set[Expr] = set()
        self._widths = Widths()
        self.has_lazy_repeats = False

    @abstractmethod
    def as_whole_text(self, expr: Expr) -> Expr:
        """The texts that the dialect accepts for a pattern."""

    def boundary(self, negative: bool) -> Expr:
        return word_boundary(self.shorthand("w"), negative)

    def is_lazy(self, node: Expr) -> bool:
        """For a part of what `parse` gave."""
        return node.op is Op.REPEAT and node not in self._greedy

    def check_depth(self, outer_groups: int) -> None:
        if outer_groups >= self.limits.nesting:
            raise LimitError(
                "nesting", f"the pattern's groups are nested over {self.limits.nesting} deep"
            )

    def parse(self) -> Expr:
        while self.position < len(self.pattern):
            self.charge(1)
            if self.pattern[self.position] in "\\[(){|*+?.^$":
                self._read_special()
            elif plain := self.scan(_PLAIN_IF_VERBOSE if self.flags & VERBOSE else _PLAIN):
                self._add_text(plain[0])
            else:
                self.scan(_SPACE_OR_COMMENT)
        if self._outer:
            self.fail(r"this ( is never closed; add ), or write \( to match it", self._group.start)
        return self.as_whole_text(self._alternatives())

    def _read_special(self) -> None:
        start = self.position
        sign = self.pattern[start]
        if sign == "\\":
            return self._read_backslash(start)
        if sign == "[":
            return self._add(self.read_class())
        if sign == "{" and (counts := self.scan(_COUNTS)):
            return self._repeat(*self._bounds(counts), start)
        self.position += 1
        if sign in _QUANTIFIERS:
            return self._repeat(*_QUANTIFIERS[sign], start)
        if sign == "(":
            return self._open(start)
        if sign == ")":
            return self._close(start)
        if sign == "|":
            self._last = _NO_OPERAND
            return self._group.end_option()
        if sign == ".":
            return self._add(ANY_CHAR if self.flags & DOTALL else self.within_line)
        if sign == "{":
            return self._add_text(sign)
        side, anchor = (Side.LEFT, START) if sign == "^" else (Side.RIGHT, self.dollar)
        if self.flags & MULTILINE:
            anchor = line_edge(self.within_line, side)
        return self._add_anchor(anchor, start)

    def _read_backslash(self, start: int) -> None:
        letter = self.pattern[start + 1 : start + 2]
        if letter and letter in "AZzbB":
            self.position += 2
            if letter in "bB":
                self._add_anchor(self.boundary(letter == "B"), start)
            else:
                self._add_anchor(START if letter == "A" else END, start)
        elif isinstance(escaped := self.read_escape(in_class=False), int):
            self._add_text(chr(escaped))
        else:
            self._add(escaped)

    def _add(self, item: Expr) -> None:
        self._group.add(item)
        self._last = _ATOM

    def _add_text(self, text: str) -> None:
        self._last = _ATOM
        if self.flags & IGNORECASE:
            self.charge(len(text))
            folding = self.folding()
            self._group.add(in_any_case(text[0], folding))
            self._group.items += [in_any_case(character, folding) for character in text[1:]]
        else:
            self._group.text.append(text)

    def _add_anchor(self, anchor: Expr, start: int) -> None:
        if anchor.op is not Op.BEHIND:
            self._check_may_look_ahead(start)
        self._group.add(anchor)
        self._last = _NO_OPERAND

    def _check_may_look_ahead(self, start: int) -> None:
        if self._open_look_behinds:
            self.refuse(
                r"a look-ahead inside a look-behind cannot be enforced ($ and \b look ahead too); "
                "move it out of the look-behind",
                start,
            )

    def _bounds(self, counts: re.Match[str]) -> tuple[int, int | None]:
        low, high = counts[1] or counts[2], counts[1] or counts[3]
        if max(len(low), len(high)) > _MAX_COUNT_DIGITS:
            self.fail("this count is too large; use * or + for no bound", counts.start())
        least, most = int(low or 0), int(high) if high else None
        if most is not None and least > most:
            self.fail("this repeat's minimum is above its maximum; swap them", counts.start())
        return least, most

    def _check_has_operand(self, start: int) -> None:
        if self._last == _NO_OPERAND:
            sign = self.pattern[start]
            self.fail(rf"there is nothing to repeat; write \{sign} to match {sign}", start)

    def _repeat(self, least: int, most: int | None, start: int) -> None:
        self._check_has_operand(start)
        if self._last == _REPEAT:
            self.fail("a repeat is repeated; put the first one in a group", start)
        repeated = repeat(self._group.pop(), least, most)
        if self.take("?"):
            self.has_lazy_repeats = True
        else:
            self._greedy.add(repeated)
            if self.take("+"):
                repeated = self._atomic(repeated, "a possessive repeat", start)
        self._group.add(repeated)
        self._last = _REPEAT

    def _atomic(self, body: Expr, feature: str, start: int) -> Expr:
        atomic = without_backtracking(body, self._greedy, self._widths)
        if atomic is None:
            self.refuse(
                f"{feature} of something that varies in length cannot be enforced; "
                "use a plain one, with a look-ahead for what must not follow",
                start,
            )
        if atomic is not body:
            self._check_may_look_ahead(start)
            self.charge(len(atomic.children) + self._size_of_set(body))
        return atomic

    def _open(self, start: int) -> None:
        outer_flags = self.flags
        kind = self._read_extension(start) if self.take("?") else ":"
        if kind is None:
            return
        self.check_depth(len(self._outer))
        if kind in ("=", "!"):
            self._check_may_look_ahead(start)
        self._open_look_behinds += kind[0] == "<"
        self._outer.append(self._group)
        self._group = _Group(kind, start, outer_flags)
        self._last = _NO_OPERAND

    def _read_extension(self, start: int) -> str | None:
        """After `(?`: the kind of group that opens, or None for a comment or global flags."""
        if kind := self.scan(_KIND):
            return kind[0]
        if name := self.scan(_NAME):
            if not name[1].replace("$", "_").isidentifier():
                self.fail("a group's name must be an identifier", start)
            return ":"
        if self.scan(_COMMENT):
            return None
        if self.take("P="):
            self.refuse_back_reference(start)
        if self.take("("):
            self.refuse("a conditional cannot be enforced; write its cases as alternatives", start)
        flags = self.scan(_FLAGS)
        if flags is None:
            self.fail(
                f"{self.pattern[start : start + 4]!r} starts no known kind of group, or is cut "
                "short; a plain group is (?:...)",
                start,
            )
        self._set_flags(flags[1], flags[2] or "", start)
        if not flags[3]:
            return ":"
        if self._outer or self._group.options or self._group.items or self._group.text:
            self.fail("global flags must come first; move them, or write (?i:...)", start)
        return None

    def _set_flags(self, on: str, off: str, start: int) -> None:
        if set(on) & set(off) or ("a" in on and "u" in on):
            self.fail("these flags contradict each other; keep one", start)
        for letter in set(on):
            self.flags |= _FLAG_BITS[letter]
        for letter in set(off + "a" if "u" in on else off):
            self.flags &= ~_FLAG_BITS[letter]

    def _close(self, start: int) -> None:
        if not self._outer:
            self.fail(r"this ) closes nothing; write \) to match it", start)
        group, body = self._group, self._alternatives()
        self._group, self.flags = self._outer.pop(), group.outer_flags
        if group.kind == ">":
            body = self._atomic(body, "an atomic group", group.start)
        elif group.kind != ":":
            side = Side.LEFT if group.kind[0] == "<" else Side.RIGHT
            self._open_look_behinds -= side is Side.LEFT
            self.charge(self._size_of_set(body))
            body = look(body, side, negative=group.kind[-1] == "!")
        self._add(body)

    def _alternatives(self) -> Expr:
        """Ends the group's last option. Options of one character become one class."""
        self._group.end_option()
        options = self._group.options
        if len(options) == 1:
            return options[0]
        singles: list[tuple[int, int]] = []
        longer = []
        for option in dict.fromkeys(options):
            if option.op is Op.CHARS:
                self.charge(self._size_of_set(option))
                singles += ranges_of(option)
            elif option.op is Op.LITERAL and len(option.numbers) == 1:
                singles.append((option.numbers[0], option.numbers[0]))
            else:
                longer.append(option)
        return union(chars(singles), *longer) if singles else union(*longer)

    @staticmethod
    def _size_of_set(expr: Expr) -> int:
        """The work to copy the class that an expression is, or ends in a repeat of."""
        while expr.op in (Op.CONCAT, Op.REPEAT) and expr.children:
            expr = expr.children[-1]
        return len(expr.numbers) // (2 * RANGES_PER_PIECE) if expr.op is Op.CHARS else 0
