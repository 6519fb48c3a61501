"""Make a language model's output obey a constraint, by masking tokens at each step."""

import typing as _typing

from . import grammars as grammars
from .bitmask import allocate_bitmask as allocate_bitmask
from .bitmask import apply_bitmask as apply_bitmask
from .bitmask import fill_bitmasks as fill_bitmasks
from .constraint import Constraint as Constraint
from .errors import BudgetError as BudgetError
from .errors import BudgetWarning as BudgetWarning
from .errors import ConstraintError as ConstraintError
from .errors import LimitError as LimitError
from .errors import MaskwrightError as MaskwrightError
from .errors import OutputError as OutputError
from .errors import TruncatedError as TruncatedError
from .errors import UnsatisfiableError as UnsatisfiableError
from .errors import UnsupportedError as UnsupportedError
from .errors import UsageError as UsageError
from .errors import VocabularyError as VocabularyError
from .frontends.choice import choice as choice
from .frontends.combinators import one_of as one_of
from .frontends.combinators import repeat as repeat
from .frontends.combinators import sequence as sequence
from .frontends.combinators import special_token as special_token
from .frontends.combinators import text_until as text_until
from .frontends.gbnf import gbnf as gbnf
from .frontends.lark import lark as lark
from .frontends.json_schema import JSON as JSON
from .frontends.json_schema import json_schema as json_schema
from .frontends.python_types import from_type as from_type
from .frontends.reasoning import reasoning as reasoning
from .frontends.regex import regex as regex
from .frontends.structural_tag import structural_tag as structural_tag
from .frontends.tools import ToolCall as ToolCall
from .frontends.tools import tool_calls as tool_calls
from .limits import Limits as Limits
from .matcher import CompiledConstraint as CompiledConstraint
from .matcher import Matcher as Matcher
from .models.answer import Result as Result
from .models.loading import load as load
from .models.loading import wrap as wrap
from .models.model import Model as Model
from .models.trace import Trace as Trace
from .vocabulary import Vocabulary as Vocabulary

if _typing.TYPE_CHECKING:
    from .integrations.transformers import LogitsProcessor as LogitsProcessor
else:

    def __getattr__(name: str) -> object:
        """`LogitsProcessor` imports torch, so it is loaded on first use."""
        if name != "LogitsProcessor":
            raise AttributeError(f"module 'maskwright' has no attribute {name!r}")
        from .models.loading import import_integration

        return import_integration("transformers", "transformers").LogitsProcessor
