"""The grammar backend, which SGLang asks in a thread pool for each constraint that is new."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from sglang.srt.constrained.base_grammar_backend import (
    BaseGrammarObject,
    GrammarStats,
    InvalidGrammarObject,
)
from sglang.srt.constrained.reasoner_grammar_backend import ReasonerGrammarBackend
from sglang.srt.constrained.torch_ops.token_filter_torch_ops import set_token_filter_torch
from sglang.srt.parser.reasoning_parser import ReasoningParser
from sglang.srt.runtime_context import get_serving

from ...bitmask import allocate_bitmask
from ...constraint import CompiledConstraint
from ...errors import MaskwrightError
from ...frontends.structural_tag import framed
from ...limits import DEFAULT_LIMITS
from ...vocabulary import Vocabulary
from ...vocabulary.table import with_options
from ..served import Kind, Source, footprint, sendable
from .budgets import Budgeting, keep_budgets
from .grammar import Grammar, Masks
from .hooks import decode_alone

_ANY_JSON = "$$ANY$$"


def create_backend(tokenizer: Any, size: int, stop_tokens: Iterable[int] | None) -> Any:
    options = get_serving()
    vocabulary = Vocabulary.from_transformers(
        tokenizer, size=size, stop_tokens=sorted(stop_tokens) if stop_tokens else None
    )
    # An answer after reasoning is not at the start of the text, so no decoder drops its space.
    leading_space = vocabulary.leading_space and not options.reasoning_parser and decode_alone()
    keep_budgets()
    backend = Backend(vocabulary, _whitespace_pattern(options), leading_space)
    if not options.reasoning_parser:
        return backend
    # SGLang wraps only its own backends in this.
    parser = ReasoningParser(
        model_type=options.reasoning_parser, stream_reasoning=False, tokenizer=tokenizer
    )
    if not parser.detector.get_think_end_token_ids(tokenizer):
        return backend
    return ReasoningBackend(
        backend, parser, tokenizer, enable_strict_thinking=options.enable_strict_thinking
    )


def _whitespace_pattern(options: Any) -> str | None:
    if options.constrained_json_whitespace_pattern is not None:
        return str(options.constrained_json_whitespace_pattern)
    if options.constrained_json_disable_any_whitespace:
        return ""
    most = options.constrained_json_max_whitespace_cnt
    return None if most is None else rf"\s{{0,{most}}}"


class ReasoningBackend(Budgeting, ReasonerGrammarBackend):
    pass


class Backend(Masks, Budgeting):
    is_support_token_filter = True
    set_token_filter = staticmethod(set_token_filter_torch)

    def __init__(
        self, vocabulary: Vocabulary, whitespace_pattern: str | None, leading_space: bool
    ) -> None:
        super().__init__()
        self._vocabulary = self._framed_vocabulary = vocabulary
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

    def reserve_framing_tokens(self, token_ids: Sequence[int]) -> None:
        """Some tokenizers count their frame's tokens as text, which a string could then hold."""
        vocabulary = self._vocabulary
        texts = [
            token for token in token_ids if token < vocabulary.size and vocabulary._tokens[token]
        ]
        if texts:
            table = with_options(vocabulary._table, vocabulary.size, None, texts)
            self._framed_vocabulary = Vocabulary(table)

    def compile_framed_grammar(
        self, grammar: Grammar, frame: Callable[[dict[str, str]], Any]
    ) -> BaseGrammarObject:
        """For models whose answer is a message of its own, after those with their reasoning."""
        try:
            compiled = framed(grammar.compiled.constraint, frame).compile(self._framed_vocabulary)
            return self._grammar(compiled, "structural_tag", grammar.memory_size_bytes())
        except MaskwrightError as error:
            return InvalidGrammarObject(sendable(error))

    def _dispatch(self, kind: Kind, text: str) -> BaseGrammarObject:
        source = Source(kind, text, self._whitespace_pattern)
        try:
            compiled = source.constraint(DEFAULT_LIMITS).compile(self._vocabulary)
            size = max(footprint(source, compiled), self.NOMINAL_GRAMMAR_BYTES)
            return self._grammar(compiled, kind, size)
        except MaskwrightError as error:
            return InvalidGrammarObject(sendable(error))

    def _grammar(self, compiled: CompiledConstraint, kind: Kind, size: int) -> Grammar:
        # What cannot start is refused now, and not in the scheduler's loop.
        matcher = compiled.matcher(leading_space=self._leading_space)
        matcher.fill_bitmask(allocate_bitmask(1, self._vocabulary.size))
        return Grammar(compiled, self._leading_space, size, GrammarStats(dispatch_type=kind))
