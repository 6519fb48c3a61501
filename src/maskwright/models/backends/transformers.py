"""Runs a transformers model for `Model`, a pass at a time, as its own `generate` would.

Rows are padded on the left, so that every row's next token is in the last column. A model that
returns no cache is simply given each whole sequence again.
"""

from __future__ import annotations

import copy
import inspect
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import torch
import transformers
from transformers.modeling_outputs import BaseModelOutput

from ...errors import UsageError
from ...vocabulary import Vocabulary
from .base import Backend, Logits, Session
from .tokenizer import TokenizerBackend

# The argument that takes the cache, in the versions and families that we support.
_CACHE_NAMES = ("cache", "past_key_values", "cache_params")
_CONTEXT_SIZE_NAMES = ("max_position_embeddings", "max_seq_len")
_RECURRENT_STATES = ("conv_states", "conv_cache", "recurrent_states")
_PREPARES = inspect.signature(transformers.GenerationMixin.prepare_inputs_for_generation).parameters
# Rows times tokens in one pass of `look_ahead`, which bounds its memory.
_LOOK_AHEAD_TOKENS = 128
_LOOK_AHEAD_ROWS = 16


def load(name: str, *, device: Any = None, **options: Any) -> Backend:
    hub_names = ("revision", "cache_dir", "token", "local_files_only", "trust_remote_code")
    hub = {key: options[key] for key in (*hub_names, "subfolder", "gguf_file") if key in options}
    if device is None and "device_map" not in options:
        device = _best_device()
    with _loading(name):
        if device is not None and torch.device(device).type == "cpu":
            # Half precision is slow on most processors.
            options.setdefault("dtype", torch.float32)
        config = transformers.AutoConfig.from_pretrained(name, **hub)
        family: Any = transformers.AutoModelForCausalLM
        if config.is_encoder_decoder:
            family = transformers.AutoModelForSeq2SeqLM
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **hub)
        network = family.from_pretrained(name, **{"dtype": "auto", **options})
        if device is not None:
            network.to(device)
    return TransformersBackend(network, tokenizer)


def wrap(model: Any, tokenizer: Any) -> Backend:
    if getattr(model, "generation_config", None) is None:
        raise UsageError(
            f"a {type(model).__name__} does not generate text; "
            "load it with AutoModelForCausalLM or AutoModelForSeq2SeqLM"
        )
    if not isinstance(tokenizer, transformers.PreTrainedTokenizerBase):
        raise UsageError(
            f"a transformers model needs its tokenizer, not {type(tokenizer).__name__}; "
            "call wrap(model, tokenizer)"
        )
    return TransformersBackend(model, tokenizer)


def load_tokenizer(name: str) -> Any:
    with _loading(name):
        return transformers.AutoTokenizer.from_pretrained(name, clean_up_tokenization_spaces=False)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    # Each reader of weights and settings has errors of its own, with no common base.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UsageError(f"cannot load the model {name!r}: {cause}") from error


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


class TransformersBackend(TokenizerBackend):
    def __init__(self, network: Any, tokenizer: Any) -> None:
        self.network = network
        self._tokenizer = tokenizer
        config = network.config.get_text_config(decoder=True)
        self.continues_prompt = not network.config.is_encoder_decoder
        self.has_chat_template = bool(getattr(tokenizer, "chat_template", None))
        sizes = (getattr(config, name, None) for name in _CONTEXT_SIZE_NAMES)
        self.context_size = next(filter(None, sizes), None)
        stops = network.generation_config.eos_token_id
        stops = [*(stops if isinstance(stops, list | tuple) else [stops]), tokenizer.eos_token_id]
        # A configuration's default may name an id that the model has no logit for.
        stops = [token for token in stops if token is not None and 0 <= token < config.vocab_size]
        # Our text comes from the tokens' bytes, so the decoder's tidying of spaces never applies.
        untidy = copy.copy(tokenizer)
        untidy.clean_up_tokenization_spaces = False
        self.vocabulary = Vocabulary.from_transformers(
            untidy, size=config.vocab_size, stop_tokens=stops
        )
        # PEFT and torch.compile put a `forward` of their own in front.
        inner = network.get_base_model() if hasattr(network, "get_base_model") else network
        inner = getattr(inner, "_orig_mod", inner)
        self.arguments = frozenset(inspect.signature(inner.forward).parameters)
        self.cache_name = next((name for name in _CACHE_NAMES if name in self.arguments), None)
        # The few families with no such cache do not all heed the mask over padding.
        self.batches = self.cache_name is not None

    def start(self, prompts: Sequence[Sequence[int]]) -> Session:
        return _TransformersSession(self, prompts)

    def decoder_start(self) -> list[int]:
        """What an encoder-decoder's answer begins with."""
        settings = self.network.generation_config
        first = settings.decoder_start_token_id
        tokens = [settings.bos_token_id if first is None else first, settings.forced_bos_token_id]
        return [token for token in tokens if token is not None]


