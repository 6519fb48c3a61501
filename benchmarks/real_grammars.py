"""Measures masks under grammars that other people wrote, beside llguidance.

Each engine gets each grammar in a new process with empty caches, and follows its texts once, each
with a new matcher. A step is accepting a token and filling the next mask, in CPU time. Maskwright
then starts cold again, with a budget of the first text's tokens and ten more.

The grammars are not ours, so they are read from the given folders and from installed packages, and
one that is not found is left out. SynCode's java.lark and go.lark, and transformers-CFG's c.gbnf
and smiles.gbnf, come from those projects' repositories. For the others, use
`pip install --no-deps --target FOLDER syncode==0.4.0 cel-python==0.5.0 llama-cpp-python==0.3.16`.
"""

import argparse
import ast
import re
import sys
from functools import partial
from pathlib import Path
from statistics import fmean, geometric_mean
from time import thread_time_ns
from typing import NamedTuple

import numpy as np

from .passes import NAMES, Bench, in_new_process, print_table
from .speed.engines import SPARE_TOKENS

TEXTS = Path(__file__).parent / "languages" / "texts"
BETWEEN_TEXTS = "\n=====\n"
PRIORITY = re.compile(r"^([?!]?\w+)\.-?\d+(?=\s*:)", re.MULTILINE)


class Origin(NamedTuple):
    path: str
    texts: str
    # The rule to begin with, in a Lark grammar that has no `start`.
    start: str = ""
    # The name of the GBNF text in a Python module.
    constant: str = ""


GRAMMARS = {
    "java": Origin("java.lark", "java"),
    "go": Origin("go.lark", "go"),
    "c": Origin("c.gbnf", "c"),
    "smiles": Origin("smiles.gbnf", "smiles"),
    "sql": Origin("syncode/parsers/grammars/sql_grammar.lark", "sql"),
    "prover9": Origin("syncode/parsers/grammars/prover9_grammar.lark", "prover9"),
    "cel": Origin("celpy/cel.lark", "cel", start="expr"),
    "lark": Origin("lark/grammars/lark.lark", "lark"),
    "latex": Origin("sympy/parsing/latex/lark/grammar/latex.lark", "latex", start="latex_string"),
    "iri": Origin("rfc3987_syntax/syntax_rfc3987.lark", "iri", start="iri"),
    "arithmetic": Origin("outlines/grammars/arithmetic.lark", "arithmetic"),
    "json-lark": Origin("outlines/grammars/json.lark", "json"),
    "json-gbnf": Origin("llama_cpp/llama_grammar.py", "json", constant="JSON_GBNF"),
    "equations": Origin("llama_cpp/llama_grammar.py", "equations", constant="ARITHMETIC_GBNF"),
}


class Case(NamedTuple):
    kind: str
    source: str
    options: dict
    texts: list[str]


class Cost(NamedTuple):
    first_mask_ms: float
    # For each text.
    steps_us: list[list[float]]

    def first_text_us(self):
        return fmean(self.steps_us[0])


def find(origin, folders, separate_words=False):
    paths = (Path(folder, origin.path) for folder in [*folders, *sys.path])
    path = next(filter(Path.is_file, paths), None)
    if path is None:
        return None
    source = path.read_text("utf-8")
    texts = (TEXTS / f"{origin.texts}.txt").read_text("utf-8").split(BETWEEN_TEXTS)
    if origin.constant:
        (source,) = (
            statement.value.value
            for statement in ast.parse(source).body
            if isinstance(statement, ast.Assign)
            and ast.unparse(statement.targets[0]) == origin.constant
        )
    if path.suffix != ".lark":
        return Case("gbnf", source, {}, texts)
    if origin.start:
        source += f"\nstart: {origin.start}\n"
    return Case(
        "lark", source, {"import_from": path.parent, "separate_words": separate_words}, texts
    )


