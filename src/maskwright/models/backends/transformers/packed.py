"""Runs a network of plain attention over a tree of tokens.

Whatever the reads need and the tree lacks goes through the network as one row, each token with its
own position. So a prompt's hundreds of tokens, another row's single one and the branches of a set
of labels share a pass, with no padding, and a token that several sequences share is computed once.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import numpy as np
import torch

from ..base import MOST_LOGITS, Read, Session, Tokens
from ..logits import Logits
from .network import Network
from .token_tree import TokenTree
from .tree_attention import Pass, Pool, Run, Switch

# These bound the memory of a pass, and what is spent on hiding a run's later tokens.
_TOKENS_IN_A_PASS = 1024
_TOKENS_IN_A_RUN = 128
_PLAIN_LAYERS = {"full_attention", "sliding_attention"}


class PackedEngine:
    def __init__(self, network: Network, cache_bytes: int) -> None:
        self._network = network
        self._cache_bytes = cache_bytes
        self._switch = Switch(network.module)
        self._met_window = False
        self.clear()

    def clear(self) -> None:
        self._tree, self._pool = TokenTree(), Pool()

    def read(self, reads: Sequence[Read], held: Sequence[Session]) -> list[Logits | None]:
        self._trim([read.tokens for read in reads] + [session.tokens for session in held])
        taken, rows = {}, 0
        for place, read in enumerate(reads):
            if not read.ahead or rows < MOST_LOGITS:
                taken[place] = read.tokens, read.rows
                rows += read.rows
        found = dict(zip(taken, self._compute(list(taken.values())), strict=True))
        return [
            self._network.logits(found[place]) if place in found else None
            for place in range(len(reads))
        ]

    def end_row(self) -> None:
        self._tree.end_row()

    def rest(self) -> None:
        self._trim([])
        self._tree.keep_for_later_calls()
        if self._pool.nbytes > self._cache_bytes:
            # Leave room to grow, or every later call would copy the pool twice.
            self._trim([], share=0.75)
            self._pool.keep(self._tree.compact())

    def fits_network(self) -> bool:
        """Whether attention is all that mixes this network's tokens, and positions are ours to set.

        No setting says so in full, so a small tree is also held against plain passes.
        """
        network, config = self._network, self._network.text_config
        layers = set(getattr(config, "layer_types", None) or ())
        rope = getattr(config, "rope_parameters", None) or getattr(config, "rope_scaling", None)
        if (
            network.is_encoder_decoder
            or network.is_compiled
            or config._attn_implementation != "sdpa"
            or not getattr(network.module, "_supports_attention_backend", False)
            or not layers <= _PLAIN_LAYERS
            or getattr(config, "attention_chunk_size", None)
            # This kind of position depends on the length of the whole sequence.
            or "longrope" in str(rope)
        ):
            return False
        has_window = bool(getattr(config, "sliding_window", None)) and layers != {"full_attention"}
        try:
            return self._agrees_with_plain_passes() and self._met_window == has_window
        except Exception:  # A network that does not fit may fail in any way.
            return False
        finally:
            self.clear()

    @torch.inference_mode()
    def _agrees_with_plain_passes(self) -> bool:
        first = self._network.text_config.vocab_size // 2
        a, b, c, d, e = range(first, first + 5)
        self._compute([((a, b), 1)])
        _, found = self._compute([((a, b, c, d), 1), ((a, b, e), 1)])
        ids = self._network.tensor([[a, b, e]])
        expected = self._network.module(input_ids=ids, use_cache=False).logits[0, -1].float()
        tolerance = max(1e-3, 16 * torch.finfo(self._network.module.dtype).eps)
        return bool((found[0] - expected).norm() <= tolerance * expected.norm())

    def _trim(self, in_use: Sequence[Tokens], share: float = 1.0) -> None:
        self._tree.trim(int(share * self._cache_bytes) // max(1, self._pool.slot_bytes), in_use)

    @torch.inference_mode()
    def _compute(self, wanted: Sequence[tuple[Tokens, int]]) -> list[torch.Tensor]:
        """For each sequence and count, the logits after each of that many last tokens."""
        runs: list[tuple[Run, Tokens]] = []
        outputs: dict[int, list[int]] = {}
        claimed: set[int] = set()
        # In this order neighbours share the most, and a token follows those that it sees.
        for place in sorted(range(len(wanted)), key=wanted.__getitem__):
            tokens, count = wanted[place]
            path, known = self._tree.add(tokens)
            outputs[place] = path[-count:].tolist()
            # Logits are not cached, so a known token that has to give some is run again.
            start = min(known, len(tokens) - count)
            while start < len(tokens) and int(path[start]) in claimed:
                start += 1
            claimed.update(path[start:].tolist())
            for first in range(start, len(tokens), _TOKENS_IN_A_RUN):
                runs.append((Run(path[: first + _TOKENS_IN_A_RUN], first), tokens))
        needed = {slot for slots in outputs.values() for slot in slots}
        rows: dict[int, torch.Tensor] = {}
        for some in _passes(runs):
            rows.update(self._forward(some, needed))
        return [torch.stack([rows[slot] for slot in outputs[i]]) for i in range(len(wanted))]

    def _forward(
        self, runs: Sequence[tuple[Run, Tokens]], needed: set[int]
    ) -> Iterator[tuple[int, torch.Tensor]]:
        """The logits of those slots in the runs that are needed."""
        network = self._network
        ids = [token for run, tokens in runs for token in tokens[run.start : len(run.path)]]
        positions = np.concatenate([np.arange(run.start, len(run.path)) for run, _ in runs])
        slots = [slot for run, _ in runs for slot in run.path[run.start :].tolist()]
        places = [place for place, slot in enumerate(slots) if slot in needed]
        kept = network.tensor(places or [0])
        inputs = {
            "input_ids": network.tensor([ids]),
            "position_ids": network.tensor(positions[None]),
            # A mask of four dimensions is passed through untouched, and this one is never read.
            "attention_mask": kept.new_ones((), dtype=torch.bool).expand(1, 1, len(ids), len(ids)),
        }
        if keeps := "logits_to_keep" in network.arguments:
            inputs["logits_to_keep"] = kept
        attention = Pass([run for run, _ in runs], self._pool, self._tree.extent, kept.device)
        with self._switch.to(attention):
            logits = network.module(**inputs, use_cache=False, return_dict=True).logits[0]
        self._met_window = attention.has_window
        rows = logits if keeps else logits[kept]
        return zip((slots[place] for place in places), rows, strict=False)


def _passes(runs: Sequence[tuple[Run, Tokens]]) -> Iterator[Sequence[tuple[Run, Tokens]]]:
    first = tokens = 0
    for place, (run, _) in enumerate(runs):
        if tokens + run.length > _TOKENS_IN_A_PASS:
            yield runs[first:place]
            first, tokens = place, 0
        tokens += run.length
    yield runs[first:]
