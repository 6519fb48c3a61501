"""llama.cpp, through llama-cpp-python: a backend for `load` and `wrap`, and `constrain`."""

from .backend import _load_backend as _load_backend
from .backend import _wrap_backend as _wrap_backend
from .processor import constrain

__all__ = ["constrain"]
