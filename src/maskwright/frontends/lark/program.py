"""The steps from a Lark grammar's text to a constraint."""

from __future__ import annotations

from collections.abc import Callable, Mapping
from copy import copy
from functools import partial

from lark.indenter import Indenter

from ...constraint import Constraint
from ...errors import ConstraintError, UnsupportedError
from ...ir.program import Program
from ..cfg import tree
from ..cfg.lowering import lower
from ..cfg.source import Source
from ..cfg.spacing import lower_spaced
from ..cfg.tree import EMPTY, Embedded, Node, Pattern, Rules, Text, replaced
from ..combinators.allowance import Allowance
from ..combinators.composite import errors_within
from ..dialects.captures import Grammar
from ..dialects.ignored import after_empty_terminals, may_go_on
from ..dialects.steps import apply_attributes
from .bundles import Entry, Schema, is_bundle, read_bundle
from .dialect import LARK, LLGUIDANCE, Dialect, inherited
from .indenter.indentation import Indentation
from .inserts import Inserts
from .modules import Folder, Module, load
from .patterns import Patterns
from .rules import Expander
from .syntax import Parsed, Tree, first_offset, parse, subtrees
from .words import WordSeparator

# In the budget's parts: what even the smallest grammar costs to set up.
_GRAMMAR_COST = 100


def lark_grammar(
    source: Source,
    start: str,
    given: dict[str, Embedded],
    separate_words: bool,
    folder: Folder,
    engine: Dialect = LLGUIDANCE,
    indenter: Indenter | None = None,
) -> Grammar:
    """A grammar that Lark's dialect takes is read in it. Any other may be in the engine's."""
    budget = Allowance(source.limits)
    if is_bundle(source):
        if indenter is not None:
            raise UnsupportedError("an indenter cannot be used with a list of grammars; pass one")
        first, entries = read_bundle(source)
        others = {name: node.constraint for name, node in given.items()}
        return Maker(others | entries, separate_words, folder, budget).listed(first, start, given)
    parsed = parse(source, budget)
    named = {name: given[name].constraint for name in parsed.grammar_names & given.keys()}
    given = {name: node for name, node in given.items() if name not in named}
    maker = partial(Maker, named, separate_words or indenter is not None, folder)
    if not parsed.is_extended:
        try:
            return maker(copy(budget)).grammar(source, parsed, LARK, start, given, indenter)
        except ConstraintError as error:
            if type(error) is not ConstraintError:
                raise
    return maker(budget).grammar(source, parsed, engine, start, given, indenter)


class Maker:
    """Makes a grammar and those inside it, out of one budget."""

    def __init__(
        self,
        named: Mapping[str, Constraint | Entry],
        separate_words: bool,
        folder: Folder,
        budget: Allowance,
    ) -> None:
        self._named = named
        self._open: list[Entry] = []
        self._separate_words = separate_words
        self._folder = folder
        self._budget = budget
        self._patterns = Patterns(separate_words, budget, budget.limits)
        self._inserts = Inserts(self._nested, self._by_name, budget)

    def grammar(
        self,
        source: Source,
        parsed: Parsed,
        otherwise: Dialect,
        start: str,
        given: dict[str, Embedded],
        indenter: Indenter | None = None,
    ) -> Grammar:
        budget = self._budget
        main = load(source, parsed, otherwise, self._folder, budget)
        expander = Expander(main, given, self._patterns, self._inserts, budget)
        indentation = None
        if indenter is not None:
            indentation = Indentation(indenter, main, expander, self._patterns, budget)
        rules = expander.rules(start)
        ignored = expander.ignored()
        expander.check_anchors(rules, bool(ignored))
        rules, reading = apply_attributes(
            rules,
            start,
            expander.attributes,
            ignored,
            budget,
            precedence=main.dialect.precedence,
            shares_stops=main.dialect.shares_stops,
        )
        if indentation and (expander.attributes or reading):
            raise UnsupportedError("an indenter cannot be used with rule attributes; remove them")
        program = self._program(rules, start, ignored, expander, main.dialect, indentation)
        return Grammar(program, budget.limits, start, reading)

    def listed(self, entry: Entry, start: str, given: dict[str, Embedded]) -> Grammar:
        """One of a list of grammars."""
        if isinstance(entry, Schema):
            with errors_within(entry.place):
                program = self._inserts.schema(entry.document)._program
            return Grammar(program, self._budget.limits, start)
        if entry in self._open:
            raise UnsupportedError("this grammar is inside itself; let one of its rules recurse")
        self._open.append(entry)
        entry.check_nesting(len(self._open), 0)
        grammar = self.grammar(entry, parse(entry, self._budget), LLGUIDANCE, start, given)
        self._open.pop()
        return grammar

    def _by_name(self, name: str) -> Constraint | None:
        found = self._named.get(name)
        if not isinstance(found, Entry):
            return found
        return self._inner(partial(self.listed, found, "start", {}), f"@{name[:40]}", None)

    def _nested(self, written: Tree, outer: Module) -> Grammar:
        parsed = Parsed(subtrees(written), is_extended=True)
        make = partial(self.grammar, outer.source, parsed, inherited(outer.dialect), "start", {})
        return self._inner(make, "this %lark", partial(outer.source.place, first_offset(written)))

    def _inner(
        self, make: Callable[[], Grammar], name: str, place: Callable[[], str] | None
    ) -> Grammar:
        try:
            grammar = make()
        except ConstraintError as error:
            if error.place and not error.place.startswith("rule "):
                raise
            cause = f"in {name}, {error.cause.removesuffix(', or pass start=')}"
            raise type(error)(cause, place and place()) from None
        self._budget.spend(_GRAMMAR_COST + len(grammar._program.nodes))
        return grammar

    def _program(
        self,
        rules: Rules,
        start: str,
        ignored: list[Text],
        expander: Expander,
        dialect: Dialect,
        indentation: Indentation | None,
    ) -> Program:
        budget, patterns, limits = self._budget, self._patterns, self._budget.limits
        separate_words = self._separate_words
        terminals = tree.terminals(rules)
        if not (ignored or separate_words or any(node.forbids for node in terminals)):
            return lower(rules, start, limits)

        ignored = [
            patterns.without_empty(node)[0] if isinstance(node, Pattern) else node
            for node in ignored
        ]
        if ignored and not dialect.ignores_at_start:
            rules = after_empty_terminals(rules, start, ignored, budget)
        at_end = dialect.ignores_at_end or may_go_on(rules, start, budget)
        changes: dict[Node, Node] = {}
        for node in terminals:
            if isinstance(node, Pattern):
                some, matched_empty = patterns.without_empty(node)
                if matched_empty:
                    changes[node] = tree.choice([some, EMPTY])
            elif isinstance(node, Embedded) and node.constraint.matches(""):
                changes[node] = tree.choice([node, EMPTY])
        if changes:
            rules = replaced(rules, changes)
        if indentation:
            dialect = dialect._replace(ignores_at_end=at_end)
            return indentation.program(rules, start, ignored, dialect)
        if separate_words:
            terminals = tree.terminals(rules)
            separator = WordSeparator(rules, ignored, expander.strings, budget)
            rules = replaced(rules, {node: separator.separate(node) for node in terminals})
        return lower_spaced(
            rules,
            start,
            ignored,
            limits,
            at_start=dialect.ignores_at_start,
            at_end=at_end,
            once=dialect.ignores_once,
            starts=patterns.starts,
        )
