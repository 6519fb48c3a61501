"""Sequences that advance together with the network's own cache, as its `generate` would run them.

Rows are padded on the left, so that every row's next token is in the last column. A model that
returns no cache is simply given each whole sequence again.
"""

from __future__ import annotations

import copy
import inspect
from collections.abc import Sequence
from typing import Any, NamedTuple

import torch
import transformers
from transformers.modeling_outputs import BaseModelOutput

from ..base import Media, Tokens
from .network import Network

_RECURRENT_STATES = ("conv_states", "conv_cache", "recurrent_states")
_PREPARES = inspect.signature(transformers.GenerationMixin.prepare_inputs_for_generation).parameters


class Line(NamedTuple):
    """A sequence as the decoder sees it."""

    context: Tokens | Media | None
    """An encoder's input, or the images."""
    tokens: Tokens

    def leads_to(self, other: Line) -> bool:
        return self.context == other.context and self.tokens == other.tokens[: len(self.tokens)]


class PaddedBatch:
    """Made by running its lines."""

    def __init__(self, network: Network, lines: Sequence[Line]) -> None:
        self.lines = list(lines)
        self._network = network
        self._cache: Any = None
        self._cached_width = 0
        self._source: tuple[torch.Tensor, torch.Tensor] | None = None
        if network.is_encoder_decoder:
            sources: Any = [line.context for line in lines]
            ids, mask = self._padded(sources, left=False)
            self._source = network.module.get_encoder()(input_ids=ids, attention_mask=mask)[0], mask
        self._ids, self._mask = self._padded([line.tokens for line in lines], left=True)
        self.logits = self._forward(kept=1)[:, -1].clone()
        """For each line's next token."""

    @property
    def takes_rows(self) -> bool:
        """Whether `select` may repeat a row. Families with no cache do not all heed padding."""
        return self._network.cache_name is not None

    @property
    def is_recurrent(self) -> bool:
        holders = (self._cache, *getattr(self._cache, "layers", ()))
        return any(hasattr(holder, name) for holder in holders for name in _RECURRENT_STATES)

    @property
    def nbytes(self) -> int:
        return _tensor_bytes({**vars(self), "_network": None, "lines": None}, set())

    def copy(self) -> PaddedBatch:
        twin = copy.copy(self)
        twin._cache = copy.deepcopy(self._cache)
        return twin

    def select(self, rows: Sequence[int]) -> None:
        """Keeps these rows, in this order and with repeats."""
        if list(rows) == list(range(len(self.lines))):
            return
        self.lines = [self.lines[row] for row in rows]
        index = torch.tensor(rows, device=self._ids.device)
        self._ids, self._mask = self._ids[index], self._mask[index]
        if self._source is not None:
            encoded, mask = self._source
            self._source = encoded[index.to(encoded.device)], mask[index]
        if hasattr(self._cache, "reorder_cache"):
            self._cache.reorder_cache(index)
        else:
            self._cache, self._cached_width = None, 0

    def advance(self, tokens: Sequence[Tokens]) -> None:
        """Appends as many tokens to each line."""
        self.logits = self._extend(self._network.tensor(tokens), kept=1)[:, -1].clone()
        pairs = zip(self.lines, tokens, strict=True)
        self.lines = [Line(line.context, line.tokens + more) for line, more in pairs]

    def look_ahead(self, row: int, continuations: Sequence[Tokens]) -> list[torch.Tensor]:
        """For each continuation of a line, the logits after each of its tokens."""
        twin = self.copy()
        twin.select([row] * len(continuations))
        # Padding on the right is never attended to by what stands before it.
        ids = self._padded(continuations, left=False)[0]
        logits = twin._extend(ids, kept=ids.shape[1])
        return [each[: len(tokens)] for each, tokens in zip(logits, continuations, strict=True)]

    def _extend(self, ids: torch.Tensor, kept: int) -> torch.Tensor:
        """Appends `ids`, and gives the logits after each of the last `kept` columns."""
        logits: list[torch.Tensor] = []
        # Some recurrent layers forget their state when given several tokens at once.
        for columns in ids.split(1 if self.is_recurrent else ids.shape[1], dim=1):  # type: ignore[no-untyped-call]
            self._ids = torch.cat([self._ids, columns], dim=1)
            self._mask = torch.cat([self._mask, torch.ones_like(columns)], dim=1)
            count = min(kept, columns.shape[1])
            logits = [*logits[-kept:], self._forward(count)[:, -count:]]
        return torch.cat(logits, dim=1)[:, -kept:]

    def _forward(self, kept: int) -> torch.Tensor:
        module = self._network.module
        inputs = module.prepare_inputs_for_generation(self._ids, **self._context(kept))
        outputs = module(**inputs, return_dict=True)
        self._cache = outputs.get(self._network.cache_name)
        self._cached_width = 0 if self._cache is None else self._ids.shape[1]
        logits: torch.Tensor = outputs.logits
        return logits

    def _context(self, kept: int) -> dict[str, Any]:
        """What `generate` would hand to the model's own `prepare_inputs_for_generation`."""
        network, width = self._network, self._ids.shape[1]
        context: dict[str, Any] = {"attention_mask": self._mask}
        if network.cache_name is not None:
            context |= {network.cache_name: self._cache, "use_cache": True}
        if "logits_to_keep" in network.arguments:
            context["logits_to_keep"] = kept
        ways_to_say_what_is_new = {
            "next_sequence_length": width - self._cached_width,
            "is_first_iteration": not self._cached_width,
            "cache_position": torch.arange(self._cached_width, width, device=self._ids.device),
        }
        context |= {
            name: value for name, value in ways_to_say_what_is_new.items() if name in _PREPARES
        }
        if self._source is not None:
            encoded: Any = self._source[0]
            context["encoder_outputs"] = BaseModelOutput(last_hidden_state=encoded)
            context["attention_mask"] = self._source[1]
        elif "position_ids" in network.arguments and "next_sequence_length" in _PREPARES:
            # Older versions work the positions out from the mask.
            context["position_ids"] = (self._mask.cumsum(1) - 1).clamp(min=0)
        return context

    def _padded(self, rows: Sequence[Tokens], *, left: bool) -> tuple[torch.Tensor, torch.Tensor]:
        """Ids and their attention mask. Any id will do as padding, since it is masked."""
        width = max(map(len, rows))
        table = []
        for row in rows:
            cells, padding = [(token, 1) for token in row], [(0, 0)] * (width - len(row))
            table.append(padding + cells if left else cells + padding)
        ids, mask = self._network.tensor(table).unbind(2)
        return ids.contiguous(), mask.contiguous()


