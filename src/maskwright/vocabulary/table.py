"""What a loader reads from a tokenizer, and how the caller's options change it."""

from __future__ import annotations

import operator
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace

from ..errors import UsageError

Encode = Callable[[str], list[int]]
# Tokens by id or by name; one may stand alone.
Tokens = Iterable[int | str] | int | str
SpecialTokens = Mapping[str, int] | Tokens

# Far above the vocabularies in use; a larger size is a mistake that would fill memory.
MAX_SIZE = 1 << 24


@dataclass(frozen=True)
class Table:
    # None for a token that never matches text.
    tokens: Sequence[bytes | None]
    special_tokens: Mapping[str, int] = field(default_factory=dict)
    stop_tokens: Sequence[int] = ()
    leading_space: bool = False
    # Picklable. It may put a space before the text, but adds no special tokens.
    encode: Encode | None = None
    # Tokens from this id on were added later, so the model may have no logits for them.
    first_added: int | None = None
    # The one that the model uses when it has tools, for `format="auto"`.
    chat_template: str | None = None


def template_for_tools(templates: object) -> str | None:
    """A model has one chat template, or several by name."""
    if isinstance(templates, Mapping):
        templates = templates.get("tool_use") or templates.get("default")
    return templates if isinstance(templates, str) and templates else None


def with_options(
    table: Table,
    size: int | None,
    stop_tokens: Tokens | None,
    special_tokens: SpecialTokens | None,
) -> Table:
    """A table of exactly `size` tokens, in which special and stop tokens have no bytes."""
    size = _checked_size(table, size)
    tokens = [*table.tokens[:size], *[None] * (size - len(table.tokens))]
    special = {name: token for name, token in table.special_tokens.items() if token < size}

    def find(token: object, option: str) -> int:
        if not isinstance(token, str):
            return _checked_id(token, size, option)
        if token in special:
            return special[token]
        try:
            return tokens.index(token.encode())
        except ValueError:
            raise UsageError(
                f"{option}: this vocabulary has no token {token!r}; check its name, or give its id"
            ) from None

    more: list[int] = []
    if isinstance(special_tokens, Mapping):
        for name, token in special_tokens.items():
            if not isinstance(name, str):
                raise UsageError(f"special_tokens maps names to ids, but has the key {name!r}")
            special[name] = _checked_id(token, size, "special_tokens")
    elif special_tokens is not None:
        more = [find(token, "special_tokens") for token in _as_list(special_tokens)]

    if stop_tokens is None:
        stops = [token for token in table.stop_tokens if token < size]
    else:
        stops = [find(token, "stop_tokens") for token in _as_list(stop_tokens)]

    named = set(special.values())
    for token in (*more, *stops):
        if token not in named and (text := tokens[token]):
            special.setdefault(text.decode(errors="replace"), token)
    for token in (*named, *more, *stops):
        tokens[token] = None
    return replace(
        table, tokens=tokens, special_tokens=special, stop_tokens=list(dict.fromkeys(stops))
    )


def _as_list(tokens: Tokens) -> list[object]:
    if isinstance(tokens, str | bytes):
        return [tokens]
    try:
        return list(tokens)  # type: ignore[arg-type]
    except TypeError:
        return [tokens]


def _as_integer(value: object) -> int | None:
    try:
        return None if isinstance(value, bool) else operator.index(value)  # type: ignore[arg-type]
    except TypeError:
        return None


def _checked_id(token: object, size: int, option: str) -> int:
    number = _as_integer(token)
    if number is None or not 0 <= number < size:
        raise UsageError(f"{option}: {token!r} is not a token id from 0 to {size - 1}")
    return number


def _checked_size(table: Table, size: object) -> int:
    if size is None:
        size = len(table.tokens)
    number = _as_integer(size)
    if number is None or not 0 < number <= MAX_SIZE:
        raise UsageError(f"size must be an integer from 1 to {MAX_SIZE:,}, not {size!r}")
    if any(table.tokens[number : table.first_added]):
        raise UsageError(
            f"size={number} would cut off some of the tokenizer's {len(table.tokens):,} tokens; "
            "give the width of the model's logits, and check that the tokenizer is the model's own"
        )
    return number
