"""Jinja as chat templates expect it. Run as a script, it renders a stranger's template.

The script is a process of its own, and so imports nothing from this package.
"""

from __future__ import annotations

import json
import sys
from contextlib import suppress
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import Template, TemplateError, ext, nodes, parser, sandbox


class _Generation(ext.Extension):
    """`{% generation %}` marks the assistant's words for training, and writes nothing itself."""

    tags = {"generation"}  # noqa: RUF012

    def parse(self, parser: parser.Parser) -> list[nodes.Node]:
        next(parser.stream)
        return parser.parse_statements(("name:endgeneration",), drop_needle=True)


def compile_template(source: str, *, may_change_data: bool = False) -> Template:
    kind = sandbox.SandboxedEnvironment
    if not may_change_data:
        kind = sandbox.ImmutableSandboxedEnvironment
    environment = kind(
        trim_blocks=True, lstrip_blocks=True, extensions=[ext.loopcontrols, _Generation]
    )
    environment.filters["tojson"] = _to_json
    helpers = {
        "raise_exception": _refuse,
        "strftime_now": lambda layout: datetime.now().strftime(layout),
    }
    return environment.from_string(source, helpers)


def _to_json(value: Any, ensure_ascii: bool = False, indent: Any = None, **options: Any) -> str:
    # Filters such as `map` give generators.
    return json.dumps(value, ensure_ascii=ensure_ascii, indent=indent, default=list, **options)


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)


def _serve(seconds: int, memory: int, characters: int) -> None:
    """Reads the template and then sets of variables, and answers each, all as lines of JSON."""
    if sys.platform != "win32":
        import resource

        limits = {resource.RLIMIT_CORE: 0, resource.RLIMIT_CPU: seconds, resource.RLIMIT_AS: memory}
        for limit, most in limits.items():
            # The limit may be lower already, and macOS has none for memory.
            with suppress(ValueError, OSError):
                resource.setrlimit(limit, (most, most))
    template = None
    for line in sys.stdin:
        answer = {"text": ""}
        try:
            if template is None:
                template = compile_template(json.loads(line), may_change_data=True)
            else:
                answer["text"] = template.render(json.loads(line))
        except MemoryError:
            return
        # A template is a program, and may raise anything.
        except Exception as error:
            answer = {"error": str(error)[:300]}
        if len(answer.get("text", "")) > characters:
            return
        print(json.dumps(answer), flush=True)


if __name__ == "__main__":
    _serve(*map(int, sys.argv[1:]))
