"""Turns a rule's recursion at either end into a loop.

The least solution of `x = L x | E` is `L* E`, even where `L` and `E` name `x` themselves. A loop
may prove to be regular, and it keeps the parser's state from growing with the length of a list.
"""

from __future__ import annotations

from . import tree
from .tree import EMPTY, NOTHING, Choice, Node, Reference, Repeat, Sequence

_FIRST, _LAST = 0, -1


def as_loops(name: str, body: Node) -> Node:
    if name not in tree.references(body):
        return body
    after, body = _split(body, name, _FIRST)
    # What is left is `x = body after*`. With `body = before x | rest`, the `x` in it can take in
    # every `after`, so the two loops are independent.
    before, rest = _split(body, name, _LAST)
    return tree.sequence([tree.repeat(before), rest, tree.repeat(after)])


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
