"""A string that knows where it stands in its source."""

from __future__ import annotations

from collections.abc import Callable
from contextvars import ContextVar
from functools import partial
from typing import Any

from ...errors import UsageError, brief

QUOTE_KEYWORD = "x-quote"
SOURCE_KEYWORD = "x-source"
FIELD_MARK = "maskwright_quote_field"
"""In the metadata of a quote's core schema: the name of its field, or None."""

placer: ContextVar[Callable[[Quote, str | None], None] | None] = ContextVar("placer", default=None)
"""While an output is loaded: gives a new quote, in a field of that name, its start. Pydantic's own
context is left to users, and is lost in a model that has an `__init__`."""


class Quote(str):
    """A `str` that the model must copy from a source text. Use it as a field's type.

    It knows its place: `source[quote.start : quote.end] == quote`.

    It compares, hashes and dumps as its text. One that was made without a source, as from a plain
    str by Pydantic, has None for both offsets.
    """

    # Pickles name the class by its public path.
    __module__ = "maskwright"
    _start: int | None

    def __new__(cls, text: str, start: int | None = None) -> Quote:
        if not isinstance(text, str):
            raise UsageError(f"a quote's text must be a str, not {brief(text)}")
        if start is not None and not (hasattr(start, "__index__") and start >= 0):
            raise UsageError(f"a quote's start must be an integer of 0 or more, not {brief(start)}")
        quote = super().__new__(cls, text)
        quote._start = None if start is None else int(start)
        return quote

    @property
    def start(self) -> int | None:
        """The index of its first character in the source."""
        return self._start

    @property
    def end(self) -> int | None:
        """The index just past its last character in the source."""
        return None if self._start is None else self._start + len(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (str(self), self._start)

    @classmethod
    def __get_pydantic_core_schema__(cls, annotation: Any, handler: Any) -> Any:
        from pydantic_core import core_schema

        # A model's settings for strings must not alter the text.
        text = core_schema.str_schema(
            strip_whitespace=False,
            to_lower=False,
            to_upper=False,
            metadata={FIELD_MARK: handler.field_name},
        )
        validate = partial(cls._validate, handler.field_name)
        return core_schema.no_info_wrap_validator_function(validate, text)

    @classmethod
    def __get_pydantic_json_schema__(cls, core: Any, handler: Any) -> Any:
        return {**handler(core), QUOTE_KEYWORD: True}

    @classmethod
    def _validate(cls, field: str | None, value: object, as_str: Callable[[object], str]) -> Quote:
        text = as_str(value)
        if isinstance(value, Quote) and value.start is not None:
            return value if isinstance(value, cls) else cls(text, value.start)
        quote = cls(text)
        if place := placer.get():
            place(quote, field)
        return quote
