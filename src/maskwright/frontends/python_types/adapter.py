"""Hands an annotation to Pydantic, and turns its refusals into our errors."""

from __future__ import annotations

import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, Literal, TypedDict, get_args, get_origin, is_typeddict

from pydantic import BaseModel, TypeAdapter

from ...errors import ConstraintError, LimitError, MaskwrightError, brief
from ...limits import Limits

_SWITCH_MODULE = "pydantic._internal._generate_schema"
_TYPED_DICT_SWITCH = "_SUPPORTS_TYPEDDICT"
_SWITCH_LOCK = threading.RLock()
# Pydantic spends about as long on one type as we do on this many rules.
_RULES_PER_TYPE = 20

_MAKERS: list[tuple[type | tuple[type, ...], str]] = [
    (str, "regex(pattern)"),
    ((dict, bool), "json_schema(schema)"),
    ((list, tuple, set, frozenset), "choice(labels)"),
]


def make_adapter(annotation: Any, limits: Limits) -> TypeAdapter[Any]:
    _check_is_type(annotation)
    _check_size(annotation, limits)
    with pydantic_errors(), _typing_typed_dicts():
        while True:
            try:
                return TypeAdapter(annotation)
            except AttributeError as error:
                if error.name != "__orig_bases__" or not is_typeddict(error.obj):
                    raise
                # Python 3.12 records these. The class already holds its inherited fields.
                setattr(error.obj, error.name, (TypedDict,))


@contextmanager
def pydantic_errors() -> Iterator[None]:
    try:
        yield
    except MaskwrightError:
        raise
    except RecursionError:
        raise LimitError("nesting", "the type is nested too deeply for Pydantic") from None
    # Schema hooks are users' code, and may raise anything.
    except Exception as error:
        cause = str(error).partition("\n")[0] or type(error).__name__
        raise ConstraintError(f"Pydantic cannot read this type from JSON: {cause}") from error


@contextmanager
def _typing_typed_dicts() -> Iterator[None]:
    """Before Python 3.12, Pydantic turns `typing.TypedDict` away, since it cannot see inherited
    configuration there. Only this switch reaches one that is nested in another class. It is
    private: should it go, Pydantic's own error asks for `typing_extensions.TypedDict`."""
    module = sys.modules.get(_SWITCH_MODULE)
    with _SWITCH_LOCK:
        if getattr(module, _TYPED_DICT_SWITCH, True):
            yield
            return
        setattr(module, _TYPED_DICT_SWITCH, True)
        try:
            yield
        finally:
            setattr(module, _TYPED_DICT_SWITCH, False)


def _check_is_type(annotation: Any) -> None:
    """Pydantic would evaluate a str as code, and take a dict for its own kind of schema."""
    if isinstance(annotation, BaseModel):
        raise ConstraintError(f"pass the class {type(annotation).__name__}, not an instance of it")
    if any(base.__module__ == "pydantic.v1.main" for base in getattr(annotation, "__mro__", ())):
        raise ConstraintError(
            "a pydantic.v1 model cannot be read; derive it from pydantic.BaseModel"
        )
    for kinds, maker in _MAKERS:
        if isinstance(annotation, kinds):
            raise ConstraintError(
                f"{brief(annotation)} is neither a constraint nor a type; "
                f"make a constraint of it, for example with {maker}"
            )


def _check_size(annotation: Any, limits: Limits) -> None:
    most = limits.grammar_size // _RULES_PER_TYPE
    pending = [(annotation, 0)]
    for _ in range(most + 1):
        if not pending:
            return
        current, depth = pending.pop()
        if depth > limits.nesting:
            raise LimitError("nesting", f"the type is nested over {limits.nesting} levels deep")
        origin, arguments = get_origin(current), get_args(current)
        if origin is not Literal:
            inner = arguments[:1] if origin is Annotated else arguments
            pending += [(argument, depth + 1) for argument in inner]
    if pending:
        raise LimitError("grammar_size", f"the type expands to over {most:,} types")
