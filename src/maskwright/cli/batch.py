"""The `batch` command. It finds every mistake that it can before it loads the model."""

from __future__ import annotations

import sys
from argparse import Namespace
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack, closing
from functools import cache
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

from ..batch.answers import Question, missing_lines
from ..batch.job import Job, ModelIdentity, digest_of
from ..batch.kept import KeptCells
from ..batch.model_files import digest_of_model
from ..batch.output import OutputFile
from ..batch.table import Table, read_rows
from ..batch.template import Template
from ..errors import UsageError
from ..models.control_names import as_letters
from ..models.images import blank_image
from ..models.model import Model
from ..models.options import Options, OptionValues
from ..models.prompts import Prompt
from ..models.remote.model import RemoteModel
from ..models.source import Source
from .constraints import ANY_SOURCE, constraint_of
from .files import STANDARD_INPUT, opened, read_source
from .messages import report
from .models import check_model_flags, model_of, options_of
from .prompts import prompt_of, prompt_text

_SOME_ROWS_FAILED = 1
_CONSTRAINT_VALUES = (
    *("regex", "choice", "start", "separate_words", "indenter", "values"),
    *("draft", "key_order", "whitespace", "extra_keys", "formats", "strict"),
)
_CALIBRATING = ("calibrate", "multiple", "none")
_LINE_FLAGS = ("probabilities", "confidence", *_CALIBRATING)
_TABLE_SUFFIXES = (".csv", ".tsv", ".tab", ".xlsx", ".parquet")
_NO_EFFECT_ON_ANSWERS = ("batch_size", "progress")
_WITH_PROBABILITIES = ("chat", *_NO_EFFECT_ON_ANSWERS)
# A log gets a line a minute, and none from a short run.
_LOGGED_BAR: dict[str, Any] = {"mininterval": 60, "maxinterval": 60, "delay": 60, "ascii": True}


def batch(arguments: Namespace) -> int:
    check_model_flags(arguments)
    if [arguments.input, arguments.prompt, arguments.schema].count(STANDARD_INPUT) > 1:
        raise UsageError("standard input can give only one of the table, the prompt and the schema")
    # What is hashed is what was compiled, and a pipe can be read only once.
    read = cache(read_source)
    constraint = constraint_of(arguments, ANY_SOURCE if arguments.extract else None, read)
    described = _described_constraint(arguments, lambda name: digest_of(read(name).strip()))
    options = options_of(arguments)
    labels = _labels(arguments, options)
    text = prompt_text(arguments).replace("\r\n", "\n")
    template = Template(text, "--prompt")
    images = [Template(name, "--image") for name in arguments.images]
    columns = [column for each in (template, *images) for column in each.columns]
    if not columns:
        raise UsageError("--prompt names no column, so every row would be alike; add one: {text}")

    with ExitStack() as stack:
        table, kept = _read_table(arguments, columns, stack)
        prompt = {"text": text, "system": arguments.system, "images": arguments.images}
        if arguments.extract:
            prompt |= {"extract": True, "instructions": arguments.instructions}
        lasting = _lasting(options) | ({"keep": arguments.keep} if arguments.keep else {})
        job = Job(table.size, table.digest, prompt, described, lasting)
        output = stack.enter_context(OutputFile(arguments.output, job))
        done_before = table.size - output.missing
        if output.missing or not _is_known_to_be_the_same_model(arguments, output):
            model = model_of(arguments)
            output.begin(_identity(model, arguments))
            # The bar here knows the total, and what was done before.
            quiet = model._options({**options, "progress": False})
            flags = {name: getattr(arguments, name) for name in _LINE_FLAGS}
            prompts = _RowPrompts(template, images, arguments, model)
            question = Question(prompts.of_row, prompts.sample, constraint, labels, quiet, **flags)
            lines = stack.enter_context(closing(missing_lines(model, question, table, output)))
            shows_bar = options.get("progress") is not False
            _fill(output, kept.added_to(lines), table.size, shows_bar=shows_bar)
        return _sum_up(arguments.output, output, table.size, done_before)


class _RowPrompts(NamedTuple):
    template: Template
    images: list[Template]
    arguments: Namespace
    model: Model

    def of_row(self, cells: Mapping[str, str]) -> Prompt | Source:
        return self._prompt(cells, [image.fill(cells) for image in self.images])

    def sample(self) -> Prompt | Source:
        """That of a row with nothing wrong in it."""
        images = [blank_image() if image.columns else image.fill({}) for image in self.images]
        return self._prompt(dict.fromkeys(self.template.columns, "text"), images)

    def _prompt(self, cells: Mapping[str, str], images: list[Any]) -> Prompt | Source:
        # A server has its own tokenizer, and a source's text must stay as it is for its quotes.
        if self.arguments.server is None and not self.arguments.extract:
            cells = {name: as_letters(cell, self.model.vocabulary) for name, cell in cells.items()}
        return prompt_of(self.template.fill(cells), self.arguments, images)


