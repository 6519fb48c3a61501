"""The commands' flags."""

from __future__ import annotations

import argparse
import os
from importlib.metadata import PackageNotFoundError, version
from typing import Any, NoReturn

from ..errors import UsageError
from ..models.loading import BACKEND_NAMES
from ..models.options import Options

OPTION = "option:"
"""Begins the name under which an option of `generate` is kept, apart from the other flags."""

# The flag, the option that it sets, its type or the value that it stands for, and its help.
_Option = tuple[str, str, type | bool, str]
_OPTIONS: list[_Option] = [
    ("--max-tokens", "max_tokens", int, f"the budget (default {Options.max_tokens})"),
    ("--temperature", "temperature", float, "above 0, sample"),
    ("--top-k", "top_k", int, "sample from this many tokens"),
    ("--top-p", "top_p", float, "sample from the likeliest tokens that make up this share"),
    ("--min-p", "min_p", float, "sample from tokens with this share of the likeliest's chance"),
    ("--repetition-penalty", "repetition_penalty", float, "above 1, avoid earlier tokens"),
    ("--seed", "seed", int, "make sampling repeatable"),
    ("--beams", "beams", int, "search with this many beams"),
    ("--no-finish-in-budget", "finish_in_budget", False, "fail instead of closing early"),
    ("--no-force-tokens", "force_tokens", False, "ask the model for every token"),
    ("--no-chat", "chat", False, "do not use the chat template"),
    ("--heal-prompt", "heal_prompt", True, "let the model redo a plain prompt's last tokens"),
    ("--describe", "describe", True, "put the constraint's fields or labels into the prompt"),
    ("--draft-tokens", "draft", int, "let the model answer freely in this many tokens first"),
    ("--retries", "retries", int, "try again this often if an answer is rejected"),
    ("--particles", "particles", int, "weigh this many whole answers side by side"),
    ("--leave-loops", "leave_loops", True, "end a loop where the constraint allows"),
    ("--no-leave-loops", "leave_loops", False, "with --extract: let an answer repeat itself"),
]
_BATCH_OPTIONS: list[_Option] = [
    ("--batch-size", "batch_size", int, "the most rows that run at once"),
    ("--no-progress", "progress", False, "show no progress bar"),
]


class _Parser(argparse.ArgumentParser):
    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see {self.prog} --help")


def parse_arguments(arguments: list[str]) -> argparse.Namespace:
    return make_parser().parse_args(arguments)


def make_parser() -> argparse.ArgumentParser:
    parser = _Parser(
        prog="maskwright",
        description="Make a language model obey a constraint.",
        allow_abbrev=False,
    )
    parser.add_argument("--version", action="version", version=_version())
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")

    def add_command(name: str, purpose: str) -> argparse.ArgumentParser:
        return commands.add_parser(name, help=purpose, description=purpose, allow_abbrev=False)

    generate = add_command("generate", "write an answer that obeys a constraint")
    _add_one_prompt(generate)
    generate.add_argument("--stream", action="store_true", help="print the text as it is written")

    check = add_command("check", "see whether a constraint compiles, and whether a text fits it")
    text = check.add_mutually_exclusive_group()
    text.add_argument("text", nargs="?", type=_text, metavar="TEXT", help="- reads standard input")
    text.add_argument("--file", help="a file that holds the text")
    check.add_argument("--model", metavar="NAME", help="compile for this model's tokenizer too")
    _add_constraint(check, required=True)

    trace = add_command("trace", "show how far the constraint bent the model at each token")
    _add_one_prompt(trace)
    trace.add_argument("--html", metavar="FILE", help="also write the trace as a web page")

    _add_batch(add_command("batch", "answer a prompt for each row of a table"))

    add_command("serve", "start vLLM's server with Maskwright: serve MODEL [vLLM's flags]")
    return parser


def _add_constraint(parser: argparse.ArgumentParser, *, required: bool) -> None:
    kinds = parser.add_argument_group("constraint").add_mutually_exclusive_group(required=required)
    kinds.add_argument("--schema", metavar="FILE", help="a JSON Schema: .json, .yaml or .yml")
    kinds.add_argument("--json", action="store_true", help="any JSON")
    kinds.add_argument("--regex", type=_text, help="a Python pattern, matched whole")
    kinds.add_argument(
        "--choice", action="append", type=_text, metavar="LABEL", help="give it once for each label"
    )
    kinds.add_argument("--grammar", metavar="FILE", help="a .lark, .gbnf or .ebnf file")
    kinds.add_argument("--python", action="store_true", help="a Python module")
    kinds.add_argument("--sqlite", metavar="FILE", help="one query of this database")

    # A flag that is not given is left out, so the library's own default holds.
    schema = parser.add_argument_group(
        "with --schema or --json", argument_default=argparse.SUPPRESS
    )
    schema.add_argument("--draft", help="4, 6, 7, 2019-09 or 2020-12, in place of $schema")
    schema.add_argument("--key-order", choices=["schema", "any"])
    schema.add_argument(
        "--whitespace", type=_whitespace, help="bounded (the default), compact, any or an indent"
    )
    for flag, name, purpose in [
        ("--no-extra-keys", "extra_keys", "allow only the keys that the schema lists"),
        ("--no-formats", "formats", "do not enforce format"),
        ("--no-strict", "strict", "skip what cannot be enforced, with a warning"),
    ]:
        schema.add_argument(
            flag, dest=name, action="store_false", default=argparse.SUPPRESS, help=purpose
        )
    schema.add_argument(
        "--resource",
        action="append",
        nargs=2,
        dest="resources",
        metavar=("URI", "FILE"),
        help="a schema that a $ref names",
    )

    grammar = parser.add_argument_group("with --grammar", argument_default=argparse.SUPPRESS)
    grammar.add_argument("--start", metavar="RULE", help="the rule that the whole text matches")
    grammar.add_argument(
        "--separate-words",
        action="store_true",
        default=argparse.SUPPRESS,
        help="Lark: keep words apart, as a programming language needs",
    )
    grammar.add_argument(
        "--indenter",
        metavar="TERMINAL",
        help="Lark: use Python's indenter, with line breaks in this terminal, such as _NEWLINE",
    )
    grammar.add_argument("--import-from", metavar="DIR", help="Lark: where %%import may look")

    database = parser.add_argument_group("with --sqlite", argument_default=argparse.SUPPRESS)
    database.add_argument(
        "--values",
        action="append",
        nargs=2,
        type=_text,
        metavar=("TABLE", "COLUMN"),
        help="compare this column only with strings that it holds",
    )


