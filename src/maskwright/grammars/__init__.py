"""Ready grammars. Each function gives a `Constraint` whose value is the text."""

from ._arithmetic import arithmetic as arithmetic
from ._csv import csv as csv
from ._sql import sql_select as sql_select