class _TransformersSession(Session):
    def __init__(self, backend: TransformersBackend, prompts: Sequence[Sequence[int]]) -> None:
        self._backend = backend
        self._network = backend.network
        self._cache: Any = None
        self._cached_width = 0
        self._source: tuple[torch.Tensor, torch.Tensor] | None = None
        self._encoded: torch.Tensor | None = None
        if not backend.continues_prompt:
            self._source = self._padded(prompts, left=False)
            prompts = [backend.decoder_start()] * len(prompts)
        self._ids, self._mask = self._padded(prompts, left=True)

    @torch.inference_mode()
    def feed(self, tokens: Sequence[Sequence[int]]) -> Logits:
        return self._extend(self._padded(tokens, left=False)[0], kept=1)[:, 0]

    def look_ahead(self, continuations: Sequence[Sequence[int]]) -> Iterator[Logits]:
        longest = max(map(len, continuations))
        rows = max(1, min(_LOOK_AHEAD_ROWS, _LOOK_AHEAD_TOKENS // longest))
        for start in range(0, len(continuations), rows):
            group = continuations[start : start + rows]
            with torch.inference_mode():
                twin = copy.copy(self)
                twin._cache = copy.deepcopy(self._cache)
                twin.select([0] * len(group))
                # Padding on the right is never attended to by what stands before it.
                ids = self._padded(group, left=False)[0]
                logits = twin._extend(ids, kept=ids.shape[1])
            yield from (row[: len(tokens)] for row, tokens in zip(logits, group, strict=True))

    @torch.inference_mode()
    def select(self, rows: Sequence[int]) -> None:
        index = torch.tensor(rows, device=self._ids.device)
        self._ids, self._mask = self._ids[index], self._mask[index]
        if self._source is not None:
            self._source = self._source[0][index], self._source[1][index]
        if self._encoded is not None:
            self._encoded = self._encoded[index.to(self._encoded.device)]
        if hasattr(self._cache, "reorder_cache"):
            self._cache.reorder_cache(index)
        else:
            self._cache, self._cached_width = None, 0

    def _extend(self, ids: torch.Tensor, kept: int) -> Logits:
        """Appends `ids`, and gives the logits after each of the last `kept` columns."""
        if _is_recurrent(self._cache):
            # Some of these layers forget their state when given several tokens at once.
            logits = torch.cat([self._forward(column[:, None], 1) for column in ids.T], dim=1)
        else:
            logits = self._forward(ids, kept)
        logits = logits[:, -kept:, : self._backend.vocabulary.size]
        return logits.to("cpu", torch.float32).contiguous().numpy()

    def _forward(self, ids: torch.Tensor, kept: int) -> torch.Tensor:
        self._ids = torch.cat([self._ids, ids], dim=1)
        self._mask = torch.cat([self._mask, torch.ones_like(ids)], dim=1)
        inputs = self._network.prepare_inputs_for_generation(self._ids, **self._context(kept))
        outputs = self._network(**inputs, return_dict=True)
        self._cache = outputs.get(self._backend.cache_name)
        self._cached_width = 0 if self._cache is None else self._ids.shape[1]
        logits: torch.Tensor = outputs.logits
        return logits

    def _context(self, kept: int) -> dict[str, Any]:
        """What `generate` would hand to the model's own `prepare_inputs_for_generation`."""
        backend, width = self._backend, self._ids.shape[1]
        context: dict[str, Any] = {"attention_mask": self._mask}
        if backend.cache_name is not None:
            context |= {backend.cache_name: self._cache, "use_cache": True}
        if "logits_to_keep" in backend.arguments:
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
            ids, context["attention_mask"] = self._source
            if self._encoded is None:
                encoder = self._network.get_encoder()
                self._encoded = encoder(input_ids=ids, attention_mask=context["attention_mask"])[0]
            encoded: Any = self._encoded
            context["encoder_outputs"] = BaseModelOutput(last_hidden_state=encoded)
        elif "position_ids" in backend.arguments and "next_sequence_length" in _PREPARES:
            # Older versions work the positions out from the mask.
            context["position_ids"] = (self._mask.cumsum(1) - 1).clamp(min=0)
        return context

    def _padded(
        self, rows: Sequence[Sequence[int]], *, left: bool
    ) -> tuple[torch.Tensor, torch.Tensor]:
        """Ids and their attention mask. Any id will do as padding, since it is masked."""
        width = max(map(len, rows))
        table = []
        for row in rows:
            cells, padding = [(token, 1) for token in row], [(0, 0)] * (width - len(row))
            table.append(padding + cells if left else cells + padding)
        pairs = torch.tensor(table, dtype=torch.long, device=self._network.device)
        ids, mask = pairs.view(len(rows), width, 2).unbind(2)
        return ids.contiguous(), mask.contiguous()


def _is_recurrent(cache: Any) -> bool:
    holders = (cache, *getattr(cache, "layers", ()))
    return any(hasattr(holder, name) for holder in holders for name in _RECURRENT_STATES)
