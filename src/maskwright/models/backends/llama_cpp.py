"""Runs a `llama_cpp.Llama` for `Model`.

A `Llama` has one sequence in its cache. A session keeps only its tokens, and each step evaluates
what follows their common beginning with the cache. So sessions may be interleaved, and the owner's
own calls may come between them.
"""

from __future__ import annotations

import inspect
import json
import threading
from collections.abc import Iterator, Mapping, Sequence
from datetime import datetime
from functools import cached_property
from typing import Any, NoReturn
from weakref import WeakKeyDictionary

import jinja2.sandbox
import llama_cpp
import numpy as np

from ...errors import UsageError
from ...vocabulary import Vocabulary
from .base import Backend, Logits, Message, Session

# llama-cpp-python's own are a context of 512 tokens, no GPU, and pages of logs.
_DEFAULTS = {"n_ctx": 4096, "n_gpu_layers": -1, "verbose": False}

_vocabularies: WeakKeyDictionary[Any, Vocabulary] = WeakKeyDictionary()


def load(name: str, **options: Any) -> Backend:
    # `Llama` takes any keyword and ignores those that it does not know.
    if unknown := options.keys() - inspect.signature(llama_cpp.Llama).parameters.keys():
        raise UsageError(f"llama_cpp.Llama has no option {', '.join(sorted(unknown))}")
    try:
        llama = llama_cpp.Llama(name, **{**_DEFAULTS, **options})
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"cannot load the model {name!r}: {error}") from error
    return LlamaBackend(llama)


def wrap(model: Any, tokenizer: Any) -> Backend:
    if tokenizer is not None:
        raise UsageError("a Llama has its own tokenizer; call wrap(llama)")
    return LlamaBackend(model)


def vocabulary_of(llama: Any) -> Vocabulary:
    if not isinstance(llama, llama_cpp.Llama):
        raise UsageError(f"expected a llama_cpp.Llama, not a {type(llama).__name__}")
    if llama not in _vocabularies:
        _vocabularies[llama] = Vocabulary.from_llama_cpp(llama)
    return _vocabularies[llama]


class LlamaBackend(Backend):
    def __init__(self, llama: Any) -> None:
        self.vocabulary = vocabulary_of(llama)
        if llama.model_params.vocab_only or llama.context_params.embeddings:
            raise UsageError("this Llama cannot generate; load it without vocab_only or embedding")
        self.has_chat_template = "tokenizer.chat_template" in llama.metadata
        # llama.cpp may round its context up, but the list of tokens is as long as was asked.
        self.context_size = min(llama.n_ctx(), len(llama.input_ids))
        self._llama = llama
        self._lock = threading.Lock()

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
            return self._template.render(variables)
        except Exception as error:  # A template is a program, and may raise anything.
            raise UsageError(f"the model's chat template refused the prompt: {error}") from error

    @cached_property
    def _template(self) -> jinja2.Template:
        """llama-cpp-python's own renderer drops variables such as `enable_thinking`."""
        environment = jinja2.sandbox.ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        environment.filters["tojson"] = lambda value, **options: json.dumps(
            value, **{"ensure_ascii": False, **options}
        )
        helpers = {
            "raise_exception": _refuse,
            "strftime_now": lambda layout: datetime.now().strftime(layout),
        }
        return environment.from_string(self._llama.metadata["tokenizer.chat_template"], helpers)

    def encode(self, text: str, *, templated: bool) -> list[int]:
        tokens = self._llama.tokenize(text.encode(), add_bos=not templated, special=True)
        first = self._llama.token_bos()
        return list(tokens) or [first if first >= 0 else self.vocabulary.stop_tokens[0]]

    def start(self, prompts: Sequence[Sequence[int]]) -> Session:
        (prompt,) = prompts
        return _LlamaSession(self, prompt)

    def logits_after(self, tokens: list[int]) -> Logits:
        llama = self._llama
        with self._lock:
            # The last token is always evaluated, since logits are not cached.
            cached = llama.input_ids[: min(llama.n_tokens, len(tokens) - 1)]
            differences = np.flatnonzero(cached != tokens[: len(cached)])
            kept = int(differences[0]) if len(differences) else len(cached)
            # A recurrent model cannot forget only the end of a sequence.
            if not llama_cpp.llama_memory_seq_rm(
                llama_cpp.llama_get_memory(llama.ctx), 0, kept, -1
            ):
                kept = 0
            llama.n_tokens = kept
            llama.eval(tokens[kept:])
            logits = llama_cpp.llama_get_logits_ith(llama.ctx, -1)
            return np.array(np.ctypeslib.as_array(logits, (1, self.vocabulary.size)), np.float32)


class _LlamaSession(Session):
    def __init__(self, backend: LlamaBackend, prompt: Sequence[int]) -> None:
        self._backend = backend
        self._tokens = list(prompt)

    def feed(self, tokens: Sequence[Sequence[int]]) -> Logits:
        self._tokens += tokens[0]
        return self._backend.logits_after(self._tokens)

    def look_ahead(self, continuations: Sequence[Sequence[int]]) -> Iterator[Logits]:
        for tokens in continuations:
            prefixes = ([*self._tokens, *tokens[: end + 1]] for end in range(len(tokens)))
            yield np.concatenate([self._backend.logits_after(prefix) for prefix in prefixes])


def _refuse(message: str) -> NoReturn:
    raise jinja2.TemplateError(message)
