"""Measures masks under SQL, a C-like language and 100 tools, beside llguidance and XGrammar.

Every engine gets the same grammar and the same tokens, in a new process with empty caches. A step
is accepting a token and filling the next mask. The short texts run first, each with a new matcher,
and then one long text shows whether a step costs more as the output grows. Times are CPU
times, which other work on the machine disturbs less; reading that clock adds about 1 µs to a step.
"""

import argparse
import gc
import importlib
import multiprocessing
import random
import resource
import signal
from collections.abc import Callable
from functools import partial
from pathlib import Path
from time import thread_time_ns
from typing import NamedTuple

import numpy as np

import maskwright as mw
from maskwright import _core

from .languages import writers
from .speed.corpus import Tokenizer
from .speed.engines import ENGINES

TRIGGER = "<tool_call>"
BEGIN = TRIGGER + '\n{"name": "%s", "arguments": '
END = "}\n</tool_call>"
NAMES = ("maskwright", "llguidance", "xgrammar")


class Workload(NamedTuple):
    write: Callable
    """Writes one text. Any number of them in a row are a valid text too."""
    compilers: dict[str, tuple[str, Callable]]
    """For each row of the table: the engine's name, and what compiles the grammar, given it."""


def language(name, write):
    folder = Path(writers.__file__).parent
    lark, gbnf = ((folder / f"{name}.{kind}").read_text("utf-8") for kind in ("lark", "gbnf"))

    def ours(make, text, **options):
        return "maskwright", lambda engine: make(text, **options).compile(engine.vocabulary)

    return Workload(
        write,
        {
            "maskwright, Lark": ours(mw.lark, lark),
            "maskwright, Lark, separate_words": ours(mw.lark, lark, separate_words=True),
            "maskwright, GBNF": ours(mw.gbnf, gbnf),
            "llguidance, Lark": ("llguidance", lambda e: e.matcher.grammar_from_lark(lark)),
            "xgrammar, Lark": ("xgrammar", lambda e: e.compiler.compile_lark(lark)),
            "xgrammar, GBNF": ("xgrammar", lambda e: e.compiler.compile_grammar(gbnf)),
        },
    )


def tools(count):
    schemas = writers.tool_schemas(random.Random(0), count)

    def ours(engine):
        listed = [
            {"type": "function", "function": {"name": name, "parameters": schema}}
            for name, schema in schemas.items()
        ]
        return mw.tool_calls(listed, format="hermes").compile(engine.vocabulary)

    def llguidance(engine):
        from llguidance import StructTag

        tags = [
            StructTag(trigger=TRIGGER, begin=BEGIN % name, grammar=schema, end=END)
            for name, schema in schemas.items()
        ]
        return StructTag.to_grammar(tags, assume_special=False)

    def xgrammar(engine):
        contents = {name: {"type": "json_schema", "json_schema": s} for name, s in schemas.items()}
        tags = [
            {"type": "tag", "begin": BEGIN % name, "content": content, "end": END}
            for name, content in contents.items()
        ]
        form = {"type": "triggered_tags", "triggers": [TRIGGER], "tags": tags}
        return engine.compiler.compile_structural_tag({"type": "structural_tag", "format": form})

    compilers = {"maskwright": ours, "llguidance": llguidance, "xgrammar": xgrammar}
    write = partial(writers.tool_call, tools=schemas)
    return Workload(write, {name: (name, compiler) for name, compiler in compilers.items()})


WORKLOADS = {
    "sql": partial(language, "sql", writers.sql_statement),
    "c-like": partial(language, "c_like", writers.c_function),
    "tools": partial(tools, 100),
}


