"""Measures `grammars.python()`, and Lark's python.lark under its indenter.

`coverage` counts the standard library's top-level functions and classes that are taken.
`agreement` damages such definitions, and compares our verdicts with those of CPython or Lark.
`walks` makes budgeted random texts, each of which goes on from a piece of such code or starts
afresh, and has CPython or Lark parse them. `speed` follows a sample of the definitions, in a new
process with empty caches. A step is accepting a token and filling the next mask, in CPU time.
"""

import argparse
import math
import random
import sys
import sysconfig
import tokenize
from collections import Counter
from functools import cache, partial
from importlib import resources
from itertools import islice
from pathlib import Path
from time import thread_time_ns

import lark
import numpy as np
from lark.indenter import PythonIndenter

import maskwright as mw
from tests.support.python_texts import definitions, faults, fragment_vocabulary, mutated, walk

from .passes import Bench, in_new_process, print_table
from .speed.corpus import Tokenizer

LARK_TEXT = (resources.files("lark") / "grammars" / "python.lark").read_text("utf-8")
GRAMMARS = {
    "python": mw.grammars.python,
    "python.lark": partial(mw.lark, LARK_TEXT, start="file_input", indenter=PythonIndenter()),
}
SPARE_TOKENS = 10
LONGEST_START = 400
FEWEST_FREE_TOKENS = 3
BUDGET_STEP = 25
LONGEST_DAMAGED = 800
WALKS_PER_REPORT = 1000


def library(folder, with_tests=False):
    """Every definition in the folder, with its file. Some files there are invalid on purpose."""
    left_out = {"site-packages"} | (set() if with_tests else {"test", "tests", "idle_test"})
    for path in sorted(folder.rglob("*.py")):
        if left_out.isdisjoint(path.relative_to(folder).parts):
            try:
                with tokenize.open(path) as file:
                    yield from ((path, text) for text in definitions(file.read()))
            except (SyntaxError, UnicodeError):
                continue


def lark_faults(texts):
    parser = lark.Lark(LARK_TEXT, start="file_input", parser="lalr", postlex=PythonIndenter())

    def fault(text):
        try:
            parser.parse(text)
        except (lark.LarkError, IndexError) as error:
            return repr(error)[:200]

    return list(map(fault, texts))


def judges(name, arguments):
    if name == "python.lark":
        return {"Lark's LALR parser": lark_faults}
    return {python: partial(faults, python=python) for python in arguments.python}


def coverage(name, arguments):
    grammar = GRAMMARS[name]()
    found = list(library(arguments.library, arguments.with_tests))
    refused = [(path, text) for path, text in found if not grammar.matches(text)]
    share = 1 - len(refused) / len(found)
    print(f"{name} takes {len(found) - len(refused):,} of {len(found):,} definitions: {share:.2%}")
    for judge, judged in judges(name, arguments).items():
        verdicts = judged([text for _, text in refused])
        missed = [pair for pair, fault in zip(refused, verdicts, strict=True) if not fault]
        print(f"{judge} accepts {len(missed)} of the other {len(refused)}")
    for path, text in missed[: arguments.show]:
        print(f"{path}: {grammar.explain(text)}")


def agreement(name, arguments):
    rng, grammar = random.Random(arguments.seed), GRAMMARS[name]()
    code = [text for _, text in library(arguments.library) if len(text) < LONGEST_DAMAGED]
    texts = [mutated(rng.choice(code), rng) for _ in range(arguments.damaged)]
    taken = list(map(grammar.matches, texts))
    for judge, judged in judges(name, arguments).items():
        valid = [fault is None for fault in judged(texts)]
        counts = Counter(zip(taken, valid, strict=True))
        print(
            f"{name} and {judge}, of {len(texts):,} damaged definitions: both take "
            f"{counts[True, True]:,}, neither {counts[False, False]:,}, only we "
            f"{counts[True, False]:,}, only the judge {counts[False, True]:,}"
        )
        for is_taken in (True, False):
            verdicts = zip(texts, taken, valid, strict=True)
            differing = [text for text, ours, theirs in verdicts if is_taken == ours != theirs]
            for text in differing[: arguments.show]:
                print(repr(text) if is_taken else grammar.explain(text))


