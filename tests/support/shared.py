"""What tests need from outside the repository."""

import os
import shutil
from pathlib import Path

import pytest


def data_path(*parts):
    """A path in the public data: schemas, test suites and tokenizers. Skips without them."""
    folder = os.environ.get("MASKWRIGHT_DATA")
    if not folder:
        pytest.skip("MASKWRIGHT_DATA is not set")
    return Path(folder, *parts)


def require_program(name):
    """Skips without a program that pip does not install. In CI that is a failure."""
    if not shutil.which(name):
        (pytest.fail if os.environ.get("CI") else pytest.skip)(f"{name} is not installed")
