"""A grammar backend for SGLang, which caches its grammars and copies one for each request."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from typing import Any

import msgspec
import torch
from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarBackend,
    BaseGrammarObject,
    GrammarStats,
    InvalidGrammarObject,
)
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.torch_ops.token_filter_torch_ops import set_token_filter_torch
from sglang.srt.environ import envs
from sglang.srt.managers import incremental_detokenize
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.plugins.hook_registry import HookRegistry, HookType
from sglang.srt.runtime_context import get_serving
from sglang.srt.utils.device import is_pin_memory_available

from ...bitmask import apply_bitmask
from ...errors import MaskwrightError
from ...limits import DEFAULT_LIMITS
from ...matcher import CompiledConstraint
from ...vocabulary import Vocabulary
from ..served import Kind, ServedMatcher, Source

_ANY_JSON = "$$ANY$$"


def create_backend(tokenizer: Any, size: int, stop_tokens: Iterable[int] | None) -> Any:
    options = get_serving()
    vocabulary = Vocabulary.from_transformers(
        tokenizer, size=size, stop_tokens=sorted(stop_tokens) if stop_tokens else None
    )
    # An answer after reasoning is not at the start of the text, so no decoder drops its space.
    leading_space = vocabulary.leading_space and not options.reasoning_parser and _decode_alone()
    backend = Backend(vocabulary, _whitespace_pattern(options), leading_space)
    if not options.reasoning_parser:
        return backend
    # SGLang wraps only its own backends in this.
    parser = ReasoningParser(
        model_type=options.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer
    )
    if not parser.detector.get_think_end_token_ids(tokenizer):
        return backend
    return ReasonerGrammarBackend(
        backend, parser, tokenizer, enable_strict_thinking=options.enable_strict_thinking
    )


def _whitespace_pattern(options: Any) -> str | None:
    if options.constrained_json_whitespace_pattern is not None:
        return str(options.constrained_json_whitespace_pattern)
    if options.constrained_json_disable_any_whitespace:
        return ""
    most = options.constrained_json_max_whitespace_cnt
    return None if most is None else rf"\s{{0,{most}}}"


def _decode_alone() -> bool:
    """Has our replies decoded without their prompts, so that `▁P` is "P". False if it cannot."""
    if envs.SGLANG_RUST_SERVER.get():
        return False
    target = f"{incremental_detokenize.__name__}.build_detokenize_header"
    if target not in HookRegistry._patched:
        HookRegistry.register(target, _without_prompt, HookType.AFTER)
        HookRegistry.apply_hooks()
    return target in HookRegistry._patched


def _without_prompt(header: Any, req: Any, *, output_prefix_len: int = 0) -> Any:
    if not (isinstance(req.grammar, Grammar) and req.grammar.leading_space):
        return header
    tail = header.prompt_tail_ids
    return msgspec.structs.replace(header, prompt_tail_ids=tail[len(tail) - output_prefix_len :])


class _Masks:
    """SGLang asks both the backend and its grammars for these."""

    @staticmethod
    def allocate_vocab_mask(vocab_size: int, batch_size: int, device: Any) -> torch.Tensor:
        # Only a copy from pinned memory does not block.
        shape = (batch_size, (vocab_size + 31) // 32)
        return torch.full(shape, -1, dtype=torch.int32, pin_memory=is_pin_memory_available())

    @staticmethod
    def reset_vocab_mask(vocab_mask: torch.Tensor) -> None:
        vocab_mask.fill_(-1)

    @staticmethod
    def move_vocab_mask(vocab_mask: torch.Tensor, device: Any) -> torch.Tensor:
        return vocab_mask.to(device, non_blocking=True)

    @staticmethod
    def apply_vocab_mask(logits: torch.Tensor, vocab_mask: torch.Tensor) -> None:
        apply_bitmask(logits, vocab_mask)


class Grammar(_Masks, BaseGrammarObject):
    def __init__(self, compiled: CompiledConstraint, leading_space: bool, stats: Any) -> None:
        super().__init__()
        self.leading_space = leading_space
        self.grammar_stats = stats
        self._compiled = compiled
        self._served = ServedMatcher(
            compiled.matcher(leading_space=leading_space), compiled.vocabulary.stop_tokens
        )

    def accept_token(self, token: int) -> None:
        """SGLang aborts the request on a `ValueError`."""
        if not self.is_terminated() and not self.try_accept_tokens([token]):
            raise ValueError(str(self._served.failure or f"the constraint forbids token {token}"))

    def try_accept_tokens(self, tokens: Sequence[int]) -> bool:
        if self.is_terminated() or not self._served.accept_all(tokens):
            return False
        if tokens:
            self.current_token = tokens[-1]
        return True

    def rollback(self, k: int) -> None:
        self._served.rollback(k)

    def is_terminated(self) -> bool:
        return self._served.is_finished()

    def fill_vocab_mask(self, vocab_mask: torch.Tensor, idx: int) -> None:
        self._served.fill_bitmask(vocab_mask.numpy(), idx)

    def copy(self) -> Grammar:
        """At the start of the text, as SGLang's cache expects."""
        stats = GrammarStats(dispatch_type=self.grammar_stats.dispatch_type, is_cache_hit=True)
        return Grammar(self._compiled, self.leading_space, stats)


class Backend(_Masks, BaseGrammarBackend):
    is_support_token_filter = True
    set_token_filter = staticmethod(set_token_filter_torch)

    def __init__(
        self, vocabulary: Vocabulary, whitespace_pattern: str | None, leading_space: bool
    ) -> None:
        super().__init__()
        self._vocabulary = vocabulary
        self._whitespace_pattern = whitespace_pattern
        self._leading_space = leading_space
        # A bad pattern stops the server's start, and not each request.
        Source("json", "{}", whitespace_pattern).constraint(DEFAULT_LIMITS)

    def dispatch_json(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch("json", "{}" if key_string == _ANY_JSON else key_string)

    def dispatch_regex(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch("regex", key_string)

    def dispatch_ebnf(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch("grammar", key_string)

    def dispatch_structural_tag(self, key_string: str) -> BaseGrammarObject:
        return self._dispatch("structural_tag", key_string)

    def _dispatch(self, kind: Kind, text: str) -> BaseGrammarObject:
        try:
            constraint = Source(kind, text, self._whitespace_pattern).constraint(DEFAULT_LIMITS)
            compiled = constraint.compile(self._vocabulary)
            return Grammar(compiled, self._leading_space, GrammarStats(dispatch_type=kind))
        except MaskwrightError as error:
            return InvalidGrammarObject(str(error))
