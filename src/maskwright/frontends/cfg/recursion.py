"""Turns a rule's recursion at either end into a loop.

The least solution of `x = L x | E` is `L* E`, even where `L` and `E` name `x` themselves. A loop
may prove to be regular, and it keeps the parser's state from growing with the length of a list.
And `x = x "+" x | E` becomes `E ("+" E)*`, which reads a sum in one way only.
"""

from __future__ import annotations

from itertools import islice

from . import tree
from .tree import EMPTY, NOTHING, Budget, Choice, Node, Reference, Repeat, Rules, Sequence

_FIRST, _LAST = 0, -1


def with_loops(rules: Rules, budget: Budget) -> Rules:
    looped = dict(rules)
    for name, body in rules.items():
        if _is_at_an_end(name, body):
            looped[name] = _as_loops(name, body)
            # A part of the body may now stand in it eight times.
            leaves = islice(tree.leaves(looped[name]), budget.left + 1)
            budget.spend(2 * sum(1 for _ in leaves))
    return looped


def _is_at_an_end(name: str, body: Node) -> bool:
    stack = [body]
    for node in stack:
        if type(node) is Reference:
            if node.name == name:
                return True
        elif type(node) is Sequence:
            stack += node.parts[_FIRST], node.parts[_LAST]
        elif type(node) is Choice:
            stack += node.options
        elif type(node) is Repeat and node.most == 1:
            stack.append(node.body)
    return False


def _as_loops(name: str, body: Node) -> Node:
    after, body = _split(body, name, _FIRST)
    # What is left is `x = body after*`. With `body = before x | rest`, the `x` in it can take in
    # every `after`, so the two loops are independent.
    before, rest = _split(body, name, _LAST)
    operand = tree.sequence([tree.repeat(before), rest])
    # Where an `after` ends with `x`, the loop can take in all of that `x` but its first operand.
    between, after = _split(after, name, _LAST)
    return tree.sequence(
        [operand, tree.repeat(tree.choice([tree.sequence([between, operand]), after]))]
    )


def _split(node: Node, name: str, end: int) -> tuple[Node, Node]:
    """What stands beside the rule where it is at this end of `node`, and the rest of `node`."""
    if isinstance(node, Reference) and node.name == name:
        return EMPTY, NOTHING
    if isinstance(node, Repeat) and node.most == 1:
        node = Choice((node.body, EMPTY))
    if isinstance(node, Choice):
        loops, rests = zip(*[_split(option, name, end) for option in node.options], strict=True)
        return tree.choice(loops), tree.choice(rests)
    if isinstance(node, Sequence):
        loop, rest = _split(node.parts[end], name, end)
        if loop is NOTHING:
            return NOTHING, node
        if end == _FIRST:
            return tree.sequence([loop, *node.parts[1:]]), tree.sequence([rest, *node.parts[1:]])
        return tree.sequence([*node.parts[:-1], loop]), tree.sequence([*node.parts[:-1], rest])
    return NOTHING, node