def measure(bench, name, case, texts, seconds, max_tokens=None):
    # llguidance refuses priorities, which change no grammar's texts.
    source = PRIORITY.sub(r"\1", case.source) if name == "llguidance" else case.source
    bench.warm_up(name)
    began = thread_time_ns()
    compiled = bench.compile(name, case.kind, source, **case.options)
    sequence = bench.start(name, compiled, max_tokens)
    first_mask_ms = (thread_time_ns() - began) / 1e6
    steps = [bench.steps_us(sequence, texts[0], seconds)]
    steps += [bench.steps_us(bench.start(name, compiled), text, seconds) for text in texts[1:]]
    return Cost(first_mask_ms, steps)


def cells(cost):
    if isinstance(cost, str):
        return [cost, "", "", ""]
    later = fmean(np.concatenate(cost.steps_us[1:]))
    p99 = np.percentile(np.concatenate(cost.steps_us), 99)
    figures = (cost.first_mask_ms, cost.first_text_us(), later, p99)
    return [f"{figure:,.1f}" for figure in figures]


def print_targets(costs):
    ours, theirs = (
        {title: cost for title, cost in costs[name].items() if isinstance(cost, Cost)}
        for name in NAMES
    )
    both = [title for title in ours if title in theirs]
    if not both:
        return
    our_step, their_step = (
        geometric_mean(map(Cost.first_text_us, each.values())) for each in (ours, theirs)
    )
    slowest = max(ours, key=lambda title: ours[title].first_text_us())
    firsts = {title: theirs[title].first_mask_ms / ours[title].first_mask_ms for title in both}
    latest = min(firsts, key=firsts.get)
    rows = [
        (
            f"First text, geometric mean: {our_step:,.1f} µs over {len(ours)} grammars, "
            f"against {their_step:,.1f} over {len(theirs)}",
            their_step / our_step,
            10,
        ),
        (
            f"First text, geometric mean over the {len(both)} that both run",
            geometric_mean(theirs[t].first_text_us() / ours[t].first_text_us() for t in both),
            10,
        ),
        (
            f"The slowest grammar ({slowest}), against llguidance's mean",
            their_step / ours[slowest].first_text_us(),
            2,
        ),
        (
            f"To first mask, geometric mean over the {len(both)} that both run",
            geometric_mean(firsts.values()),
            1,
        ),
        (f"To first mask, at worst ({latest})", firsts[latest], 1),
    ]
    print_table(
        ["measure", "times as fast as llguidance", "target", "met"],
        (
            [title, f"{ratio:.2f}", str(target), "yes" if ratio >= target else "no"]
            for title, ratio, target in rows
        ),
    )


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.real_grammars", description=__doc__)
    option = parser.add_argument
    option("folders", type=Path, nargs="*", metavar="FOLDER", help="where to look for grammars")
    option("--grammars", nargs="+", choices=GRAMMARS, default=list(GRAMMARS), help="(all)")
    option("--engines", nargs="+", choices=NAMES, default=NAMES, help="(both)")
    option("--tokenizer", default="llama3", help="as for benchmarks.speed (llama3)")
    option("--separate-words", action="store_true", help="for Maskwright, in Lark grammars")
    option("--time-limit", type=float, default=5, help="CPU seconds for one text (5)")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    bench = Bench(arguments.tokenizer, arguments.engines)
    costs = {name: {} for name in NAMES}

    def rows():
        for title in arguments.grammars:
            case = find(GRAMMARS[title], arguments.folders, arguments.separate_words)
            if case is None:
                yield [title, "", f"{GRAMMARS[title].path} was not found"]
                continue
            texts = list(map(bench.tokenizer.encode, case.texts))
            for name in arguments.engines:
                job = partial(measure, bench, name, case, seconds=arguments.time_limit)
                cost = costs[name][title] = in_new_process(partial(job, texts))
                budgeted = ""
                if name == "maskwright":
                    budget = len(texts[0]) + SPARE_TOKENS
                    budgeted = in_new_process(partial(job, texts[:1], max_tokens=budget))
                if isinstance(budgeted, Cost):
                    budgeted = f"{budgeted.first_text_us():,.1f}"
                yield [title, name, *cells(cost), budgeted]

    columns = ["first mask, ms", "first text, µs", "later texts", "p99", "first text, budgeted"]
    print_table(["grammar", "engine", *columns], rows())
    print_targets(costs)


if __name__ == "__main__":
    main()
