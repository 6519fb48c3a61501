"""Wraps functions of vLLM, and fails at start-up if they are not as we know them."""

from __future__ import annotations

import functools
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

from ...errors import UsageError

_CHECKED_VERSIONS = "0.32 to 0.36"


class Hook(NamedTuple):
    target: str
    """`module:function` or `module:Class.method`."""
    wrapper: Callable[..., Any]
    """Takes the original, then its arguments. Those that it names must be the original's first."""


def install(hooks: list[Hook]) -> None:
    """All or nothing."""
    with against_this_vllm():
        found = [_find(hook) for hook in hooks]
    for hook, (owner, name) in zip(hooks, found, strict=True):
        wrapped = _wrap(getattr(owner, name), hook.wrapper)
        is_class_method = isinstance(inspect.getattr_static(owner, name), classmethod)
        setattr(owner, name, staticmethod(wrapped) if is_class_method else wrapped)


@contextmanager
def against_this_vllm() -> Iterator[None]:
    """Explains a failure to find something in vLLM."""
    try:
        yield
    except (ImportError, AttributeError) as error:
        if isinstance(error, ModuleNotFoundError) and error.name == "vllm":
            raise UsageError(
                "vllm is not installed; install Maskwright with its extra [vllm]"
            ) from error
        version = getattr(sys.modules.get("vllm"), "__version__", "of unknown version")
        raise UsageError(
            f"vLLM {version} lacks a hook that Maskwright needs ({error}); "
            f"install vLLM {_CHECKED_VERSIONS}, or a newer Maskwright"
        ) from error


def _find(hook: Hook) -> tuple[Any, str]:
    module, _, path = hook.target.partition(":")
    parent, _, name = path.rpartition(".")
    owner = pkgutil.resolve_name(f"{module}:{parent}")
    expected = _named_parameters(hook.wrapper)[1:]
    if _named_parameters(getattr(owner, name))[: len(expected)] != expected:
        raise AttributeError(f"{path} does not take {', '.join(expected)}")
    return owner, name


def _named_parameters(function: Callable[..., Any]) -> list[str]:
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]


def _wrap(original: Callable[..., Any], wrapper: Callable[..., Any]) -> Callable[..., Any]:
    @functools.wraps(original)
    def wrapped(*arguments: Any, **options: Any) -> Any:
        return wrapper(original, *arguments, **options)

    return wrapped
