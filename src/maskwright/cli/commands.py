"""What each command does. Each gives its exit status."""

from __future__ import annotations

from argparse import Namespace

from ..constraint import Constraint
from ..errors import BudgetError
from ..extras import needing_extra
from ..models.images import check_image
from ..models.loading import load_vocabulary
from ..models.model import Model
from ..models.options import OptionValues
from ..models.prompts import Prompt
from ..models.source import Source
from .constraints import constraint_of, constraint_on_any_source
from .files import STANDARD_INPUT, read_text, without_final_line_end, write_text
from .models import check_model_flags, model_of, options_of
from .prompts import prompt_of, prompt_text

_DOES_NOT_FIT = 1


def generate(arguments: Namespace) -> int:
    model, prompt, constraint, options = _prepare(arguments)
    if not arguments.stream:
        print(model.run(prompt, constraint, **options).text)
        return 0
    pieces = model.stream(prompt, constraint, **options)
    try:
        for piece in pieces:
            print(piece, end="", flush=True)
    finally:
        print()
    return 0


def trace(arguments: Namespace) -> int:
    model, prompt, constraint, options = _prepare(arguments)
    traced = model.trace(prompt, constraint, **options)
    print(traced)
    if arguments.html is not None:
        write_text(arguments.html, traced.html())
    return 0


def check(arguments: Namespace) -> int:
    only_compiles = arguments.text is None and arguments.file is None and arguments.model is None
    constraint = (constraint_on_any_source if only_compiles else constraint_of)(arguments)
    assert constraint is not None
    text = _text_to_check(arguments, constraint)
    report = "the constraint compiles"
    if arguments.model is not None:
        compiled = constraint.compile(load_vocabulary(arguments.model))
        try:
            compiled.matcher(max_tokens=0)
            needed = 0
        except BudgetError as error:
            needed = error.needed
        report += f" for {arguments.model}; the smallest budget is --max-tokens {needed}"
    if text is None or arguments.model is not None:
        print(report)
    if text is None:
        return 0
    explanation = constraint.explain(text)
    print(explanation)
    return 0 if explanation else _DOES_NOT_FIT


def serve(arguments: list[str]) -> int:
    with needing_extra("vllm"):
        from ..integrations import vllm
    status: int = vllm.serve(arguments)
    return status


def _prepare(
    arguments: Namespace,
) -> tuple[Model, Prompt | Source, Constraint | None, OptionValues]:
    """Finds every mistake that it can before the slow step of loading the model."""
    check_model_flags(arguments)
    text, options = prompt_text(arguments), options_of(arguments)
    constraint = constraint_of(arguments, text if arguments.extract else None)
    for name in arguments.images:
        check_image(name)
    prompt = prompt_of(text, arguments, arguments.images)
    return model_of(arguments), prompt, constraint, options


def _text_to_check(arguments: Namespace, constraint: Constraint) -> str | None:
    """The line end that editors and `echo` add is dropped, unless the constraint wants it."""
    if arguments.file is None and arguments.text != STANDARD_INPUT:
        given: str | None = arguments.text
        return given
    text = read_text(STANDARD_INPUT if arguments.file is None else arguments.file)
    return text if constraint.matches(text) else without_final_line_end(text)
