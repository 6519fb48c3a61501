"""A set of valid texts, known without any tokenizer, and the same bound to a vocabulary."""

from __future__ import annotations

import sys
from collections.abc import Iterable
from dataclasses import asdict
from functools import cached_property
from typing import Any

from . import _core
from .captures import MarkedGrammar, Span, SpanReader
from .counts import plain_int
from .errors import OutputError, UnsatisfiableError, UsageError
from .explain import Explanation, explain_text, text_matcher
from .ir.controls import takes_controls
from .ir.program import Program
from .ir.tokens import has_tokens, resolve_tokens, tokens_as_text
from .limits import Limits, core_limits
from .matcher import Matcher
from .stored import Fields, Storable
from .stored.programs import program_from_data, program_to_data
from .stored.version1.constraints import become, upgrade_constraint
from .vocabulary import Vocabulary


class Constraint(Storable, kind="text"):
    """The set of texts that a model may write. Pass one to `Model.generate`, or `compile` it.

    `choice`, `regex`, `json_schema` and the like return one. It needs no tokenizer, and is
    immutable and picklable.
    """

    _has_value = False
    """Whether a text may stand for something other than itself."""
    _is_json = False
    _may_think = False
    _awaits_model = False
    """Whether it has a part with `format="auto"`, whose texts `compile` has yet to settle."""

    def __init__(self, program: Program, limits: Limits, made_of: Fields | None = None) -> None:
        self._made_of = made_of
        self._program = program
        self._limits = limits
        self._has_tokens = has_tokens(program)
        self._grammar = self._analyse()
        if not self._grammar.is_productive(program.start):
            raise self._unsatisfiable()

    def matches(self, text: str) -> bool:
        """Whether the whole text is valid. A special token stands in it as its name."""
        matcher, data = text_matcher(self._settled_grammar()), _text_bytes(text)
        return matcher._read_text(data) == len(data) and matcher.is_complete()

    def explain(self, text: str) -> Explanation:
        """Where the text goes wrong, and what could stand there."""
        return explain_text(self._settled_grammar(), _text_bytes(text))

    def parse(self, text: str) -> Any:
        """The value that the text stands for, as `generate` would return it.

        Raises `OutputError` if the text is not valid, or a type's validator rejects it.
        """
        self._settled_grammar()
        return self._value(self._read_spans(text, generated=False))

    def compile(self, vocabulary: Vocabulary) -> CompiledConstraint:
        """Binds the constraint to a model's tokens, so that it can give masks.

        Raises `UnsatisfiableError` if those tokens can spell no valid text.
        """
        if not isinstance(vocabulary, Vocabulary):
            raise UsageError(
                f"compile takes a Vocabulary, not {type(vocabulary).__name__}; "
                "make one with Vocabulary.from_transformers(tokenizer) or another loader"
            )
        if self._awaits_model:
            if (template := vocabulary._table.chat_template) is None:
                raise UsageError(
                    "format='auto' needs the model's chat template, and this model or vocabulary "
                    "has none; pass template=..., or name a format"
                )
            return self._for_template(template).compile(vocabulary)
        grammar = self._grammar
        if self._has_tokens or not vocabulary._core.spells_everything:
            grammar = self._resolve(vocabulary)
            # Starting a matcher fails if the vocabulary can spell no valid text.
            _core.Matcher(grammar, vocabulary._core, [], vocabulary.leading_space, None)
        return CompiledConstraint(self, vocabulary, grammar)

    def _resolve(self, vocabulary: Vocabulary, more_stops: Iterable[int] = ()) -> _core.Grammar:
        nodes, start = resolve_tokens(self._program, vocabulary, self._limits, more_stops)
        return _core.Grammar(nodes, start, core_limits(self._limits), vocabulary._core)

    def _parse(self, text: str) -> Any:
        """As `parse`, for a text that a model wrote under this constraint."""
        return self._parse_with_thinking(text)[0]

    def _parse_with_thinking(self, text: str) -> tuple[Any, str | None]:
        span = self._read_spans(text, generated=True)
        return self._value(span), self._thinking(span)

    def _span_reader(self, *, generated: bool = True) -> SpanReader:
        """Finds the options, sections, calls, fields and items of one text, finished or not."""
        return SpanReader(self._marked_grammar, is_json=self._is_json, generated=generated)

    def _read_spans(self, text: str, *, generated: bool) -> Span:
        """The whole text, with its captures only if the value or the thinking depends on them."""
        data, span = _text_bytes(text), None
        if (self._has_value or self._may_think) and self._marked_grammar.captures:
            reader = self._span_reader(generated=generated)
            if reader.feed(data):
                span = reader.spans(whole=True, members=False)
        elif generated or self.matches(text):
            span = Span(bytearray(data), None, "text", 0, 0)
        if span is None:
            raise OutputError(f"the text is not valid: {self.explain(text)}", text)
        return span

    @cached_property
    def _marked_grammar(self) -> MarkedGrammar:
        return MarkedGrammar(self._program, self._limits)

    def _value(self, span: Span) -> Any:
        """What this constraint's span of a valid text stands for. It may raise `OutputError`."""
        return span.text

    def _thinking(self, span: Span) -> str | None:
        """The thinking in this constraint's span, if it has a section for that."""
        return None

    def _outline(self) -> Fields:
        """What a model can be told of this constraint: its schema, labels, tools or the like."""
        return self._made_of or {}

    def _after_prompt(self, prompt: str) -> Constraint:
        """The constraint on what follows a rendered prompt, which may have opened a section."""
        return self

    def _for_template(self, template: str) -> Constraint:
        """The constraint with `format="auto"` settled."""
        return self

    def _settled_grammar(self) -> _core.Grammar:
        if self._awaits_model:
            raise UsageError(
                "with format='auto' only a model tells which texts are valid; "
                "use compile(vocabulary).constraint, or pass template=..."
            )
        return self._grammar

    def _unsatisfiable(self) -> UnsatisfiableError:
        """A front end may point at the cause, with the help of `_grammar.is_productive`."""
        return UnsatisfiableError("no text satisfies this constraint")

    def _analyse(self) -> _core.Grammar:
        nodes, start = tokens_as_text(self._program) if self._has_tokens else self._program
        return _core.Grammar(nodes, start, core_limits(self._limits), None)

    def _stored_fields(self) -> Fields:
        return {
            "program": program_to_data(self._program),
            "limits": asdict(self._limits),
            "made_of": self._made_of,
        }

    @classmethod
    def _from_stored(cls, fields: Fields) -> Constraint:
        constraint, limits = cls.__new__(cls), Limits(**fields["limits"])
        program = program_from_data(fields["program"], limits)
        Constraint.__init__(constraint, program, limits, fields.get("made_of"))
        constraint._restore(fields)
        return constraint

    def _restore(self, fields: Fields) -> None:
        """Takes the stored fields other than the program and the limits."""

    def __setstate__(self, state: dict[str, Any]) -> None:
        """Only pickles of version 1 have a state."""
        become(self, *upgrade_constraint(state))


