"""Gives each node a symbol.

Scalars are lowered at once. An array or an object is only declared, and left on a work list.
"""

from __future__ import annotations

from functools import cached_property
from json.encoder import encode_basestring

from ....errors import ConstraintError, UnsupportedError
from ....ir.lexeme import Lexeme
from ....ir.nodes import EPSILON, Edge, Punctuation, Symbol
from ....ir.program import Builder
from ..nodes import Node
from ..normalizer import Normalizer
from ..scalars import has_text, steps_for_figures
from ..shapes import ALL_WORDS, WORDS, Arrays, Numbers, Objects, Shape, Strings
from .frames import ObjectPlanner
from .numbers import figure_spellings, number_lexemes
from .strings import enforceable, string_lexeme
from .unique import ValueCounter
from .whitespace import EXACT_LEVELS, marks

_STEPS_PER_LEXEME = 10
_STEPS_PER_RANGE = 50
_BYTES_PER_STEP = 16
_WORD_SETS = [
    [text for word, text in WORDS.items() if words & word] for words in range(ALL_WORDS + 1)
]


class Workspace:
    """What all the sites of one schema share."""

    def __init__(self, normalizer: Normalizer) -> None:
        self.normalizer = normalizer
        self.document = normalizer.document
        self.options = self.document.options
        self.builder = Builder(self.options.limits)
        self.planner = ObjectPlanner(normalizer)
        self.pending: list[tuple[Site, Arrays | Objects, Node, Symbol]] = []
        self._sites: dict[tuple[int, bool], Site] = {}

    @cached_property
    def counter(self) -> ValueCounter:
        return ValueCounter(self.normalizer, self.planner)

    def site(self, level: int, exponents: bool) -> Site:
        site = self._sites.get((level, exponents))
        if site is None:
            site = self._sites[level, exponents] = Site(self, level, exponents)
        return site


class Site:
    """What a value's spelling depends on: its depth under an indent, and `uniqueItems` above it."""

    def __init__(self, workspace: Workspace, level: int, exponents: bool) -> None:
        self.workspace = workspace
        self._builder = workspace.builder
        self._level = level
        self._exponents = exponents
        self._by_lexeme: dict[Lexeme, Symbol] = {}
        self._by_strings: dict[Strings, Symbol] = {}
        self._by_node: dict[Node, Symbol] = {}
        # By identity. Holding each container keeps its identity from being reused.
        self._by_container: dict[int, tuple[Symbol, object]] = {}
        self._punctuation: dict[str, Punctuation] = {}
        self.plain_array: list[Edge] | None = None
        """The edges of the first array whose items are all alike. Others differ in that item."""

    def begin_as(self, other: Site) -> None:
        """For a new site, whose builder has the other's nodes."""
        self._by_lexeme = other._by_lexeme.copy()
        self._by_strings = other._by_strings.copy()
        self._by_node = other._by_node.copy()
        self._by_container = other._by_container.copy()
        self._punctuation = other._punctuation.copy()
        self.plain_array = other.plain_array

    def inner(self, unique: bool = False) -> Site:
        """The site of a container's members."""
        indented = isinstance(self.workspace.options.whitespace, int)
        if not (indented or unique):
            return self
        level = min(self._level + indented, EXACT_LEVELS)
        return self.workspace.site(level, self._exponents and not unique)

    def punctuation(self, brackets: str) -> Punctuation:
        found = self._punctuation.get(brackets)
        if found is None:
            lexemes = marks(brackets, self.workspace.options.whitespace, self._level)
            symbols = [self._builder.lexeme(each) if each else EPSILON for each in lexemes]
            found = self._punctuation[brackets] = Punctuation._make(symbols)
        return found

    def symbol(self, node: Node) -> Symbol:
        symbol = self._by_node.get(node)
        if symbol is None:
            shape = node.shape or self.workspace.normalizer.shape(node)
            symbol = self._by_node[node] = self.shape_symbol(shape, node)
        return symbol

    def shape_symbol(self, shape: Shape, node: Node) -> Symbol:
        builder = self._builder
        words, texts, figures, strings, numbers, arrays, objects = shape
        options = []
        constants: list[str] = []
        if texts:
            self.workspace.document.spend_on_texts(texts)
            constants += map(encode_basestring, texts)
        if words:
            constants += _WORD_SETS[words]
        if figures:
            self.workspace.document.spend(steps_for_figures(figures))
            for value, spellings in figures.items():
                constants += figure_spellings(value, spellings, self._exponents)
        for alternative in strings:
            if alternative.matching or alternative.avoiding:
                alternative = enforceable(alternative, self.workspace.document)
            if alternative.only is None:
                options.append(self._strings(alternative))
            elif has_text(alternative, alternative.only):
                constants.append(encode_basestring(alternative.only))
        if constants:
            try:
                options.append(builder.literals(constants))
            except ConstraintError as error:
                raise ConstraintError(error.cause, node.place()) from None
        for each in numbers:
            if each.low or each.high:
                self.workspace.document.spend(_STEPS_PER_RANGE)
            options += map(self._lexeme, self._number_lexemes(each, node))
        for container in arrays + objects:
            known = self._by_container.get(id(container))
            if known is None:
                known = self._by_container[id(container)] = builder.declare(), container
                self.workspace.pending.append((self, container, node, known[0]))
            options.append(known[0])
        self.workspace.document.spend(2 * len(options) + len(constants) // 2)
        return builder.choice(options)

    def _strings(self, strings: Strings) -> Symbol:
        symbol = self._by_strings.get(strings)
        if symbol is None:
            symbol = self._by_strings[strings] = self._lexeme(string_lexeme(strings))
        return symbol

    def _lexeme(self, lexeme: Lexeme) -> Symbol:
        symbol = self._by_lexeme.get(lexeme)
        if symbol is None:
            self.workspace.document.spend(_STEPS_PER_LEXEME + lexeme.weight // _BYTES_PER_STEP)
            symbol = self._by_lexeme[lexeme] = self._builder.lexeme(lexeme)
        return symbol

    def _number_lexemes(self, numbers: Numbers, node: Node) -> tuple[Lexeme, ...]:
        document = self.workspace.document
        try:
            return number_lexemes(numbers, self._exponents, document.options.finite_floats)
        except UnsupportedError as error:
            # Avoiding the multiples of 1 is how a number is kept from being an integer.
            kept = tuple(step for step in numbers.avoided_steps if step == 1)
            for step in (numbers.step, *numbers.avoided_steps):
                if step is None or step in kept:
                    continue
                if step not in document.users:
                    document.refuse(node, "multipleOf", error.cause)
                for user in document.users.get(step, ()):
                    document.refuse(user, "multipleOf", error.cause)
                document.users[step] = []
            return self._number_lexemes(numbers._replace(step=None, avoided_steps=kept), node)
