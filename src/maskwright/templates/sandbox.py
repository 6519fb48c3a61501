"""Renders a chat template in a process of its own.

Jinja's sandbox keeps a template from files and from Python, but not from looping for ever or from
filling the memory. Only the operating system can bound those.
"""

from __future__ import annotations

import json
import subprocess
import sys
import threading
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from ..errors import ConstraintError, UnsupportedError, brief

CPU_SECONDS = 4
WALL_SECONDS = 60
MEMORY = 512 * 2**20
CHARACTERS = 1_000_000
"""Of a template, and of each text that it writes."""

_START = (
    "import sys; sys.path[:] = {path!r}; import runpy; runpy.run_path({file!r}, None, '__main__')"
)


class Sandbox:
    def __init__(self, process: subprocess.Popen[bytes], source: str) -> None:
        self._process = process
        self.source = source
        self.last_error = ""
        if self._ask(source) is None:
            raise ConstraintError(f"this is not a Jinja template: {self.last_error}", "template")

    def render(self, variables: Mapping[str, Any]) -> str | None:
        """None if the template raises, as many do at a conversation that they do not expect."""
        return self._ask(variables)

    def _ask(self, message: object) -> str | None:
        assert self._process.stdin and self._process.stdout
        try:
            self._process.stdin.write(json.dumps(message).encode() + b"\n")
            self._process.stdin.flush()
            answer: dict[str, str] = json.loads(self._process.stdout.readline())
        except (OSError, ValueError):
            raise UnsupportedError(
                f"it was stopped, for taking over {CPU_SECONDS} s or {MEMORY >> 20} MiB or writing "
                f"over {CHARACTERS:,} characters; name a format instead",
                "template",
            ) from None
        self.last_error = answer.get("error", self.last_error)
        return answer.get("text")


def check_template(source: object) -> str:
    if not isinstance(source, str) or not ("{{" in source or "{%" in source):
        raise ConstraintError(
            f"give the text of a chat template, as in tokenizer.chat_template, not {brief(source)}",
            "template",
        )
    if len(source) > CHARACTERS:
        raise UnsupportedError(f"it has over {CHARACTERS:,} characters; name a format", "template")
    return source.removeprefix("\ufeff")


@contextmanager
def sandboxed(source: str) -> Iterator[Sandbox]:
    script = Path(__file__).with_name("environment.py")
    start = _START.format(path=list(map(str, sys.path)), file=str(script))
    command = [sys.executable, "-S", "-c", start, *map(str, (CPU_SECONDS, MEMORY, CHARACTERS))]
    pipe = subprocess.PIPE
    process = subprocess.Popen(command, stdin=pipe, stdout=pipe, stderr=subprocess.DEVNULL)
    deadline = threading.Timer(WALL_SECONDS, process.kill)
    deadline.daemon = True
    deadline.start()
    try:
        yield Sandbox(process, source)
    finally:
        deadline.cancel()
        process.kill()
        with suppress(OSError):
            process.communicate()