def _described_constraint(arguments: Namespace, digest: Callable[[str], str]) -> dict[str, Any]:
    """As it is stored: the flags that were given, with a digest in the place of each file."""
    flags = vars(arguments)
    described = {name: flags[name] for name in _CONSTRAINT_VALUES if flags.get(name) is not None}
    described |= {name: True for name in ("json", "python", *_LINE_FLAGS) if flags[name]}
    described |= {name: digest(flags[name]) for name in ("schema", "grammar") if flags[name]}
    if arguments.sqlite is not None:
        from .database import schema_text

        described["sqlite"] = digest_of(schema_text(arguments.sqlite))
    if "resources" in flags:
        described["resources"] = {uri: digest(name) for uri, name in arguments.resources}
    if "import_from" in flags:
        files = sorted(Path(arguments.import_from).rglob("*.lark"))
        described["import_from"] = digest_of("".join(digest(str(file)) for file in files))
    return described


def _labels(arguments: Namespace, options: OptionValues) -> list[str] | None:
    if arguments.confidence and arguments.server is not None:
        raise UsageError("--confidence needs the model's logits, so it does not go with --server")
    flag = next((name for name in ("probabilities", *_CALIBRATING) if getattr(arguments, name)), "")
    if not flag:
        return None
    if arguments.choice is None:
        raise UsageError(f"--{flag} goes with --choice")
    if arguments.confidence:
        raise UsageError(f"with --{flag}, use --probabilities in place of --confidence")
    if unused := options.keys() - _WITH_PROBABILITIES:
        raise UsageError(f"--{flag} scores whole labels, so {min(unused)} does not apply")
    labels: list[str] = arguments.choice
    return labels


def _lasting(options: OptionValues) -> dict[str, Any]:
    return {
        name: value
        for name, value in options.items()
        if name not in _NO_EFFECT_ON_ANSWERS and value != getattr(Options, name)
    }


def _read_table(
    arguments: Namespace, columns: list[str], stack: ExitStack
) -> tuple[Table, KeptCells]:
    # Beside the output, since the usual place for temporary files may be memory.
    folder = Path(arguments.output).parent
    if arguments.output == STANDARD_INPUT:
        raise UsageError("--output takes a file's name, so that the run can be resumed")
    if Path(arguments.output).suffix.lower() in _TABLE_SUFFIXES:
        raise UsageError(
            f"{arguments.output}: the output is JSON Lines; give it a name that ends in .jsonl"
        )
    try:
        cells = stack.enter_context(TemporaryFile(dir=folder))  # noqa: SIM115
        faults = stack.enter_context(TemporaryFile(dir=folder))  # noqa: SIM115
        kept = KeptCells(arguments.keep, stack.enter_context(TemporaryFile(dir=folder)))  # noqa: SIM115
    except OSError as error:
        raise UsageError(f"cannot write {arguments.output}: {error.strerror}") from error
    with opened(arguments.input) as file:
        try:
            rows = read_rows(
                file,
                arguments.input,
                [*columns, *kept.columns],
                separator=arguments.separator,
                quotes=arguments.quotes,
            )
            return Table(kept.taken_from(rows, columns), cells, faults), kept
        except UsageError as error:
            raise UsageError(f"{arguments.input}: {error}") from error


def _is_known_to_be_the_same_model(arguments: Namespace, output: OutputFile) -> bool:
    """Without loading it."""
    if arguments.server is not None or output.earlier_model is None:
        return False
    digest = digest_of_model(arguments.model)
    return digest is not None and digest == output.earlier_model.digest


def _identity(model: Model, arguments: Namespace) -> ModelIdentity:
    if isinstance(model, RemoteModel):
        return ModelIdentity(model._name, None)
    return ModelIdentity(arguments.model, digest_of_model(arguments.model))


def _fill(
    output: OutputFile, lines: Iterable[dict[str, Any]], rows: int, *, shows_bar: bool
) -> None:
    from tqdm import tqdm

    bar = tqdm(
        total=rows,
        initial=rows - output.missing,
        unit="row",
        leave=False,
        disable=not shows_bar,
        **({} if sys.stderr.isatty() else _LOGGED_BAR),
    )
    with bar:
        for line in lines:
            output.write(line)
            bar.update()
    output.finish()


def _sum_up(name: str, output: OutputFile, rows: int, done_before: int) -> int:
    parts = [f"{name}: {rows:,} rows"]
    for count, words in [
        (done_before, "done before"),
        (output.closed_early, "closed early to fit --max-tokens"),
        (output.errors, f"with an error, first {output.first_error}"),
    ]:
        if count:
            parts.append(f"{count:,} {words}")
    report("done", "; ".join(parts))
    return _SOME_ROWS_FAILED if output.errors else 0
