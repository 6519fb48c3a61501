"""Which bytes of a text, finished or not, belong to which option, section, call, field or item.

`marks` makes the grammar in which the core finds a program's captures, `json_members` finds the
fields and items of a JSON value, and `reader` joins both in one tree of `Span`s.
"""

from .marks import MarkedGrammar as MarkedGrammar
from .reader import SpanReader as SpanReader
from .span import Span as Span
