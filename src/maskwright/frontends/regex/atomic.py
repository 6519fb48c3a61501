"""Atomic groups and possessive repeats, where giving up backtracking has a plain meaning.

A piece whose matches all have one length has nothing to give back. A greedy repeat of such a piece
stops only at its upper bound, or where the piece no longer matches.
"""

from __future__ import annotations

from collections.abc import Container

from ...ir.expr import UNBOUNDED, Expr, Op, concat, repeat, union
from .assertions import Side, look


class Widths:
    """The one length that all matches of an expression have, or None. Remembers its answers."""

    def __init__(self) -> None:
        self._known: dict[Expr, int | None] = {}

    def of(self, root: Expr) -> int | None:
        stack = [root]
        while stack:
            missing = [child for child in stack[-1].children if child not in self._known]
            if missing:
                stack += missing
            else:
                node = stack.pop()
                self._known[node] = self._from_children(node)
        return self._known[root]

    def _from_children(self, node: Expr) -> int | None:
        if node.op in (Op.AHEAD, Op.BEHIND):
            return 0
        if node.op in (Op.CHARS, Op.LITERAL):
            return 1 if node.op is Op.CHARS else len(node.numbers)
        widths = [width for child in node.children if (width := self._known[child]) is not None]
        if len(widths) < len(node.children):
            return None
        if node.op is Op.CONCAT:
            return sum(widths)
        if node.op is Op.REPEAT:
            least, most = node.numbers
            return least * widths[0] if least == most or not widths[0] else None
        return widths[0] if len(set(widths)) == 1 else None


def without_backtracking(body: Expr, greedy: Container[Expr], widths: Widths) -> Expr | None:
    """`(?>body)`, or None unless it has one length but for a greedy repeat at its end."""
    if widths.of(body) is not None:
        return body
    *head, last = body.children if body.op is Op.CONCAT else (body,)
    if last not in greedy or any(widths.of(part) is None for part in (*head, *last.children)):
        return None
    piece, (least, most) = last.children[0], last.numbers
    no_more = look(piece, Side.RIGHT, negative=True)
    if most == UNBOUNDED:
        return concat(*head, last, no_more)
    stopped_early = concat(repeat(piece, least, most - 1), no_more)
    return concat(*head, union(stopped_early, repeat(piece, most, most)))
