"""Sets of JSON values, named before they are worked out.

A node is a subschema, the negation of one, or a conjunction of those. Negation is pushed down to
the keywords, so no other kind arises: a recursive schema has finitely many nodes, and equal
conjunctions are one node.
"""

from __future__ import annotations

from typing import Any, Final

from ...errors import ConstraintError, brief
from .drafts import familiar_keys
from .references import Path, Resource, Target, pointer


class Node:
    # Class-level defaults make a node cheap to create.
    shape: Any = None
    """Where the normalizer keeps the node's `Shape`, once it is known."""
    parts: tuple[Node, ...] = ()
    """Empty unless this is a conjunction."""
    extends: Node | None = None
    """A conjunction whose parts are the first of these."""
    opposite: Node | None = None
    negated = False
    """Whether this stands for the values that `opposite` rejects."""
    busy = False
    """Its shape is being worked out."""
    waits_for: Node | None = None
    """A node that was busy when this one's shape needed it."""

    def place(self, *steps: str | int) -> str:
        for node in (*self.parts, self.opposite):
            source = node.opposite if node and node.negated else node
            if isinstance(source, Subschema):
                return source.place(*steps)
        return "#"


class Scope:
    """A resource, with the dynamic anchors that were in force on the way to it."""

    def __init__(self, resource: Resource, bindings: dict[str, Target]) -> None:
        self.resource = resource
        self.draft = resource.draft
        self.familiar_keys = familiar_keys(self.draft.keywords)
        self.bindings = bindings
        self.by_identity: dict[int, Node] = {}
        self.by_reference: dict[str, Node] = {}


class Subschema(Node):
    def __init__(
        self, schema: dict[str, Any], keywords: frozenset[str], scope: Scope, path: Path, depth: int
    ) -> None:
        self.schema = schema
        self.keywords = keywords
        """Those of its keys that assert something in its draft."""
        self.scope = scope
        self.path = path
        self.depth = depth

    def place(self, *steps: str | int) -> str:
        return pointer((self.path, *steps))

    def malformed(self, keyword: str, expected: str) -> ConstraintError:
        found = brief(self.schema[keyword])
        return ConstraintError(f"{keyword} must be {expected}, not {found}", self.place(keyword))


def endless_loop(node: Node) -> ConstraintError:
    return ConstraintError(
        "the schema applies itself to the same value without end; "
        "put the reference under properties or items",
        node.place(),
    )


def negate(node: Node) -> Node:
    """Never needed for a conjunction."""
    if node.opposite is None:
        opposite = Node()
        opposite.negated = True
        opposite.opposite = node
        node.opposite = opposite
    return node.opposite


ANYTHING: Final = Node()
NOTHING: Final = Node()
ANYTHING.opposite, NOTHING.opposite = NOTHING, ANYTHING
