"""Spells a row as a request, and refuses what a server could only ignore."""

from __future__ import annotations

import base64
import io
import json
from collections.abc import Mapping
from dataclasses import fields
from typing import Any, NamedTuple

import numpy as np

from ...constraint import Constraint
from ...errors import UsageError
from ..images import open_image
from ..messages import split_images
from ..options import Options
from ..rows import Task
from ..source import Source
from .protocol import Switches

# Any other option is refused unless it is at its default, so a new one is never ignored.
_SUPPORTED = {
    *("max_tokens", "finish_in_budget", "chat", "template_options", "batch_size", "progress"),
    *("temperature", "top_k", "top_p", "min_p", "repetition_penalty", "seed"),
    # A server asks the model for every token.
    "force_tokens",
}
_ADVICE = "load the model with mw.load"


class Request(NamedTuple):
    path: str
    body: dict[str, Any]

    @property
    def prompt(self) -> dict[str, Any]:
        """The fields from which the server renders the prompt."""
        names = ("model", "prompt", "messages", "chat_template_kwargs")
        return {name: self.body[name] for name in names if name in self.body}


def request_for(task: Task, model: str) -> Request:
    """All but the constraint, which may depend on the rendered prompt."""
    _refuse_the_unsupported(task)
    options, constraint = task.options, task.output.constraint
    is_plain = options.chat is False
    switches = Switches(
        finish_in_budget=options.finish_in_budget,
        leading_space=is_plain and constraint is not None,
        as_model=True,
    )
    body = {
        "model": model,
        **_prompt(task, is_plain),
        **_sampling(options, task.index),
        "max_tokens": served_max_tokens(options, constraint),
        "vllm_xargs": switches._asdict(),
        # A constraint may name control tokens.
        "skip_special_tokens": constraint is None,
        "spaces_between_special_tokens": False,
        "return_token_ids": True,
    }
    try:
        json.dumps(body, ensure_ascii=False, allow_nan=False).encode()
    except (TypeError, ValueError, RecursionError) as error:
        raise UsageError(f"the prompt and its options cannot be sent as JSON: {error}") from error
    return Request("/completions" if is_plain else "/chat/completions", body)


def served_max_tokens(options: Options, constraint: Constraint | None) -> int:
    """A server counts the stop token. Free text is valid without one."""
    return options.max_tokens + (constraint is not None)


def _refuse_the_unsupported(task: Task) -> None:
    if task.verb not in ("generate", "stream"):
        raise UsageError(f"a server cannot {task.verb}, which needs the model's logits; {_ADVICE}")
    if isinstance(task.prompt, Source):
        raise UsageError(
            "a server cannot extract from a Source, which needs the model's logits; write a "
            f"prompt and use from_type(T, source=text), or {_ADVICE}"
        )
    for field in fields(Options):
        if field.name not in _SUPPORTED and getattr(task.options, field.name) != field.default:
            raise UsageError(f"a server does not take the option {field.name}; {_ADVICE}")


def _sampling(options: Options, index: int) -> dict[str, Any]:
    """Every value is sent, since a server fills in the model's own taste for those that are not."""
    sampling = {
        "temperature": options.temperature,
        "top_p": options.top_p,
        "top_k": options.top_k or 0,
        "min_p": options.min_p,
        "repetition_penalty": options.repetition_penalty,
    }
    if options.seed is not None:
        sampling["seed"] = int(np.random.SeedSequence([options.seed, index]).generate_state(1)[0])
    return sampling


def _prompt(task: Task, is_plain: bool) -> dict[str, Any]:
    prompt, template_options = task.prompt, task.options.template_options
    if is_plain:
        if not isinstance(prompt, str) or template_options:
            raise UsageError(
                "messages and template_options need the chat template; drop chat=False"
            )
        return {"prompt": prompt}
    messages = [{"role": "user", "content": prompt}] if isinstance(prompt, str) else prompt
    sent: dict[str, Any] = {"messages": [_with_images_inside(message) for message in messages]}
    if template_options:
        sent["chat_template_kwargs"] = dict(template_options)
    return sent


def _with_images_inside(message: Mapping[str, Any]) -> dict[str, Any]:
    """The server gets the pixels, and never a name or an address to fetch."""
    (checked,), images = split_images([message])
    if not images:
        return dict(checked)
    urls = map(_data_url, images)
    content = [
        {"type": "image_url", "image_url": {"url": next(urls)}} if part["type"] == "image" else part
        for part in checked["content"]
    ]
    return {**checked, "content": content}


def _data_url(source: Any) -> str:
    data = io.BytesIO()
    open_image(source).save(data, "PNG", compress_level=1)
    return f"data:image/png;base64,{base64.b64encode(data.getvalue()).decode()}"
