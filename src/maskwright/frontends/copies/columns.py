"""Indentation: the rules of a block are copied for each column at which it may stand.

The hole `MARGIN` is the white space that begins a line of the block in hand. A rule that holds the
scope `BLOCK` is a block, and begins with its first line's margin, which must be wider than that of
the block around it. That margin is counted, a character at a time, before the copy for its column
is called, so the parser never follows a block in more than one column.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from ...ir.nodes import EPSILON, Edge, Symbol
from ...ir.program import Program
from ...limits import Limits
from .copier import Copier

MARGIN, BLOCK = "margin", "block"

Blanks = tuple[tuple[str, int], ...]
"""The characters that a margin may mix, each with its width in columns."""


class _Margin(NamedTuple):
    column: int
    blanks: Blanks


def with_columns(template: Program, styles: Sequence[Blanks], last: int, limits: Limits) -> Program:
    """Each outermost block picks one of the styles. No block begins past the column `last`."""
    return _Columns(template, styles, last, limits).program(_Margin(0, ()))


class _Columns(Copier[_Margin]):
    holes = (MARGIN,)
    scopes = (BLOCK,)

    def __init__(
        self, template: Program, styles: Sequence[Blanks], last: int, limits: Limits
    ) -> None:
        super().__init__(template, limits)
        self._styles = styles
        self._last = last
        blanks = sorted({blank for style in styles for blank, _ in style})
        self._blanks = {blank: self.builder.literals([blank]) for blank in blanks}
        self._margins = {style: self._spell(style) for style in styles}
        self._counters: dict[tuple[Symbol, Blanks], dict[int, Symbol]] = {}

    def fill(self, name: str, context: _Margin) -> Symbol:
        if name == BLOCK or context.column == 0:
            return EPSILON
        return self._margins[context.blanks][context.column]

    def enter(self, scope: str, rule: Symbol, context: _Margin) -> Symbol:
        """Reads a margin up to the character that takes it past this column, then counts on."""
        edges: list[Edge] = []
        for style in [context.blanks] if context.column else self._styles:
            margins, counters = self._margins[style], self._counters_of(rule, style)
            for blank, width in style:
                for before in range(max(context.column + 1 - width, 0), context.column + 1):
                    if before in margins and before + width in counters:
                        state = len(edges) + 2
                        edges += (
                            Edge(0, margins[before], state),
                            Edge(state, self._blanks[blank], state + 1),
                            Edge(state + 1, counters[before + width], 1),
                        )
        return self.builder.rule(edges, [1])

    def _spell(self, style: Blanks) -> dict[int, Symbol]:
        """All margins of each column that the style can reach."""
        margins = {0: EPSILON}
        if len(style) == 1:
            ((blank, width),) = style
            for count in range(1, self._last // width + 1):
                margins[count * width] = self.builder.literals([blank * count])
            return margins
        for column in range(1, self._last + 1):
            if edges := self._steps(style, margins, column, -1):
                margins[column] = self.builder.rule(edges, [1])
        return margins

    def _counters_of(self, rule: Symbol, style: Blanks) -> dict[int, Symbol]:
        """For a margin that has got to each column: the block there, or more of the margin."""
        if (rule, style) not in self._counters:
            counters = self._counters[rule, style] = {}
            for column in sorted(self._margins[style].keys() - {0}, reverse=True):
                here = Edge(0, self.copy(rule, _Margin(column, style)), 1)
                edges = [here, *self._steps(style, counters, column, 1)]
                counters[column] = self.builder.rule(edges, [1])
        return self._counters[rule, style]

    def _steps(
        self, style: Blanks, rests: dict[int, Symbol], column: int, direction: int
    ) -> list[Edge]:
        """From state 0 to state 1: one blank, then the rest for the column that it leads to."""
        edges = []
        for state, (blank, width) in enumerate(style, 2):
            if (rest := rests.get(column + direction * width)) is not None:
                edges += [Edge(0, self._blanks[blank], state), Edge(state, rest, 1)]
        return edges
