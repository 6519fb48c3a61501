"""Copies the rules of a program for each context in which they can be used.

A hole is a `Tokens` node with a name that no token has, since lowering leaves those as they are.
What fills it depends on the context. A hole may also be a scope: the whole of a rule that holds it
is read in another context than its caller's. Rules that lead to no hole are shared by all contexts.
"""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Generic, TypeVar

from ...ir import nodes
from ...ir.nodes import Symbol
from ...ir.program import Builder, Program
from ...limits import Limits
from ..cfg.tree import Budget, Tokens

Context = TypeVar("Context", bound=Hashable)
_HOLE_SIGN = "\0hole "


def hole(name: str) -> Tokens:
    return Tokens((_HOLE_SIGN + name,))


class Copier(ABC, Generic[Context]):
    """Holes that are not named here are left for another copier."""

    holes: Collection[str]
    scopes: Collection[str]

    def __init__(self, template: Program, limits: Limits) -> None:
        self.builder = Builder(limits)
        self.builder.embed(template)
        self.nothing = self.builder.declare()
        self._template = template
        self._budget = Budget(limits)
        self._names: dict[Symbol, str] = {}
        self._scope_of: dict[Symbol, str] = {}
        self._varying = self._find_varying()
        self._symbols: dict[Context, _Symbols] = {}
        self._copies: dict[tuple[Symbol, Context], Symbol] = {}
        self._pending: list[tuple[Symbol, Context]] = []

    @abstractmethod
    def fill(self, name: str, context: Context) -> Symbol:
        """What a hole matches. For a scope, the context is the one inside it."""

    @abstractmethod
    def enter(self, scope: str, rule: Symbol, context: Context) -> Symbol:
        """What a call of a rule that holds a scope matches, in terms of its `copy`."""

    def copy(self, rule: Symbol, context: Context) -> Symbol:
        key = rule, context
        if key not in self._copies:
            self._copies[key] = self.builder.declare()
            self._pending.append(key)
        return self._copies[key]

    def program(self, context: Context) -> Program:
        start = self._symbols_in(context)[self._template.start]
        while self._pending:
            rule, context = key = self._pending.pop()
            node = self._template.nodes[rule]
            self._budget.spend(1 + nodes.count_parts(node) // 4)
            self.builder.renumbered(node, self._symbols_in(context), into=self._copies[key])
        for symbol in self._varying:
            self.builder.choice([], into=symbol)
        return self.builder.finish(start)

    def _find_varying(self) -> set[Symbol]:
        wanted = {_HOLE_SIGN + name: name for name in (*self.holes, *self.scopes)}
        users = defaultdict(list)
        for symbol, node in enumerate(self._template.nodes):
            if isinstance(node, nodes.Tokens) and node.names and node.names[0] in wanted:
                self._names[symbol] = wanted[node.names[0]]
            for part in _parts(node):
                users[part].append(symbol)
        for symbol, name in self._names.items():
            if name in self.scopes:
                self._scope_of |= dict.fromkeys(users[symbol], name)
        varying, pending = set(self._names), list(self._names)
        while pending:
            fresh = set(users[pending.pop()]) - varying
            varying |= fresh
            pending += fresh
        return varying

    def _symbols_in(self, context: Context) -> _Symbols:
        def find(symbol: Symbol) -> Symbol:
            if symbol not in self._varying:
                return symbol
            if symbol in self._names:
                return self.fill(self._names[symbol], context)
            if symbol in self._scope_of:
                return self.enter(self._scope_of[symbol], symbol, context)
            return self.copy(symbol, context)

        if context not in self._symbols:
            self._symbols[context] = _Symbols(find)
        return self._symbols[context]


class _Symbols(dict[Symbol, Symbol]):
    """What the template's symbols become in one context, found when first asked for."""

    def __init__(self, find: Callable[[Symbol], Symbol]) -> None:
        self._find = find

    def __missing__(self, symbol: Symbol) -> Symbol:
        self[symbol] = found = self._find(symbol)
        return found


def _parts(node: nodes.Node) -> Sequence[Symbol]:
    """Of the nodes that a grammar's rules are lowered to. No other can lead to a hole."""
    match node:
        case nodes.Rule(edges):
            return [edge.symbol for edge in edges]
        case nodes.Chain(parts) | nodes.Choice(parts):
            return parts
    return ()
