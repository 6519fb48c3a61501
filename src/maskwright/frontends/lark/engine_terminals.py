"""Builds a terminal as llguidance and XGrammar do, by reading each part before joining them.

That is what lets `&`, `~` and `%regex` stand in one. Parts that come from a file in Lark's own
dialect, such as its library, are spelled as Lark does.
"""

from __future__ import annotations

import json
import re
from collections.abc import Callable

from ...errors import ConstraintError, UnsupportedError, brief
from ...ir import expr
from ...ir.expr import Expr
from ..cfg.source import Source, Word
from ..cfg.tree import Budget
from ..dialects.substrings import substrings, words_and_gaps
from .dialect import object_after
from .modules import Module
from .patterns import Patterns
from .syntax import SUBSTRING_SIGN, Syntax, counts
from .terminals import MALFORMED_ESCAPE, Speller, Spelling

_ESCAPE = re.compile(
    r"\\(?:x(..)|u[dD][89abAB]..\\u[dD][c-fC-F]..|u.{,4}|U(.{8})|[xU\"\\/bfnrt]|(.))"
)
_SPLITTERS: dict[str, Callable[[str], list[str]]] = {
    "substring_words": words_and_gaps,
    "substring_chars": list,
}
# In the engines' library a string may span lines.
_OWN_PATTERNS = {r'".*?(?<!\\)(\\\\)*?"': r'"(?:[^"\\]|\\.)*"'}


class EngineSpeller(Speller):
    """A spelling with an `expr` has its `pattern` only for messages and for its size."""

    def __init__(self, patterns: Patterns, budget: Budget) -> None:
        super().__init__(budget)
        self._patterns = patterns
        self._words: dict[tuple[str, object], Spelling] = {}

    def spell(self, node: Syntax, module: Module) -> Spelling:
        if module.dialect.parser is None:
            return super().spell(node, module)
        if isinstance(node, Word):
            if node.kind not in ("STRING", "REGEXP") and not is_substring(node):
                return self.as_read_in(module, self.word(node, module))
            key = node.text, module.dialect.parser
            if key not in self._words:
                self._words[key] = self._literal(node, module)
            return self._words[key]
        if node.data == "range":
            return self.range(node, module)
        if node.data in ("repeat", "count", "maybe"):
            least, most = counts(node, module.source)
            body = self.spell(node.children[0], module)
            repeated = expr.repeat(self.expression(body), least, most)
            return Spelling(f"(?:{body.pattern}){{{least},{most or ''}}}", expr=repeated)
        if node.data not in ("choice", "sequence", "both", "not"):
            return super().spell(node, module)
        parts = [self.spell(part, module) for part in node.children]
        if node.data == "choice":
            return self.either(parts)
        patterns, operands = [part.pattern for part in parts], list(map(self.expression, parts))
        if node.data == "not":
            return Spelling(f"~(?:{patterns[0]})", expr=expr.complement(*operands))
        if node.data == "both":
            return Spelling(" & ".join(patterns), expr=expr.intersect(*operands))
        return Spelling("".join(patterns), expr=expr.concat(*operands))

    def either(self, options: list[Spelling]) -> Spelling:
        spelling = super().either(options)
        if len(options) == 1 or not any(option.expr for option in options):
            return spelling
        return spelling._replace(expr=expr.union(*map(self.expression, options)))

    def expression(self, spelling: Spelling) -> Expr:
        if spelling.texts:
            self._budget.spend(len(spelling.texts) // 4)
            return expr.union(*map(expr.literal, spelling.texts))
        return spelling.expr or self._patterns.parse(spelling.pattern, None)

    def as_read_in(self, module: Module, spelling: Spelling) -> Spelling:
        is_imported = module.dialect.parser is not None and spelling.expr is None
        own = _OWN_PATTERNS.get(spelling.pattern) if is_imported else None
        return spelling if own is None else Spelling(own)

    def _literal(self, word: Word, module: Module) -> Spelling:
        source, parser = module.source, module.dialect.parser
        assert parser is not None
        if word.kind == "JSON":
            chunks = chunks_of(word, source)
            with source.errors_at(word.offset):
                return Spelling(SUBSTRING_SIGN, expr=substrings(chunks, self._budget))
        inside, _, flags = word.text[1:].rpartition(word.text[0])
        if word.kind == "STRING":
            text = _unescape(inside, word, source)
            inside = re.escape(text)
            if not flags:
                return Spelling(inside, (text,), True)
        if "l" in flags:
            raise source.unsupported("the flag l depends on a locale; remove it", word.offset)
        pattern = f"(?{flags}){inside}" if flags else inside
        with source.errors_in_pattern(pattern, word.offset):
            read = self._patterns.parse(pattern, parser)
        return Spelling(pattern, None, word.kind == "STRING", read)


def is_substring(node: Syntax) -> bool:
    return isinstance(node, Word) and node.text.startswith(SUBSTRING_SIGN)


def chunks_of(word: Word, source: Source) -> list[str]:
    """The pieces of a `%regex`, of which it matches any run."""
    with source.errors_at(word.offset):
        fields = object_after(word, source.limits)
        given = [(name, value) for name, value in fields.items() if value is not None]
        if len(given) != 1 or given[0][0] not in (*_SPLITTERS, "substring_chunks"):
            raise UnsupportedError(
                f"%regex with {brief(list(fields))} is not supported; "
                "give it one of substring_chunks, substring_words and substring_chars"
            )
        ((name, value),) = given
        if name in _SPLITTERS and isinstance(value, str):
            return _SPLITTERS[name](value)
        if name in _SPLITTERS or not isinstance(value, list) or {*map(type, value)} - {str}:
            wanted = "a string" if name in _SPLITTERS else "a list of strings"
            raise ConstraintError(f"{name} takes {wanted}, not {brief(value)}")
        return value


def _unescape(text: str, word: Word, source: Source) -> str:
    """JSON's escapes, and Lark's where JSON has none."""

    def character(escape: re.Match[str]) -> str:
        if digits := escape[1] or escape[2]:
            return bytes.fromhex(digits.zfill(8)).decode("utf-32-be")
        return escape[0] if escape[3] else str(json.loads(f'"{escape[0]}"'))

    try:
        unescaped = _ESCAPE.sub(character, text)
        unescaped.encode()
    except ValueError:
        raise source.error(MALFORMED_ESCAPE, word.offset) from None
    return unescaped
