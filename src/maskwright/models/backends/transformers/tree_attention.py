"""Attention for tokens of many sequences that go through the network as one row, with no padding.

transformers lets a function stand in for every layer's attention. This one writes the new keys and
values to their slots in the layer's pool, and lets each token see the slots of its own path.
Neighbouring sequences share most of their paths, so they are attended in groups, over the union of
their slots and under a mask.
"""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple
from weakref import WeakValueDictionary

import numpy as np
import torch
import transformers
from transformers.integrations.sdpa_attention import sdpa_attention_forward
from transformers.masking_utils import sdpa_mask

from .token_tree import Slots

_NAME = "maskwright_sdpa"
# Features of attention that torch's kernel does not have.
_FOREIGN = ("softcap", "s_aux", "position_bias", "head_mask")
# Costs, in units of one token attending to one slot: fetching a slot, and starting a group.
_FETCH_COST = 4
_GROUP_COST_ON_CPU = 2_000
_GROUP_COST_ON_GPU = 1_000_000

_current: ContextVar[Pass | None] = ContextVar("pass", default=None)
_locks: WeakValueDictionary[int, threading.Lock] = WeakValueDictionary()


class Run(NamedTuple):
    """Consecutive tokens of one sequence to compute: those of `path` from `start` on."""

    path: Slots
    start: int

    @property
    def length(self) -> int:
        return len(self.path) - self.start


