"""Measures Maskwright's speed beside other engines, and holds it against its targets."""

import argparse
from pathlib import Path

from .apply import measure_apply
from .batch import SEQUENCES, measure_batch
from .corpus import Tokenizer, add_corpus_arguments, load_cases
from .engines import ENGINES
from .forks import measure_forks
from .latency import (
    FIRST_P50,
    FIRST_P99,
    STEP_MEAN,
    STEP_P99,
    STEP_P999,
    measure_latency,
    report_speed_ups,
)
from .report import Report
from .set_up import measure_set_ups
from .slowest import report_slowest

PARTS = ("latency", "large-vocabulary", "set-up", "batch", "forks", "apply")
PAIR = ["maskwright", "llguidance"]
TARGETS = (
    ("maskwright", "llguidance", STEP_MEAN, 20),
    ("maskwright", "llguidance", STEP_P99, 10),
    ("maskwright", "glrmask", STEP_MEAN, 1),
    ("maskwright", "glrmask", STEP_P999, 1),
    ("maskwright-empty-cache", "llguidance", STEP_MEAN, 8),
    ("maskwright-tight-budget", "llguidance", STEP_MEAN, 5),
    ("maskwright-tight-budget", "llguidance", STEP_P999, 1),
    ("maskwright", "llguidance", FIRST_P50, 4),
    ("maskwright", "llguidance", FIRST_P99, 1),
    ("maskwright-any-order", "llguidance", STEP_MEAN, 5),
)
LARGE_TARGETS = (
    ("maskwright", "llguidance", STEP_MEAN, 5),
    ("maskwright-any-order", "llguidance", STEP_MEAN, 5),
)


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.speed", description=__doc__)
    add_corpus_arguments(parser, sample=500)
    option = parser.add_argument
    option(
        "--tokenizer",
        default="llama3",
        help="llama3 or llama4 from llama-models, or a name or folder for transformers (llama3)",
    )
    option("--large-tokenizer", default="llama4", help="for the large-vocabulary part (llama4)")
    option("--parts", nargs="+", choices=PARTS, help="what to measure (all)")
    option("--engines", nargs="+", choices=ENGINES, help="what to compare (all)")
    option("--slow-sample", type=int, default=100, help="for XGrammar and outlines-core (100)")
    option("--time-limit", type=float, default=10, help="seconds for one engine on a schema (10)")
    option(
        "--slowest", type=int, metavar="N", help="list the first engine's N slowest of each kind"
    )
    option("--quick", action="store_true", help="latency alone, beside llguidance, with --slowest")
    option(
        "--repeats",
        type=int,
        help="cold runs, of which each least time counts; for a busy machine (1; 3 with --quick)",
    )
    option("--output", type=Path, metavar="DIR", help="where to write speed.md and the plots")
    arguments = parser.parse_args()

    everyone = [engine for engine in ENGINES if engine != "maskwright-loose-budget"]
    arguments.engines = arguments.engines or (PAIR if arguments.quick else everyone)
    arguments.parts = arguments.parts or (["latency"] if arguments.quick else PARTS)
    arguments.repeats = arguments.repeats or (3 if arguments.quick else 1)
    if arguments.slowest is None:
        arguments.slowest = 15 if arguments.quick else 0
    return arguments


def main():
    arguments = parse_arguments()
    if arguments.output:
        arguments.output.mkdir(parents=True, exist_ok=True)
    report = Report("benchmarks.speed")
    tokenizer = Tokenizer(arguments.tokenizer)

    def latency(tokenizer, engines, targets):
        cases = load_cases(arguments, tokenizer)
        runs = measure_latency(report, arguments, engines, tokenizer, cases)
        report_speed_ups(report, runs, tokenizer, targets)
        if arguments.slowest:
            report_slowest(report, runs, tokenizer, cases, arguments.slowest)

    # The parts that fork come first, while this process has no threads and no cached masks.
    if "set-up" in arguments.parts:
        measure_set_ups(report, arguments.engines, tokenizer)
    if "latency" in arguments.parts:
        latency(tokenizer, arguments.engines, TARGETS)
    if "large-vocabulary" in arguments.parts:
        engines = ["maskwright", "maskwright-any-order", "llguidance"]
        latency(Tokenizer(arguments.large_tokenizer), engines, LARGE_TARGETS)
    if "batch" in arguments.parts:
        measure_batch(report, tokenizer, load_cases(arguments, tokenizer, 2 * SEQUENCES))
    if "forks" in arguments.parts:
        measure_forks(report, tokenizer)
    if "apply" in arguments.parts:
        measure_apply(report, tokenizer)
    report.finish(arguments.output and arguments.output / "speed.md")


if __name__ == "__main__":
    main()
