"""Opens the image in a message. It is a file or an object: nothing is ever fetched."""

from __future__ import annotations

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from ..errors import UsageError, brief
from ..extras import needing_extra

_URL = re.compile(r"[a-z][a-z0-9+.-]+://|data:", re.IGNORECASE)


def check_image(source: Any) -> None:
    """Refuses what is no image, without reading its pixels."""
    with _opened(source):
        pass


def open_image(source: Any) -> Any:
    """A PIL image in RGB, upright, with white behind whatever is transparent."""
    with _opened(source) as image:
        from PIL import Image, ImageOps

        upright = ImageOps.exif_transpose(image).convert("RGBA")
        return Image.alpha_composite(Image.new("RGBA", upright.size, "white"), upright).convert(
            "RGB"
        )


def blank_image() -> Any:
    with needing_extra("images"):
        from PIL import Image
    return Image.new("RGB", (224, 224), "white")


@contextmanager
def _opened(source: Any) -> Iterator[Any]:
    with needing_extra("images"):
        from PIL import Image
    if isinstance(source, str) and _URL.match(source):
        raise UsageError(
            f"the image {brief(source)} is a URL, and nothing is fetched; "
            "give a file's path or a PIL image"
        )
    if not isinstance(source, str | os.PathLike | Image.Image):
        raise UsageError(f"an image is a file's path or a PIL image, not {brief(source)}")
    try:
        if isinstance(source, Image.Image):
            yield source
        else:
            with Image.open(source) as image:
                yield image
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise UsageError(f"cannot read the image {brief(source)}: {error}") from error