class ImageBatch(PaddedBatch):
    """One line with images. Each family lays out their inputs in its own way, so it stays alone."""

    def __init__(self, network: Network, media: Media, prompt: Tokens) -> None:
        module = network.module
        self._inputs = dict(
            transformers.BatchFeature(dict(media.inputs)).to(module.device, module.dtype)
        )
        ids = network.tensor([prompt])
        self._inputs["attention_mask"] = torch.ones_like(ids)
        if "position_ids" in network.arguments and "next_sequence_length" in _PREPARES:
            # Some families count an image's positions in two dimensions.
            positions = module._prepare_position_ids_for_generation(ids, dict(self._inputs))
            self._inputs["position_ids"] = positions
        super().__init__(network, [Line(media, prompt)])

    @property
    def takes_rows(self) -> bool:
        return False

    def _context(self, kept: int) -> dict[str, Any]:
        lengthen = self._network.module._update_model_kwargs_for_generation
        for _ in range(self._ids.shape[1] - self._inputs["attention_mask"].shape[1]):
            self._inputs = lengthen(BaseModelOutput(), dict(self._inputs))
        return super()._context(kept) | self._inputs


def _tensor_bytes(value: Any, seen: set[int]) -> int:
    """Of every tensor that can be reached, since each family's cache has a shape of its own."""
    if id(value) in seen or isinstance(value, type):
        return 0
    seen.add(id(value))
    if isinstance(value, torch.Tensor):
        return value.nbytes
    if not isinstance(value, list | tuple):
        value = (value if isinstance(value, dict) else getattr(value, "__dict__", {})).values()
    return sum(_tensor_bytes(part, seen) for part in value)
