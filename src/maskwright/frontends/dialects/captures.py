"""A grammar as a constraint, and the texts that its rules capture.

Masks never see a capture. They are found with a second program, made when first asked for, that has
a mark at each end of a capture, of a stop and of ignored text. A mark is an empty `Capture`, which
the core places as late as it can, so each terminal takes as much as it can, from the left.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

from ...captures import MarkedGrammar, Span, SpanReader
from ...constraint import Constraint
from ...errors import OutputError, UnsatisfiableError, UnsupportedError
from ...ir import lexeme
from ...ir.nodes import EPSILON, Symbol
from ...ir.program import Builder, Program
from ...limits import Limits
from ...stored import Fields
from ...stored.programs import program_from_data, program_to_data
from ..cfg import tree
from ..cfg.lowering import Terminals
from ..cfg.tree import (
    Budget,
    Choice,
    Embedded,
    Literals,
    Node,
    Reference,
    Repeat,
    Rules,
    Sequence,
    Terminal,
    Text,
)
from .runs import Run, body_apart, shortest
from .starts import Starts

_OPEN, _CLOSE, _TEXT = "open", "close", "text"
"""The last has a stop as its label, where the text itself has that only after the rule."""
_STOP, _IGNORED = 0, 1
"""The labels of marks that belong to no name."""


@dataclass(eq=False, slots=True, kw_only=True)
class Mark(Literals):
    """To every other step it is the empty text."""

    opens: bool
    name: str


def captured(node: Node, name: str) -> Node:
    opening, closing = (Mark(("",), opens=opens, name=name) for opens in (True, False))
    return tree.sequence([opening, node, closing])


Reading = Callable[[], Program | str]
"""Makes the program with marks, or says why there is none."""


class Grammar(Constraint, kind="grammar"):
    """The texts of a Lark or GBNF grammar."""

    def __init__(
        self, program: Program, limits: Limits, start: str, reading: Reading | None = None
    ) -> None:
        self._reading = reading
        try:
            super().__init__(program, limits)
        except UnsatisfiableError:
            raise UnsatisfiableError(
                "no text matches; look for a rule whose every alternative recurses, "
                "or a terminal that nothing can match or follow",
                f"rule {start}",
            ) from None

    def captures(self, text: str) -> dict[str, list[str]]:
        """The texts that rules with `[capture]` matched: for each name, in the order of the text.

        A rule that took no part has no entry. Raises `OutputError` if the text is not valid.
        """
        marked, is_valid = self._with_marks, self.matches(text)
        if is_valid and marked is None:
            return {}
        # A token that was given by id stands in a model's output as a text that we cannot know.
        if marked is not None and (is_valid or marked.loose is not None):
            reader = SpanReader(marked, is_json=False, generated=True)
            if reader.feed(text.encode(errors="surrogatepass")) and (
                root := reader.spans(whole=True)
            ):
                return _by_name(root)
        raise OutputError(f"the text is not valid: {self.explain(text)}", text)

    @cached_property
    def _read(self) -> Program | str | None:
        return self._reading and self._reading()

    @cached_property
    def _with_marks(self) -> MarkedGrammar | None:
        if isinstance(self._read, str):
            raise UnsupportedError(self._read)
        return self._read and MarkedGrammar(self._read, self._limits)

    def _stored_fields(self) -> Fields:
        read = program_to_data(self._read) if isinstance(self._read, Program) else self._read
        return super()._stored_fields() | {"reading": read}

    def _restore(self, fields: Fields) -> None:
        read = fields["reading"]
        self._reading = read and (
            lambda: read if isinstance(read, str) else program_from_data(read, self._limits)
        )


def has_captures(node: Terminal) -> bool:
    if isinstance(node, Run):
        return (node.attributes.capture, node.attributes.stop_capture) != (None, None)
    if isinstance(node, Embedded):
        return isinstance(node.constraint, Grammar) and node.constraint._reading is not None
    return isinstance(node, Mark)


def reading_program(rules: Rules, start: str, ignored: list[Text], limits: Limits) -> Program | str:
    """It takes all the grammar's texts, and may take more."""
    starts = Starts(rules, Budget(limits))
    for name, body in rules.items():
        opening = body.parts[0] if isinstance(body, Sequence) else None
        if isinstance(opening, Mark) and any(
            isinstance(leaf, Reference) and leaf.name == name for leaf in starts.first(body)
        ):
            return (
                f"the capture {opening.name[:40]!r} is on a rule that can begin with itself; "
                "move it to a rule that uses that one"
            )
    try:
        return _Writer(rules, ignored, limits).program(start)
    except UnsupportedError as error:
        return error.cause


