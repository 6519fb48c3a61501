"""A set of valid texts, known without any tokenizer."""

from __future__ import annotations

from typing import Any

from . import _core
from .errors import UnsatisfiableError, UsageError
from .explain import Explanation, explain_text, text_matcher
from .ir.program import Program
from .ir.tokens import has_tokens, resolve_tokens, tokens_as_text
from .limits import Limits, core_limits
from .matcher import CompiledConstraint
from .stored.version1_program import upgrade_program
from .vocabulary import Vocabulary


class Constraint:
    """Immutable and picklable. Made by `choice`, `regex`, `json_schema` and the other makers."""

    def __init__(self, program: Program, limits: Limits) -> None:
        self._program = program
        self._limits = limits
        self._has_tokens = has_tokens(program)
        self._grammar = self._analyse()
        if not self._grammar.is_productive(program.start):
            raise self._unsatisfiable()

    def matches(self, text: str) -> bool:
        """Whether the whole text is valid. A special token stands in it as its name."""
        matcher, data = text_matcher(self._grammar), _text_bytes(text)
        return matcher._read_text(data) == len(data) and matcher.is_complete()

    def explain(self, text: str) -> Explanation:
        """Where the text goes wrong, and what could stand there."""
        return explain_text(self._grammar, _text_bytes(text))

    def compile(self, vocabulary: Vocabulary) -> CompiledConstraint:
        if not isinstance(vocabulary, Vocabulary):
            raise UsageError(
                f"compile takes a Vocabulary, not {type(vocabulary).__name__}; "
                "make one with Vocabulary.from_transformers(tokenizer) or another loader"
            )
        grammar = self._grammar
        if self._has_tokens or not vocabulary._core.spells_everything:
            nodes, start = resolve_tokens(self._program, vocabulary)
            grammar = _core.Grammar(nodes, start, core_limits(self._limits), vocabulary._core)
            # Starting a matcher fails if the vocabulary can spell no valid text.
            _core.Matcher(grammar, vocabulary._core, [], vocabulary.leading_space, None)
        return CompiledConstraint(self, vocabulary, grammar)

    def _matches_output(self, text: str) -> bool:
        """Like `matches`, but each byte has the work that a token had when it was generated."""
        matcher = text_matcher(self._grammar)
        return matcher.accept_all(list(_text_bytes(text))) and matcher.is_complete()

    def _parse(self, text: str) -> Any:
        """The value that a valid text stands for. Raises `OutputError` if there is none."""
        return text

    def _reasoning(self, text: str) -> str | None:
        """The thinking in a valid text, if this constraint has a section for it."""
        return None

    def _after_prompt(self, prompt: str) -> Constraint:
        """The constraint on what follows a rendered prompt, which may have opened a section."""
        return self

    def _unsatisfiable(self) -> UnsatisfiableError:
        """A front end may point at the cause, with the help of `_grammar.is_productive`."""
        return UnsatisfiableError("no text satisfies this constraint")

    def _analyse(self) -> _core.Grammar:
        nodes, start = tokens_as_text(self._program) if self._has_tokens else self._program
        return _core.Grammar(nodes, start, core_limits(self._limits), None)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if name != "_grammar"}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _program=upgrade_program(state["_program"]))
        self._grammar = self._analyse()


def _text_bytes(text: str) -> bytes:
    if not isinstance(text, str):
        raise UsageError(f"the text must be a str, not {type(text).__name__}")
    # A lone surrogate becomes bytes that nothing matches.
    return text.encode(errors="surrogatepass")
