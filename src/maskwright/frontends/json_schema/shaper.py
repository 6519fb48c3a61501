"""What the normalizer's helpers may ask of it."""

from __future__ import annotations

from typing import Protocol

from .algebra import Algebra
from .document import Document
from .nodes import Node
from .shapes import Shape


class Shaper(Protocol):
    document: Document
    algebra: Algebra

    def shape(self, node: Node) -> Shape: ...

    def peek(self, node: Node) -> Shape: ...

    def is_empty(self, node: Node) -> bool: ...