class _Writer:
    def __init__(self, rules: Rules, ignored: list[Text], limits: Limits) -> None:
        self._rules = rules
        self._builder = builder = Builder(limits)
        self._terminals = Terminals(builder)
        self._symbols = {name: builder.declare() for name in rules}
        self._spaced: dict[Terminal, Symbol] = {}
        self._gap = EPSILON
        if ignored:
            some = builder.repeat(builder.choice(list(map(self._terminals.symbol, ignored))), 1)
            self._gap = builder.choice([EPSILON, self._between_marks(some, _IGNORED)])

    def program(self, start: str) -> Program:
        builder = self._builder
        for name, body in self._rules.items():
            builder.sequence([self._symbol(body)], into=self._symbols[name])
        return builder.finish(builder.sequence([self._gap, self._symbols[start]]))

    def _symbol(self, node: Node) -> Symbol:
        builder = self._builder
        if isinstance(node, Reference):
            return self._symbols[node.name]
        if isinstance(node, Sequence):
            return builder.sequence(list(map(self._symbol, node.parts)))
        if isinstance(node, Choice):
            return builder.choice(list(map(self._symbol, node.options)))
        if isinstance(node, Repeat):
            return builder.repeat(self._symbol(node.body), node.least, node.most)
        if isinstance(node, Mark):
            return builder.capture(_OPEN if node.opens else _CLOSE, EPSILON, node.name)
        if node not in self._spaced:
            self._spaced[node] = builder.sequence([self._terminal(node), self._gap])
        return self._spaced[node]

    def _terminal(self, node: Terminal) -> Symbol:
        if isinstance(node, Run):
            return self._run(node)
        if isinstance(node, Embedded) and isinstance(inner := node.constraint, Grammar):
            if isinstance(inner._read, str):
                raise UnsupportedError(inner._read)
            return self._builder.embed(inner._read or inner._program, captures=True)
        return self._terminals.symbol(node)

    def _run(self, run: Run) -> Symbol:
        builder, attributes = self._builder, run.attributes
        body = builder.lexeme(lexeme.pattern(body_apart(run)).with_length(0, attributes.max_chars))
        marker = EPSILON
        if run.marker and run.followed_by is None:
            marker = builder.lexeme(lexeme.pattern(shortest(run.marker.expr)))
        if attributes.marker is None:
            return self._between_marks(builder.sequence([body, marker]), attributes.capture)
        if run.followed_by is not None:
            marker = builder.capture(_TEXT, EPSILON, run.followed_by)
        marker = self._between_marks(marker, attributes.stop_capture)
        marker = self._between_marks(marker, _STOP if attributes.stop else None)
        return builder.sequence([self._between_marks(body, attributes.capture), marker])

    def _between_marks(self, symbol: Symbol, label: str | int | None) -> Symbol:
        if label is None:
            return symbol
        builder = self._builder
        opening, closing = (builder.capture(end, EPSILON, label) for end in (_OPEN, _CLOSE))
        return builder.sequence([opening, symbol, closing])


def _by_name(root: Span) -> dict[str, list[str]]:
    """A capture leaves out the stops within it, and the ignored text at its ends."""
    found: dict[str, list[str]] = {}
    pieces: list[tuple[str, bool]] = []
    """Each with whether it is ignored text."""
    opened: list[tuple[int, int]] = []
    """Where each open mark stands in `pieces`, and in its name's list."""
    end = 0
    for mark in root.children:
        if mark.start > end:
            pieces.append((root.data[end : mark.start].decode(), False))
        end, label = mark.start, mark.label
        if mark.name == _TEXT:
            pieces.append((str(label), False))
        elif mark.name == _OPEN:
            texts = found.setdefault(label, []) if isinstance(label, str) else []
            opened.append((len(pieces), len(texts)))
            texts.append("")
        else:
            first, index = opened.pop()
            if isinstance(label, str):
                found[label][index] = _without_ignored_ends(pieces[first:])
            elif label == _STOP:
                del pieces[first:]
            else:
                pieces[first:] = [(text, True) for text, _ in pieces[first:]]
    return found


def _without_ignored_ends(pieces: list[tuple[str, bool]]) -> str:
    kept = [at for at, (_, is_ignored) in enumerate(pieces) if not is_ignored]
    return "".join(text for text, _ in pieces[kept[0] : kept[-1] + 1]) if kept else ""