class Pool:
    """Keys and values of each layer, as [heads, slots, width], on the layer's own device."""

    def __init__(self) -> None:
        self._tensors: list[torch.Tensor] = []

    @property
    def slot_bytes(self) -> int:
        return sum(tensor[:, :1].nbytes for tensor in self._tensors)

    @property
    def nbytes(self) -> int:
        return sum(tensor.nbytes for tensor in self._tensors)

    def write(self, number: int, slots: torch.Tensor, states: torch.Tensor, extent: int) -> Any:
        """Stores `states` in the tensor with this number, made at least `extent` slots long."""
        heads, _, width = states.shape
        if number == len(self._tensors):
            self._tensors.append(states.new_empty(heads, extent, width))
        tensor = self._tensors[number]
        if tensor.shape[1] < extent:
            grown = tensor.new_empty(heads, extent + extent // 4, width)
            grown[:, : tensor.shape[1]] = tensor
            tensor = self._tensors[number] = grown
        return tensor.index_copy_(1, slots, states.to(tensor.dtype))

    def keep(self, slots: Slots) -> None:
        """Keeps only these slots, numbered anew from 0."""
        for number, tensor in enumerate(self._tensors):
            self._tensors[number] = tensor[:, torch.as_tensor(slots, device=tensor.device)]
        if not len(slots):
            self._tensors.clear()


class _Group:
    """Neighbouring runs, and all the slots that they see."""

    def __init__(self, first: int) -> None:
        self.first = first
        """The place of the group's first token in the pass."""
        self.tokens = self.width = 0
        self._runs: list[tuple[Run, Slots]] = []
        self._slots: list[Slots] = []
        self._tensors: dict[object, tuple[torch.Tensor, torch.Tensor]] = {}

    def shared_with(self, run: Run) -> int:
        if not self._runs:
            return 0
        last = self._runs[-1][0].path
        most = min(len(last), len(run.path))
        return int(np.count_nonzero(last[:most] == run.path[:most]))

    def add(self, run: Run) -> None:
        shared = self.shared_with(run)
        columns = np.arange(len(run.path)) + (self.width - shared)
        if shared:
            columns[:shared] = self._runs[-1][1][:shared]
        self._runs.append((run, columns))
        self._slots.append(run.path[shared:])
        self.tokens += run.length
        self.width += len(run.path) - shared

    def tensors(self, query: torch.Tensor, repeats: int, window: int | None) -> Any:
        """The slots and the mask, which most layers have in common."""
        key = query.device, query.dtype, repeats, window
        if key not in self._tensors:
            visible = self._visible(window)
            needed = visible.any(0)
            hidden = torch.as_tensor(~visible[:, needed], device=query.device)
            mask = query.new_zeros(hidden.shape).masked_fill_(hidden, -torch.inf)
            slots = torch.as_tensor(np.concatenate(self._slots)[needed], device=query.device)
            self._tensors[key] = slots, mask.repeat(repeats, 1)
        return self._tensors[key]

    def _visible(self, window: int | None) -> Any:
        visible = np.zeros((self.tokens, self.width), np.bool_)
        rows = iter(visible)
        for run, columns in self._runs:
            for end in range(run.start + 1, len(run.path) + 1):
                next(rows)[columns[max(0, end - (window or end)) : end]] = True
        return visible


def _grouped(runs: Sequence[Run], group_cost: int) -> list[_Group]:
    """A group ends once it would spend more on hidden slots than a new one costs to start."""
    groups, wasted = [_Group(0)], 0
    for run in runs:
        group = groups[-1]
        shared = group.shared_with(run)
        wasted += group.tokens * (len(run.path) - shared) + run.length * (group.width - shared)
        if wasted > group_cost + shared * _FETCH_COST:
            groups.append(_Group(group.first + group.tokens))
            wasted = 0
        groups[-1].add(run)
    return groups


class Pass:
    """One forward pass. A run comes after every run that computes a part of its path."""

    def __init__(self, runs: Sequence[Run], pool: Pool, extent: int, device: torch.device) -> None:
        self.has_window = False
        self._pool = pool
        self._extent = extent
        fresh = np.concatenate([run.path[run.start :] for run in runs])
        self._fresh = torch.as_tensor(fresh, device=device)
        on_cpu = device.type == "cpu"
        self._groups = _grouped(runs, _GROUP_COST_ON_CPU if on_cpu else _GROUP_COST_ON_GPU)
        self._written = 0

    def attend(self, query: Any, key: Any, value: Any, settings: dict[str, Any]) -> torch.Tensor:
        if foreign := [name for name in _FOREIGN if settings.get(name) is not None]:
            raise NotImplementedError(f"tree attention has no {foreign[0]}")
        window = settings.get("sliding_window")
        self.has_window |= window is not None
        keys, values = self._write(key), self._write(value)
        heads, repeats = query.shape[1], query.shape[1] // key.shape[1]
        output: torch.Tensor = query.new_empty(1, query.shape[2], heads, value.shape[3])
        for group in self._groups:
            slots, mask = group.tensors(query, repeats, window)
            tokens = slice(group.first, group.first + group.tokens)
            # Heads that share keys are stacked as further tokens, so no key is repeated.
            attended = torch.nn.functional.scaled_dot_product_attention(
                query[:, :, tokens].reshape(1, len(keys), len(mask), -1),
                keys.index_select(1, slots)[None].to(query.dtype),
                values.index_select(1, slots)[None].to(query.dtype),
                attn_mask=mask,
                scale=settings.get("scaling"),
            )
            output[0, tokens] = attended.reshape(heads, group.tokens, -1).transpose(0, 1)
        return output

    def _write(self, states: torch.Tensor) -> Any:
        self._written += 1
        fresh = self._fresh.to(states.device)
        return self._pool.write(self._written - 1, fresh, states[0], self._extent)


class Switch:
    """Puts tree attention into a network for the length of a pass."""

    def __init__(self, module: Any) -> None:
        configs = [vars(part).get("config") for part in module.modules()]
        self._configs = list(
            {
                id(config): config
                for config in configs
                if getattr(config, "_attn_implementation", None) in ("sdpa", _NAME)
            }.values()
        )
        # Two `Model`s may wrap one network.
        self._lock = _locks.setdefault(id(module.config), threading.Lock())

    @contextmanager
    def to(self, attention: Pass) -> Iterator[None]:
        with self._lock:
            # Ctrl-C may have stopped an earlier pass as it was switching back.
            names = (config._attn_implementation for config in self._configs)
            before = ["sdpa" if name == _NAME else name for name in names]
            previous = _current.set(attention)
            try:
                for config in self._configs:
                    config._attn_implementation_internal = _NAME
                yield
            finally:
                for config, name in zip(self._configs, before, strict=True):
                    config._attn_implementation_internal = name
                _current.reset(previous)


def _attention(
    module: Any, query: Any, key: Any, value: Any, attention_mask: Any = None, **settings: Any
) -> tuple[torch.Tensor, None]:
    attention = _current.get()
    if attention is None:
        # The network's owner is calling it from another thread.
        return sdpa_attention_forward(module, query, key, value, attention_mask, **settings)
    return attention.attend(query, key, value, settings), None


transformers.AttentionInterface.register(_NAME, _attention)
transformers.AttentionMaskInterface.register(_NAME, sdpa_mask)
