"""Lark grammars. `program` has the steps, and is loaded on first use, as it needs `lark`."""

from __future__ import annotations

import os
from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ...limits import DEFAULT_LIMITS, Limits
from ..cfg.source import Source, given_rules, stack_guard
from ..dialects.captures import Grammar

if TYPE_CHECKING:
    from lark.indenter import Indenter


def lark(
    text: str,
    *,
    start: str = "start",
    rules: Mapping[str, Any] | None = None,
    separate_words: bool = False,
    indenter: Indenter | None = None,
    import_from: str | os.PathLike[str] | None = None,
    limits: Limits = DEFAULT_LIMITS,
) -> Grammar:
    """The texts of a Lark grammar, in Lark's own dialect or that of llguidance or XGrammar.

    `rules` maps names that the grammar uses, and does not define, to constraints or Python types.
    `separate_words` keeps words apart and keywords out of names, as a programming language needs.
    `indenter` is what Lark takes as `postlex`, such as `PythonIndenter()`; it also separates words.
    `%import` reads Lark's own library, and files in the folder `import_from` if one is named.
    """
    from .program import lark_grammar

    source = Source(text, limits)
    with stack_guard():
        return lark_grammar(
            source, start, given_rules(rules), separate_words, import_from, indenter=indenter
        )


def lark_in_a_tag(text: str, *, limits: Limits) -> Grammar:
    """A structural tag is XGrammar's, so what Lark lacks is read as XGrammar reads it."""
    from .dialect import XGRAMMAR
    from .program import lark_grammar

    with stack_guard():
        return lark_grammar(Source(text, limits), "start", {}, False, None, XGRAMMAR)
