"""What a terminal's regular expression means inside a longer text.

A terminal is any text that it matches whole, with three exceptions, all of them Lark's. A lazy
repeat stops as soon as the rest of the terminal can match. Ignored text takes as much as it can.
And a look-ahead at the end sees the text that follows. The last two become a terminal's `forbids`.
"""

from __future__ import annotations

from ...ir import expr, lexeme
from ...ir.expr import ANY_TEXT, UNBOUNDED, Expr, Op, Ranges, concat
from ...limits import Limits
from ..cfg.edges import Edges, is_within, joined
from ..cfg.endings import Ending
from ..cfg.tree import Budget, Pattern
from ..regex.assertions import Side, look, word_boundary
from ..regex.python import PythonParser
from ..regex.unicode import python_shorthand, ranges_of

# The two lazy terminals of Lark's library, without the look-around that makes masks slower.
_PLAIN_TWINS = {
    r'".*?(?<!\\)(\\\\)*?"': r'"(?:[^"\\\n]|\\.)*"',
    "/\\*(.|\n)*?\\*/": r"/\*[^*]*\*+(?:[^*/][^*]*\*+)*/",
}
_MAX_ENDINGS = 16
# In the budget's parts: what even the smallest pattern costs to read and to lower.
_PATTERN_COST = 10
_LOOKS = (Op.AHEAD, Op.BEHIND)


def word_characters() -> Ranges:
    return tuple(ranges_of(python_shorthand("w", False)))


class _TerminalParser(PythonParser):
    def as_whole_text(self, whole: Expr) -> Expr:
        return whole


