"""The packages that only an optional extra installs."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import contextmanager

from .errors import UsageError


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Goes around an import, and says which extra to install if a package is missing."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise UsageError(
            f"{error.name} is not installed; install Maskwright with its extra [{extra}]"
        ) from error
