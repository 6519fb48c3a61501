"""The steps from rules that name an indenter's terminals to a program."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

from lark.indenter import Indenter
from lark.load_grammar import _TERMINAL_NAMES

from ....errors import ConstraintError, UnsupportedError, UsageError, brief
from ....ir.program import Program
from ...cfg import tree
from ...cfg.recursion import with_loops
from ...cfg.spacing import lower_spaced
from ...cfg.tree import EMPTY, Budget, Literals, Node, Pattern, Reference, Rules, Text, replaced
from ...copies.columns import with_columns
from ...copies.copier import hole
from ...regex.assertions import Side
from ..dialect import Dialect
from ..modules import Module
from ..patterns import Patterns
from ..rules import Expander
from ..words import WordSeparator
from .brackets import with_brackets
from .breaks import Breaks
from .lines import DEDENT, ENTER, INDENT, LEAVE, NEWLINE, with_margins
from .pairs import Pairing
from .soft_keywords import with_soft_keywords

LAST_COLUMN = 128
_SKIPPED = hole("skipped")


class Indentation:
    """Made before the rules are, since it gives the expander stand-ins for three terminals."""

    def __init__(
        self,
        indenter: Indenter,
        main: Module,
        expander: Expander,
        patterns: Patterns,
        budget: Budget,
    ) -> None:
        _check(indenter)
        self._indenter = indenter
        self._main = main
        self._expander = expander
        self._budget = budget
        self._newlines = self._texts(name := indenter.NL_type)
        if not self._newlines:
            raise ConstraintError(
                f"the grammar has no terminal {name[:40]}, in which the indenter looks for line "
                "breaks; define it, or give the indenter the name of the one that has them"
            )
        if any(_looks_outward(node, patterns) for node in self._newlines):
            raise UnsupportedError(
                f"the indenter's terminal {name[:40]} looks at the text beside it; "
                "remove the anchor or look-around"
            )
        self._breaks = Breaks(name, self._newlines, budget)
        names = name, indenter.INDENT_type, indenter.DEDENT_type
        for declared, mark in zip(names, (NEWLINE, INDENT, DEDENT), strict=True):
            if declared in main.definitions:
                expander.stand_ins[declared] = mark

    def program(self, rules: Rules, start: str, ignored: list[Text], dialect: Dialect) -> Program:
        budget, breaks = self._budget, self._breaks
        ignored = breaks.without_own(ignored)
        rules = with_loops(with_soft_keywords(rules, start, budget), budget)
        rules = self._with_brackets(self._with_blocks(rules, start), start)

        terminals = tree.terminals(rules := tree.reachable(rules, start))
        between = [*ignored, *self._newlines]
        separator = WordSeparator(rules, between, self._expander.strings, budget)
        changes: dict[Node, Node] = {node: separator.separate(node) for node in terminals}
        rules = replaced(rules, changes | {_SKIPPED: breaks.with_margin})

        template = lower_spaced(
            with_margins(rules, start, breaks, budget),
            start,
            ignored,
            budget.limits,
            at_start=dialect.ignores_at_start,
            at_end=dialect.ignores_at_end,
            once=dialect.ignores_once,
        )
        widths = {" ": 1, "\t": self._indenter.tab_len}
        style = tuple((blank, widths[blank]) for blank in breaks.blanks)
        return with_columns(template, [style], LAST_COLUMN, budget.limits)

    def _with_blocks(self, rules: Rules, start: str) -> Rules:
        blocks: Rules = {}

        def block(indent: Node, between: Node, dedent: Node) -> Node:
            blocks[content := f"content #{len(blocks)}"] = between
            blocks[name := f"block #{len(blocks)}"] = tree.sequence([ENTER, Reference(content)])
            return tree.sequence([Reference(name), LEAVE])

        what = f"{self._indenter.INDENT_type[:40]} and {self._indenter.DEDENT_type[:40]}"
        return Pairing({INDENT}, {DEDENT}, what, self._budget).joined(rules, start, block) | blocks

    def _with_brackets(self, rules: Rules, start: str) -> Rules:
        openers = self._brackets(self._indenter.OPEN_PAREN_types, rules)
        closers = self._brackets(self._indenter.CLOSE_PAREN_types, rules)
        brackets = openers | closers
        changes: dict[Node, Node] = {}
        for node in tree.terminals(rules):
            if isinstance(node, Literals) and not brackets.keys().isdisjoint(node.texts):
                others = tuple(text for text in node.texts if text not in brackets)
                options = [brackets[text] for text in node.texts if text in brackets]
                changes[node] = tree.choice(options + [replace(node, texts=others)] * bool(others))
        pairing = Pairing({*openers.values()}, {*closers.values()}, "brackets", self._budget)
        marks = NEWLINE, ENTER, LEAVE
        rules = replaced(rules, changes)
        return with_brackets(rules, start, pairing, _SKIPPED, marks, self._budget)

    def _brackets(self, names: Iterable[str], rules: Rules) -> dict[object, Node]:
        """The terminals of these names. One that is a string is listed by its text."""
        found: dict[object, Node] = {}
        literals = [node for node in tree.terminals(rules) if isinstance(node, Literals)]
        for name in names:
            if name not in self._main.definitions:
                texts = (text for node in literals for text in node.texts)
                unnamed = [text for text in texts if _lark_name(text) == name]
                found |= {text: Literals((text,)) for text in unnamed if not self._is_named(text)}
            for node in self._texts(name):
                if isinstance(node, Literals):
                    found |= {text: Literals((text,)) for text in node.texts}
                else:
                    found[node] = node
        return found

    def _is_named(self, text: str) -> bool:
        """Lark gives a string no name of its own if a terminal is defined as just that."""
        written = f'"{text}"'
        bodies = (each.bodies for each in self._main.definitions.values() if each.is_terminal)
        return any(len(each) == 1 and getattr(each[0][0], "text", "") == written for each in bodies)

    def _texts(self, name: str) -> list[Text]:
        definition = self._main.definitions.get(name)
        if definition is None or not (definition.is_terminal and definition.bodies):
            return []
        leaves = tree.leaves(self._expander.terminal(name))
        return [leaf for leaf in leaves if isinstance(leaf, Text) and leaf is not EMPTY]


def _lark_name(text: str) -> str:
    return _TERMINAL_NAMES.get(text, text.upper())


def _looks_outward(node: Text, patterns: Patterns) -> bool:
    return bool(node.forbids) or (
        isinstance(node, Pattern) and any(patterns.looks_outward(node, side) for side in Side)
    )


def _check(indenter: object) -> None:
    if not isinstance(indenter, Indenter):
        raise UsageError(
            "indenter must be an instance of lark.indenter.Indenter, such as PythonIndenter(), "
            f"not {brief(indenter)}"
        )
    for method in ("handle_NL", "process", "_process"):
        if getattr(type(indenter), method, None) is not getattr(Indenter, method, None):
            raise UnsupportedError(
                f"{type(indenter).__name__} overrides {method}, and only an indenter's names and "
                "tab_len can be enforced; pass one that sets just those"
            )
    brackets = indenter.OPEN_PAREN_types, indenter.CLOSE_PAREN_types
    names = [indenter.NL_type, indenter.INDENT_type, indenter.DEDENT_type]
    if not all(isinstance(each, list | tuple | set | frozenset) for each in brackets):
        raise UsageError("an indenter's OPEN_PAREN_types and CLOSE_PAREN_types must be lists")
    names += [name for each in brackets for name in set(each)]
    if not all(isinstance(name, str) for name in names) or len(set(names)) < len(names):
        raise UsageError(f"an indenter must name different terminals, not {brief(names)}")
    if type(indenter.tab_len) is not int or indenter.tab_len < 1:
        raise UsageError(f"tab_len must be a positive integer, not {brief(indenter.tab_len)}")