def _add_batch(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "input", metavar="TABLE", help="CSV, TSV or JSON Lines; - is standard input"
    )
    parser.add_argument(
        "--prompt",
        required=True,
        type=_text,
        help="{column} stands for a cell; - is standard input",
    )
    parser.add_argument(
        "--output", required=True, metavar="FILE", help="JSON Lines; run again to do what it lacks"
    )
    parser.add_argument(
        "--keep",
        action="append",
        default=[],
        metavar="COLUMN",
        help="copy this column, such as an id, to the output; give it once for each",
    )
    parser.add_argument(
        "--probabilities", action="store_true", help="with --choice: score each label too"
    )
    for flag, purpose in [
        ("--calibrate", "with --choice: score the labels, less the model's own taste among them"),
        ("--multiple", "with --choice: calibrate, and give a list of the labels that apply"),
        ("--none", "with --choice: calibrate, and give null where no label applies"),
        ("--confidence", "give each field's probability too"),
    ]:
        parser.add_argument(flag, action="store_true", help=purpose)
    table = parser.add_argument_group("with CSV or TSV")
    table.add_argument(
        "--separator",
        type=_separator,
        metavar="C",
        help="by default , ; | or a tab, as the header has",
    )
    table.add_argument(
        "--no-quotes", dest="quotes", action="store_false", help="a quote is just a character"
    )
    _add_generation(parser, _OPTIONS + _BATCH_OPTIONS)


def _add_one_prompt(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("prompt", type=_text, metavar="PROMPT", help="- reads standard input")
    _add_generation(parser, _OPTIONS)


def _add_generation(parser: argparse.ArgumentParser, options: list[_Option]) -> None:
    parser.add_argument("--system", type=_text, metavar="TEXT", help="a system message")
    parser.add_argument(
        "--extract", action="store_true", help="the prompt is a text to take the answer from"
    )
    parser.add_argument(
        "--instructions", type=_text, metavar="TEXT", help="with --extract: what to look for"
    )
    parser.add_argument(
        "--image",
        action="append",
        dest="images",
        default=[],
        metavar="FILE",
        help="give it once for each image that goes before the prompt",
    )
    model = parser.add_argument_group("model")
    model.add_argument("--model", metavar="NAME", help="a hub name, a folder or a .gguf file")
    model.add_argument("--backend", choices=BACKEND_NAMES)
    model.add_argument("--device", help="for transformers, such as cpu or cuda:1")
    server = parser.add_argument_group("or a model behind maskwright serve")
    server.add_argument("--server", metavar="URL", help="such as http://127.0.0.1:8000/v1")
    server.add_argument("--api-key-env", metavar="NAME", help="the variable that holds its key")
    server.add_argument("--timeout", type=float, metavar="SECONDS", help="for each attempt")
    server.add_argument("--max-retries", type=int, metavar="N", help="of a request that failed")
    _add_constraint(parser, required=False)

    group = parser.add_argument_group("decoding", argument_default=argparse.SUPPRESS)
    for flag, name, kind, purpose in options:
        takes: dict[str, Any] = {"action": "store_const", "const": kind}
        if not isinstance(kind, bool):
            takes = {"type": kind, "metavar": "N" if kind is int else "X"}
        group.add_argument(flag, dest=OPTION + name, help=purpose, **takes)


def _separator(argument: str) -> str:
    separator = "\t" if argument in ("tab", r"\t") else _text(argument)
    if len(separator) != 1 or separator in '"\r\n':
        raise argparse.ArgumentTypeError("give one character, or the word tab")
    return separator


def _text(argument: str) -> str:
    """Under an ASCII locale, Python hands over other bytes as surrogates."""
    try:
        return argument.encode(errors="surrogateescape").decode()
    except UnicodeError:
        raise argparse.ArgumentTypeError(f"{os.fsencode(argument)!r} is not UTF-8") from None


def _whitespace(argument: str) -> str | int:
    return int(argument) if argument.isdecimal() else argument


def _version() -> str:
    try:
        return version("maskwright")
    except PackageNotFoundError:
        return "not installed"
