"""Make a language model's output obey a constraint, by masking tokens at each step."""

import typing as _typing

from . import grammars
from .bitmask import allocate_bitmask, apply_bitmask, fill_bitmasks
from .constraint import CompiledConstraint, Constraint
from .errors import (
    BudgetError,
    BudgetWarning,
    ConstraintError,
    ConstraintWarning,
    LimitError,
    MaskwrightError,
    OutputError,
    PromptWarning,
    ServerError,
    TruncatedError,
    UnsatisfiableError,
    UnsupportedError,
    UsageError,
    VocabularyError,
)
from .frontends.choice import choice
from .frontends.combinators import one_of, repeat, sequence, special_token, text_until
from .frontends.dialects.captures import Grammar
from .frontends.gbnf import gbnf
from .frontends.json_schema import JSON, json_schema
from .frontends.lark import lark
from .frontends.python_types import from_type
from .frontends.quotes import Quote, quote
from .frontends.reasoning import reasoning
from .frontends.regex import regex
from .frontends.structural_tag import structural_tag
from .frontends.tools import ToolCall, tool_calls
from .limits import Limits
from .matcher import Matcher
from .models.answering.calibration import Calibration
from .models.loading import load, wrap
from .models.model import Model
from .models.remote.model import connect
from .models.result import FieldResult, Result
from .models.source import Source
from .models.trace import Trace
from .stored.version1.names import keep_old_names as _keep_old_names
from .vocabulary import Vocabulary

__all__ = [
    "JSON",
    "BudgetError",
    "BudgetWarning",
    "Calibration",
    "CompiledConstraint",
    "Constraint",
    "ConstraintError",
    "ConstraintWarning",
    "FieldResult",
    "Grammar",
    "LimitError",
    "Limits",
    "MaskwrightError",
    "Matcher",
    "Model",
    "OutputError",
    "PromptWarning",
    "Quote",
    "Result",
    "ServerError",
    "Source",
    "ToolCall",
    "Trace",
    "TruncatedError",
    "UnsatisfiableError",
    "UnsupportedError",
    "UsageError",
    "Vocabulary",
    "VocabularyError",
    "allocate_bitmask",
    "apply_bitmask",
    "choice",
    "connect",
    "fill_bitmasks",
    "from_type",
    "gbnf",
    "grammars",
    "json_schema",
    "lark",
    "load",
    "one_of",
    "quote",
    "reasoning",
    "regex",
    "repeat",
    "sequence",
    "special_token",
    "structural_tag",
    "text_until",
    "tool_calls",
    "wrap",
]

_keep_old_names(globals())

if _typing.TYPE_CHECKING:
    from .integrations.transformers import LogitsProcessor as LogitsProcessor
else:

    def __getattr__(name: str) -> object:
        """`LogitsProcessor` imports torch, so it is loaded on first use."""
        if name != "LogitsProcessor":
            raise AttributeError(f"module 'maskwright' has no attribute {name!r}")
        from .extras import needing_extra

        with needing_extra("transformers"):
            from .integrations.transformers import LogitsProcessor
        return LogitsProcessor
