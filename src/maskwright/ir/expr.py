"""Regular expressions over code points, with intersection, complement and look-around.

An expression is matched against a whole text. The core takes derivatives of it lazily, so counts
are never unrolled and a large expression costs only what generation visits.
"""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import chain

from ..errors import LimitError

MAX_CODE_POINT = 0x10FFFF
UNBOUNDED = 0xFFFF_FFFF
MAX_COUNT = 2**31 - 1
# The core recurses once a level, on threads whose stacks may be small.
MAX_DEPTH = 600

Ranges = tuple[tuple[int, int], ...]


class Op(IntEnum):
    CHARS = 0
    LITERAL = 1
    CONCAT = 2
    UNION = 3
    REPEAT = 4
    INTERSECT = 5
    COMPLEMENT = 6
    AHEAD = 7
    BEHIND = 8


class Expr:
    """An immutable node, compared by identity. Shared nodes are encoded once."""

    __slots__ = ("children", "depth", "numbers", "op")

    def __init__(
        self, op: Op, children: tuple[Expr, ...] = (), numbers: tuple[int, ...] = ()
    ) -> None:
        self.op = op
        self.children = children
        self.numbers = numbers
        below = 0
        for child in children:
            if child.depth > below:
                below = child.depth
        self.depth: int = below + 1
        if below >= MAX_DEPTH:
            raise LimitError("nesting", f"a pattern is nested more than {MAX_DEPTH} levels deep")


def merge_ranges(ranges: Iterable[tuple[int, int]]) -> Ranges:
    merged: list[tuple[int, int]] = []
    end = -2
    for pair in sorted(ranges):
        first, last = pair
        if first > end + 1:
            merged.append(pair)
            end = last
        elif last > end:
            merged[-1] = merged[-1][0], last
            end = last
    return tuple(merged)


def invert_ranges(ranges: Iterable[tuple[int, int]]) -> Ranges:
    gaps = []
    start = 0
    for first, last in merge_ranges(ranges):
        if first > start:
            gaps.append((start, first - 1))
        start = last + 1
    if start <= MAX_CODE_POINT:
        gaps.append((start, MAX_CODE_POINT))
    return tuple(gaps)


def chars(ranges: Iterable[tuple[int, int]]) -> Expr:
    """One character out of inclusive ranges. Surrogates never match."""
    return Expr(Op.CHARS, (), tuple(chain.from_iterable(merge_ranges(ranges))))


def literal(text: str) -> Expr:
    return Expr(Op.LITERAL, (), tuple(map(ord, text)))


def concat(*parts: Expr) -> Expr:
    return parts[0] if len(parts) == 1 else Expr(Op.CONCAT, parts)


def union(*options: Expr) -> Expr:
    return options[0] if len(options) == 1 else Expr(Op.UNION, options)


def repeat(body: Expr, least: int = 0, most: int | None = None) -> Expr:
    return Expr(Op.REPEAT, (body,), encode_bounds(least, most))


def optional(body: Expr) -> Expr:
    return repeat(body, 0, 1)


def intersect(*operands: Expr) -> Expr:
    """Texts that all operands match. Look-ahead in an operand stops at the operand's end."""
    return Expr(Op.INTERSECT, operands)


def complement(operand: Expr) -> Expr:
    """Texts that the operand does not match. Look-ahead in it stops at its end."""
    return Expr(Op.COMPLEMENT, (operand,))


def ahead(rest: Expr) -> Expr:
    """Empty, where *all* the remaining text matches: `(?=a)` is `ahead(concat(a, ANY_TEXT))`."""
    return Expr(Op.AHEAD, (rest,))


def behind(before: Expr) -> Expr:
    """Empty, where *all* of the lexeme's text so far matches. `before` must hold no `ahead`."""
    return Expr(Op.BEHIND, (before,))


def nodes_of(root: Expr) -> set[Expr]:
    found = {root}
    stack = [root]
    while stack:
        for child in stack.pop().children:
            if child not in found:
                found.add(child)
                stack.append(child)
    return found


def encode_bounds(least: int, most: int | None) -> tuple[int, int]:
    """No text is longer than `MAX_COUNT`, so a larger upper bound is no bound."""
    if least > MAX_COUNT:
        raise LimitError("grammar_size", f"a minimum count is over {MAX_COUNT:,}")
    return least, UNBOUNDED if most is None or most > MAX_COUNT else most


def encode(root: Expr) -> list[int]:
    """Nodes, children first and the root last: op, child count, number count, children, numbers."""
    code: list[int] = []
    index: dict[Expr, int] = {}
    stack = [(root, reversed(root.children))]
    while stack:
        node, unvisited = stack[-1]
        for child in unvisited:
            if child in index:
                continue
            if child.children:
                stack.append((child, reversed(child.children)))
                break
            index[child] = len(index)
            code += (child.op, 0, len(child.numbers))
            code += child.numbers
        else:
            stack.pop()
            index[node] = len(index)
            code += (node.op, len(node.children), len(node.numbers))
            code += map(index.__getitem__, node.children)
            code += node.numbers
    return code


def decode(code: Sequence[int]) -> Expr:
    """The inverse of `encode`."""
    return decode_nodes(code)[-1]


def is_well_formed(code: Sequence[int]) -> bool:
    """Whether the functions above could have made it. Code that cannot be decoded raises."""
    looks_ahead: set[Expr] = set()
    for node in decode_nodes(code):
        op, children, numbers = node.op, node.children, node.numbers
        if op is Op.AHEAD or not looks_ahead.isdisjoint(children):
            if op is Op.BEHIND:
                return False
            if op not in (Op.INTERSECT, Op.COMPLEMENT):
                looks_ahead.add(node)
        if op is Op.CHARS:
            ranges = tuple(zip(numbers[::2], numbers[1::2], strict=True))
            fits = (
                not children and merge_ranges(ranges) == ranges and list(numbers) == sorted(numbers)
            )
        elif op is Op.LITERAL:
            fits = not children and max(numbers, default=0) <= MAX_CODE_POINT
        elif op is Op.REPEAT:
            least, most = numbers
            fits = len(children) == 1 and least <= MAX_COUNT and not MAX_COUNT < most < UNBOUNDED
        else:
            fits = not numbers and (len(children) == 1 or op in (Op.CONCAT, Op.UNION, Op.INTERSECT))
        if not fits:
            return False
    return bool(code)


def decode_nodes(code: Sequence[int]) -> list[Expr]:
    """Children come before their parents, and the root last."""
    nodes: list[Expr] = []
    at = 0
    while at < len(code):
        op, child_count, number_count = code[at : at + 3]
        numbers_at = at + 3 + child_count
        children = tuple(nodes[index] for index in code[at + 3 : numbers_at])
        at = numbers_at + number_count
        if at > len(code):
            raise ValueError("the code ends within a node")
        nodes.append(Expr(Op(op), children, tuple(code[numbers_at:at])))
    return nodes


EMPTY = concat()
NOTHING = union()
ANY_CHAR = chars([(0, MAX_CODE_POINT)])
ANY_TEXT = repeat(ANY_CHAR)
START = behind(EMPTY)
END = ahead(EMPTY)
