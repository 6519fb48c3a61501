"""A grammar from a server's request, which does not say whether it is GBNF or Lark."""

from __future__ import annotations

import re

from ..constraint import Constraint
from ..limits import DEFAULT_LIMITS, Limits
from .cfg.source import Source
from .gbnf import gbnf
from .lark import lark

# GBNF has nothing but rules, so the first thing after the comments tells the two apart.
_FIRST_LINE = re.compile(r"^[ \t]*[^#\s]", re.MULTILINE)
_GBNF_RULE = re.compile(r"[ \t]*[\w.-]+(?:\[[^\]\n]*\])?\s*::=")


def grammar(text: str, *, limits: Limits = DEFAULT_LIMITS) -> Constraint:
    clean = Source(text, limits).text
    first = _FIRST_LINE.search(clean)
    is_gbnf = first is not None and _GBNF_RULE.match(clean, first.start())
    return (gbnf if is_gbnf else lark)(text, limits=limits)
