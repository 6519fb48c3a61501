"""A rule's body as an automaton over its terminals and the rules that it names."""

from __future__ import annotations

from .tree import EMPTY, Choice, Node, Reference, Repeat, Sequence, Terminal

START, FINAL = 0, 1

Label = Terminal | Reference | Repeat
"""`EMPTY` labels a free move. A `Repeat` is a label only if it needs counting."""


class Automaton:
    """`edges[state]` holds pairs of a label and a target."""

    def __init__(self, body: Node) -> None:
        self.edges: list[list[tuple[Label, int]]] = [[], []]
        self._connect(START, body, FINAL)

    def _connect(self, source: int, node: Node, target: int) -> None:
        """Adds no edge into `source` or out of `target`, so alternatives can share both."""
        if isinstance(node, Sequence):
            for part in node.parts[:-1]:
                middle = self._new_state()
                self._connect(source, part, middle)
                source = middle
            self._connect(source, node.parts[-1], target)
        elif isinstance(node, Choice):
            for option in node.options:
                self._connect(source, option, target)
        elif isinstance(node, Repeat) and not node.is_counted():
            self._connect_repeat(source, node, target)
        else:
            self.edges[source].append((node, target))

    def _connect_repeat(self, source: int, node: Repeat, target: int) -> None:
        if node.most == 1:
            self._connect(source, node.body, target)
            self.edges[source].append((EMPTY, target))
            return
        before = self._new_state()
        after = self._new_state() if node.least else before
        self.edges[source].append((EMPTY, before))
        self._connect(before, node.body, after)
        self.edges[after].append((EMPTY, target))
        if node.least:
            self.edges[after].append((EMPTY, before))

    def _new_state(self) -> int:
        self.edges.append([])
        return len(self.edges) - 1
