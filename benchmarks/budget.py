"""Measures the budget guarantee on MaskBench: that it holds, how tight it is and what it costs.

The judge of every text is the `jsonschema` package, on the tokenizer's own decoding.
"""

import argparse
import json
import random
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import median

import numpy as np

import maskwright as mw
from tests.support.walks import smallest_budget

from .conformance.isolation import CRASHED, TIMED_OUT, run_isolated
from .judging import timed_judge
from .speed.corpus import Tokenizer, add_corpus_arguments, load_cases
from .speed.latency import compare
from .speed.replay import run_engines
from .speed.report import Report

PARTS = ("walks", "smallest", "cost")
VALID, INVALID, LATE, STUCK = "valid and in time", "invalid", "not in time", "empty mask"
TOO_SMALL, REFUSED, UNJUDGED = "budget refused", "schema refused", "jsonschema cannot judge"
MEASURED = "measured"
_SHORT_INSTANCE = 64
_COST_REPEATS = 5
_TIME_LIMIT = 30
_LISTED = 15


def measure_walks(report, tokenizer, cases, budget, seed):
    def walk(case):
        return _judged_walk(case, tokenizer, budget, random.Random(f"{seed} {case.name}"))

    counts, faults = Counter(), []
    walks = run_isolated(walk, cases, _TIME_LIMIT, f"walks, {tokenizer.name}")
    for case, (outcome, text) in zip(cases, walks, strict=True):
        counts[outcome] += 1
        if outcome in (INVALID, LATE, STUCK, CRASHED, TIMED_OUT):
            faults.append([case.name, outcome, f"`{text[:200]}`"])
    report.table(
        f"Random walks with a budget of {budget}, {tokenizer.name}",
        ["outcome", "schemas"],
        counts.most_common(),
    )
    if faults:
        report.table("Walks that went wrong", ["schema", "outcome", "text"], faults[:_LISTED])
    started = len(cases) - counts[TOO_SMALL] - counts[REFUSED]
    report.at_most(f"walks that went wrong ({tokenizer.name})", len(faults), 0)
    report.at_least(
        f"% of all schemas that start ({tokenizer.name})", 100 * started / len(cases), 92
    )


def _judged_walk(case, tokenizer, budget, rng):
    try:
        matcher = _compile(case, tokenizer).matcher(max_tokens=budget)
    except mw.BudgetError:
        return TOO_SMALL, ""
    except mw.MaskwrightError:
        return REFUSED, ""
    tokens = _walk(matcher, tokenizer.vocabulary, budget, rng)
    text = tokenizer.decode(tokens)
    if len(tokens) > budget or not matcher.is_complete():
        return LATE if len(tokens) >= budget else STUCK, text
    verdict = timed_judge(case.schema)(text)
    return {True: VALID, False: INVALID, None: UNJUDGED}[verdict], text


def _walk(matcher, vocabulary, budget, rng):
    """Picks evenly among the allowed tokens, and stops only when nothing else is allowed."""
    bitmask = mw.allocate_bitmask(1, vocabulary.size)
    tokens = []
    while len(tokens) <= budget:
        matcher.fill_bitmask(bitmask)
        bits = np.unpackbits(bitmask[0].view(np.uint8), bitorder="little")
        bits[list(vocabulary.stop_tokens)] = 0
        allowed = np.flatnonzero(bits)
        if not len(allowed):
            break
        token = int(allowed[rng.randrange(len(allowed))])
        if not matcher.accept(token):
            raise SystemExit(f"token {token} is in the mask after {tokens}, but is not accepted")
        tokens.append(token)
    return tokens


def measure_smallest(report, tokenizer, cases):
    """A shortest instance is not known, so the shortest one that can be found stands in for it."""
    cases = [case for case in cases if min(map(len, case.valid)) <= _SHORT_INSTANCE]
    work = partial(_smallest_and_shortest, tokenizer)
    results = list(run_isolated(work, cases, _TIME_LIMIT, f"smallest, {tokenizer.name}"))
    counts = Counter(outcome for outcome, _ in results)
    report.table("Schemas with a short instance", ["outcome", "schemas"], counts.most_common())
    rows = [row for outcome, row in results if outcome == MEASURED]
    if not rows:
        raise SystemExit("no schema of the sample has a short instance; draw a larger one")

    over = [row for row in rows if row[1] > 1.25 * row[2] + 2]
    ratios = [smallest / length for _, smallest, length, _ in rows]
    report.table(
        f"Smallest budget ÷ tokens of the shortest instance found, {tokenizer.name}",
        ["schemas", "median", "mean", "max", "over 1.25 times plus 2"],
        [[len(rows), median(ratios), np.mean(ratios), max(ratios), len(over)]],
    )
    if over:
        report.table("Over the bound", ["schema", "budget", "tokens", "instance"], over[:_LISTED])
    report.at_most(f"smallest budgets over the bound ({tokenizer.name})", len(over), 0)


