"""A language model that answers under a constraint, on whichever stack runs it."""

from __future__ import annotations

from collections.abc import AsyncIterator, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from enum import Enum
from functools import cached_property
from typing import TYPE_CHECKING, Any, Literal, TypeVar, overload

from ..errors import UsageError, brief
from ..vocabulary import Vocabulary
from .answering.calibrating import CalibratedLabels, Calibrator
from .answering.calibration import Calibration
from .backends.base import Backend, Message
from .calls import ListCall, StreamCall, each_result
from .classify import Labels
from .jobs import job_for
from .options import LabelOptions, Options, OptionValues, check_count
from .outputs import Output, listed_outputs
from .prompts import Prompt, is_prompt, split_prompts
from .result import Result
from .rows import Runner, Task, Verb
from .scheduler import Scheduler
from .source import Source
from .trace import Trace

if TYPE_CHECKING:
    from typing_extensions import Unpack

OnePrompt = Prompt | Source
Prompts = (
    Sequence[Sequence[Message]] | Sequence[Source] | list[str] | tuple[str, ...] | list[Prompt]
)
T = TypeVar("T")
Member = TypeVar("Member", bound=Enum)


class ClassifyOptions(LabelOptions, total=False):
    calibrate: bool | Calibration
    multiple: bool
    none: bool


class ExtractOptions(OptionValues, total=False):
    instructions: str | None
    examples: Sequence[tuple[str, Any]]


