"""A rule's body as an automaton over its terminals and the rules that it names."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable

from .tree import EMPTY, Choice, Node, Reference, Repeat, Sequence, Terminal

START, FINAL = 0, 1

Label = Terminal | Reference | Repeat
"""`EMPTY` labels a free move. A `Repeat` is a label only if it needs counting."""

Automaton = list[list[tuple[Label, int]]]
"""For each state, the label and the target of each edge that leaves it."""


def automaton_of(body: Node) -> Automaton:
    edges: Automaton = [[], []]
    _connect(edges, START, body, FINAL)
    return edges


def nullable_rules(automata: dict[str, Automaton]) -> set[str]:
    """The rules that can end without reading a terminal."""
    nullable: set[str] = set()
    waiting: dict[str, list[tuple[str, int]]] = defaultdict(list)
    seen = set()
    pending = [(name, START) for name in automata]
    while pending:
        name, state = reached = pending.pop()
        if reached in seen:
            continue
        seen.add(reached)
        if state == FINAL:
            nullable.add(name)
            pending += waiting[name]
        for label, target in automata[name][state]:
            if label is EMPTY:
                pending.append((name, target))
            elif type(label) is Reference:
                (pending if label.name in nullable else waiting[label.name]).append((name, target))
    return nullable


def first_bits(
    automata: dict[str, Automaton], nullable: set[str], bits_of: Callable[[Terminal], int]
) -> dict[str, int]:
    """For each rule, the bits of all the terminals with which it can begin."""
    bits = dict.fromkeys(automata, 0)
    begun_by: dict[str, list[str]] = defaultdict(list)
    for name, automaton in automata.items():
        states, seen = [START], {START}
        for state in states:
            for label, target in automaton[state]:
                if type(label) is Reference:
                    begun_by[label.name].append(name)
                    if label.name not in nullable:
                        continue
                elif label is not EMPTY and type(label) is not Repeat:
                    bits[name] |= bits_of(label)
                    continue
                if target not in seen:
                    seen.add(target)
                    states.append(target)
    pending = list(automata)
    while pending:
        callee = pending.pop()
        for caller in begun_by[callee]:
            if bits[callee] & ~bits[caller]:
                bits[caller] |= bits[callee]
                pending.append(caller)
    return bits


def _connect(edges: Automaton, source: int, node: Node, target: int) -> None:
    """Adds no edge into `source` or out of `target`, so alternatives can share both."""
    if type(node) is Sequence:
        for part in node.parts[:-1]:
            middle = len(edges)
            edges.append([])
            _connect(edges, source, part, middle)
            source = middle
        _connect(edges, source, node.parts[-1], target)
    elif type(node) is Choice:
        for option in node.options:
            _connect(edges, source, option, target)
    elif type(node) is not Repeat or node.is_counted():
        edges[source].append((node, target))
    elif node.most == 1:
        _connect(edges, source, node.body, target)
        edges[source].append((EMPTY, target))
    else:
        before = len(edges)
        after = before + node.least
        edges += ([], []) if node.least else ([],)
        edges[source].append((EMPTY, before))
        _connect(edges, before, node.body, after)
        edges[after].append((EMPTY, target))
        if node.least:
            edges[after].append((EMPTY, before))
