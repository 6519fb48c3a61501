"""Loads a transformers model with its tokenizer, and its processor if it reads images."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import Any

import torch
import transformers

from ....errors import UsageError
from ..base import Backend
from .backend import TransformersBackend

_HUB_OPTIONS = (
    *("revision", "cache_dir", "token", "local_files_only", "trust_remote_code"),
    *("subfolder", "gguf_file"),
)


def load(
    name: str,
    cache_bytes: int,
    *,
    device: Any = None,
    processor_options: Mapping[str, Any] | None = None,
    **options: Any,
) -> Backend:
    hub = {key: options[key] for key in _HUB_OPTIONS if key in options}
    if device is None and "device_map" not in options:
        device = _best_device()
    with _loading(name):
        if device is not None and torch.device(device).type == "cpu":
            # Half precision is slow on most processors.
            options.setdefault("dtype", torch.float32)
        family = _family(transformers.AutoConfig.from_pretrained(name, **hub))
        tokenizer = transformers.AutoTokenizer.from_pretrained(name, **hub)
        network = family.from_pretrained(name, **{"dtype": "auto", **options})
        if device is not None:
            network.to(device)
    # A processor may need packages that text does not, so it waits for the first image.
    reads_images = family is transformers.AutoModelForImageTextToText
    if processor_options and not reads_images:
        raise UsageError(f"{name!r} reads no images, so it takes no processor_options")
    settings = {**hub, **(processor_options or {})}
    processor = partial(_load_processor, name, settings) if reads_images else None
    return TransformersBackend(network, tokenizer, processor, cache_bytes)


def wrap(model: Any, tokenizer: Any, cache_bytes: int) -> Backend:
    if getattr(model, "generation_config", None) is None:
        raise UsageError(
            f"a {type(model).__name__} does not generate text; load it with AutoModelForCausalLM, "
            "AutoModelForSeq2SeqLM or AutoModelForImageTextToText"
        )
    if isinstance(tokenizer, transformers.PreTrainedTokenizerBase):
        return TransformersBackend(model, tokenizer, None, cache_bytes)
    if isinstance(tokenizer, transformers.ProcessorMixin) and hasattr(tokenizer, "image_processor"):
        processor: Any = tokenizer
        return TransformersBackend(model, processor.tokenizer, processor, cache_bytes)
    raise UsageError(
        f"a transformers model needs its tokenizer, not {type(tokenizer).__name__}; "
        "call wrap(model, tokenizer), or wrap(model, processor) if it reads images"
    )


def load_tokenizer(name: str) -> Any:
    with _loading(name):
        return transformers.AutoTokenizer.from_pretrained(name, clean_up_tokenization_spaces=False)


def _family(config: Any) -> Any:
    if config.is_encoder_decoder:
        return transformers.AutoModelForSeq2SeqLM
    remote_classes = getattr(config, "auto_map", ())
    if (
        type(config) in transformers.MODEL_FOR_IMAGE_TEXT_TO_TEXT_MAPPING
        or "AutoModelForImageTextToText" in remote_classes
    ):
        return transformers.AutoModelForImageTextToText
    return transformers.AutoModelForCausalLM


def _load_processor(name: str, settings: dict[str, Any]) -> Any:
    with _loading(name):
        processors: Any = transformers.AutoProcessor
        return processors.from_pretrained(name, **settings)


@contextmanager
def _loading(name: str) -> Iterator[None]:
    try:
        yield
    # Each reader of weights and settings has errors of its own, with no common base.
    except Exception as error:
        cause = str(error).strip().partition("\n")[0] or type(error).__name__
        raise UsageError(f"cannot load the model {name!r}: {cause}") from error


def _best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"
