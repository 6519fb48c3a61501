"""`connect`, and the model that it gives."""

from __future__ import annotations

import math
from numbers import Real
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from ...errors import UsageError, brief
from ...extras import needing_extra
from ...vocabulary import Vocabulary
from ..model import Model
from ..options import OptionValues, check_count

if TYPE_CHECKING:
    from .runner import RemoteRunner


def connect(
    url: str,
    *,
    model: str | None = None,
    api_key: str | None = None,
    concurrency: int = 32,
    timeout: float = 600.0,
    max_retries: int = 2,
) -> Model:
    """The model behind `maskwright serve`, at an address such as `http://127.0.0.1:8000/v1`.

    - `model`: its name there. By default the server is asked, and must have just one.
    - `api_key`: the only key that is sent. No key is taken from the environment.
    - `concurrency`: the most requests in flight, over all calls and threads.
    - `timeout`: the seconds that one attempt may wait for the server.
    - `max_retries`: further attempts after a lost connection, a time-out, or status 429 or 5xx.
    """
    _check_url(url)
    if not isinstance(model, str | None):
        raise UsageError(f"model must be the name that the server gives it, not {brief(model)}")
    is_key = isinstance(api_key, str) and api_key.isascii() and api_key.isprintable()
    if api_key is not None and not (is_key and api_key and api_key == api_key.strip()):
        raise UsageError("api_key must be a str of printable ASCII, with no space around it")
    if not (isinstance(timeout, Real) and 0 < timeout < math.inf):
        raise UsageError(f"timeout must be a number of seconds above 0, not {brief(timeout)}")
    concurrency = check_count("concurrency", concurrency, 1)
    max_retries = check_count("max_retries", max_retries, 0)
    with needing_extra("openai"):
        from .runner import RemoteRunner
        from .server import Server

    server = Server(url, api_key, float(timeout), max_retries)
    return RemoteModel(RemoteRunner(server, model, concurrency), concurrency)


class RemoteModel(Model):
    def __init__(self, runner: RemoteRunner, concurrency: int) -> None:
        self._runner = runner
        self._name = runner.model
        self._concurrency = concurrency

    @property
    def vocabulary(self) -> Vocabulary:
        raise UsageError(
            "a server does not give out its vocabulary; make one from the model's tokenizer"
        )

    def _with_defaults(self, options: OptionValues) -> OptionValues:
        return {"batch_size": self._concurrency, **options}


def _check_url(url: Any) -> None:
    try:
        parts = urlsplit(url) if isinstance(url, str) and url.isprintable() else None
        is_address = (
            parts and parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
        )
    except ValueError:
        parts, is_address = None, False
    if parts and (parts.username is not None or parts.query or parts.fragment):
        raise UsageError("a server's address holds no password or query; give a key as api_key")
    if not is_address:
        raise UsageError(f"{brief(url)} is not an address such as http://127.0.0.1:8000/v1")
