"""Rules that their attributes make into terminals: lazy ones, and those with a marker or a cap.

A lazy rule matches the texts of its body, and then of its marker, that have no shorter such text
as a prefix. That is one pattern. The body stands apart from the marker only where it must: under a
cap, after which the marker is forced, and where the text that follows stands for the marker.
"""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

from ...constraint import Constraint
from ...errors import UnsatisfiableError
from ...ir import expr, lexeme
from ...ir.expr import ANY_CHAR, ANY_TEXT, UNBOUNDED, Expr, Op, complement, concat, intersect
from ...ir.program import Builder
from ..cfg import tree
from ..cfg.recursion import with_loops
from ..cfg.tree import (
    EMPTY,
    Budget,
    Choice,
    Embedded,
    Literals,
    Node,
    Pattern,
    Reference,
    Repeat,
    Rules,
    Sequence,
    Tokens,
)
from .attributes import Attributes, Marker

SOME_TEXT = expr.repeat(ANY_CHAR, 1)
# In the budget's parts: one question to the core about a pattern.
_PROBE_COST = 30
_STEPS_A_PART = 100


@dataclass(eq=False, slots=True, kw_only=True)
class Run(Pattern):
    """`expr` is the body and the marker together, whatever the caps."""

    body: Expr
    marker: Marker | None
    is_lazy: bool
    attributes: Attributes
    followed_by: str | None = None
    """A text of the marker with which the grammar goes on, so that it is not written here."""

    @property
    def uncut(self) -> Expr:
        """A text begins with a match of this simpler pattern just if it does with one of `expr`."""
        return concat(self.body, self.marker.expr) if self.marker else self.body


def is_empty(pattern: Expr, budget: Budget) -> bool:
    budget.spend(_PROBE_COST)
    return lexeme.pattern(pattern).is_empty(budget.limits)


def shortest(pattern: Expr) -> Expr:
    return intersect(pattern, complement(concat(pattern, SOME_TEXT)))