class Model:
    """A language model that answers under a constraint. `load`, `wrap` and `connect` make one.

    A prompt is a text, a list of chat messages or a `Source`. An output is a constraint, a Python
    type, or None for free text. With a list of prompts, it may be a list with one for each.
    Calls may come from several threads, and then share a batch.
    """

    def __init__(self, backend: Backend) -> None:
        if not backend.vocabulary.stop_tokens:
            raise UsageError("the model names no token that ends an answer; set its eos_token_id")
        self._backend = backend
        self._runner: Runner = Scheduler(backend, job_for)

    @property
    def vocabulary(self) -> Vocabulary:
        """The model's tokens, for `Constraint.compile`."""
        return self._backend.vocabulary

    @overload
    def generate(
        self, prompt: OnePrompt, output: type[T], *, n: None = None, **options: Unpack[OptionValues]
    ) -> T: ...

    @overload
    def generate(
        self, prompt: OnePrompt, output: type[T], *, n: int, **options: Unpack[OptionValues]
    ) -> list[T]: ...

    @overload
    def generate(
        self, prompt: Prompts, output: type[T], **options: Unpack[OptionValues]
    ) -> list[T]: ...

    @overload
    def generate(
        self,
        prompt: OnePrompt,
        output: Any = None,
        *,
        n: None = None,
        **options: Unpack[OptionValues],
    ) -> Any: ...

    @overload
    def generate(
        self, prompt: OnePrompt, output: Any = None, *, n: int, **options: Unpack[OptionValues]
    ) -> list[Any]: ...

    @overload
    def generate(
        self, prompt: Prompts, output: Any = None, **options: Unpack[OptionValues]
    ) -> list[Any]: ...

    def generate(
        self,
        prompt: OnePrompt | Prompts,
        output: Any = None,
        *,
        n: int | None = None,
        **options: Unpack[OptionValues],
    ) -> Any:
        """Answers the prompt with a valid value: an instance of a type, parsed JSON, or text.

        A list of prompts gives a list, and so does one prompt with `n`, the number of samples.
        """
        call = self._call(prompt, output, self._options(options), n, is_scored=False)
        return call.shaped([result.value for result in call.run(self._runner)])

    @overload
    def run(
        self, prompt: OnePrompt, output: type[T], *, n: None = None, **options: Unpack[OptionValues]
    ) -> Result[T]: ...

    @overload
    def run(
        self, prompt: OnePrompt, output: type[T], *, n: int, **options: Unpack[OptionValues]
    ) -> list[Result[T]]: ...

    @overload
    def run(
        self, prompt: Prompts, output: type[T], **options: Unpack[OptionValues]
    ) -> list[Result[T]]: ...

    @overload
    def run(
        self,
        prompt: OnePrompt,
        output: Any = None,
        *,
        n: None = None,
        **options: Unpack[OptionValues],
    ) -> Result[Any]: ...

    @overload
    def run(
        self, prompt: OnePrompt, output: Any = None, *, n: int, **options: Unpack[OptionValues]
    ) -> list[Result[Any]]: ...

    @overload
    def run(
        self, prompt: Prompts, output: Any = None, **options: Unpack[OptionValues]
    ) -> list[Result[Any]]: ...

    def run(
        self,
        prompt: OnePrompt | Prompts,
        output: Any = None,
        *,
        n: int | None = None,
        **options: Unpack[OptionValues],
    ) -> Any:
        """Like `generate`, but gives a `Result`: the value with its text and its confidence."""
        call = self._call(prompt, output, self._options(options), n)
        return call.shaped(call.run(self._runner))

    @overload
    def extract(  # type: ignore[overload-overlap]
        self, text: str, output: type[T], **options: Unpack[ExtractOptions]
    ) -> T: ...

    @overload
    def extract(
        self, text: Sequence[str], output: type[T], **options: Unpack[ExtractOptions]
    ) -> list[T]: ...

    @overload
    def extract(
        self, text: str | Sequence[str], output: Any, **options: Unpack[ExtractOptions]
    ) -> Any: ...

    def extract(
        self,
        text: str | Sequence[str],
        output: Any,
        *,
        instructions: str | None = None,
        examples: Sequence[tuple[str, Any]] = (),
        **options: Unpack[OptionValues],
    ) -> Any:
        """Fills in the output from a text, of which each `Quote` is a piece.

        `instructions` is a question or what to look for, and `examples` are pairs of another text
        and its right value. A list of texts gives a list. This is `generate` on a `Source`.
        """
        like = Source("", instructions=instructions, examples=examples)
        if isinstance(text, list | tuple):
            prompt: Any = [replace(like, text=each) for each in text]
        else:
            prompt = replace(like, text=text)  # type: ignore[arg-type]
        call = self._call(prompt, output, self._options(options), is_scored=False)
        return call.shaped([result.value for result in call.run(self._runner)])

    @overload
    def map(
        self, prompts: Iterable[OnePrompt], output: type[T], **options: Unpack[OptionValues]
    ) -> Iterator[Result[T]]: ...

    @overload
    def map(
        self, prompts: Iterable[OnePrompt], output: Any = None, **options: Unpack[OptionValues]
    ) -> Iterator[Result[Any]]: ...

    def map(
        self, prompts: Iterable[OnePrompt], output: Any = None, **options: Unpack[OptionValues]
    ) -> Iterator[Result[Any]]:
        """Runs a long job: a result for each prompt, in order, reading them as there is room.

        One row's fault is that result's `error`, and never ends the run.
        """
        if (
            is_prompt(prompts)
            or isinstance(prompts, bytes | Mapping)
            or not isinstance(prompts, Iterable)
        ):
            raise UsageError("map takes an iterable of prompts; for one prompt, use run")
        return each_result(
            self._runner, enumerate(prompts), Output(output).checked(), self._options(options)
        )

    @overload
    def stream(
        self,
        prompt: OnePrompt,
        output: Any = None,
        *,
        partial: Literal[False] = False,
        **options: Unpack[OptionValues],
    ) -> Iterator[str]: ...

    @overload
    def stream(
        self,
        prompt: OnePrompt,
        output: Any = None,
        *,
        partial: bool,
        **options: Unpack[OptionValues],
    ) -> Iterator[Any]: ...

    def stream(
        self,
        prompt: OnePrompt,
        output: Any = None,
        *,
        partial: bool = False,
        **options: Unpack[OptionValues],
    ) -> Iterator[Any]:
        """The answer's text as it is written, in pieces of whole characters.

        With `partial`, its value instead: dicts and lists that grow, and last the value itself.
        """
        task = self._one_task(prompt, output, self._options(options), "stream")
        return StreamCall(self._runner.prepare(task), partial=partial).run(self._runner)

    @overload
    async def agenerate(
        self, prompt: OnePrompt, output: type[T], *, n: None = None, **options: Unpack[OptionValues]
    ) -> T: ...

    @overload
    async def agenerate(
        self, prompt: OnePrompt, output: type[T], *, n: int, **options: Unpack[OptionValues]
    ) -> list[T]: ...

    @overload
    async def agenerate(
        self, prompt: Prompts, output: type[T], **options: Unpack[OptionValues]
    ) -> list[T]: ...

    @overload
    async def agenerate(
        self,
        prompt: OnePrompt,
        output: Any = None,
        *,
        n: None = None,
        **options: Unpack[OptionValues],
    ) -> Any: ...

    @overload
    async def agenerate(
        self, prompt: OnePrompt, output: Any = None, *, n: int, **options: Unpack[OptionValues]
    ) -> list[Any]: ...

    @overload
    async def agenerate(
        self, prompt: Prompts, output: Any = None, **options: Unpack[OptionValues]
    ) -> list[Any]: ...

    async def agenerate(
        self,
        prompt: OnePrompt | Prompts,
        output: Any = None,
        *,
        n: int | None = None,
        **options: Unpack[OptionValues],
    ) -> Any:
        """`generate` for asyncio. Calls that overlap share a batch; a cancelled one leaves."""
        from .async_calls import run_list

        call = self._call(prompt, output, self._options(options), n, is_scored=False)
        return call.shaped([result.value for result in await run_list(call, self._runner)])

    @overload
    async def arun(
        self, prompt: OnePrompt, output: type[T], *, n: None = None, **options: Unpack[OptionValues]
    ) -> Result[T]: ...

    @overload
    async def arun(
        self, prompt: OnePrompt, output: type[T], *, n: int, **options: Unpack[OptionValues]
    ) -> list[Result[T]]: ...

    @overload
    async def arun(
        self, prompt: Prompts, output: type[T], **options: Unpack[OptionValues]
    ) -> list[Result[T]]: ...

    @overload
    async def arun(
        self,
        prompt: OnePrompt,
        output: Any = None,
        *,
        n: None = None,
        **options: Unpack[OptionValues],
    ) -> Result[Any]: ...

    @overload
    async def arun(
        self, prompt: OnePrompt, output: Any = None, *, n: int, **options: Unpack[OptionValues]
    ) -> list[Result[Any]]: ...

    @overload
    async def arun(
        self, prompt: Prompts, output: Any = None, **options: Unpack[OptionValues]
    ) -> list[Result[Any]]: ...

    async def arun(
        self,
        prompt: OnePrompt | Prompts,
        output: Any = None,
        *,
        n: int | None = None,
        **options: Unpack[OptionValues],
    ) -> Any:
        """`run` for asyncio: the awaited value is a `Result`."""
        from .async_calls import run_list

        call = self._call(prompt, output, self._options(options), n)
        return call.shaped(await run_list(call, self._runner))

    @overload
    def astream(
        self,
        prompt: OnePrompt,
        output: Any = None,
        *,
        partial: Literal[False] = False,
        **options: Unpack[OptionValues],
    ) -> AsyncIterator[str]: ...

    @overload
    def astream(
        self,
        prompt: OnePrompt,
        output: Any = None,
        *,
        partial: bool,
        **options: Unpack[OptionValues],
    ) -> AsyncIterator[Any]: ...

    def astream(
        self,
        prompt: OnePrompt,
        output: Any = None,
        *,
        partial: bool = False,
        **options: Unpack[OptionValues],
    ) -> AsyncIterator[Any]:
        """`stream` for `async for`, as in a web server."""
        from .async_calls import run_stream

        task = self._one_task(prompt, output, self._options(options), "stream")
        return run_stream(task, self._runner, partial=partial)

    def trace(
        self, prompt: OnePrompt, output: Any = None, **options: Unpack[OptionValues]
    ) -> Trace:
        """Generates, and shows for each token how far the constraint bent the model."""
        task = self._one_task(prompt, output, self._options(options), "trace")
        trace: Trace = ListCall([task], task.options, is_list=False).run(self._runner)[0].value
        return trace

    @overload
    def classify(  # type: ignore[overload-overlap]
        self, prompt: OnePrompt, labels: type[Member], **options: Unpack[ClassifyOptions]
    ) -> dict[Member, float]: ...

    @overload
    def classify(  # type: ignore[overload-overlap]
        self, prompt: Prompts, labels: type[Member], **options: Unpack[ClassifyOptions]
    ) -> list[dict[Member, float]]: ...

    @overload
    def classify(
        self, prompt: OnePrompt, labels: Iterable[str], **options: Unpack[ClassifyOptions]
    ) -> dict[str, float]: ...

    @overload
    def classify(
        self, prompt: Prompts, labels: Iterable[str], **options: Unpack[ClassifyOptions]
    ) -> list[dict[str, float]]: ...

    @overload
    def classify(
        self, prompt: OnePrompt, labels: object, **options: Unpack[ClassifyOptions]
    ) -> dict[Any, float]: ...

    @overload
    def classify(
        self, prompt: Prompts, labels: object, **options: Unpack[ClassifyOptions]
    ) -> list[dict[Any, float]]: ...

    def classify(
        self,
        prompt: OnePrompt | Prompts,
        labels: Any,
        *,
        chat: bool | None = None,
        template_options: Mapping[str, Any] | None = None,
        progress: bool | None = None,
        calibrate: bool | Calibration = False,
        multiple: bool = False,
        none: bool = False,
    ) -> Any:
        """The probability of each label, given that the whole answer is one of them.

        - `labels`: a list of texts, an `Enum` or a `Literal`.
        - `calibrate`: True takes out the model's own taste among the labels. A `Calibration` from
          `Model.calibrate` does so without measuring it again.
        - `multiple`: several labels may apply, so each gets a probability of its own.
        - `none`: adds the key None, for "none of these".

        `multiple` and `none` turn calibration on.
        """
        options = self._options(
            {"chat": chat, "template_options": template_options, "progress": progress}
        )
        if not isinstance(calibrate, bool | Calibration):
            raise UsageError(f"calibrate is True, False or a Calibration, not {brief(calibrate)}")
        given, kinds = Labels(labels), {"multiple": bool(multiple), "none": bool(none)}
        prompts, is_list = split_prompts(prompt)
        if isinstance(calibrate, Calibration):
            given = CalibratedLabels(given, calibrate, **kinds)
        elif prompts and (calibrate or multiple or none):
            calibration, scores = self._calibrator.fit(prompts, given, options, self._runner)
            tables = list(map(CalibratedLabels(given, calibration, **kinds).table, scores))
            return tables if is_list else tables[0]
        call = self._call(prompt, given, options, verb="classify")
        return call.shaped([result.value for result in call.run(self._runner)])

    def calibrate(
        self, prompts: OnePrompt | Prompts, labels: object, **options: Unpack[LabelOptions]
    ) -> Calibration:
        """The model's taste among the labels on prompts like these, for `classify` to take out."""
        checked = self._options(options)  # type: ignore[arg-type]
        listed = split_prompts(prompts)[0]
        return self._calibrator.fit(listed, Labels(labels), checked, self._runner)[0]

    def clear_cache(self) -> None:
        """Empties the prefix cache. Needed after changing the network by a hook or `.data`."""
        self._runner.clear_cache()
        self._calibrator.clear()

    @cached_property
    def _calibrator(self) -> Calibrator:
        return Calibrator()

    def _with_defaults(self, options: OptionValues) -> OptionValues:
        """For a kind of model whose defaults differ."""
        return options

    def _options(self, options: OptionValues) -> Options:
        return Options.of(self._with_defaults(options))

    def _call(
        self,
        prompt: Any,
        output: Any,
        options: Options,
        n: int | None = None,
        verb: Verb = "generate",
        is_scored: bool = True,
    ) -> ListCall:
        prompts, is_list = split_prompts(prompt)
        if n is not None:
            if is_list:
                raise UsageError("n is for one prompt; in a list, repeat each prompt instead")
            prompts, is_list = prompts * check_count("n", n, 1), True
            if len(prompts) > 1 and not options.temperature:
                raise UsageError("n samples would all be the same; give a temperature above 0 too")
        outputs = [Output(output)] * len(prompts)
        if isinstance(output, list | tuple):
            outputs = [Output(each) for each in listed_outputs(output)]
        if len(outputs) != len(prompts):
            raise UsageError(
                f"there are {len(prompts)} prompts and {len(outputs)} outputs; "
                "give one output, or one for each prompt"
            )
        tasks = [
            Task(index, each, outputs[index], options, verb, is_scored)
            for index, each in enumerate(prompts)
        ]
        return ListCall(tasks, options, is_list=is_list)

    def _one_task(self, prompt: Any, output: Any, options: Options, verb: Verb) -> Task:
        if verb == "stream" and max(options.beams, options.particles) > 1:
            search = "beam search" if options.beams > 1 else "a search with particles"
            raise UsageError(f"{search} knows its answer only at the end; use generate")
        call = self._call(prompt, output, options, verb=verb, is_scored=verb != "stream")
        if call.is_list:
            raise UsageError("stream and trace take one prompt; for a list, use generate")
        return call.tasks[0]
