"""Splits the newline terminal into the text up to its last line break, and the margin after it."""

from __future__ import annotations

from ....errors import UnsupportedError
from ....ir import expr, lexeme
from ....ir.expr import ANY_TEXT, Expr, Ranges, concat, intersect, literal
from ...cfg import tree
from ...cfg.edges import Edges, characters, common, joined, visible
from ...cfg.tree import Budget, Pattern, Text
from ...regex.assertions import Side

_BLANKS = " \t"
_ASCII: Ranges = ((0, 0x7F),)
# In the budget's parts: one question to the core about a pattern.
_PROBE_COST = 120


class Breaks:
    def __init__(self, name: str, texts: list[Text], budget: Budget) -> None:
        self._name = name
        self._budget = budget
        self._whole = whole = expr.union(*map(tree.expression, texts))
        self._head = head = intersect(whole, concat(ANY_TEXT, literal("\n")))
        self.blanks = [blank for blank in _BLANKS if self._meet(whole, head, literal(blank))]
        """What a margin is made of."""
        with_margin = concat(head, expr.repeat(expr.chars(characters(self.blanks))))
        any_margin = concat(ANY_TEXT, literal("\n"), expr.repeat(expr.chars(characters(_BLANKS))))
        if not (
            self._meet(head, ANY_TEXT)
            and self._is_within(with_margin, whole)
            and self._is_within(intersect(whole, any_margin), with_margin)
        ):
            raise UnsupportedError(
                f"the indenter's terminal {name[:40]} must end in a line break and any number of "
                r"blanks; write it as in /(\r?\n[\t ]*)+/"
            )
        self.taken_in = self._taken_in(with_margin)
        """The characters that cannot follow a margin, as the lexer would add them to the token."""
        # No ignored text may stand between a break and its margin.
        self.head = Pattern(head, sealed=True, forbids=((0, expr.MAX_CODE_POINT),))
        self.with_margin = Pattern(with_margin, sealed=True)

    def without_own(self, ignored: list[Text]) -> list[Text]:
        """A comment that the terminal matches too is a newline token, and never ignored."""
        kept = [node for node in ignored if not self._is_within(tree.expression(node), self._whole)]
        if any(self._meet(tree.expression(node), self._head, ANY_TEXT) for node in kept):
            raise UnsupportedError(
                f"ignored text matches the line breaks that the indenter needs in {self._name[:40]}"
                "; ignore WS_INLINE, or another terminal that does not begin with one"
            )
        return kept

    def _taken_in(self, with_margin: Expr) -> Ranges:
        """A sign that only begins a comment's opener, as `-` does `--`, may be a terminal too."""
        starts = common(Edges(Side.LEFT).of(self._whole).characters, _ASCII)
        codes = [code for first, last in starts for code in range(first, last + 1)]
        taken = []
        for sign in map(chr, codes):
            rest = expr.EMPTY if visible(characters(sign)) else ANY_TEXT
            if self._meet(self._whole, with_margin, literal(sign), rest):
                taken.append(sign)
        return joined([characters(taken), characters(self.blanks)])

    def _is_within(self, some: Expr, others: Expr) -> bool:
        return not self._meet(some, expr.complement(others))

    def _meet(self, texts: Expr, *parts: Expr) -> bool:
        """Whether one of the texts consists of the parts."""
        self._budget.spend(_PROBE_COST)
        return not lexeme.pattern(intersect(texts, concat(*parts))).is_empty(self._budget.limits)