class CompiledConstraint:
    """A constraint bound to one vocabulary. Keep it, and take a `matcher` for each sequence.

    It is immutable, and safe to share between threads.
    """

    def __init__(
        self, constraint: Constraint, vocabulary: Vocabulary, grammar: _core.Grammar
    ) -> None:
        self.constraint = constraint
        """What was compiled, with any `format="auto"` settled for this vocabulary."""
        self.vocabulary = vocabulary
        """The tokens that its masks are over."""
        self._grammar = grammar
        self._takes_controls = constraint._has_tokens and takes_controls(constraint._program)
        self._last_grammar: tuple[frozenset[int], _core.Grammar] = frozenset(), grammar

    def matcher(
        self,
        *,
        max_tokens: int | None = None,
        stop_tokens: Iterable[int] | None = None,
        leading_space: bool | None = None,
    ) -> Matcher:
        """Starts a sequence.

        With `max_tokens`, the text is complete after at most that many tokens, whichever allowed
        ones are picked; the stop token is not counted. With `leading_space`, one space may come
        first and is not part of the text. `stop_tokens` and `leading_space` default to the
        vocabulary's.
        """
        if max_tokens is not None:
            max_tokens = plain_int(max_tokens)
            if type(max_tokens) is not int or max_tokens < 0:
                raise UsageError(f"max_tokens must be an integer of 0 or more, not {max_tokens!r}")
        vocabulary, grammar = self.vocabulary, self._grammar
        if self._takes_controls and isinstance(stop_tokens, Iterable):
            stop_tokens = list(stop_tokens)
            grammar = self._grammar_for(stop_tokens)
        matcher = Matcher(
            grammar,
            vocabulary._core,
            vocabulary.stop_tokens if stop_tokens is None else stop_tokens,
            vocabulary.leading_space if leading_space is None else bool(leading_space),
            max_tokens if max_tokens is None else min(max_tokens, sys.maxsize),
        )
        matcher._vocabulary = vocabulary
        return matcher

    def _grammar_for(self, stop_tokens: list[int]) -> _core.Grammar:
        """Free text must not take a control token on which this sequence would stop."""
        vocabulary = self.vocabulary
        stops = frozenset(filter(stop_tokens.__contains__, vocabulary.special_tokens.values()))
        if not (more := stops.difference(vocabulary.stop_tokens)):
            return self._grammar
        last = self._last_grammar
        if last[0] != more:
            last = self._last_grammar = more, self.constraint._resolve(vocabulary, more)
        return last[1]

    def __reduce__(self) -> tuple[Any, ...]:
        return self.constraint.compile, (self.vocabulary,)


def _text_bytes(text: str) -> bytes:
    if not isinstance(text, str):
        raise UsageError(f"the text must be a str, not {type(text).__name__}")
    # A lone surrogate becomes bytes that nothing matches.
    return text.encode(errors="surrogatepass")