def measure(name, compile_grammar, tokenizer, texts, time_limit):
    """The cells of one row. An engine that runs out of time is judged on the steps that it made."""
    bitmask = mw.allocate_bitmask(1, tokenizer.vocabulary.size)
    _core.clear_cache()
    for module in ENGINES[name].modules:
        importlib.import_module(module)
    engine = ENGINES[name](tokenizer, bitmask)

    def start(compiled):
        sequence = engine.start(compiled)
        sequence.fill(*sequence.fill_arguments)
        return sequence

    # What an engine loads once for a process is not part of compiling a grammar.
    start(engine.compile({"type": "null"}))
    mw.lark('start: "a"')
    gc.freeze()
    began = thread_time_ns()
    compiled = compile_grammar(engine)
    start(compiled)
    first_mask_ms = (thread_time_ns() - began) / 1e6
    deadline = thread_time_ns() + time_limit * 1e9

    def steps_us(tokens):
        sequence, steps = start(compiled), []
        for index, token in enumerate(tokens):
            if not int(bitmask[0, token // 32]) >> token % 32 & 1:
                raise SystemExit(f"{name} rejects {tokenizer.decode(tokens[: index + 1])[-200:]!r}")
            began = thread_time_ns()
            if began > deadline:
                break
            sequence.accept(token)
            sequence.fill(*sequence.fill_arguments)
            steps.append(thread_time_ns() - began)
        return np.array(steps) / 1e3

    short = [steps_us(tokens) for tokens in texts[:-1]]
    steps, long = np.concatenate(short), steps_us(texts[-1])
    figures = [first_mask_ms, short[0].mean(), steps.mean(), *np.percentile(steps, [50, 99])]
    if len(long) == len(texts[-1]):
        figures += [quarter.mean() for quarter in np.array_split(long, 4)]
    return [f"{len(steps):,}", *(f"{figure:,.0f}" for figure in figures)]


def print_row(label, *arguments):
    # A compile or a single step that never returns ends the process.
    seconds = int(2 * arguments[-1]) + 10
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds))
    print(f"| {' | '.join([label, *measure(*arguments)])} |", flush=True)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.grammars", description=__doc__)
    option = parser.add_argument
    option("--tokenizer", default="llama3", help="as for benchmarks.speed (llama3)")
    option("--workloads", nargs="+", choices=WORKLOADS, default=list(WORKLOADS), help="(all)")
    option("--engines", nargs="+", choices=NAMES, default=NAMES, help="(all)")
    option("--texts", type=int, default=50, help="short texts for each grammar (50)")
    option("--long", type=int, default=4000, help="tokens in the long text, at least (4000)")
    option("--seed", type=int, default=0, help="picks the texts (0)")
    option("--time-limit", type=float, default=15, help="CPU seconds for one row (15)")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    tokenizer = Tokenizer(arguments.tokenizer)
    columns = ["engine", "steps", "first mask, ms", "first text, µs", "mean, µs", "p50", "p99"]
    columns += [f"long, quarter {quarter}" for quarter in range(1, 5)]
    for title in arguments.workloads:
        workload, rng = WORKLOADS[title](), random.Random(arguments.seed)
        texts = [tokenizer.encode(workload.write(rng)) for _ in range(arguments.texts)]
        short_tokens = sum(map(len, texts))
        long_text = ""
        while len(tokenizer.encode(long_text)) < arguments.long:
            long_text += workload.write(rng)
        texts.append(tokenizer.encode(long_text))

        print(f"\n{title}: {arguments.texts} texts of {short_tokens:,} tokens in all, ", end="")
        print(f"then one of {len(texts[-1]):,}\n")
        print(f"| {' | '.join(columns)} |\n|---{'|--:' * (len(columns) - 1)}|", flush=True)
        for label, (name, compile_grammar) in workload.compilers.items():
            if name in arguments.engines:
                row = (label, name, compile_grammar, tokenizer, texts, arguments.time_limit)
                process = multiprocessing.get_context("fork").Process(target=print_row, args=row)
                process.start()
                process.join()
                if process.exitcode:
                    killed = process.exitcode == -signal.SIGKILL
                    print(f"| {label} | {'out of time' if killed else 'failed'} |", flush=True)


if __name__ == "__main__":
    main()
