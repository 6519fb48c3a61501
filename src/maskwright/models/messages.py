"""The parts of chat messages. A template drops what it does not know, so we refuse it first."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from ..errors import UsageError, brief
from .backends.base import Message

_IMAGE_KEYS = ("image", "path", "url", "image_url")
_MEDIA_KEYS = ("image", "images", "audio", "video", "videos")
# Parts that hold only words, for the templates that know them.
_WORDY_PARTS = ("text", "thinking", "tool_use", "tool_result")
_ADVICE = "write {'type': 'text', 'text': ...} or {'type': 'image', 'image': path_or_pil_image}"


def split_images(messages: Sequence[Message]) -> tuple[list[Message], list[Any]]:
    """The messages with a bare `{"type": "image"}` for each image, and the images' sources.

    A content that is nothing but text becomes a str, unless a part has more for the template.
    """
    plain: list[Message] = []
    images: list[Any] = []
    for number, message in enumerate(messages):
        if beside := [key for key in _MEDIA_KEYS if message.get(key) is not None]:
            raise UsageError(
                f"message {number} has {beside[0]!r} beside its content, where no model sees it; "
                f"make the content a list of parts, and {_ADVICE}"
            )
        content = message.get("content")
        if isinstance(content, list | tuple):
            parts = [_part(part, f"message {number}", images) for part in content]
            is_text = all(part["type"] == "text" and len(part) == 2 for part in parts)
            content = "".join(part["text"] for part in parts) if is_text else parts
            message = {**message, "content": content}
        elif content is None and message["role"] == "user":
            raise UsageError(
                f"message {number} has no content, so the model would read nothing in "
                f"{brief(message)}; write {{'role': 'user', 'content': ...}}"
            )
        elif not isinstance(content, str | None) and message["role"] in ("user", "system"):
            raise UsageError(
                f"the content of message {number} must be a str or a list of parts, "
                f"not {brief(content)}"
            )
        plain.append(message)
    return plain, images


def without_each_part(messages: Sequence[Message]) -> Iterator[tuple[int, str, list[Message]]]:
    """For each part that is not text: its message's number, its kind, and all but it.

    A template may rightly leave out what the assistant thought in earlier turns.
    """
    for number, message in enumerate(messages):
        content = message.get("content")
        parts = content if isinstance(content, list) else []
        for place, part in enumerate(parts):
            is_own_words = message["role"] == "assistant" and part["type"] != "image"
            if part["type"] != "text" and not is_own_words:
                blanked = [*parts[:place], {"type": "text", "text": ""}, *parts[place + 1 :]]
                fewer = [
                    *messages[:number],
                    {**message, "content": blanked},
                    *messages[number + 1 :],
                ]
                yield number, part["type"], fewer


def _part(part: Any, place: str, images: list[Any]) -> Mapping[str, Any]:
    if isinstance(part, str):
        return {"type": "text", "text": part}
    kind = part.get("type") if isinstance(part, Mapping) else None
    if kind in ("image", "image_url"):
        source = next((part[key] for key in _IMAGE_KEYS if key in part), None)
        images.append(source.get("url") if isinstance(source, Mapping) else source)
        return {"type": "image"}
    if kind not in _WORDY_PARTS or (kind == "text" and not isinstance(part.get("text"), str)):
        raise UsageError(f"{place} has a part that cannot be read, {brief(part)}; {_ADVICE}")
    return dict(part)
