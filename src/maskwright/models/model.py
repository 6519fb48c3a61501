"""A language model that answers under a constraint, on whichever stack runs it."""

from __future__ import annotations

import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, overload

from ..errors import BudgetWarning, UsageError
from ..vocabulary import Vocabulary
from .answer import Answer, Result
from .backends.base import Backend, Message
from .beams import search_beams
from .classify import Classifier
from .decoding import decode
from .options import Options, OptionValues
from .outputs import compile_outputs
from .prompts import Prompt, render, split_prompts
from .trace import Trace, trace_answer

if TYPE_CHECKING:
    from tqdm import tqdm
    from typing_extensions import Unpack

Prompts = Sequence[Sequence[Message]] | list[str] | tuple[str, ...]


class Model:
    """Made by `load` or `wrap`.

    A prompt is a text or a list of chat messages. An output is a constraint, a Python type, or
    None for free text. With a list of prompts, it may be a list with one for each.
    """

    def __init__(self, backend: Backend) -> None:
        if not backend.vocabulary.stop_tokens:
            raise UsageError("the model names no token that ends an answer; set its eos_token_id")
        self._backend = backend

    @property
    def vocabulary(self) -> Vocabulary:
        return self._backend.vocabulary

    def generate(
        self, prompt: Prompt | Prompts, output: Any = None, **options: Unpack[OptionValues]
    ) -> Any:
        """An instance of a type, parsed JSON, or text. A list of prompts gives a list."""
        prompts, is_list = split_prompts(prompt)
        values = [result.value for result in self._run(prompts, output, Options.of(options))]
        return values if is_list else values[0]

    @overload
    def run(
        self, prompt: Prompt, output: Any = None, **options: Unpack[OptionValues]
    ) -> Result: ...

    @overload
    def run(
        self, prompt: Prompts, output: Any = None, **options: Unpack[OptionValues]
    ) -> list[Result]: ...

    def run(
        self, prompt: Prompt | Prompts, output: Any = None, **options: Unpack[OptionValues]
    ) -> Result | list[Result]:
        """Like `generate`, with the text, the tokens and what the budget did beside the value."""
        prompts, is_list = split_prompts(prompt)
        results = self._run(prompts, output, Options.of(options))
        return results if is_list else results[0]

    def stream(
        self, prompt: Prompt, output: Any = None, **options: Unpack[OptionValues]
    ) -> Iterator[str]:
        """The answer's text as it is written, in pieces of whole characters."""
        checked = Options.of(options)
        if checked.beams > 1:
            raise UsageError("beam search knows its answer only at the end; use generate")
        return self._stream(self._begin_one(prompt, output, checked), checked)

    def trace(self, prompt: Prompt, output: Any = None, **options: Unpack[OptionValues]) -> Trace:
        """Generates, and shows for each token how far the constraint bent the model."""
        checked = Options.of(options)
        (answer,) = self._complete([self._begin_one(prompt, output, checked)], checked, 0)
        return trace_answer(answer, self._backend)

    @overload
    def classify(
        self,
        prompt: Prompt,
        labels: Iterable[str],
        *,
        chat: bool | None = None,
        template_options: Mapping[str, Any] | None = None,
        progress: bool | None = None,
    ) -> dict[str, float]: ...

    @overload
    def classify(
        self,
        prompt: Prompts,
        labels: Iterable[str],
        *,
        chat: bool | None = None,
        template_options: Mapping[str, Any] | None = None,
        progress: bool | None = None,
    ) -> list[dict[str, float]]: ...

    def classify(
        self,
        prompt: Prompt | Prompts,
        labels: Iterable[str],
        *,
        chat: bool | None = None,
        template_options: Mapping[str, Any] | None = None,
        progress: bool | None = None,
    ) -> dict[str, float] | list[dict[str, float]]:
        """The probability of each label, given that the whole answer is one of them."""
        prompts, is_list = split_prompts(prompt)
        options = Options(chat=chat, template_options=template_options, progress=progress)
        classifier = Classifier(labels, self._backend)
        rendered = [render(each, self._backend, options) for each in prompts]
        tables = []
        with _progress_bar(len(prompts), options) as bar:
            for each in rendered:
                tables.append(classifier.probabilities(each))
                bar.update()
        return tables if is_list else tables[0]

    def _begin(self, prompts: list[Prompt], output: Any, options: Options) -> list[Answer]:
        """Refuses every bad prompt and budget before the model runs at all."""
        compiled = compile_outputs(output, self.vocabulary)
        if not isinstance(output, list | tuple):
            compiled *= len(prompts)
        if len(compiled) != len(prompts):
            raise UsageError(
                f"there are {len(prompts)} prompts and {len(compiled)} outputs; "
                "give one output, or one for each prompt"
            )
        return [
            Answer(render(prompt, self._backend, options), each, self._backend, options)
            for prompt, each in zip(prompts, compiled, strict=True)
        ]

    def _begin_one(self, prompt: Prompt, output: Any, options: Options) -> Answer:
        prompts, is_list = split_prompts(prompt)
        if is_list:
            raise UsageError("stream and trace take one prompt; for a list, use generate")
        return self._begin(prompts, output, options)[0]

    def _complete(self, batch: list[Answer], options: Options, position: int) -> list[Answer]:
        if options.beams > 1:
            return [search_beams(answer, self._backend, options.beams) for answer in batch]
        for _ in decode(batch, self._backend, options, position):
            pass
        return batch

    def _run(self, prompts: list[Prompt], output: Any, options: Options) -> list[Result]:
        begun = self._begin(prompts, output, options)
        size = options.batch_size if self._backend.batches and options.beams == 1 else 1
        results: list[Result] = []
        with _progress_bar(len(begun), options) as bar:
            for start in range(0, len(begun), size):
                batch = self._complete(begun[start : start + size], options, start)
                results += [answer.result() for answer in batch]
                bar.update(len(batch))
        changed = [index for index, result in enumerate(results) if result.budget_changed]
        if changed:
            subject = "the answer was"
            if len(results) > 1:
                subject = f"{len(changed)} of {len(results)} answers were"
            _warn_of_budget(subject, begun[changed[0]], stacklevel=4)
        return results

    def _stream(self, answer: Answer, options: Options) -> Iterator[str]:
        reader = answer.text_reader()
        for _ in decode([answer], self._backend, options):
            if piece := reader.read():
                yield piece
        if answer.result().budget_changed:
            _warn_of_budget("the answer was", answer, stacklevel=3)


def _warn_of_budget(subject: str, answer: Answer, stacklevel: int) -> None:
    warnings.warn(
        f"{subject} closed early to fit {answer.describe_limit()}; "
        "allow more tokens to let the model finish",
        BudgetWarning,
        stacklevel=stacklevel,
    )


def _progress_bar(total: int, options: Options) -> tqdm[Any]:
    from tqdm.auto import tqdm

    # None asks tqdm to show the bar only on a terminal or in a notebook.
    by_default = None if total > 1 else True
    hidden = by_default if options.progress is None else not options.progress
    return tqdm(total=total, unit="prompt", leave=False, disable=hidden)
