"""Lowers a node and all that it reaches.

Arrays and objects are defined from a work list, so neither depth nor recursion in the schema
recurses here.
"""

from __future__ import annotations

from ....errors import ConstraintError, LimitError
from ....ir.nodes import Symbol
from ..nodes import Node
from ..shapes import Objects, Shape
from .arrays import define_array
from .objects import define_object
from .site import Workspace


class Lowerer(Workspace):
    def lower(self, node: Node) -> Symbol:
        """Defines the node's symbol and all that it reaches."""
        try:
            site = self.site(0, True)
            if self.options.only_objects:
                symbol = site.shape_symbol(Shape(objects=self.normalizer.shape(node).objects), node)
            else:
                symbol = site.symbol(node)
            while self.pending:
                site, container, node, into = self.pending.pop()
                if isinstance(container, Objects):
                    define_object(site, container, node, into)
                else:
                    define_array(site, container, into)
        except ConstraintError as error:
            raise type(error)(error.cause, error.place or node.place()) from None
        except LimitError as error:
            if error.limit == "nesting":
                raise
            raise LimitError(error.limit, f"{node.place()}: {error.cause}") from None
        return symbol

    def release(self) -> None:
        """Breaks the cycles among our objects. Left to the collector, they would cause pauses."""
        for part in (*self.document.scopes.values(), self.normalizer, self):
            vars(part).clear()
