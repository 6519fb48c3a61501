"""The grammar in which the core finds a program's captures. Masks never use it.

Capture number `i` becomes mark `2i`, its symbol, and mark `2i + 1`. A mark has no width.
"""

from __future__ import annotations

from functools import cached_property

from .. import _core
from ..ir.expr import ANY_TEXT
from ..ir.lexeme import pattern
from ..ir.nodes import Capture, Chain, LexemeUse, Tokens
from ..ir.program import Program
from ..ir.tokens import tokens_as_text
from ..limits import Limits, core_limits

_ANY_TEXT = LexemeUse(pattern(ANY_TEXT))
_STEPS_A_CAPTURE = 500
"""Added to the limits, so that marks do not take a constraint past them."""


class MarkedGrammar:
    """Nothing is analysed until it is needed."""

    def __init__(self, program: Program, limits: Limits) -> None:
        self._program = program
        self._limits = limits
        self.captures = [node for node in program.nodes if type(node) is Capture]

    @cached_property
    def exact(self) -> _core.Grammar:
        """Takes the texts that `Constraint.matches` does."""
        return self._analyse(self._program)

    @cached_property
    def loose(self) -> _core.Grammar | None:
        """Takes any text for a token that was given by id, since only a vocabulary knows how an
        output shows it. None if the program has no such token."""
        nodes, start = self._program
        loosened = [_ANY_TEXT if _has_ids(node) else node for node in nodes]
        return self._analyse(Program(loosened, start)) if any(map(_has_ids, nodes)) else None

    def _analyse(self, program: Program) -> _core.Grammar:
        nodes = list(tokens_as_text(program).nodes)
        first_mark = mark = len(nodes)
        for symbol, node in enumerate(nodes):
            if type(node) is Capture:
                nodes[symbol] = Chain([mark, node.symbol, mark + 1])
                mark += 2
        nodes += [Tokens([number]) for number in range(mark - first_mark)]
        extra = _STEPS_A_CAPTURE * len(self.captures)
        states, compile_work, mask_work, *sizes = core_limits(self._limits)
        limits = states, compile_work + extra, mask_work + extra, *sizes
        return _core.Grammar(nodes, program.start, limits, None)


def _has_ids(node: object) -> bool:
    return type(node) is Tokens and bool(node.ids) and not node.exclude
