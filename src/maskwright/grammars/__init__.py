"""Ready grammars. Each function gives a `Constraint` whose value is the text."""

from ._arithmetic import arithmetic
from ._csv import csv
from ._python import python
from ._sql import sql_select
from ._sqlite import sql

__all__ = ["arithmetic", "csv", "python", "sql", "sql_select"]
