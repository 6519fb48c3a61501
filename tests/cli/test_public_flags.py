"""The commands and their flags are public: each may be added to, and none may change or go."""

import pytest

import maskwright as mw
from maskwright.cli.arguments import make_parser, parse_arguments

CONSTRAINT = """
    --schema _, --json, --regex _, --choice _, --grammar _,
    --draft _, --key-order schema|any, --whitespace _, --no-extra-keys, --no-formats, --no-strict,
    --resource _ _, --start _, --separate-words, --import-from _, --python, --indenter _,
    --sqlite _, --values _ _
"""
GENERATION = f"""
    --model _, --backend transformers|llama_cpp|mlx, --device _, --system _, {CONSTRAINT},
    --max-tokens _, --temperature _, --top-k _, --top-p _, --seed _, --beams _,
    --no-finish-in-budget, --no-force-tokens, --no-chat, --heal-prompt, --min-p _,
    --repetition-penalty _, --image _, --server _, --api-key-env _, --timeout _, --max-retries _,
    --describe, --draft-tokens _, --retries _, --particles _, --leave-loops, --no-leave-loops,
    --extract, --instructions _
"""
COMMANDS = {
    "generate": f"-h --help, prompt, {GENERATION}, --stream",
    "check": f"-h --help, text?, --file _, --model _, {CONSTRAINT}",
    "trace": f"-h --help, prompt, {GENERATION}, --html _",
    "batch": f"""
        -h --help, input, --prompt _, --output _, --probabilities, --separator _, --no-quotes,
        --batch-size _, --no-progress, --calibrate, --multiple, --none, --confidence, --keep _,
        {GENERATION}
    """,
    # The rest of its arguments are vLLM's.
    "serve": "-h --help",
}


def usage(action):
    """`_` stands for a value."""
    if not action.option_strings:
        return action.dest + (action.nargs if action.nargs == "?" else "")
    value = "|".join(action.choices or "_")
    return " ".join(action.option_strings + [value] * (1 if action.nargs is None else action.nargs))


def test_the_commands_and_their_flags():
    actions = make_parser()._actions
    assert [usage(action) for action in actions] == ["-h --help", "--version", "command"]
    commands = actions[-1].choices
    assert {name: set(map(usage, parser._actions)) for name, parser in commands.items()} == {
        name: {flag.strip() for flag in flags.split(",")} for name, flags in COMMANDS.items()
    }


@pytest.mark.parametrize("arguments", [["--vers"], ["check", "--reg", "a"]])
def test_a_flag_is_not_abbreviated_since_a_new_one_could_make_that_ambiguous(arguments):
    with pytest.raises(mw.UsageError):
        parse_arguments(arguments)
