"""Lets a name be a keyword that the grammar does not reserve, as `_` is not in `NAME | "_"`.

A keyword is soft if it only ever stands as an alternative to a pattern that matches it. Lark's
contextual lexer reads it as that pattern wherever the parser does not expect the keyword. What the
parser expects is found with the LR(0) automaton, and errs on the generous side as SLR does.
"""

from __future__ import annotations

from collections import defaultdict
from functools import partial

from ....ir import lexeme
from ...cfg import tree
from ...cfg.automaton import FINAL, START, automaton_of
from ...cfg.tree import EMPTY, Budget, Literals, Node, Pattern, Reference, Repeat, Rules
from ..words import patterns_beside

_Item = tuple[str, int]
"""A rule, and a state of its automaton."""
_Expected = set[str | tuple[str, Pattern]]
"""Keywords, and patterns with the rule that uses them."""


def with_soft_keywords(rules: Rules, start: str, budget: Budget) -> Rules:
    soft = _soft_keywords(rules, budget)
    if not soft:
        return rules
    rivals: dict[str, _Expected] = {keyword: set() for keyword in soft}
    for expected in _expectations(rules, start, soft, budget):
        for keyword in soft.keys() & expected:
            rivals[keyword] |= expected

    def widened(name: str, node: Node) -> Node:
        if not isinstance(node, Pattern):
            return node
        free = [word for word in soft if soft[word] is node and (name, node) not in rivals[word]]
        return tree.choice([node, Literals(tuple(free))]) if free else node

    return {name: tree.rewrite(body, partial(widened, name)) for name, body in rules.items()}


def _soft_keywords(rules: Rules, budget: Budget) -> dict[str, Pattern]:
    """Each with the pattern that it stands beside."""
    beside: dict[str, list[Pattern]] = {}
    for node, patterns in patterns_beside(rules, budget).items():
        if isinstance(node, Literals):
            for word in filter(str.isidentifier, node.texts):
                beside[word] = [each for each in beside.get(word, patterns) if each in patterns]
    soft = {}
    for word, patterns in beside.items():
        for pattern in patterns:
            budget.spend(1 + pattern.size)
            if lexeme.pattern(pattern.expr).matches(word, budget.limits):
                soft[word] = pattern
    return soft


def _expectations(
    rules: Rules, start: str, soft: dict[str, Pattern], budget: Budget
) -> list[_Expected]:
    """For each state of the parser, which soft keywords and which of their patterns may be next."""
    automata = {name: automaton_of(tree.rewrite(body, _uncounted)) for name, body in rules.items()}
    kernels = [frozenset({(start, START)})]
    numbers = {kernels[0]: 0}
    expected: list[_Expected] = []
    finished: list[list[str]] = []
    after_rule: dict[str, set[int]] = defaultdict(set)
    for kernel in kernels:
        items, seen = list(kernel), set(kernel)
        here: _Expected = set()
        shifts: dict[object, set[_Item]] = defaultdict(set)
        for name, place in items:
            for label, target in automata[name][place]:
                if label is EMPTY or isinstance(label, Reference):
                    item = (label.name, START) if isinstance(label, Reference) else (name, target)
                    items += {item} - seen
                    seen.add(item)
                if isinstance(label, Pattern) and label in soft.values():
                    here.add((name, label))
                for key in _keys(label):
                    shifts[key].add((name, target))
        budget.spend(len(items) // 8)
        expected.append(here | {word for word in soft if word in shifts})
        finished.append([name for name, place in items if place == FINAL])
        for key, targets in shifts.items():
            if (reached := frozenset(targets)) not in numbers:
                numbers[reached] = len(kernels)
                kernels.append(reached)
            if isinstance(key, tuple):
                after_rule[key[0]].add(numbers[reached])

    size = -1
    while size < (size := sum(map(len, expected))):
        budget.spend(len(kernels) // 4)
        follows = {
            name: set().union(*(expected[state] for state in states))
            for name, states in after_rule.items()
        }
        for here, names in zip(expected, finished, strict=True):
            here.update(*(follows.get(name, ()) for name in names))
    return expected


def _keys(label: Node) -> list[object]:
    if isinstance(label, Literals):
        return [text for text in label.texts if text]
    return [(label.name,) if isinstance(label, Reference) else label]


def _uncounted(node: Node) -> Node:
    return tree.repeat(node.body) if isinstance(node, Repeat) and node.is_counted() else node
