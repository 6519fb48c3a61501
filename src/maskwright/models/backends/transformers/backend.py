"""A transformers network with its tokenizer, and the engine that each read goes to."""

from __future__ import annotations

import copy
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import cached_property, partial
from typing import Any

from ....errors import UsageError
from ....vocabulary import Vocabulary
from ..base import Encoded, Media, Message, Read, Session
from ..logits import Logits
from ..tokenizer import TokenizerBackend, render_chat
from .cohorts import CohortEngine
from .network import Network
from .packed import PackedEngine

_CONTEXT_SIZE_NAMES = ("max_position_embeddings", "max_seq_len")


class TransformersBackend(TokenizerBackend):
    def __init__(self, module: Any, tokenizer: Any, processor: Any, cache_bytes: int) -> None:
        """`processor` is None for a model of text alone. It may be a `partial` that loads one."""
        super().__init__(tokenizer)
        self._cache_bytes = cache_bytes
        self._network = network = Network(module)
        self._given_processor = processor
        self._reads_images = processor is not None or "pixel_values" in network.arguments
        config = network.text_config
        self.continues_prompt = not network.is_encoder_decoder
        self.batches = network.cache_name is not None
        sizes = (getattr(config, name, None) for name in _CONTEXT_SIZE_NAMES)
        self.context_size = next(filter(None, sizes), None)
        # An image-text model may have its only chat template in its processor.
        self._templates = tokenizer
        if processor is not None and not getattr(tokenizer, "chat_template", None):
            with suppress(UsageError):
                self._templates = self._processor
        chat_template = getattr(self._templates, "chat_template", None)
        self.has_chat_template = bool(chat_template)
        self.vocabulary = _vocabulary(network, tokenizer, chat_template)

        self._for_images = CohortEngine(network, cache_bytes)
        packed = PackedEngine(network, cache_bytes)
        self._for_text = packed if packed.fits_network() else self._for_images
        self._engines = {self._for_text, self._for_images}
        self._version = network.version()

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy starts with an empty cache."""
        parts = self._network.module, self._tokenizer, self._given_processor, self._cache_bytes
        return TransformersBackend, parts

    def render_chat(self, messages: Sequence[Message], options: Mapping[str, Any]) -> str:
        has_parts = any(isinstance(message.get("content"), list) for message in messages)
        takes_parts = has_parts and self._given_processor is not None
        templates = self._processor if takes_parts else self._templates
        if self._reads_images and _drops_plain_content(templates):
            messages = [_in_parts(message) for message in messages]
        return render_chat(templates, messages, options)

    def check_images(self) -> None:
        if self._reads_images and self._given_processor is None:
            raise UsageError("images need the model's processor; call wrap(model, processor)")
        if self._given_processor is None or self._network.is_encoder_decoder:
            super().check_images()
        if not self._processor.chat_template:
            raise UsageError("this model has no chat template to say where an image goes")

    def encode_with_images(self, text: str, images: Sequence[Any]) -> Encoded:
        first = self._tokenizer.bos_token
        try:
            with self._tokenizing:
                inputs = self._processor(
                    text=[text],
                    images=[list(images)],
                    add_special_tokens=not (first and text.startswith(first)),
                    return_tensors="pt",
                )
        except Exception as error:  # Each family's processor has errors of its own.
            raise UsageError(f"the model's processor refused the prompt: {error}") from error
        return Encoded(tuple(inputs.pop("input_ids")[0].tolist()), Media(inputs))

    @cached_property
    def _processor(self) -> Any:
        given = self._given_processor
        return given() if isinstance(given, partial) else given

    def read(self, reads: Sequence[Read], held: Sequence[Session]) -> list[Logits | None]:
        found: dict[int, Logits | None] = {}
        for engine in self._engines:
            own = {i: read for i, read in enumerate(reads) if self._engine(read.session) is engine}
            if own:
                own_held = [session for session in held if self._engine(session) is engine]
                found.update(zip(own, engine.read(list(own.values()), own_held), strict=True))
        return [found[place] for place in range(len(reads))]

    def _engine(self, session: Session) -> PackedEngine | CohortEngine:
        return self._for_text if session.prompt.media is None else self._for_images

    def refresh(self) -> None:
        if (version := self._network.version()) != self._version:
            self.clear_cache()
            self._version = version

    def end_row(self) -> None:
        self._for_text.end_row()

    def rest(self) -> None:
        for engine in self._engines:
            engine.rest()

    def clear_cache(self) -> None:
        for engine in self._engines:
            engine.clear()


def _drops_plain_content(templates: Any) -> bool:
    """Some templates loop over a content's parts, and so find nothing in a str."""
    try:
        return "a sample" not in render_chat(
            templates, [{"role": "user", "content": "a sample"}], {}
        )
    except UsageError:
        return True


def _in_parts(message: Message) -> Message:
    if not isinstance(message.get("content"), str):
        return message
    return {**message, "content": [{"type": "text", "text": message["content"]}]}


def _vocabulary(network: Network, tokenizer: Any, chat_template: Any) -> Vocabulary:
    size = network.text_config.vocab_size
    stops = network.module.generation_config.eos_token_id
    stops = [*(stops if isinstance(stops, list | tuple) else [stops]), tokenizer.eos_token_id]
    # A configuration's default may name an id that the model has no logit for.
    stops = [token for token in stops if token is not None and 0 <= token < size]
    # Our text comes from the tokens' bytes, so the decoder's tidying of spaces never applies.
    untidy = copy.copy(tokenizer)
    untidy.clean_up_tokenization_spaces = False
    if chat_template:
        untidy.chat_template = chat_template
    return Vocabulary.from_transformers(untidy, size=size, stop_tokens=stops)
