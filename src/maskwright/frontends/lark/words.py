"""Keeps terminals apart, so that a lexer that takes the longest match splits the text as we did.

Each rule judges the text that was matched, and not the terminal's other texts.

- A text that ends in a word character is not followed by one: no `SELECTa`. But a rule may spell a
  word from terminals of one character, as `DIGIT+` does, so those may follow one another.
- A pattern, such as a name, does not match a keyword.
- A sign is not followed by a character that would make another sign of it, or start a comment.
- A pattern is not followed by a character that it could have taken in, as `1` takes a point.
  Nor by one that makes it a pattern which always stands beside it, as in `INT | FLOAT`.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Container
from dataclasses import replace

from ...ir import expr
from ...ir.expr import Expr, Op, Ranges
from ..cfg import tree
from ..cfg.edges import Edges, characters, common, joined
from ..cfg.endings import Endings
from ..cfg.tree import Budget, Embedded, Literals, Node, Pattern, Rules, Terminal, Text
from ..regex.assertions import Side
from .patterns import word_characters


class WordSeparator:
    def __init__(
        self,
        rules: Rules,
        ignored: list[Text],
        strings: Container[Terminal],
        budget: Budget,
    ) -> None:
        terminals = tree.terminals(rules)
        self._beside = patterns_beside(rules, budget)
        self._strings = strings
        self._budget = budget
        self._word = word_characters()
        self._starts = Edges(Side.LEFT)
        followers = joined(map(self._starts.of_terminal, (*terminals, *ignored)))
        self._endings = Endings(self._word, followers, budget)

        texts = [text for node in terminals if isinstance(node, Literals) for text in node.texts]
        patterns = [node for node in terminals if isinstance(node, Pattern)]
        keywords = [expr.literal(text) for text in sorted(set(texts)) if text.isidentifier()]
        self._keywords = expr.union(*keywords, *(node.expr for node in patterns if node in strings))
        openers = [opener for node in ignored for opener in _openers(node)]
        self._longer: dict[str, set[str]] = defaultdict(set)
        signs = {text for text in texts if not _is_word(text[-1])}
        for text in (*signs, *openers):
            if text[:-1] in signs:
                self._longer[text[:-1]].add(text[-1])

        pieces = [self._starts.of_terminal(node) for node in patterns if self._is_piece(node)]
        pieces.append(characters(filter(_is_digit, texts)))
        # A terminal that begins with `\b` relies on being kept apart from any word.
        bounded = [self._starts.of_terminal(node) for node in patterns if _looks_behind(node)]
        self._after_piece = common(
            self._word, joined([expr.invert_ranges(joined(pieces)), *bounded])
        )

    def separate(self, node: Terminal) -> Node:
        if isinstance(node, Literals):
            return self._separate_texts(node.texts)
        if isinstance(node, Embedded):
            return replace(node, forbids=self._word)
        if not isinstance(node, Pattern):
            return node
        parts = []
        for texts, forbids in self._endings.of(node.expr, self._rivals(node)):
            if forbids and self._is_piece(node):
                forbids = self._after_piece
            if node not in self._strings:
                texts = self._without_keywords(texts)
            parts.append(replace(node, expr=texts, forbids=joined([node.forbids, forbids])))
        return tree.choice(parts)

    def _rivals(self, node: Pattern) -> list[Expr]:
        first = self._starts.of_terminal(node)
        self._budget.spend(len(self._beside[node]) // 8)
        return [
            other.expr
            for other in self._beside[node]
            if other is not node
            and other not in self._strings
            and common(first, self._starts.of_terminal(other))
        ]

    def _separate_texts(self, texts: tuple[str, ...]) -> Node:
        # The large sets are named and not hashed.
        words, digits = [], []
        signs: dict[Ranges, list[str]] = defaultdict(list)
        for text in texts:
            if _is_digit(text):
                digits.append(text)
            elif _is_word(text[-1]):
                words.append(text)
            else:
                signs[characters(self._longer.get(text, ()))].append(text)
        groups = [(self._word, words), (self._after_piece, digits), *signs.items()]
        return tree.choice(Literals(tuple(some), forbids) for forbids, some in groups if some)

    def _is_piece(self, node: Pattern) -> bool:
        op, numbers = node.expr.op, node.expr.numbers
        is_one = op is Op.CHARS or (op is Op.LITERAL and len(numbers) == 1)
        return is_one and node not in self._strings

    def _without_keywords(self, pattern: Expr) -> Expr:
        keywords = self._keywords
        self._budget.spend(len(keywords.children) // 4)
        starts = self._starts.of(pattern).characters, self._starts.of(keywords).characters
        if not common(*starts) or not self._endings.overlap(pattern, keywords):
            return pattern
        return expr.intersect(pattern, expr.complement(keywords))


def patterns_beside(rules: Rules, budget: Budget) -> dict[Node, list[Pattern]]:
    """For each leaf, the patterns that are alternatives to it wherever it stands."""
    beside: dict[Node, list[Pattern]] = {}
    pending: list[tuple[Node, list[Pattern]]] = [(body, []) for body in rules.values()]
    for node, patterns in pending:
        if isinstance(node, tree.Choice):
            patterns = [option for option in node.options if isinstance(option, Pattern)]
            pending += [(option, patterns) for option in node.options]
        elif isinstance(node, tree.Sequence):
            pending += [(part, []) for part in node.parts]
        elif isinstance(node, tree.Repeat):
            pending.append((node.body, []))
        elif earlier := beside.get(node):
            budget.spend((len(earlier) + len(patterns)) // 8)
            beside[node] = list(filter(set(patterns).__contains__, earlier))
        else:
            beside.setdefault(node, patterns)
    return beside


def _looks_behind(node: Pattern) -> bool:
    return node.sealed and any(part.op is Op.BEHIND for part in expr.nodes_of(node.expr))


def _is_digit(text: str) -> bool:
    return len(text) == 1 and text.isdigit()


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
