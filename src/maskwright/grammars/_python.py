"""A Python module. `python.gbnf` has the syntax, with holes for what depends on the surroundings.

Its expressions are copied for each depth of brackets, which CPython limits, and for each quote of
an f-string around them. Its statements are copied for each column.
"""

from __future__ import annotations

from dataclasses import replace
from functools import lru_cache
from importlib import resources
from typing import NamedTuple

from ..constraint import Constraint
from ..frontends.cfg import tree
from ..frontends.cfg.edges import characters
from ..frontends.cfg.spacing import lower_spaced
from ..frontends.cfg.tree import Literals, Node, Reference, Rules, Terminal, Tokens
from ..frontends.copies.columns import with_columns
from ..frontends.copies.copier import Copier, hole
from ..frontends.gbnf import gbnf_rules
from ..ir import expr, lexeme
from ..ir.expr import Expr
from ..ir.nodes import EPSILON, Symbol
from ..ir.program import Program
from ..limits import DEFAULT_LIMITS, Limits, check_limits
from . import _python_strings as strings
from . import _python_words as words
from ._python_strings import Around, Kind

# CPython takes 99 blocks within each other, and each needs a column of its own.
_LAST_COLUMN = 99
# Whether a margin that mixes these is wider than another would depend on the width of a tab.
_SPACES_OR_TABS = (((" ", 1),), (("\t", 4),))
# Levels of brackets: in a statement, in an f-string's field, and in a field within that. CPython
# takes 200, but its parser can run out of stack sooner.
_DEPTHS = (50, 8, 4)
_STRINGS = {
    "text": Kind(),
    "raw-text": Kind(is_raw=True),
    "bytes": Kind(is_bytes=True),
    "raw-bytes": Kind(is_raw=True, is_bytes=True),
}
_BEFORE_FIELD = ("text-to-field", "inner-brace")


def python(*, limits: Limits = DEFAULT_LIMITS) -> Constraint:
    """A Python module that `ast.parse` accepts under the syntax of Python 3.10."""
    return _python(check_limits(limits))


@lru_cache(maxsize=2)
def _python(limits: Limits) -> Constraint:
    template = lower_spaced(_rules(limits), "module", [], limits)
    program = _Nesting(template, limits).program(_Place(_DEPTHS[0]))
    return Constraint(with_columns(program, _SPACES_OR_TABS, _LAST_COLUMN, limits), limits)


def _rules(limits: Limits) -> Rules:
    text = (resources.files(__package__) / "python.gbnf").read_text(encoding="ascii")
    rules = gbnf_rules(text, words.terminals(), limits)
    word_characters = words.word_characters()
    holes: dict[str, Tokens] = {}

    def finish(node: Node) -> Node:
        if isinstance(node, Reference):
            body = rules[node.name]
            is_written_in = node.name.startswith("_") or isinstance(body, Terminal)
            return tree.rewrite(body, finish) if is_written_in else node
        if isinstance(node, Tokens):
            name = str(node.tokens[0]).strip("<>")
            # Two braces would be text.
            forbids = characters("{" if name in _BEFORE_FIELD else "")
            return holes.setdefault(name, replace(hole(name), forbids=forbids))
        if isinstance(node, Literals) and _is_keyword(node):
            return replace(node, forbids=word_characters)
        return node

    return {name: tree.rewrite(body, finish) for name, body in rules.items()}


def _is_keyword(node: Literals) -> bool:
    return len(node.texts) == 1 and node.texts[0].isalpha()


class _Place(NamedTuple):
    depth_left: int
    in_brackets: bool = False
    around: Around = ()
    f_string: tuple[str, Kind] | None = None
    """The quote and kind of the f-string whose text this is."""


class _Nesting(Copier[_Place]):
    scopes = ("brackets", "default", "quote", "raw-quote", "field")
    holes = ("gap", "space", "colon", "text-to-end", "format", *_BEFORE_FIELD, *_STRINGS)

    def __init__(self, template: Program, limits: Limits) -> None:
        super().__init__(template, limits)
        self._filled: dict[tuple[str, _Place], Symbol] = {}

    def enter(self, scope: str, rule: Symbol, context: _Place) -> Symbol:
        depth_left, in_brackets, around, f_string = context
        if scope in ("brackets", "default"):
            inner = _Place(depth_left - 1, in_brackets or scope == "brackets", around)
            return self.copy(rule, inner) if depth_left else self.nothing
        if f_string is None:
            kind = Kind(is_raw=scope == "raw-quote", has_fields=True)
            quotes = strings.quotes_within(around)
            places = [_Place(0, False, around, (quote, kind)) for quote in quotes]
            return self.builder.choice([self.copy(rule, place) for place in places])
        # A field within a field holds no strings, so one copy serves every pair of quotes.
        around = ("'", '"') if around else (f_string[0],)
        return self.copy(rule, _Place(_DEPTHS[len(around)], False, around))

    def fill(self, name: str, context: _Place) -> Symbol:
        if name == "field":
            return EPSILON
        key = "gap" if name in ("brackets", "default") else name, context._replace(depth_left=0)
        if key not in self._filled:
            self._filled[key] = self.builder.lexeme(lexeme.pattern(_texts(*key)))
        return self._filled[key]


def _texts(name: str, place: _Place) -> Expr:
    around = place.around
    if place.f_string:
        quote, kind = place.f_string
        if name == "text-to-field":
            return strings.text_to_field(quote, kind, around)
        if name == "text-to-end":
            return strings.text_to_end(quote, kind, around)
        return expr.literal(quote)
    if name in _STRINGS:
        return strings.string(_STRINGS[name], around)
    if name == "format":
        return strings.format_specification(around)
    if name == "inner-brace":
        return expr.literal("{")
    if name == "colon":
        # A lambda's colon would end the expression of a field.
        return expr.NOTHING if around and not place.in_brackets else expr.literal(":")
    if around:
        space = r"[ \t]|\r?\n" if strings.spans_lines(around) else r"[ \t]"
    else:
        space = words.SPACE_IN_BRACKETS if place.in_brackets else words.SPACE_IN_LINE
    return expr.repeat(words.regex(space), int(name == "space"))
