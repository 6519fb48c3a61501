"""The command line. Results go to standard output, and everything else to standard error."""

from __future__ import annotations

import io
import os
import sys
import warnings
from collections.abc import Sequence

from ..errors import BudgetWarning, MaskwrightError
from . import commands
from .arguments import parse_arguments
from .batch import batch
from .messages import report

_MISTAKE = 2
# As a shell reports a process that these signals ended.
_INTERRUPTED = 130
_BROKEN_PIPE = 141


def main(arguments: Sequence[str] | None = None) -> int:
    """Gives the exit status: 0, 1 if a text does not fit or a row failed, or 2 after a mistake."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="backslashreplace", newline="\n")
    try:
        return _dispatch(list(sys.argv[1:] if arguments is None else arguments))
    except MaskwrightError as error:
        report("error", error)
        return _MISTAKE
    except KeyboardInterrupt:
        return _INTERRUPTED
    except BrokenPipeError:
        _drop_unwritten_output()
        return _BROKEN_PIPE
    except OSError as error:
        _drop_unwritten_output()
        report("error", error)
        return _MISTAKE


def _drop_unwritten_output() -> None:
    """Python flushes standard output again on the way out, and would fail again."""
    try:
        sys.stdout.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _dispatch(arguments: list[str]) -> int:
    if arguments[:1] == ["serve"]:
        return commands.serve(arguments[1:])
    parsed = parse_arguments(arguments)
    command = {
        "generate": commands.generate,
        "check": commands.check,
        "trace": commands.trace,
        "batch": batch,
    }
    with warnings.catch_warnings():
        warnings.simplefilter("always", BudgetWarning)
        warnings.showwarning = lambda message, *_, **__: report("warning", message)
        status = command[parsed.command](parsed)
    sys.stdout.flush()
    return status
