"""The side of vLLM that takes requests in and hands text out.

Whatever can be refused is refused here, since an error inside the engine is a bare status 500.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any
from weakref import WeakKeyDictionary

from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import StructuredOutputsParams

from ...bitmask import allocate_bitmask
from ...models.remote.protocol import Switches
from ..served import Source
from ..served_matcher import fitting_matcher
from .compiler import BACKEND, Compiler, Order, as_bad_request, is_ours
from .hooks import Hook

# By renderer: the one object that the HTTP layer and the input processor share.
compilers: WeakKeyDictionary[Any, Compiler] = WeakKeyDictionary()


def switches_of(extra: Any) -> Switches:
    with as_bad_request():
        return Switches.of(extra)


def check(
    compiler: Compiler,
    params: Any,
    room: int | None,
    transfer: Any,
    *,
    blamed: str | None = None,
    **options: Any,
) -> Source:
    """Tries what the engine will do, up to the first mask."""
    # A node that only fills another's cache is asked for one token, which is thrown away.
    if isinstance(transfer, dict) and transfer.get("do_remote_decode"):
        room = None
    with as_bad_request(blamed):
        source = compiler.source(params)
        matcher = fitting_matcher(compiler.compile(source), room, **options)
        matcher.fill_bitmask(allocate_bitmask(1, compiler.vocabulary.size))
    return source


def _start(original: Callable[..., None], self: Any, *arguments: Any, **options: Any) -> None:
    original(self, *arguments, **options)
    if is_ours(self.vllm_config.structured_outputs_config) and self.tokenizer is not None:
        compilers[self.renderer] = Compiler(self.vllm_config, self.tokenizer)


def _validate(
    original: Callable[..., None],
    self: Any,
    model_config: Any,
    structured_outputs_config: Any,
    tokenizer: Any,
) -> None:
    """Keeps the other engines from judging a constraint. Ours does so in `_process_inputs`."""
    if not is_ours(structured_outputs_config):
        original(self, model_config, structured_outputs_config, tokenizer)
    elif self.structured_outputs is not None and (tokenizer is None or model_config.is_diffusion):
        raise VLLMValidationError(
            "structured outputs need a tokenizer and a model that writes from left to right"
        )


def _process_inputs(
    original: Callable[..., Any], self: Any, *arguments: Any, **options: Any
) -> Any:
    request = original(self, *arguments, **options)
    compiler = compilers.get(self.renderer)
    params = request.sampling_params
    if compiler is None or params is None or params.structured_outputs is None:
        return request
    prompt = request.prompt_embeds if request.prompt_token_ids is None else request.prompt_token_ids
    switches = switches_of(params.extra_args)
    room = None
    if switches.finish_in_budget:
        room = min(params.max_tokens, self.model_config.max_model_len - len(prompt))
    transfer = (params.extra_args or {}).get("kv_transfer_params")
    stop_tokens = sorted(params.all_stop_token_ids) or None
    source = check(compiler, params.structured_outputs, room, transfer, stop_tokens=stop_tokens)
    # These params are the request's own copy, so the caller's can be used again.
    order = Order(source, room, params.ignore_eos, switches)
    params.structured_outputs = StructuredOutputsParams(grammar=order.dumps())
    params.structured_outputs._backend = BACKEND
    return request


def _detokenizer(original: Callable[..., Any], tokenizer: Any, request: Any) -> Any:
    detokenizer = original(tokenizer, request)
    params = request.sampling_params
    if tokenizer is not None and getattr(params.structured_outputs, "_backend", None) == BACKEND:
        _drop_leading_space(detokenizer, tokenizer, params)
    return detokenizer


def _drop_leading_space(detokenizer: Any, tokenizer: Any, params: Any) -> None:
    """vLLM decodes a reply after its prompt, where `▁P` is " P". On its own it is "P"."""
    decode_next = detokenizer.decode_next

    def decode_first(token: int) -> str:
        text: str = decode_next(token)
        if not text:
            return text
        del detokenizer.decode_next
        if Switches.of(params.extra_args).leading_space:
            return text.removeprefix(" ")
        alone = tokenizer.decode(
            list(detokenizer.output_token_ids), skip_special_tokens=params.skip_special_tokens
        )
        return text[1:] if _leading_spaces(text) > _leading_spaces(alone) else text

    detokenizer.decode_next = decode_first


def _leading_spaces(text: str) -> int:
    return len(text) - len(text.lstrip(" "))


HOOKS = [
    Hook("vllm.v1.engine.input_processor:InputProcessor.__init__", _start),
    Hook("vllm.v1.engine.input_processor:InputProcessor.process_inputs", _process_inputs),
    Hook("vllm.sampling_params:SamplingParams._validate_structured_outputs", _validate),
    Hook("vllm.v1.engine.detokenizer:IncrementalDetokenizer.from_new_request", _detokenizer),
]