def random_texts(name, arguments):
    rng, grammar = random.Random(arguments.seed), GRAMMARS[name]()
    code = [text for _, text in library(arguments.library)]
    tokenizer = Tokenizer(arguments.tokenizer)
    real, small = grammar.compile(tokenizer.vocabulary), grammar.compile(fragment_vocabulary())

    # Forks share their plans, so walks of one budget are several times as quick from one matcher.
    @cache
    def matcher(compiled, budget):
        return compiled.matcher(max_tokens=budget, leading_space=False)

    for index in range(arguments.walks):
        start = rng.choice(code)[: rng.randrange(LONGEST_START)] if index % 3 else ""
        is_real = index % arguments.real_every == 0
        compiled, tokens = (real, tokenizer.encode(start)) if is_real else (small, start.encode())
        budget = math.ceil((len(tokens) + FEWEST_FREE_TOKENS) / BUDGET_STEP) * BUDGET_STEP
        yield walk(matcher(compiled, budget).fork(), compiled.vocabulary, rng, tokens)


def walks(name, arguments):
    texts, made, failed = random_texts(name, arguments), 0, Counter()
    while batch := list(islice(texts, WALKS_PER_REPORT)):
        made += len(batch)
        for judge, judged in judges(name, arguments).items():
            for text, fault in zip(batch, judged(batch), strict=True):
                failed[judge] += bool(fault)
                if fault and failed[judge] <= arguments.show:
                    print(f"{text[-150:]!r}: {fault}")
            print(f"{name}: {judge} accepts {made - failed[judge]:,} of {made:,} walks", flush=True)


def measure(bench, name, texts, spare_tokens):
    def start(tokens):
        budget = None if spare_tokens is None else len(tokens) + spare_tokens
        return bench.start("maskwright", compiled, budget)

    bench.warm_up("maskwright")
    began = thread_time_ns()
    compiled = GRAMMARS[name]().compile(bench.tokenizer.vocabulary)
    start(texts[0])
    first_mask_ms = (thread_time_ns() - began) / 1e6
    steps = [bench.steps_us(start(tokens), tokens, seconds=60) for tokens in texts]
    later = np.concatenate(steps[1:])
    figures = [first_mask_ms, np.mean(steps[0]), later.mean(), *np.percentile(later, [50, 99, 100])]
    return [f"{figure:,.0f}" for figure in figures]


def speed(name, arguments):
    bench = Bench(arguments.tokenizer, ["maskwright"])
    code = [text for _, text in library(arguments.library) if 500 < len(text) < 5000]
    sample = random.Random(arguments.seed).sample(code, arguments.texts)
    verdicts = zip(sample, lark_faults(sample), faults(sample), strict=True)
    texts = [bench.tokenizer.encode(text) for text, *found in verdicts if not any(found)]
    print(f"\n{name}: {len(texts)} definitions of {sum(map(len, texts)):,} tokens in all")

    def rows():
        for title, spare in [("none", None), ("loose", 1000), ("10 to spare", SPARE_TOKENS)]:
            cells = in_new_process(partial(measure, bench, name, texts, spare))
            yield [title, cells] if isinstance(cells, str) else [title, *cells]

    columns = ["first mask, ms", "first text, µs", "later texts, µs", "p50", "p99", "slowest"]
    print_table(["budget", *columns], rows())


MEASURES = {"coverage": coverage, "agreement": agreement, "walks": walks, "speed": speed}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.python", description=__doc__)
    option = parser.add_argument
    option("measure", choices=MEASURES)
    option("--grammars", nargs="+", choices=GRAMMARS, default=list(GRAMMARS), help="(both)")
    option("--library", type=Path, default=sysconfig.get_path("stdlib"), help="(this Python's)")
    option("--with-tests", action="store_true", help="cover the library's own tests too")
    option("--python", nargs="+", default=[sys.executable], help="the judges (this Python)")
    option("--damaged", type=int, default=5000, help="definitions to damage (5,000)")
    option("--walks", type=int, default=20_000, help="(20,000)")
    option("--real-every", type=int, default=40, help="one walk in so many has --tokenizer (40)")
    option("--texts", type=int, default=50, help="definitions to time (50)")
    option("--tokenizer", default="llama3", help="as for benchmarks.speed (llama3)")
    option("--show", type=int, default=10, help="failures to print (10)")
    option("--seed", type=int, default=0, help="(0)")
    return parser.parse_args()


def main():
    arguments = parse_arguments()
    for name in arguments.grammars:
        MEASURES[arguments.measure](name, arguments)


if __name__ == "__main__":
    main()
