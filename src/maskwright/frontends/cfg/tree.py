"""The bodies of rules. Nodes are immutable, compared by identity, and may be shared.

A terminal's `forbids` are the characters that may not come directly after it.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import final

from ...constraint import Constraint
from ...errors import LimitError
from ...ir import expr
from ...ir.expr import Expr, Ranges
from ...limits import Limits, check_limits


@dataclass(eq=False, slots=True)
class Literals:
    """Any one of the texts."""

    texts: tuple[str, ...]
    forbids: Ranges = ()


@dataclass(eq=False, slots=True)
class Pattern:
    """`size` is about the number of nodes in `expr`, with shared ones counted each time.

    A `sealed` pattern must remain a lexeme of its own, because it looks around or has a `length`.
    """

    expr: Expr
    size: int = 1
    sealed: bool = False
    length: tuple[int, int | None] = (0, None)
    forbids: Ranges = ()


@dataclass(eq=False, slots=True)
class Tokens:
    """One of these tokens or, with `exclude`, any other."""

    tokens: tuple[int | str, ...]
    exclude: bool = False
    forbids: Ranges = ()


@dataclass(eq=False, slots=True)
class Embedded:
    constraint: Constraint
    forbids: Ranges = ()


@final
@dataclass(eq=False, slots=True)
class Reference:
    name: str


@final
@dataclass(eq=False, slots=True)
class Sequence:
    parts: tuple[Node, ...]


@final
@dataclass(eq=False, slots=True)
class Choice:
    options: tuple[Node, ...]


@final
@dataclass(eq=False, slots=True)
class Repeat:
    body: Node
    least: int
    most: int | None

    def is_counted(self) -> bool:
        """Whether this is more than `?`, `*` or `+`."""
        return self.least > 1 or self.most not in (1, None)


Text = Literals | Pattern
Terminal = Text | Tokens | Embedded
Node = Terminal | Reference | Sequence | Choice | Repeat
Rules = dict[str, Node]

EMPTY = Literals(("",))
NOTHING = Literals(())


class Budget:
    """Counts the parts that a grammar expands to, against `Limits.grammar_size`."""

    def __init__(self, limits: Limits) -> None:
        self.limits = check_limits(limits)
        self.left = limits.grammar_size

    def spend(self, parts: int = 1) -> None:
        self.left -= parts
        if self.left < 0:
            most = self.limits.grammar_size
            raise LimitError("grammar_size", f"the grammar expands to over {most:,} parts")


def sequence(parts: Iterable[Node]) -> Node:
    flat: list[Node] = []
    for part in parts:
        if type(part) is Sequence:
            flat += part.parts
        elif part is NOTHING:
            return NOTHING
        elif part is not EMPTY:
            flat.append(part)
    return Sequence(tuple(flat)) if len(flat) > 1 else flat[0] if flat else EMPTY


def choice(options: Iterable[Node]) -> Node:
    flat: list[Node] = []
    for option in options:
        if type(option) is Choice:
            flat += option.options
        elif option is not NOTHING:
            flat.append(option)
    return Choice(tuple(flat)) if len(flat) > 1 else flat[0] if flat else NOTHING


def repeat(body: Node, least: int = 0, most: int | None = None) -> Node:
    if body is EMPTY or most == 0 or (body is NOTHING and least == 0):
        return EMPTY
    if body is NOTHING or least == most == 1:
        return body
    return Repeat(body, least, None if most is None or most > expr.MAX_COUNT else most)


def leaves(*roots: Node) -> Iterator[Terminal | Reference]:
    stack = list(reversed(roots))
    while stack:
        node = stack.pop()
        if type(node) is Sequence:
            stack += node.parts
        elif type(node) is Choice:
            stack += node.options
        elif type(node) is Repeat:
            stack.append(node.body)
        else:
            yield node


def terminals(rules: Rules) -> list[Terminal]:
    """Every terminal in the rules, once each."""
    found = dict.fromkeys(leaves(*rules.values()))
    return [leaf for leaf in found if type(leaf) is not Reference and leaf is not EMPTY]


def has_counts(rules: Rules) -> bool:
    stack = list(rules.values())
    for node in stack:
        if type(node) is Sequence:
            stack += node.parts
        elif type(node) is Choice:
            stack += node.options
        elif type(node) is Repeat:
            if node.is_counted():
                return True
            stack.append(node.body)
    return False


def rewrite(node: Node, change: Callable[[Terminal | Reference | Repeat], Node]) -> Node:
    """Applies `change` to each leaf and repeat, innermost first."""
    if type(node) is Sequence:
        return sequence([rewrite(part, change) for part in node.parts])
    if type(node) is Choice:
        return choice([rewrite(option, change) for option in node.options])
    if type(node) is Repeat:
        return change(Repeat(rewrite(node.body, change), node.least, node.most))
    return change(node)


def replaced(rules: Rules, changes: dict[Node, Node]) -> Rules:
    return {
        name: rewrite(body, lambda node: changes.get(node, node)) for name, body in rules.items()
    }


def references(root: Node) -> list[str]:
    """The rules that a body names, once each."""
    return list({leaf.name: None for leaf in leaves(root) if type(leaf) is Reference})


def reachable(rules: Rules, start: str) -> Rules:
    found = {start: rules[start]}
    pending = [start]
    while pending:
        for name in references(rules[pending.pop()]):
            if name not in found:
                found[name] = rules[name]
                pending.append(name)
    return found


def expression(node: Text) -> Expr:
    if isinstance(node, Pattern):
        return node.expr
    return expr.union(*map(expr.literal, node.texts))