def _smallest_and_shortest(tokenizer, case):
    try:
        compiled = _compile(case, tokenizer)
    except mw.MaskwrightError:
        return REFUSED, None
    smallest = smallest_budget(compiled)
    matcher = compiled.matcher(max_tokens=smallest)
    tight = _walk(matcher, tokenizer.vocabulary, smallest, random.Random(0))
    is_valid = timed_judge(case.schema)
    texts = map(tokenizer.decode, (min(case.valid, key=len), tight))
    shrunk = [_shrink(json.loads(text), is_valid, tokenizer) for text in texts if is_valid(text)]
    if not shrunk:
        return UNJUDGED, None
    length, text = min(shrunk)
    return MEASURED, [case.name, smallest, length, f"`{text[:100]}`"]


def _shrink(value, is_valid, tokenizer):
    """The tokens and text of an instance that no single cut makes shorter."""

    def measured(value):
        text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
        return len(tokenizer.encode(text)), text

    best = measured(value)
    while True:
        smaller = (measured(cut) for cut in _cuts(json.loads(best[1])))
        shorter = (found for found in smaller if found[0] < best[0] and is_valid(found[1]))
        found = next(shorter, None)
        if found is None:
            return best
        best = found


def _cuts(value):
    """The value with one of its parts left out or made simpler."""
    yield from (0, 1, "", "a", None, True, [], {})
    if isinstance(value, str):
        yield from (value[: len(value) // 2], value[1:], value[:-1], "a" * len(value))
    elif isinstance(value, list):
        for index, item in enumerate(value):
            yield [*value[:index], *value[index + 1 :]]
            yield from ([*value[:index], cut, *value[index + 1 :]] for cut in _cuts(item))
    elif isinstance(value, dict):
        for key, member in value.items():
            yield {other: value[other] for other in value if other != key}
            yield from ({**value, key: cut} for cut in _cuts(member))


def measure_cost(report, tokenizer, cases):
    engines = ["maskwright", "maskwright-loose-budget"]
    cases_of = dict.fromkeys(engines, cases)
    runs = run_engines(cases_of, tokenizer, _TIME_LIMIT, _COST_REPEATS, judge=False)
    latencies = compare(runs, engines)
    if not latencies:
        raise SystemExit("no schema of the sample was accepted; draw a larger one")
    plain, loose = (
        [steps.mean(), np.percentile(steps, 99), median(first)]
        for steps, first in latencies.values()
    )
    report.table(
        f"The cost of a loose budget, {tokenizer.name}, least of {_COST_REPEATS} cold runs",
        ["budget", "mask + accept, µs: mean", "p99", "to first mask, ms: p50"],
        [["none", *plain], ["loose", *loose]],
    )
    added = 100 * (loose[0] / plain[0] - 1)
    report.at_most(f"% that a loose budget adds to the mean ({tokenizer.name})", added, 20)


def _compile(case, tokenizer):
    return mw.json_schema(json.loads(case.schema)).compile(tokenizer.vocabulary)


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.budget", description=__doc__)
    add_corpus_arguments(parser, sample=500)
    option = parser.add_argument
    option("--tokenizer", nargs="+", default=["llama3"], help="as in benchmarks.speed (llama3)")
    option("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure (all)")
    option("--budget", type=int, default=128, help="tokens for each walk (128)")
    option("--output", type=Path, metavar="FILE", help="where to write the tables too")
    arguments = parser.parse_args()

    report = Report("benchmarks.budget")
    for name in arguments.tokenizer:
        tokenizer = Tokenizer(name)
        cases = load_cases(arguments, tokenizer)
        if "cost" in arguments.parts:
            measure_cost(report, tokenizer, cases)
        if "walks" in arguments.parts:
            measure_walks(report, tokenizer, cases, arguments.budget, arguments.seed)
        if "smallest" in arguments.parts:
            measure_smallest(report, tokenizer, cases)
    report.finish(arguments.output)


if __name__ == "__main__":
    main()
