"""The steps from rules with attributes to plain rules, and to the means of finding captures."""

from __future__ import annotations

from collections.abc import Callable
from functools import partial

from ..cfg import tree
from ..cfg.tree import EMPTY, Budget, Node, Reference, Rules, Text
from .attributes import Attributes
from .captures import Mark, Reading, captured, has_captures, reading_program
from .runs import Run, as_terminal, plain
from .stops import with_shared_stops

Precedence = Callable[[Rules, str, Budget], Rules]
"""Lets lazy rules win over the terminals that could stand in their place; see `rivals`."""
_HIDDEN_BYTES = (
    "captures cannot follow the capture_hidden_ attributes; write stop or suffix in Lark"
)


def apply_attributes(
    rules: Rules,
    start: str,
    attributes: dict[str, Attributes],
    ignored: list[Text],
    budget: Budget,
    *,
    precedence: Precedence | None = None,
    shares_stops: bool = False,
) -> tuple[Rules, Reading | None]:
    """With `shares_stops`, the text after a stop may stand for it."""
    if attributes:
        rules = _with_runs(tree.reachable(rules, start), start, attributes, budget)
    terminals = tree.terminals(rules)
    runs = [node for node in terminals if isinstance(node, Run)]
    if shares_stops and any(run.attributes.stop for run in runs):
        rules = with_shared_stops(rules, start, budget)
    if precedence and any(run.is_lazy for run in runs):
        rules = precedence(rules, start, budget)
    reading: Reading | None = None
    if any(own.hides_bytes for own in attributes.values()):
        reading = partial(str, _HIDDEN_BYTES)
    elif any(map(has_captures, terminals)):
        reading = partial(reading_program, rules, start, ignored, budget.limits)
    if attributes:
        changes: dict[Node, Node] = {
            node: plain(node, budget) if isinstance(node, Run) else EMPTY
            for node in tree.terminals(rules)
            if isinstance(node, Run | Mark)
        }
        rules = tree.replaced(rules, changes)
    return rules, reading


def _with_runs(
    rules: Rules, start: str, attributes: dict[str, Attributes], budget: Budget
) -> Rules:
    """A run takes the place of each use of its rule, since each may be followed by another text."""
    without = {name: body for name, body in rules.items() if name not in attributes}
    changed: Rules = {}
    for name, own in attributes.items():
        if name in rules:
            body = as_terminal(rules[name], own, without, budget)
            is_marked = own.capture is None or isinstance(body, Run)
            changed[name] = body if is_marked else captured(body, own.capture or "")
    rules = rules | changed
    uses: dict[Node, Node] = {
        leaf: rules[leaf.name]
        for body in rules.values()
        for leaf in tree.leaves(body)
        if isinstance(leaf, Reference) and isinstance(rules[leaf.name], Run)
    }
    return tree.reachable(tree.replaced(rules, uses), start)
