"""Keeps terminals apart, so that a lexer that takes the longest match splits the text as we did.

- What can end in a word character is not followed by one: no `SELECTa`.
- A pattern, such as a name, does not match a keyword.
- A sign is not followed by a character that would make another sign of it, or start a comment.
- A pattern is not followed by a sign that it could have taken in, as a number takes a point.
"""

from __future__ import annotations

import string
from collections import defaultdict
from collections.abc import Container
from dataclasses import replace

from ...ir import expr, lexeme
from ...ir.expr import Expr, Op, Ranges
from ...limits import Limits
from ..cfg import tree
from ..cfg.edges import Edges, characters, common, is_within, joined
from ..cfg.tree import Budget, Embedded, Literals, Node, Pattern, Terminal, Text
from ..regex.assertions import Side
from .patterns import word_characters

# In the budget's parts: one question to the core about a pattern.
_PROBE_COST = 120


class WordSeparator:
    def __init__(
        self,
        terminals: list[Terminal],
        ignored: list[Text],
        strings: Container[Terminal],
        budget: Budget,
        limits: Limits,
    ) -> None:
        self._strings = strings
        self._budget = budget
        self._limits = limits
        self._word = word_characters()
        self._starts, self._ends = Edges(Side.LEFT), Edges(Side.RIGHT)

        texts = [text for node in terminals if isinstance(node, Literals) for text in node.texts]
        self._keywords = [expr.literal(text) for text in sorted(set(texts)) if text.isidentifier()]
        self._keywords += [
            node.expr for node in terminals if isinstance(node, Pattern) and node in strings
        ]
        openers = [opener for node in ignored for opener in _openers(node)]
        self._longer: dict[str, set[str]] = defaultdict(set)
        signs = {text for text in texts if not _is_word(text[-1])}
        for text in (*signs, *openers):
            if text[:-1] in signs:
                self._longer[text[:-1]].add(text[-1])
        first = joined(self._starts.of_terminal(node) for node in terminals)
        self._signs = [sign for sign in string.punctuation if common(characters(sign), first)]

    def separate(self, node: Terminal) -> Node:
        if isinstance(node, Literals):
            by_guard = defaultdict(list)
            for text in node.texts:
                guard = None if _is_word(text[-1]) else characters(self._longer.get(text, ()))
                by_guard[guard].append(text)
            return tree.choice(
                Literals(tuple(texts), self._word if forbids is None else forbids)
                for forbids, texts in by_guard.items()
            )
        if isinstance(node, Embedded):
            return replace(node, forbids=self._word)
        if not isinstance(node, Pattern):
            return node
        word = self._word if common(self._ends.of_terminal(node), self._word) else ()
        if node in self._strings:
            return replace(node, forbids=word)
        forbids = joined([node.forbids, word, self._signs_taken_in(node.expr)])
        return replace(node, expr=self._without_keywords(node.expr), forbids=forbids)

    def _without_keywords(self, pattern: Expr) -> Expr:
        keywords = expr.union(*self._keywords)
        self._budget.spend(len(self._keywords) // 4)
        if not self._overlap(pattern, keywords):
            return pattern
        return expr.intersect(pattern, expr.complement(keywords))

    def _signs_taken_in(self, pattern: Expr) -> Ranges:
        last = self._ends.of(pattern).characters
        return characters(
            sign
            for sign in self._signs
            if is_within(characters(sign), last)
            and self._overlap(pattern, expr.concat(pattern, expr.literal(sign)))
        )

    def _overlap(self, some: Expr, others: Expr) -> bool:
        self._budget.spend(_PROBE_COST)
        return not lexeme.pattern(expr.intersect(some, others)).is_empty(self._limits)


def _is_word(character: str) -> bool:
    return character.isalnum() or character == "_"


def _openers(node: Text) -> list[str]:
    """The first two characters of ignored text, such as a comment, where they are fixed."""
    if isinstance(node, Literals):
        return [text[:2] for text in node.texts]
    found = []
    stack = [node.expr]
    while stack:
        part = stack.pop()
        if part.op is Op.LITERAL and part.numbers:
            found.append("".join(map(chr, part.numbers[:2])))
        stack += part.children[:1] if part.op is Op.CONCAT else part.children
    return found
