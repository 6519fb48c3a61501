"""Lowers a node and all that it reaches.

Arrays and objects are defined from a work list, so neither depth nor recursion in the schema
recurses here.
"""

from __future__ import annotations

from functools import cache

from ....errors import ConstraintError, LimitError
from ....ir.nodes import Symbol
from ..document import TYPE_NODES, Document
from ..nodes import ANYTHING, Node
from ..normalizer import Normalizer
from ..options import Whitespace, check_options
from ..shapes import Objects, Shape
from .arrays import define_array
from .objects import define_object
from .site import Site, Workspace


class Lowerer(Workspace):
    def lower(self, node: Node) -> Symbol:
        """Defines the node's symbol and all that it reaches."""
        try:
            is_first = not self._sites
            site = self.site(0, True)
            if is_first and self._needs_any_value(node):
                self._begin_with_any_value(site)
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

    def _needs_any_value(self, node: Node) -> bool:
        """True for an object that takes unlisted keys, which is what most schemas describe."""
        options = self.options
        if not (options.extra_keys and isinstance(options.whitespace, str)):
            return False
        objects = self.normalizer.shape(node).objects
        return len(objects) == 1 and not objects[0].rules and node is not ANYTHING

    def _begin_with_any_value(self, site: Site) -> None:
        """Its nodes are half of a small schema's, and the same in all."""
        options = self.options
        made = _any_value(options.whitespace, options.ordered, options.finite_floats)
        self.document.spend(made.document.steps_spent)
        self.builder.begin_as(made.builder)
        site.begin_as(made.site(0, True))

    def release(self) -> None:
        """Breaks the cycles among our objects. Left to the collector, they would cause pauses."""
        for part in (*self.document.scopes.values(), self.normalizer, self):
            vars(part).clear()


@cache
def _any_value(whitespace: Whitespace, ordered: bool, finite_floats: bool) -> Lowerer:
    options = check_options(whitespace=whitespace, finite_floats=finite_floats)
    lowerer = Lowerer(Normalizer(Document({}, options._replace(ordered=ordered), dynamic=False)))
    # These add no node to the first.
    for node in (ANYTHING, *map(TYPE_NODES.__getitem__, ("string", "number", "array"))):
        lowerer.lower(node)
    return lowerer


# The default is part of importing, as the constant `JSON` is.
_any_value("bounded", True, False)