def as_terminal(node: Node, attributes: Attributes, rules: Rules, budget: Budget) -> Node:
    """A `Run`, or else what stands for the rule's body if no attribute needs one."""
    marker, is_lazy = attributes.marker, attributes.lazy or attributes.marker is not None
    if attributes.max_tokens == 0:
        return EMPTY
    if not (is_lazy or attributes.is_capped):
        is_terminal = attributes.temperature or attributes.stop or attributes.suffix
        return (_Joiner(rules, budget).joined(node) if is_terminal else None) or node
    whole = _Joiner(rules, budget).joined(node)
    if whole is None:
        if marker is None and not attributes.is_capped and _ends_in_token(node, rules, budget):
            return node
        raise attributes.refusal(
            "lazy, stop, suffix, max_tokens and max_chars need a rule that could be a terminal, "
            "with no recursion, schema, token or look-ahead; remove the attribute, "
            "and for a budget pass max_tokens where you generate"
        )
    body = whole.expr
    if is_lazy and marker is None and attributes.is_capped:
        body, marker = _without_last_text(body)
    if marker:
        # `body_apart` tries each of a marker's ends against its start.
        budget.spend(sum(len(text) ** 2 for text in marker.texts) // _STEPS_A_PART)
    texts = concat(body, marker.expr) if marker else body
    run = Run(
        shortest(texts) if is_lazy else texts,
        whole.size,
        sealed=True,
        body=body,
        marker=marker,
        is_lazy=is_lazy,
        attributes=attributes,
    )
    if attributes.max_tokens is None or _may_end_anywhere(body_apart(run), budget):
        return run
    # A token holds at least one byte, so such a cap is never reached.
    if _most_bytes(run.expr) <= attributes.max_tokens:
        return replace(run, attributes=replace(attributes, max_tokens=None))
    raise attributes.refusal(
        "max_tokens could cut this rule off where it cannot end; use it on a rule such as "
        "/.*/ or /[0-9]+/, or pass max_tokens where you generate"
    )


def body_apart(run: Run) -> Expr:
    """The texts that may stand before the marker.

    Under `max_tokens` they must be able to end anywhere, even in a part of the marker.
    """
    if run.marker is None:
        return intersect(run.body, run.expr) if run.is_lazy else run.body
    early = [concat(run.body, run.marker.expr, ANY_TEXT)]
    written = run.marker.texts if run.followed_by is None else (run.followed_by,)
    if run.attributes.max_tokens is None and len(written) == 1:
        # After `a`, the marker `aa` would be whole one character early.
        early += [
            concat(run.body, expr.literal(text[:cut]))
            for text in run.marker.texts
            for cut in range(1, len(text))
            if written[0].startswith(text[cut:], 0, len(written[0]) - 1)
        ]
    return intersect(run.body, complement(expr.union(*early)))


def plain(run: Run, budget: Budget) -> Node:
    """The run as `cfg` knows it."""
    attributes = run.attributes
    if not attributes.is_capped:
        return Pattern(run.expr if run.followed_by is None else body_apart(run), run.size, True)
    builder = Builder(budget.limits)
    body = lexeme.pattern(body_apart(run)).with_length(0, attributes.max_chars)
    parts = [builder.lexeme(body, attributes.max_tokens or UNBOUNDED)]
    if run.marker and run.followed_by is None:
        parts.append(builder.lexeme(lexeme.pattern(shortest(run.marker.expr))))
    program = builder.finish(builder.sequence(parts))
    budget.spend(_PROBE_COST)
    try:
        return Embedded(Constraint(program, budget.limits))
    except UnsatisfiableError:
        return tree.NOTHING


def _may_end_anywhere(body: Expr, budget: Budget) -> bool:
    cut_off = intersect(SOME_TEXT, complement(body))
    return is_empty(intersect(body, concat(cut_off, SOME_TEXT)), budget)


def _most_bytes(pattern: Expr) -> float:
    """An upper bound for its texts."""
    known: dict[Expr, float] = {}
    for node in sorted(expr.nodes_of(pattern), key=lambda node: node.depth):
        parts = [known[child] for child in node.children]
        if node.op in (Op.LITERAL, Op.CHARS):
            codes = node.numbers if node.op is Op.LITERAL else node.numbers[-1:]
            known[node] = len("".join(map(chr, codes)).encode(errors="surrogatepass"))
        elif node.op is Op.REPEAT and node.numbers[1] != UNBOUNDED:
            known[node] = parts[0] * node.numbers[1] if node.numbers[1] else 0
        elif node.op is Op.CONCAT:
            known[node] = sum(parts)
        elif node.op is Op.UNION:
            known[node] = max(parts, default=0)
        else:
            known[node] = min(parts) if node.op is Op.INTERSECT else math.inf
    return known[pattern]


def _without_last_text(body: Expr) -> tuple[Expr, Marker | None]:
    """`TEXT "</think>"` as a body and a marker."""
    if body.op is Op.CONCAT and body.children:
        *head, last = body.children
        before, marker = _without_last_text(last)
        return (concat(*head, before), marker) if marker else (body, None)
    if body.op is Op.LITERAL and body.numbers:
        return expr.EMPTY, Marker(body, ("".join(map(chr, body.numbers)),))
    return body, None


def _ends_in_token(node: Node, rules: Rules, budget: Budget) -> bool:
    """Text never holds a token, so `TEXT <|end|>` ends at the first one with no more said."""
    if not isinstance(node, Sequence) or not isinstance(node.parts[-1], Tokens):
        return False
    return _Joiner(rules, budget).joined(tree.sequence(node.parts[:-1])) is not None


class _Joiner:
    def __init__(self, rules: Rules, budget: Budget) -> None:
        self._rules = rules
        self._budget = budget
        self._named: dict[str, Pattern | None] = {}

    def joined(self, node: Node) -> Pattern | None:
        """None unless it is plain text. `rules` lacks those that have attributes of their own."""
        self._budget.spend()
        if isinstance(node, Literals):
            return Pattern(tree.expression(node), len(node.texts))
        if isinstance(node, Pattern):
            return None if node.forbids else node
        if isinstance(node, Reference):
            if node.name not in self._named and node.name in self._rules:
                self._named[node.name] = None
                # XGrammar prints `/a+/` as a rule that ends with itself.
                looped = with_loops({node.name: self._rules[node.name]}, self._budget)
                self._named[node.name] = self.joined(looped[node.name])
            return self._named.get(node.name)
        if isinstance(node, Repeat):
            body = self.joined(node.body)
            return body and Pattern(expr.repeat(body.expr, node.least, node.most), body.size + 1)
        if not isinstance(node, Sequence | Choice):
            return None
        children = node.parts if isinstance(node, Sequence) else node.options
        parts = list(filter(None, map(self.joined, children)))
        if len(parts) < len(children):
            return None
        operator = concat if isinstance(node, Sequence) else expr.union
        size = min(1 + sum(part.size for part in parts), self._budget.limits.grammar_size)
        return Pattern(operator(*[part.expr for part in parts]), size)
