"""Paths to material that is kept outside the repository. A test that needs it skips without it."""

import os
from pathlib import Path

import pytest


def shared_path(*parts):
    """A path in the shared folder, which holds the cases."""
    return _path_under("MASKWRIGHT_SHARED", parts)


def data_path(*parts):
    """A path in the unpacked public data: schemas, test suites and tokenizers."""
    return _path_under("MASKWRIGHT_DATA", parts)


def _path_under(variable, parts):
    folder = os.environ.get(variable)
    if not folder:
        pytest.skip(f"{variable} is not set")
    return Path(folder, *parts)
