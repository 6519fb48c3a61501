"""Splits a pattern's texts by what could be added to them, for a lexer that takes all it can."""

from __future__ import annotations

from collections.abc import Iterable

from ...ir import expr, lexeme
from ...ir.expr import ANY_TEXT, EMPTY, NOTHING, UNBOUNDED, Expr, Op, Ranges, concat
from ..regex.assertions import Side
from .edges import Edges, common, is_within, joined
from .tree import Budget

# In the budget's parts: one question to the core about a pattern.
_PROBE_COST = 120
# Each part is a lexeme for masks to follow. Past this, a part forbids what any text of it does.
_MAX_PARTS = 6

Ending = tuple[Expr, Ranges]
"""Some of a pattern's texts, and what may not follow them."""


class Endings:
    def __init__(self, word: Ranges, followers: Ranges, budget: Budget) -> None:
        """Only the `followers` can ever come after a pattern."""
        self._word = word
        self._followers = followers
        self._signs = common(followers, expr.invert_ranges(word))
        self._budget = budget
        self._ends = Edges(Side.RIGHT)

    def of(self, pattern: Expr, rivals: Iterable[Expr] = ()) -> list[Ending]:
        """No text is followed by a sign that would make another of it or one of a rival, or by
        what would break a look-ahead. One that ends in a word character, or could take one more,
        as `1.` could, is followed by no word character."""
        last = self._ends.of(pattern).characters
        endings: list[Ending] = [(pattern, ())]
        if is_within(last, self._word):
            endings = [(pattern, self._word)]
        elif letters := common(last, self._word):
            in_word = concat(ANY_TEXT, expr.chars(letters))
            in_word = expr.union(in_word, self._able_to_take(pattern, letters, pattern))
            endings = self._split(endings, in_word, self._word)
        for longer in (pattern, *rivals):
            last_signs = common(self._ends.of(longer).characters, self._signs)
            if not last_signs or (longer is not pattern and self.overlap(pattern, longer)):
                continue
            for signs in self._classes(longer, last_signs):
                endings = self._split(endings, self._able_to_take(pattern, signs, longer), signs)
        for node, barred in _bans(pattern):
            for added in self._classes(barred, self._followers):
                wider = expr.union(barred, self._without_last(barred, added))
                unharmed = _with_replaced(pattern, {node: expr.ahead(expr.complement(wider))})
                endings = self._split(endings, expr.complement(unharmed), added)
        return endings

    def overlap(self, some: Expr, others: Expr) -> bool:
        self._budget.spend(_PROBE_COST)
        return not lexeme.pattern(expr.intersect(some, others)).is_empty(self._budget.limits)

    def _split(self, endings: list[Ending], marked: Expr, forbidden: Ranges) -> list[Ending]:
        split = []
        unmarked = expr.complement(marked)
        for texts, forbids in endings:
            if marked is NOTHING or not self.overlap(texts, marked):
                split.append((texts, forbids))
                continue
            if (
                marked is not ANY_TEXT
                and len(endings) < _MAX_PARTS
                and self.overlap(texts, unmarked)
            ):
                split.append((expr.intersect(texts, unmarked), forbids))
                texts = expr.intersect(texts, marked)
            split.append((texts, joined([forbids, forbidden])))
        return split

    def _classes(self, pattern: Expr, signs: Ranges) -> list[Ranges]:
        """Groups of the signs, each of which the pattern's end treats alike."""
        classes = [signs] if signs else []
        stack, seen = [pattern], set()
        while stack and classes:
            node = stack.pop()
            if node in seen:
                continue
            seen.add(node)
            self._budget.spend(len(classes))
            stack += self._ends.outermost(node)
            if not node.children and (inside := common(self._ends.of(node).characters, signs)):
                sides = inside, expr.invert_ranges(inside)
                classes = [part for one in classes for side in sides if (part := common(one, side))]
        return classes

    def _able_to_take(self, pattern: Expr, added: Ranges, longer: Expr) -> Expr:
        """All the pattern's texts that one of these characters makes into `longer`'s, or more."""
        if _is_plain(longer):
            return self._without_last(longer, added)
        # The intersection keeps a look-ahead from seeing the added character.
        extended = concat(expr.intersect(pattern), expr.chars(added))
        return ANY_TEXT if self.overlap(longer, extended) else NOTHING

    def _without_last(self, node: Expr, added: Ranges) -> Expr:
        """For an expression with no assertion, intersection or complement."""
        self._budget.spend()
        if not common(self._ends.of(node).characters, added):
            return NOTHING
        if node.op is Op.CHARS:
            return EMPTY
        if node.op is Op.LITERAL:
            return Expr(Op.LITERAL, numbers=node.numbers[:-1])
        if node.op is Op.REPEAT:
            (body,), (least, most) = node.children, node.numbers
            if not most:
                return NOTHING
            before = expr.repeat(body, max(least - 1, 0), None if most == UNBOUNDED else most - 1)
            return concat(before, self._without_last(body, added))
        options = []
        for back, child in enumerate(self._ends.outermost(node), 1):
            earlier = node.children[:-back] if node.op is Op.CONCAT else ()
            self._budget.spend(len(earlier) // 8)
            options.append(concat(*earlier, self._without_last(child, added)))
        return expr.union(*options)


def _is_plain(pattern: Expr) -> bool:
    return all(node.op <= Op.REPEAT for node in expr.nodes_of(pattern))


def _bans(pattern: Expr) -> list[tuple[Expr, Expr]]:
    """Each `(?!...)`, with the rests of the text that it bars."""
    found = []
    nodes, seen = [pattern], {pattern}
    for node in nodes:
        if node.op is Op.AHEAD:
            (rest,) = node.children
            if rest.op is Op.COMPLEMENT and _is_plain(rest.children[0]):
                found.append((node, rest.children[0]))
        elif node.op <= Op.INTERSECT:
            nodes += (child for child in dict.fromkeys(node.children) if child not in seen)
            seen.update(node.children)
    return found


def _with_replaced(node: Expr, known: dict[Expr, Expr]) -> Expr:
    """Not within a complement or an assertion, where a narrower part could let more texts match."""
    if node not in known:
        known[node] = node
        if node.children and node.op <= Op.INTERSECT:
            children = [_with_replaced(child, known) for child in node.children]
            known[node] = Expr(node.op, tuple(children), node.numbers)
    return known[node]
