"""The steps from a Lark grammar's text to a program."""

from __future__ import annotations

import os

from ...ir.program import Program
from ..cfg import tree
from ..cfg.lowering import lower
from ..cfg.source import Source
from ..cfg.spacing import lower_spaced
from ..cfg.tree import EMPTY, Embedded, Node, Pattern, Rules, Text
from ..combinators.allowance import Allowance
from .modules import load
from .patterns import Patterns
from .rules import Expander
from .words import WordSeparator


def lark_program(
    source: Source,
    start: str,
    given: dict[str, Embedded],
    separate_words: bool,
    folder: str | os.PathLike[str] | None,
) -> Program:
    limits = source.limits
    budget = Allowance(limits)
    patterns = Patterns(separate_words, budget, limits)
    expander = Expander(load(source, folder, budget), given, patterns, budget)
    rules = expander.rules(start)
    ignored = expander.ignored()
    expander.check_anchors(rules, bool(ignored))
    if not (ignored or separate_words or any(node.forbids for node in tree.terminals(rules))):
        return lower(rules, start, limits)

    def without_empty(node: Text) -> tuple[Text, bool]:
        if isinstance(node, Pattern) and node in expander.nullable:
            return patterns.without_empty(node)
        return node, False

    changes: dict[Node, Node] = {}
    for node in tree.terminals(rules):
        if isinstance(node, Pattern):
            some, matched_empty = without_empty(node)
            changes[node] = tree.choice([some, EMPTY]) if matched_empty else some
        elif isinstance(node, Embedded) and node.constraint.matches(""):
            changes[node] = tree.choice([node, EMPTY])
    rules = _replace(rules, changes)
    ignored = [without_empty(node)[0] for node in ignored]
    if separate_words:
        terminals = tree.terminals(rules)
        separator = WordSeparator(terminals, ignored, expander.strings, budget)
        rules = _replace(rules, {node: separator.separate(node) for node in terminals})
    return lower_spaced(rules, start, ignored, limits)


def _replace(rules: Rules, changes: dict[Node, Node]) -> Rules:
    return {
        name: tree.rewrite(body, lambda node: changes.get(node, node))
        for name, body in rules.items()
    }
