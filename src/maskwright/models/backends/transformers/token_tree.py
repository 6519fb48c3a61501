"""Every cached sequence as a path in one tree, so that a shared beginning is held once.

Each token in the tree has a slot: the place of its keys and values in each layer's pool. A node is
a run of tokens without a fork. Nodes are kept in the order of their last use, and a use touches a
path from its end to the root, so the first in that order is always a leaf.
"""

from __future__ import annotations

import math
from collections import OrderedDict
from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from ..base import Tokens, common_length

Slots = NDArray[np.int64]

# Within one call, what this many rows have not used is dropped. Otherwise a long file would fill
# the cache with text that never comes again.
_ROWS_TO_LIVE = 16
_NO_SLOTS: Slots = np.empty(0, np.int64)


class _Node:
    __slots__ = ("children", "expires", "parent", "slots", "tokens")

    def __init__(self, parent: _Node | None, tokens: Tokens, slots: Slots, expires: float) -> None:
        self.parent = parent or self
        self.tokens = tokens
        self.slots = slots
        self.expires = expires
        self.children: dict[int, _Node] = {}
        if parent is not None:
            parent.children[tokens[0]] = self


class TokenTree:
    def __init__(self) -> None:
        self.extent = 0
        """Every slot is below this."""
        self._root = _Node(None, (), _NO_SLOTS, math.inf)
        self._by_use: OrderedDict[_Node, None] = OrderedDict()
        self._free: list[int] = []
        self._rows_ended = 0
        self._swept_at = 0

    def __len__(self) -> int:
        return self.extent - len(self._free)

    def add(self, tokens: Tokens) -> tuple[Slots, int]:
        """The slot of each token, and how many of the tokens were there already."""
        path, known = self._follow(tokens)
        if known < len(tokens):
            fresh = self._allocate(len(tokens) - known)
            last = path[-1] if path else self._root
            if path and not last.children and last.expires < math.inf:
                last.tokens += tokens[known:]
                last.slots = np.concatenate([last.slots, fresh])
            else:
                path.append(_Node(last, tokens[known:], fresh, 0))
        self._touch(path)
        return np.concatenate([node.slots for node in path]), known

    def trim(self, most_tokens: int, in_use: Iterable[Tokens]) -> None:
        """Drops what has expired, then the least recently used, but nothing that is in use."""
        if len(self) <= most_tokens and self._swept_at == self._rows_ended:
            return
        self._swept_at = self._rows_ended
        kept: set[_Node] = set()
        for tokens in in_use:
            path, _ = self._follow(tokens)
            self._touch(path)
            kept.update(path)
        for node in [node for node in self._by_use if node.expires < self._rows_ended]:
            self._shorten(node, len(node.tokens))
        while len(self) > most_tokens and (node := next(iter(self._by_use))) not in kept:
            self._shorten(node, len(self) - most_tokens)

    def end_row(self) -> None:
        self._rows_ended += 1

    def keep_for_later_calls(self) -> None:
        for node in self._by_use:
            node.expires = math.inf

    def compact(self) -> Slots:
        """Numbers the slots anew from 0, and gives the old slot of each."""
        old: Slots = np.concatenate([_NO_SLOTS, *(node.slots for node in self._by_use)])
        self.extent, self._free = 0, []
        for node in self._by_use:
            node.slots = self._allocate(len(node.tokens))
        return old

    def _follow(self, tokens: Tokens) -> tuple[list[_Node], int]:
        """The nodes that spell the longest known beginning of `tokens`, and its length."""
        path: list[_Node] = []
        node, known = self._root, 0
        while known < len(tokens) and tokens[known] in node.children:
            node = node.children[tokens[known]]
            shared = common_length(node.tokens, tokens[known : known + len(node.tokens)])
            if shared < len(node.tokens):
                node = self._split(node, shared)
            path.append(node)
            known += shared
        return path, known

    def _split(self, node: _Node, length: int) -> _Node:
        head = _Node(node.parent, node.tokens[:length], node.slots[:length], node.expires)
        node.parent, node.tokens, node.slots = head, node.tokens[length:], node.slots[length:]
        head.children[node.tokens[0]] = node
        return head

    def _touch(self, path: list[_Node]) -> None:
        for node in reversed(path):
            node.expires = max(node.expires, self._rows_ended + _ROWS_TO_LIVE)
            self._by_use[node] = None
            self._by_use.move_to_end(node)

    def _shorten(self, leaf: _Node, count: int) -> None:
        self._free += leaf.slots[-count:].tolist()
        if count < len(leaf.tokens):
            leaf.tokens, leaf.slots = leaf.tokens[:-count], leaf.slots[:-count]
        else:
            del leaf.parent.children[leaf.tokens[0]], self._by_use[leaf]

    def _allocate(self, count: int) -> Slots:
        reused = self._free[-count:]
        del self._free[-count:]
        start, self.extent = self.extent, self.extent + count - len(reused)
        return np.array([*reused, *range(start, self.extent)], np.int64)
