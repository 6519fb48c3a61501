"""Loads the model that the flags name, or connects to its server."""

from __future__ import annotations

import os
import sys
from argparse import Namespace
from typing import Any

from ..errors import UsageError
from ..models.loading import load
from ..models.model import Model
from ..models.options import Options, OptionValues
from ..models.remote.model import connect
from .arguments import OPTION

_LOCAL_FLAGS = ("backend", "device")
_SERVER_FLAGS = ("api_key_env", "timeout", "max_retries")


def options_of(arguments: Namespace) -> OptionValues:
    """Those that were given, so that the library's own defaults hold for the rest."""
    options: Any = {
        name.removeprefix(OPTION): value
        for name, value in vars(arguments).items()
        if name.startswith(OPTION)
    }
    if Options.of(options).chat is False and (arguments.system is not None or arguments.images):
        flag = "--image" if arguments.system is None else "--system"
        raise UsageError(f"{flag} needs the chat template; drop --no-chat")
    if arguments.extract and (arguments.system is not None or arguments.images):
        raise UsageError("--extract writes its own prompt; use --instructions, and no --image")
    if arguments.instructions is not None and not arguments.extract:
        raise UsageError("--instructions goes with --extract")
    given: OptionValues = options
    return given


def check_model_flags(arguments: Namespace) -> None:
    is_local = arguments.server is None
    if is_local and arguments.model is None:
        raise UsageError("give --model NAME, or --server URL")
    for name in _given(arguments, _SERVER_FLAGS if is_local else _LOCAL_FLAGS):
        relation = "goes with" if is_local else "does not go with"
        raise UsageError(f"--{name.replace('_', '-')} {relation} --server")


def model_of(arguments: Namespace) -> Model:
    if arguments.server is not None:
        return _connect(arguments)
    if sys.stderr.isatty():
        print(f"Loading {arguments.model}", file=sys.stderr)
    else:
        # Progress bars would only clutter a log.
        os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")
    return load(arguments.model, **_given(arguments, _LOCAL_FLAGS))


def _connect(arguments: Namespace) -> Model:
    settings = _given(arguments, _SERVER_FLAGS)
    if (variable := settings.pop("api_key_env", None)) is not None:
        if not os.environ.get(variable):
            # It is not shown, in case it is the key itself.
            raise UsageError("--api-key-env takes the name of an environment variable that is set")
        settings["api_key"] = os.environ[variable]
    if batch_size := options_of(arguments).get("batch_size"):
        settings["concurrency"] = batch_size
    return connect(arguments.server, model=arguments.model, **settings)


def _given(arguments: Namespace, names: tuple[str, ...]) -> dict[str, Any]:
    return {name: value for name in names if (value := getattr(arguments, name)) is not None}
