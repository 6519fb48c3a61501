"""Makes a prompt from the command line's text, system message and images."""

from __future__ import annotations

from argparse import Namespace
from collections.abc import Sequence
from typing import Any

from ..models.prompts import Prompt
from ..models.source import Source
from .files import STANDARD_INPUT, read_text, without_final_line_end


def prompt_text(arguments: Namespace) -> str:
    text: str = arguments.prompt
    return without_final_line_end(read_text(STANDARD_INPUT)) if text == STANDARD_INPUT else text


def prompt_of(text: str, arguments: Namespace, images: Sequence[str]) -> Prompt | Source:
    if arguments.extract:
        return Source(text, instructions=arguments.instructions)
    system = arguments.system
    if system is None and not images:
        return text
    content: Any = text
    if images:
        content = [{"type": "image", "image": name} for name in images]
        content.append({"type": "text", "text": text})
    first = [] if system is None else [{"role": "system", "content": system}]
    return [*first, {"role": "user", "content": content}]
