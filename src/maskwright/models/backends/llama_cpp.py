"""Runs a `llama_cpp.Llama` for `Model`.

A `Llama` has one sequence in its cache, and each read evaluates what follows its common beginning
with that. So reads may be interleaved, and the owner's own calls may come between them. A long
sequence that has to make way is saved as llama.cpp's own state, for prompts that begin like it.
"""

from __future__ import annotations

import ctypes
import inspect
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Any
from weakref import WeakKeyDictionary

import llama_cpp
import numpy as np
from jinja2 import Template
from numpy.typing import NDArray

from ...errors import UsageError
from ...templates.environment import compile_template
from ...vocabulary import Vocabulary
from ...vocabulary.gguf import chat_templates
from .base import Backend, Message, Read, Session, Tokens, common_length
from .logits import Logits
from .snapshots import WORTH_A_SNAPSHOT, Snapshots

# llama-cpp-python's own are a context of 512 tokens, no GPU, and pages of logs.
_DEFAULTS = {"n_ctx": 4096, "n_gpu_layers": -1, "verbose": False}

_compiled = lru_cache(maxsize=16)(compile_template)
_vocabularies: WeakKeyDictionary[Any, Vocabulary] = WeakKeyDictionary()
# Two `Model`s may wrap one `Llama`.
_locks: WeakKeyDictionary[Any, threading.Lock] = WeakKeyDictionary()


@dataclass(frozen=True, eq=False)
class _State:
    tokens: Tokens
    data: ctypes.Array[ctypes.c_uint8]


def load(name: str, cache_bytes: int, **options: Any) -> Backend:
    # `Llama` takes any keyword and ignores those that it does not know.
    if unknown := options.keys() - inspect.signature(llama_cpp.Llama).parameters.keys():
        raise UsageError(f"llama_cpp.Llama has no option {', '.join(sorted(unknown))}")
    try:
        llama = llama_cpp.Llama(name, **{**_DEFAULTS, **options})
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"cannot load the model {name!r}: {error}") from error
    return LlamaBackend(llama, cache_bytes)


def wrap(model: Any, tokenizer: Any, cache_bytes: int) -> Backend:
    if tokenizer is not None:
        raise UsageError("a Llama has its own tokenizer; call wrap(llama)")
    return LlamaBackend(model, cache_bytes)


def vocabulary_of(llama: Any) -> Vocabulary:
    if not isinstance(llama, llama_cpp.Llama):
        raise UsageError(f"expected a llama_cpp.Llama, not a {type(llama).__name__}")
    if llama not in _vocabularies:
        _vocabularies[llama] = Vocabulary.from_llama_cpp(llama)
    return _vocabularies[llama]


class LlamaBackend(Backend):
    def __init__(self, llama: Any, cache_bytes: int) -> None:
        self.vocabulary = vocabulary_of(llama)
        if llama.model_params.vocab_only or llama.context_params.embeddings:
            raise UsageError("this Llama cannot generate; load it without vocab_only or embedding")
        self._templates = chat_templates(llama.metadata)
        self.has_chat_template = bool(self._templates)
        # llama.cpp may round its context up, but the list of tokens is as long as was asked.
        self.context_size = min(llama.n_ctx(), len(llama.input_ids))
        self._llama = llama
        self._lock = _locks.setdefault(llama, threading.Lock())
        self._saved: Snapshots[_State] = Snapshots(cache_bytes)

    def render_chat(self, messages: Sequence[Message], options: Mapping[str, Any]) -> str:
        if options.get("continue_final_message"):
            raise UsageError("continue_final_message is not available with llama.cpp")
        ends = {"bos_token": self._llama.token_bos(), "eos_token": self._llama.token_eos()}
        names = {
            name: self.vocabulary._text([token] if token >= 0 else [], False).decode()
            for name, token in ends.items()
        }
        variables = {"add_generation_prompt": True, **names, **options, "messages": messages}
        try:
            return self._template(options).render(variables)
        except Exception as error:  # A template is a program, and may raise anything.
            raise UsageError(f"the model's chat template refused the prompt: {error}") from error

    def _template(self, options: Mapping[str, Any]) -> Template:
        """Chosen as transformers does. llama-cpp-python's own renderer drops variables such as
        `enable_thinking`."""
        templates = self._templates
        usual = "tool_use" if options.get("tools") and "tool_use" in templates else "default"
        name = options.get("chat_template") or usual
        if name not in templates and "{" not in name:
            raise UsageError(f"it has no template {name!r}, but {', '.join(sorted(templates))}")
        return _compiled(templates.get(name, name))

    def encode(self, text: str, *, templated: bool) -> list[int]:
        tokens = self._llama.tokenize(text.encode(), add_bos=not templated, special=True)
        first = self._llama.token_bos()
        return list(tokens) or [first if first >= 0 else self.vocabulary.stop_tokens[0]]

    def read(self, reads: Sequence[Read], held: Sequence[Session]) -> list[Logits]:
        found = []
        with self._lock:
            for read in reads:
                tokens = read.tokens
                ends = range(len(tokens) - read.rows + 1, len(tokens) + 1)
                found.append(Logits(np.stack([self._logits_after(tokens[:end]) for end in ends])))
        return found

    def clear_cache(self) -> None:
        with self._lock:
            self._saved.clear()
            self._llama.reset()

    def _logits_after(self, tokens: Tokens) -> NDArray[np.float32]:
        llama = self._llama
        # The last token is always evaluated, since logits are not cached.
        kept = self._recall(tokens[:-1])
        # A recurrent model cannot forget only the end of a sequence.
        if not llama_cpp.llama_memory_seq_rm(llama_cpp.llama_get_memory(llama.ctx), 0, kept, -1):
            kept = 0
        llama.n_tokens = kept
        llama.eval(tokens[kept:])
        logits = llama_cpp.llama_get_logits_ith(llama.ctx, -1)
        return np.array(np.ctypeslib.as_array(logits, (self.vocabulary.size,)), np.float32)

    def _recall(self, tokens: Tokens) -> int:
        """Puts the most useful state into the `Llama`, and gives how many of `tokens` it holds."""
        llama = self._llama
        cached = tuple(llama.input_ids[: llama.n_tokens].tolist())
        kept = common_length(cached, tokens)
        if len(tokens) - kept < WORTH_A_SNAPSHOT:
            return kept
        best = max(self._saved, key=lambda state: common_length(state.tokens, tokens), default=None)
        known = 0 if best is None else common_length(best.tokens, tokens)
        if len(cached) - kept >= max(kept, WORTH_A_SNAPSHOT):
            self._save(cached)
        if best is None or known < kept + WORTH_A_SNAPSHOT:
            return kept
        self._saved.use(best)
        llama.n_tokens = 0
        if not llama_cpp.llama_state_seq_set_data(llama.ctx, best.data, len(best.data), 0):
            return 0
        llama.input_ids[: len(best.tokens)] = best.tokens
        return known

    def _save(self, tokens: Tokens) -> None:
        size = llama_cpp.llama_state_seq_get_size(self._llama.ctx, 0)
        if size <= self._saved.most_bytes:
            data = (ctypes.c_uint8 * size)()
            if llama_cpp.llama_state_seq_get_data(self._llama.ctx, data, size, 0):
                self._saved.add(_State(tokens, data), size)
