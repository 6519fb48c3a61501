"""Makes a program of rules whose terminals simply follow one another."""

from __future__ import annotations

from ...ir import lexeme
from ...ir.nodes import EPSILON, Edge, Symbol
from ...ir.program import Builder, Program
from ...limits import Limits
from . import tree
from .automaton import FINAL, automaton_of
from .collapse import collapse
from .recursion import with_loops
from .tree import Budget, Embedded, Literals, Node, Pattern, Reference, Repeat, Rules, Terminal


class Terminals:
    """Gives each terminal one symbol."""

    def __init__(self, builder: Builder) -> None:
        self._builder = builder
        self._symbols: dict[Terminal, Symbol] = {}
        self._literals: dict[tuple[str, ...], Symbol] = {("",): EPSILON}

    def symbol(self, node: Terminal) -> Symbol:
        if node not in self._symbols:
            self._symbols[node] = self._add(node)
        return self._symbols[node]

    def literals(self, texts: tuple[str, ...]) -> Symbol:
        if texts not in self._literals:
            self._literals[texts] = self._builder.literals(texts)
        return self._literals[texts]

    def _add(self, node: Terminal) -> Symbol:
        if isinstance(node, Literals):
            return self.literals(node.texts)
        if isinstance(node, Pattern):
            return self._builder.lexeme(lexeme.pattern(node.expr).with_length(*node.length))
        if isinstance(node, Embedded):
            return self._builder.embed(node.constraint._program)
        return self._builder.tokens(node.tokens, exclude=node.exclude)


def lower(rules: Rules, start: str, limits: Limits) -> Program:
    looped = with_loops(tree.reachable(rules, start), Budget(limits))
    rules = tree.reachable(collapse(looped), start)
    builder = Builder(limits)
    terminals = Terminals(builder)
    symbols = {
        name: terminals.symbol(body) if isinstance(body, Terminal) else builder.declare()
        for name, body in rules.items()
    }

    def symbol(node: Node) -> Symbol:
        if isinstance(node, Reference):
            return symbols[node.name]
        if isinstance(node, Repeat) and node.is_counted():
            return builder.repeat(symbol(node.body), node.least, node.most)
        return terminals.symbol(node) if isinstance(node, Terminal) else define(node)

    def define(body: Node, into: Symbol | None = None) -> Symbol:
        edges = [
            Edge(source, symbol(label), target)
            for source, leaving in enumerate(automaton_of(body))
            for label, target in leaving
        ]
        return builder.rule(edges, [FINAL], into=into)

    for name, body in rules.items():
        if not isinstance(body, Terminal):
            define(body, symbols[name])
    return builder.finish(symbols[start])
