"""Finds the closer of each opener, such as a bracket, so that what lies between has one context.

A rule that leaves one unpaired, as `call: NAME "("` does, is written into its callers. Alternatives
and optional parts that do so are multiplied out.
"""

from __future__ import annotations

from collections.abc import Callable, Container

from ....errors import UnsupportedError
from ...cfg import tree
from ...cfg.tree import EMPTY, Budget, Choice, Node, Reference, Repeat, Rules, Sequence

Join = Callable[[Node, Node, Node], Node]
"""From an opener, what follows it and its closer, makes a node that holds neither as a leaf."""
_Parts = list[Node]


class Pairing:
    def __init__(
        self, openers: Container[Node], closers: Container[Node], what: str, budget: Budget
    ) -> None:
        self._openers = openers
        self._closers = closers
        self._what = what
        self._budget = budget

    def joined(self, rules: Rules, start: str, join: Join) -> Rules:
        rules = self._balanced(tree.reachable(rules, start), start)
        return {name: tree.sequence(self._ways(body, join)[0]) for name, body in rules.items()}

    def _balanced(self, rules: Rules, start: str) -> Rules:
        callees = {name: set(tree.references(body)) for name, body in rules.items()}
        unpaired = [name for name, body in rules.items() if not self._is_balanced(body)]
        while unpaired:
            self._budget.spend(len(rules) // 8)
            movable = [name for name in unpaired if name != start and name not in callees[name]]
            if not movable:
                raise UnsupportedError(
                    f"the indenter's {self._what} do not pair up in every alternative and every "
                    "round of a loop; write each with its partner in one alternative",
                    f"rule {unpaired[-1].split()[0]}",
                )
            # A rule may seem to be unpaired only because of one that it calls.
            moved = min(movable, key=lambda name: not callees[name].isdisjoint(unpaired))
            body = rules.pop(moved)
            callers = [name for name in rules if moved in callees[name]]
            for name in callers:
                rules[name] = _written_in(rules[name], moved, body)
                self._budget.spend(sum(1 for _ in tree.leaves(rules[name])))
                callees[name] = set(tree.references(rules[name]))
            unpaired = [name for name in unpaired if name != moved and name not in callers]
            unpaired += [name for name in callers if not self._is_balanced(rules[name])]
        return rules

    def _is_balanced(self, body: Node) -> bool:
        return all(map(self._is_closed, self._ways(body, lambda *pair: EMPTY)))

    def _ways(self, node: Node, join: Join) -> list[_Parts]:
        """The node as alternatives, in whose parts only an unpaired terminal is still a leaf."""
        if not any(map(self._is_end, tree.leaves(node))):
            return [[node]]
        if isinstance(node, Choice):
            return self._merged([way for part in node.options for way in self._ways(part, join)])
        if isinstance(node, Sequence):
            ways: list[_Parts] = [[]]
            for part in node.parts:
                rests = self._ways(part, join)
                ways = self._merged([self._add(way, rest, join) for way in ways for rest in rests])
            return ways
        if not isinstance(node, Repeat):
            return [[node]]
        ways = self._ways(node.body, join)
        if all(map(self._is_closed, ways)):
            return [[tree.repeat(tree.sequence(ways[0]), node.least, node.most)]]
        if node.most == 1:
            return self._merged([*ways, []])
        # No pair reaches into a loop or out of it. These two keep any from being found.
        ends: _Parts = [leaf for leaf in tree.leaves(node) if self._is_end(leaf)]
        return [ends[:1], []]

    def _add(self, way: _Parts, rest: _Parts, join: Join) -> _Parts:
        self._budget.spend(1 + (len(way) + len(rest)) // 8)
        way = list(way)
        for part in rest:
            opened = [at for at, earlier in enumerate(way) if earlier in self._openers]
            if opened and part in self._closers:
                opener, *inside = way[opened[-1] :]
                way[opened[-1] :] = [join(opener, tree.sequence(inside), part)]
            else:
                way.append(part)
        return way

    def _merged(self, ways: list[_Parts]) -> list[_Parts]:
        """The ways that leave nothing unpaired become one."""
        closed = [tree.sequence(way) for way in ways if self._is_closed(way)]
        others = [way for way in ways if not self._is_closed(way)]
        return [[tree.choice(closed)], *others] if closed else others

    def _is_closed(self, way: _Parts) -> bool:
        return not any(map(self._is_end, way))

    def _is_end(self, node: Node) -> bool:
        return node in self._openers or node in self._closers


def _written_in(node: Node, name: str, body: Node) -> Node:
    return tree.rewrite(
        node, lambda leaf: body if isinstance(leaf, Reference) and leaf.name == name else leaf
    )
