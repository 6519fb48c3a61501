"""Spells a terminal as one regular expression, in the way that Lark does."""

from __future__ import annotations

import re
from typing import NamedTuple

from lark import Token, Tree
from lark.exceptions import GrammarError
from lark.load_grammar import eval_escaping

from ..cfg.source import Source
from ..cfg.tree import Budget
from ..regex.python import doubt_posix_classes
from .modules import Definition, Module
from .syntax import Syntax, offset, parts, words

LITERAL_KINDS = ("STRING", "STRINGS", "REGEXP")
_CHARACTERS_A_PART = 16


class Spelling(NamedTuple):
    """`texts` are all that `pattern` matches, if it is a plain list of strings.

    `is_strings` says that it is a list of strings, though perhaps in any case.
    """

    pattern: str
    texts: tuple[str, ...] | None = None
    is_strings: bool = False


def counts(node: Tree[Token], source: Source) -> tuple[int, int | None]:
    """The bounds of a `repeat`, `count` or `maybe`."""
    if node.data != "count":
        sign = "?" if node.data == "maybe" else words(node, "OPERATOR")[0]
        return int(sign == "+"), 1 if sign == "?" else None
    numbers = words(node, "NUMBER")
    least, most = (source.count(word, offset(word)) for word in (numbers[0], numbers[-1]))
    source.check_counts(least, most, offset(numbers[0]))
    return least, most


class Speller:
    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._known: dict[Definition, Spelling] = {}
        self._literals: dict[str, Spelling] = {}
        self._open: list[Definition] = []

    def named(self, definition: Definition, word: Token, source: Source) -> Spelling:
        """`word` is the place in `source` that names the terminal."""
        if definition in self._known:
            return self._known[definition]
        if definition in self._open:
            cause = f"the terminal {word[:40]} contains itself; only a rule can be recursive"
            raise source.error(cause, offset(word))
        if not definition.bodies:
            raise declared_error(word, source)
        source.check_nesting(len(self._open) + 1, offset(word))
        self._open.append(definition)
        spelling = _either([self.spell(body, module) for body, module in definition.bodies])
        self._open.pop()
        self._known[definition] = spelling
        return spelling

    def spell(self, node: Syntax, module: Module) -> Spelling:
        source = module.source
        if isinstance(node, Token):
            return self._word(node, module)
        if node.data == "range":
            return _range(node, source)
        if node.data == "template":
            cause = "a template cannot stand in a terminal; use it in a rule"
            raise source.error(cause, offset(words(node)[0]))
        if node.data in ("repeat", "count", "maybe"):
            least, most = counts(node, source)
            body = self.spell(node.children[0], module)
            return Spelling(f"(?:{body.pattern}){{{least},{'' if most is None else most}}}")
        spelled = [self.spell(part, module) for part in parts(node)]
        if node.data == "choice" or len(spelled) == 1:
            return _either(spelled)
        # Lark joins the parts with no brackets, so a | inside /.../ reaches over all of them.
        return Spelling("".join(part.pattern for part in spelled))

    def _word(self, word: Token, module: Module) -> Spelling:
        source = module.source
        if word.type in LITERAL_KINDS:
            if word.value not in self._literals:
                self._literals[word.value] = _literal(word, source)
            return self._literals[word.value]
        # Lark fixes a terminal's parts when its file is loaded, before an importer can override.
        definition = module.definitions.get(module.rename(word)) if word.type == "NAME" else None
        if definition is None and word.type == "NAME" and word.isupper():
            cause = f"the terminal {word[:40]} is not defined; define it or import it"
            raise source.error(cause, offset(word))
        if definition is None or not definition.is_terminal:
            cause = f"{word[:40]} cannot stand in a terminal or be ignored; use it in a rule"
            raise source.error(cause, offset(word))
        spelling = self.named(definition, word, source)
        with source.errors_at(offset(word)):
            self._budget.spend(len(spelling.pattern) // _CHARACTERS_A_PART)
        return spelling


def declared_error(word: Token, source: Source) -> Exception:
    return source.unsupported(
        f"{word[:40]} comes from %declare, so only a post-lexer such as an indenter knows its "
        "text; define it, or give a constraint for it in rules=",
        offset(word),
    )


def _either(options: list[Spelling]) -> Spelling:
    if len(options) == 1:
        return options[0]
    texts = None
    if all(option.texts for option in options):
        texts = tuple(text for option in options for text in option.texts or ())
    pattern = "|".join(option.pattern for option in options)
    return Spelling(f"(?:{pattern})", texts, all(option.is_strings for option in options))


def _literal(word: Token, source: Source) -> Spelling:
    if word.type == "STRINGS":
        texts = tuple(word.split('"')[1::2])
        return Spelling(f"(?:{'|'.join(map(re.escape, texts))})", texts, True)
    inside, _, flags = word[1:].rpartition(word[0])
    if "\n" in inside and "x" not in flags:
        cause = r"a regular expression spans lines only with the x flag; write \n or \/"
        raise source.error(cause, offset(word))
    text = _unescape(inside, word, source)
    if not text:
        raise source.error("a string cannot be empty; leave it out, or use ?", offset(word))
    if word.type == "STRING":
        text = text.replace("\\\\", "\\")
    elif ":]" in text:
        with source.errors_at(offset(word)):
            doubt_posix_classes(text)
    pattern = re.escape(text) if word.type == "STRING" else text
    if flags:
        return Spelling(f"(?{flags}:{pattern})", None, word.type == "STRING")
    return Spelling(pattern, (text,), True) if word.type == "STRING" else Spelling(pattern)


def _range(node: Tree[Token], source: Source) -> Spelling:
    first, last = words(node, "STRING")
    ends = [(_literal(word, source).texts or ("",))[0] for word in (first, last)]
    if len(ends[0]) != 1 or len(ends[1]) != 1 or ends[0] > ends[1]:
        cause = 'a range runs from one character up to another, as in "a".."z"'
        raise source.error(cause, offset(first))
    return Spelling(f"[{re.escape(ends[0])}-{re.escape(ends[1])}]")


def _unescape(text: str, word: Token, source: Source) -> str:
    if "\\" not in text:
        return text
    try:
        unescaped: str = eval_escaping(text)  # type: ignore[no-untyped-call]
        if word.type == "STRING":
            unescaped.encode()
    except (GrammarError, ValueError):
        cause = r"this holds a malformed escape; write \xXX, \uXXXX or \UXXXXXXXX for a character"
        raise source.error(cause, offset(word)) from None
    return unescaped
