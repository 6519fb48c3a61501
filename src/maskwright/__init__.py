"""Make a language model's output obey a constraint, by masking tokens at each step."""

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
from .frontends.regex import regex as regex
from .limits import Limits as Limits
from .matcher import CompiledConstraint as CompiledConstraint
from .matcher import Matcher as Matcher
from .vocabulary import Vocabulary as Vocabulary
