"""Pickles that outlive the code that wrote them.

A pickle names one function of ours, `maskwright.stored.load`, which must keep that name. Its
arguments are a version, a kind and the fields of that kind: plain data, other stored things, and
what belongs to others, such as a user's type or a tokenizer. So classes are free to move and to
rename their attributes.

A kind may gain a field if it reads the absence of that field too. Any other change needs a new
`VERSION`, and a step in `load` that rewrites the fields of the one before. `programs` has the form
of a program, and `version1` reads the pickles that came before `load`.
"""

from __future__ import annotations

from typing import Any, ClassVar

from ..errors import UsageError, brief

VERSION = 2
Fields = dict[str, Any]

_KINDS: dict[str, type[Storable]] = {}


class Storable:
    """A subclass gives its kind as `class Example(Storable, kind="example")`."""

    _kind: ClassVar[str]

    def __init_subclass__(cls, kind: str | None = None) -> None:
        if kind is not None:
            cls._kind = kind
            _KINDS[kind] = cls

    def _stored_fields(self) -> Fields:
        raise NotImplementedError

    @classmethod
    def _from_stored(cls, fields: Fields) -> Storable:
        raise NotImplementedError

    def __reduce__(self) -> tuple[Any, ...]:
        return load, (VERSION, self._kind, self._stored_fields())


def load(version: int, *content: Any) -> Any:
    check_version(version)
    kind, fields = content
    if kind not in _KINDS:
        raise _too_new(f"is of the kind {brief(kind)}")
    return _KINDS[kind]._from_stored(fields)


def check_version(version: object) -> None:
    if version != VERSION:
        raise _too_new(f"has version {brief(version)} of the format")


def _too_new(fact: str) -> UsageError:
    return UsageError(
        f"the stored data {fact}, which this release of Maskwright (version {VERSION} of the "
        "format) does not know; upgrade Maskwright, or make it again from its source"
    )
