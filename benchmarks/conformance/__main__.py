"""python -m benchmarks.conformance {maskbench,suite,walks} FOLDER"""

import argparse
from collections import Counter, defaultdict
from functools import partial
from pathlib import Path

from ..speed.corpus import Tokenizer, add_corpus_arguments
from . import corpora, walks
from .instances import KEY_ORDERS, PEERS, RIGHT, Judge
from .isolation import run_isolated


def parse_arguments():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.conformance")
    commands = parser.add_subparsers(dest="command", required=True)
    maskbench = commands.add_parser("maskbench", help="MaskBench's labelled instances")
    suite = commands.add_parser("suite", help="the official JSON Schema test suite")
    walking = commands.add_parser("walks", help="random walks, judged by jsonschema")
    suite.add_argument("folder", type=Path, metavar="SUITE_DIR")
    walking.add_argument("--generated", type=int, default=0, help="random schemas to add")
    walking.add_argument("--walks", type=int, default=4, help="for each schema (%(default)s)")
    for command in (maskbench, walking):
        add_corpus_arguments(command, sample=0)
    for command in (maskbench, suite):
        command.add_argument(
            "--engines", nargs="+", choices=[*KEY_ORDERS, *PEERS], default=list(KEY_ORDERS)
        )
    for command in (maskbench, suite, walking):
        command.add_argument(
            "--tokenizer",
            help="a name or folder; without one, each byte is a token",
        )
        command.add_argument("--time-limit", type=float, default=60, help="seconds for a schema")
        command.add_argument("--details", action="store_true", help="list what is not right")
    arguments = parser.parse_args()
    if not arguments.tokenizer and set(getattr(arguments, "engines", ())) & set(PEERS):
        parser.error("the other engines need --tokenizer")
    return arguments


def report(title, work, groups, arguments):
    outcomes = defaultdict(Counter)
    results = run_isolated(work, groups, arguments.time_limit, title)
    for group, (outcome, detail) in zip(groups, results, strict=True):
        outcomes[group.part][outcome] += 1
        if arguments.details and outcome != RIGHT:
            print(f"{outcome}: {group.name}: {detail}", flush=True)
    for part, counts in outcomes.items():
        right, total = counts.pop(RIGHT, 0), counts.total()
        total += right
        others = "".join(f"; {outcome} {count}" for outcome, count in sorted(counts.items()))
        print(
            f"{title}, {part}: {right} of {total} right ({right / total:.1%}){others}", flush=True
        )


def main():
    arguments = parse_arguments()
    if arguments.command == "suite":
        groups = corpora.official_suite(arguments.folder)
    else:
        groups = corpora.maskbench(
            arguments.folder, arguments.sample, arguments.seed, arguments.only
        )
    tokenizer = arguments.tokenizer and Tokenizer(arguments.tokenizer)
    if arguments.command == "walks":
        groups += walks.generated(arguments.generated, arguments.seed)
        vocabulary = tokenizer.vocabulary if tokenizer else walks.byte_vocabulary()
        work = partial(
            walks.walk, vocabulary=vocabulary, walks=arguments.walks, seed=arguments.seed
        )
        report("walks", work, groups, arguments)
    else:
        for engine in arguments.engines:
            report(engine, Judge(engine, tokenizer), groups, arguments)


if __name__ == "__main__":
    main()