class Patterns:
    def __init__(self, separate_words: bool, budget: Budget, limits: Limits) -> None:
        self._separate_words = separate_words
        self._budget = budget
        self._limits = limits
        self._edges = {side: Edges(side) for side in Side}
        self.starts = self._edges[Side.LEFT]
        self._paid_properties: set[str] = set()

    def parse(self, text: str, dialect: type[PythonParser] | None) -> Expr:
        """One part of a terminal. None stands for Lark's dialect."""
        whole, pieces = self._parse(text, dialect)
        self._budget.spend(pieces)
        return whole

    def read(self, terminal: str | Expr, *, greedy: bool) -> list[Pattern]:
        """Patterns that together match the terminal. A text is in Lark's dialect."""
        whole, pieces = self._parse(terminal, None) if isinstance(terminal, str) else (terminal, 0)
        nodes = expr.nodes_of(whole)
        extra = sum([len(node.numbers) for node in nodes]) // 64
        self._budget.spend(_PATTERN_COST + max(pieces, len(nodes) // 2) + extra)
        looks = not {node.op for node in nodes}.isdisjoint(_LOOKS)
        endings = self._endings(whole, greedy) if looks or greedy else [(whole, ())]
        size = len(nodes) + extra
        return [Pattern(ending, size, looks, forbids=forbids) for ending, forbids in endings]

    def without_empty(self, node: Pattern) -> tuple[Pattern, bool]:
        """The pattern's other texts, and whether it matched the empty one."""
        may_be_empty = self.starts.of(node.expr).nullable
        if not (may_be_empty and lexeme.pattern(node.expr).matches("", self._limits)):
            return node, False
        some = expr.intersect(node.expr, expr.repeat(expr.ANY_CHAR, 1))
        if node.expr.op is Op.REPEAT and node.expr.children[0].op is Op.CHARS:
            most = node.expr.numbers[1]
            some = expr.repeat(node.expr.children[0], 1, most) if most else expr.NOTHING
        return Pattern(some, node.size, True, forbids=node.forbids), True

    def _parse(self, text: str, dialect: type[PythonParser] | None) -> tuple[Expr, int]:
        parser = (dialect or _TerminalParser)(
            text if dialect else _PLAIN_TWINS.get(text, text), self._limits, 0
        )
        parser.paid_properties = self._paid_properties
        whole = parser.parse()
        if not dialect and parser.has_lazy_repeats:
            whole = self._stop_early(whole, expr.EMPTY, parser)
        return whole, parser.pieces

    def _stop_early(self, node: Expr, rest: Expr, parser: PythonParser) -> Expr:
        """Lets each lazy repeat go on only while `rest`, which ends the terminal, cannot match."""
        if node.op not in (Op.CONCAT, Op.UNION, Op.REPEAT):
            return node
        self._budget.spend(node.op is Op.REPEAT)
        if node.op is Op.REPEAT:
            (body,), (least, most) = node.children, node.numbers
            again = rest if most == 1 else concat(expr.repeat(body), rest)
            inner = self._stop_early(body, again, parser)
            if not parser.is_lazy(node) or least == most:
                return node if inner is body else Expr(Op.REPEAT, (inner,), node.numbers)
            needed = expr.repeat(inner, least, least) if least else expr.EMPTY
            unless_done = look(rest, Side.RIGHT, negative=True)
            more = expr.repeat(concat(unless_done, inner), 0, most - least)
            return (
                needed if look(rest, Side.RIGHT).children[0] is ANY_TEXT else concat(needed, more)
            )
        children = list(node.children)
        for index, child in enumerate(node.children):
            if child.children and any(map(parser.is_lazy, expr.nodes_of(child))):
                self._budget.spend(len(children))
                follows = node.children[index + 1 :] if node.op is Op.CONCAT else ()
                children[index] = self._stop_early(child, concat(*follows, rest), parser)
        return node if tuple(children) == node.children else Expr(node.op, tuple(children))

    def _endings(self, node: Expr, greedy: bool) -> list[Ending]:
        """Splits an expression by the characters that may not follow it."""
        split = self._split(node, greedy)
        if len(split) > _MAX_ENDINGS:
            by_guard: dict[Ranges, list[Expr]] = {}
            for ending, forbids in split:
                by_guard.setdefault(forbids, []).append(ending)
            split = [(expr.union(*options), forbids) for forbids, options in by_guard.items()]
        self._budget.spend(len(split))
        return split if any(forbids for _, forbids in split) else [(node, ())]

    def _split(self, node: Expr, greedy: bool) -> list[Ending]:
        if node.op is Op.UNION and not _is_boundary(node):
            return [ending for child in node.children for ending in self._endings(child, greedy)]
        if node.op is Op.CONCAT and node.children:
            *head, last = node.children
            before = concat(*head)
            if _is_boundary(last) and self._is_word(before, Side.RIGHT):
                return [(before, word_characters())]
            endings = []
            for ending, forbids in self._endings(last, greedy):
                if ending is not expr.EMPTY:
                    endings.append((concat(*head, ending), forbids))
                    continue
                for earlier, also in self._endings(before, greedy):
                    endings.append((earlier, joined([forbids, also])))
            return endings
        if node.op is Op.AHEAD and (forbidden := _forbidden_by(node)):
            return [(expr.EMPTY, forbidden)]
        if node.op is Op.REPEAT and greedy:
            return self._split_repeat(node)
        return [(node, ())]

    def _split_repeat(self, node: Expr) -> list[Ending]:
        (body,), (least, most) = node.children, node.numbers
        if most not in (1, UNBOUNDED):
            return [(node, ())]
        more = _single_characters(body)
        inner = self._endings(body, True)
        none: list[Ending] = [] if least else [(expr.EMPTY, more)]
        if most == 1:
            return none + inner
        if not any(forbids for _, forbids in inner):
            return [(node, more)]
        whole_turns = [
            concat(turn, look(expr.chars(forbids), Side.RIGHT, negative=True)) if forbids else turn
            for turn, forbids in inner
        ]
        before = expr.repeat(expr.union(*whole_turns), max(least - 1, 0))
        return none + [(concat(before, last), joined([more, forbids])) for last, forbids in inner]

    def _is_word(self, node: Expr, side: Side) -> bool:
        edge = self._edges[side].of(node)
        return not edge.nullable and is_within(edge.characters, word_characters())

    def looks_outward(self, node: Pattern, side: Side) -> bool:
        """Whether an assertion at this end of the terminal tests the text beside it."""
        if not node.sealed:
            return False
        outward = Op.BEHIND if side is Side.LEFT else Op.AHEAD
        implied = self._separate_words and self._is_word(node.expr, side)
        stack = [node.expr]
        while stack:
            part = stack.pop()
            if part.op is outward:
                return True
            if part.op not in _LOOKS and not (implied and _is_boundary(part)):
                stack += self._edges[side].outermost(part)
        return False


def _is_boundary(node: Expr) -> bool:
    r"""Its shape is checked first, since making `\b` takes a scan of Unicode."""
    begins = node.children[0].children if node.op is Op.UNION and node.children else ()
    if not begins or begins[0].op is not Op.BEHIND:
        return False
    return node is word_boundary(python_shorthand("w", False), False)


def _single_characters(node: Expr) -> Ranges:
    """Characters that the expression is sure to match alone."""
    if node.op is Op.CHARS:
        return tuple(ranges_of(node))
    if node.op is Op.LITERAL and len(node.numbers) == 1:
        return ((node.numbers[0], node.numbers[0]),)
    if node.op is Op.UNION or (node.op is Op.REPEAT and node.numbers[0] <= 1 <= node.numbers[1]):
        return joined(map(_single_characters, node.children))
    if node.op is Op.CONCAT:
        needed = [part for part in node.children if part.op is not Op.REPEAT or part.numbers[0]]
        if len(needed) <= 1:
            return joined(map(_single_characters, needed or node.children))
    return ()


def _forbidden_by(assertion: Expr) -> Ranges:
    """The characters in `(?![...])`, or none for any other look-ahead."""
    (rest,) = assertion.children
    is_optional = rest.op is Op.REPEAT and rest.numbers == (0, 1)
    if not is_optional and rest.op is not Op.COMPLEMENT:
        return ()
    tested = rest.children[0]
    if tested.op is not Op.CONCAT or tested.children[1:] != (ANY_TEXT,):
        return ()
    first = tested.children[0]
    if first.op is not Op.CHARS and not (first.op is Op.LITERAL and len(first.numbers) == 1):
        return ()
    named = _single_characters(first)
    return expr.invert_ranges(named) if is_optional else named
