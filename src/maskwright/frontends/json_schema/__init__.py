"""JSON Schema, drafts 4 to 2020-12.

`document` names the subschemas as nodes, `normalizer` brings each to a union of simple shapes, and
`lowering` turns the shapes into a grammar. Only what a value can reach is ever read.
"""

from .constraint import JSON as JSON
from .constraint import json_schema as json_schema
from .constraint import lower_schema as lower_schema
