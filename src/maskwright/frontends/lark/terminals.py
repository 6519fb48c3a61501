"""Spells a terminal as one regular expression, in the way that Lark does."""

from __future__ import annotations

import re
from typing import NamedTuple

from lark.exceptions import GrammarError
from lark.load_grammar import eval_escaping

from ...errors import LimitError
from ...ir.expr import Expr
from ..cfg.source import Source, Word
from ..cfg.tree import Budget
from ..regex.python import doubt_posix_classes
from .modules import Definition, Module
from .syntax import Syntax, Tree, counts, first_offset, is_terminal, words

LITERAL_KINDS = ("STRING", "STRINGS", "REGEXP")
MALFORMED_ESCAPE = (
    r"this holds a malformed escape; write \xXX, \uXXXX or \UXXXXXXXX for a character"
)
_CHARACTERS_A_PART = 16
_SIGNS = {(0, 1): "?", (0, None): "*", (1, None): "+"}
_ONLY_IN_RULES = {
    "template": "a template",
    "nested": "%lark",
    "instance": "a parametric rule",
    "conditional": "%if",
}


class Spelling(NamedTuple):
    """`texts` are all that `pattern` matches, if it is a plain list of strings.

    `is_strings` says that it is a list of strings, though perhaps in any case. One in another
    engine's dialect has been read already, as `expr`. `is_atom` says that a repeat of the pattern
    needs no brackets.
    """

    pattern: str
    texts: tuple[str, ...] | None = None
    is_strings: bool = False
    expr: Expr | None = None
    is_atom: bool = False


class Speller:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._known: dict[Definition, Spelling] = {}
        self._literals: dict[str, Spelling] = {}
        self._open: list[Definition] = []

    def named(self, definition: Definition, word: Word, source: Source) -> Spelling:
        """`word` is the place in `source` that names the terminal."""
        if definition in self._known:
            return self._known[definition]
        if definition in self._open:
            cause = f"the terminal {word.text[:40]} contains itself; only a rule can be recursive"
            raise source.error(cause, word.offset)
        if not definition.bodies:
            raise declared_error(word, source)
        source.check_nesting(len(self._open) + 1, word.offset)
        self._open.append(definition)
        spelling = self.either([self.spell(body, module) for body, module in definition.bodies])
        self._open.pop()
        self._known[definition] = spelling
        return spelling

    def spell(self, node: Syntax, module: Module) -> Spelling:
        source = module.source
        if isinstance(node, Word):
            spelling = self.word(node, module)
            if spelling.expr:
                cause = (
                    f"{node.text[:40]} is in another dialect; begin with %llguidance {{}} here too"
                )
                raise source.unsupported(cause, node.offset)
            return spelling
        if node.data == "range":
            return self.range(node, module)
        if node.data in _ONLY_IN_RULES:
            cause = f"{_ONLY_IN_RULES[node.data]} cannot stand in a terminal; use it in a rule"
            raise source.error(cause, first_offset(node))
        if node.data in ("repeat", "count", "maybe"):
            least, most = counts(node, source)
            body = self.spell(node.children[0], module)
            sign = _SIGNS.get((least, most)) or f"{{{least},{'' if most is None else most}}}"
            return Spelling(body.pattern + sign if body.is_atom else f"(?:{body.pattern}){sign}")
        spelled = [self.spell(part, module) for part in node.children]
        if node.data == "choice":
            return self.either(spelled)
        # Lark joins the parts with no brackets, so a | inside /.../ reaches over all of them.
        return Spelling("".join(part.pattern for part in spelled))

    def either(self, options: list[Spelling]) -> Spelling:
        if len(options) == 1:
            return options[0]
        texts = None
        if all(option.texts for option in options):
            texts = tuple(text for option in options for text in option.texts or ())
        pattern = "|".join(option.pattern for option in options)
        is_strings = all(option.is_strings for option in options)
        return Spelling(f"(?:{pattern})", texts, is_strings)

    def range(self, node: Tree, module: Module) -> Spelling:
        first, last = words(node, "STRING")
        ends = [(self.spell(word, module).texts or ("",))[0] for word in (first, last)]
        if len(ends[0]) != 1 or len(ends[1]) != 1 or ends[0] > ends[1]:
            cause = 'a range runs from one character up to another, as in "a".."z"'
            raise module.source.error(cause, first.offset)
        return Spelling(f"[{re.escape(ends[0])}-{re.escape(ends[1])}]", is_atom=True)

    def word(self, word: Word, module: Module) -> Spelling:
        source = module.source
        if word.kind in LITERAL_KINDS:
            if word.text not in self._literals:
                self._literals[word.text] = _literal(word, source)
            return self._literals[word.text]
        # Lark fixes a terminal's parts when its file is loaded, before an importer can override.
        is_name = word.kind == "NAME"
        definition = module.definitions.get(module.rename(word.text)) if is_name else None
        if definition is None and is_name and is_terminal(word.text):
            cause = f"the terminal {word.text[:40]} is not defined; define it or import it"
            raise source.error(cause, word.offset)
        if definition is None or not definition.is_terminal:
            cause = f"{word.text[:40]} cannot stand in a terminal or be ignored; use it in a rule"
            raise source.error(cause, word.offset)
        spelling = self.named(definition, word, source)
        try:
            self._budget.spend(len(spelling.pattern) // _CHARACTERS_A_PART)
        except LimitError as error:
            raise source.limit_at(error, word.offset) from None
        return spelling


def declared_error(word: Word, source: Source) -> Exception:
    return source.unsupported(
        f"{word.text[:40]} comes from %declare, so only a post-lexer such as an indenter knows its "
        "text; pass indenter= with this name in it, define it, or give a constraint in rules=",
        word.offset,
    )


def _literal(word: Word, source: Source) -> Spelling:
    if word.kind == "STRINGS":
        texts = tuple(word.text.split('"')[1::2])
        return Spelling(f"(?:{'|'.join(map(re.escape, texts))})", texts, True)
    inside, _, flags = word.text[1:].rpartition(word.text[0])
    if "\n" in inside and "x" not in flags:
        cause = r"a regular expression spans lines only with the x flag; write \n or \/"
        raise source.error(cause, word.offset)
    text = _unescape(inside, word, source)
    if not text:
        raise source.error("a string cannot be empty; leave it out, or use ?", word.offset)
    if word.kind == "STRING":
        text = text.replace("\\\\", "\\")
    elif ":]" in text:
        with source.errors_at(word.offset):
            doubt_posix_classes(text)
    pattern = re.escape(text) if word.kind == "STRING" else text
    if flags:
        return Spelling(f"(?{flags}:{pattern})", None, word.kind == "STRING")
    return Spelling(pattern, (text,), True) if word.kind == "STRING" else Spelling(pattern)


def _unescape(text: str, word: Word, source: Source) -> str:
    if "\\" not in text:
        return text
    try:
        unescaped: str = eval_escaping(text)  # type: ignore[no-untyped-call]
        if word.kind == "STRING":
            unescaped.encode()
    except (GrammarError, ValueError):
        raise source.error(MALFORMED_ESCAPE, word.offset) from None
    return unescaped
