"""`vllm serve`, with our config, our middleware and a loopback address as its defaults."""

from __future__ import annotations

import argparse
import os

from pydantic import TypeAdapter, ValidationError
from vllm.entrypoints.cli.serve import ServeSubcommand
from vllm.logger import configure_logging_from_args
from vllm.utils.argparse_utils import FlexibleArgumentParser

from ...errors import UsageError
from .config import MaskwrightConfig, install_hooks
from .http import Middleware, install_http_hooks


def run_server(arguments: list[str]) -> None:
    _keep_to_the_python_frontend()
    # As vLLM's own command does, since accelerators do not survive a fork.
    os.environ.setdefault("VLLM_WORKER_MULTIPROC_METHOD", "spawn")
    install_hooks()
    install_http_hooks()

    command = ServeSubcommand()
    parser = FlexibleArgumentParser(prog="maskwright")
    serve_parser = command.subparser_init(parser.add_subparsers(dest="subparser"))
    serve_parser.usage = "maskwright serve MODEL [options]"
    serve_parser.set_defaults(host="127.0.0.1", structured_outputs_config=MaskwrightConfig())
    serve_parser._option_string_actions["--structured-outputs-config"].type = _parse_config

    options = parser.parse_args(["serve", *arguments])
    options.middleware = [f"{Middleware.__module__}.{Middleware.__name__}", *options.middleware]
    configure_logging_from_args(options)
    command.validate(options)
    command.cmd(options)


def _keep_to_the_python_frontend() -> None:
    """The Rust one has none of our hooks. With `auto`, vLLM would pick it wherever it can."""
    name = "VLLM_USE_RUST_FRONTEND"
    if os.environ.get(name, "0").strip().lower() not in ("0", "auto"):
        raise UsageError(f"vLLM's Rust frontend cannot use Maskwright; unset {name}")
    os.environ[name] = "0"


def _parse_config(text: str) -> MaskwrightConfig:
    try:
        return TypeAdapter(MaskwrightConfig).validate_json(text)
    except ValidationError as error:
        raise argparse.ArgumentTypeError(str(error)) from error
