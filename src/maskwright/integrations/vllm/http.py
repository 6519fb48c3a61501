"""Judges a request's constraint before vLLM's server begins to answer.

The input processor would refuse it too, but by then a stream has been given status 200, and there
a slow constraint would hold up the event loop. Here it is compiled in a thread, into the cache.
"""

from __future__ import annotations

import asyncio
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

from starlette.types import ASGIApp
from vllm.entrypoints.serve.engine.protocol import ErrorResponse
from vllm.exceptions import VLLMValidationError

from ...models.remote.protocol import CONSTRAINT_PARAMETER
from . import parsers
from .frontend import check, compilers, switches_of
from .guided_fields import GuidedFields
from .hooks import Hook, install

_LIMIT_FIELDS = ("max_completion_tokens", "max_tokens", "max_output_tokens")


class Middleware(GuidedFields):
    """vLLM makes one in each process that speaks HTTP, which is where the hooks are needed."""

    def __init__(self, app: ASGIApp) -> None:
        super().__init__(app)
        install_http_hooks()


async def _render(
    original: Callable[..., Awaitable[Any]], self: Any, request: Any, **options: Any
) -> Any:
    """Rendering also turns the request's tools into its constraint."""
    switches = switches_of(getattr(request, "vllm_xargs", None))
    with _limits_hidden(request) if switches.as_model else nullcontext():
        rendered = await original(self, request, **options)
    compiler = compilers.get(self.renderer)
    if compiler is None or isinstance(rendered, ErrorResponse):
        return rendered
    if (params := request.extract_structured_outputs()) is None:
        return rendered
    if getattr(request, "use_beam_search", False):
        raise VLLMValidationError(
            "vLLM's beam search would ignore the constraint; leave out use_beam_search"
        )
    room = next(iter(_limits(request).values()), None) if switches.finish_in_budget else None
    blamed = CONSTRAINT_PARAMETER if switches.as_model else None
    transfer = request.kv_transfer_params
    await asyncio.to_thread(check, compiler, params, room, transfer, blamed=blamed)
    return rendered


def _limits(request: Any) -> dict[str, int]:
    return {field: value for field in _LIMIT_FIELDS if (value := getattr(request, field, None))}


@contextmanager
def _limits_hidden(request: Any) -> Iterator[None]:
    """Rendering refuses a limit that is past the context's end. Later steps just shorten it."""
    limits = _limits(request)
    for field in limits:
        setattr(request, field, None)
    try:
        yield
    finally:
        for field, value in limits.items():
            setattr(request, field, value)


def _skip_tag_check(original: Callable[..., None], payload: Any, **options: Any) -> None:
    """XGrammar would judge the tag here, and its verdict would come without a reason."""


def _can_join_tools(original: Callable[[Any], bool], structured_outputs: Any) -> bool:
    """Whether a reply may be either a tool call or this. XGrammar converts grammars and tags."""
    is_converted = structured_outputs.grammar or structured_outputs.structural_tag
    return not is_converted or original(structured_outputs)


@cache
def install_http_hooks() -> None:
    renderer = "vllm.renderers.online_renderer:OnlineRenderer"
    install(
        [
            Hook(f"{renderer}.render_chat", _render),
            Hook(f"{renderer}.render_completion", _render),
            Hook(f"{renderer}.render_responses", _render),
            Hook(
                "vllm.entrypoints.generate.base.protocol:validate_structural_tag_payload",
                _skip_tag_check,
            ),
            Hook("vllm.parser.abstract_parser:_xgrammar_supports", _can_join_tools),
            *parsers.HOOKS,
        ]
    )
