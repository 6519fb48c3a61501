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

from .conformance.isolation import run_isolated
from .judging import timed_judge
from .speed.corpus import Tokenizer, add_corpus_arguments, load_cases
from .speed.latency import compare
from .speed.replay import run_engines
from .speed.report import Report

PARTS = ("walks", "smallest", "cost")
VALID, INVALID, LATE, STUCK = "valid and in time", "invalid", "not in time", "empty mask"
REFUSED, UNJUDGED = "schema refused", "jsonschema cannot judge"
LIMIT, DISAGREED = "a limit in mid-text", "the mask and accept disagree"
MEASURED = "measured"
_SPARE = 16
_SHORT_INSTANCE = 64
_COST_REPEATS = 5
_TIME_LIMIT = 30
_LISTED = 15


def measure_walks(report, tokenizer, cases, budget, seed, key_order):
    def walk(case):
        rng = random.Random(f"{seed} {case.name} {key_order}")
        return _judged_walk(case, tokenizer, budget, key_order, rng)

    name = f"{tokenizer.name}, key order {key_order}"
    counts, faults = Counter(), []
    walks = run_isolated(walk, cases, _TIME_LIMIT, f"walks, {name}")
    for case, (outcome, text) in zip(cases, walks, strict=True):
        counts[outcome] += 1
        if outcome not in (VALID, UNJUDGED, REFUSED):
            faults.append([case.name, outcome, f"`{text[:200]}`"])
    title = f"Random walks with a budget of {budget}, or {_SPARE} over the least, {name}"
    report.table(title, ["outcome", "schemas"], counts.most_common())
    if faults:
        report.table("Walks that went wrong", ["schema", "outcome", "text"], faults[:_LISTED])
    report.at_most(f"walks that went wrong ({name})", len(faults), 0)


def _judged_walk(case, tokenizer, budget, key_order, rng):
    try:
        compiled = _compile(case, tokenizer, key_order)
        try:
            matcher = compiled.matcher(max_tokens=budget)
        except mw.BudgetError as error:
            budget = error.needed + _SPARE
            matcher = compiled.matcher(max_tokens=budget)
    except mw.MaskwrightError:
        return REFUSED, ""
    try:
        tokens = _walk(matcher, tokenizer.vocabulary, budget, rng)
    except mw.LimitError as error:
        return LIMIT, str(error)
    except _Disagreement as error:
        return DISAGREED, str(error)
    text = tokenizer.decode(tokens)
    if len(tokens) > budget or not matcher.is_complete():
        return LATE if len(tokens) >= budget else STUCK, text
    verdict = timed_judge(case.schema)(text)
    return {True: VALID, False: INVALID, None: UNJUDGED}[verdict], text


class _Disagreement(Exception):
    pass


def _walk(matcher, vocabulary, budget, rng):
    """Stops only when nothing else is allowed. It also tries a neighbour of each token picked."""
    bitmask = mw.allocate_bitmask(1, vocabulary.size)
    row, tokens = bitmask[0].view(np.uint32), []
    while len(tokens) <= budget:
        matcher.fill_bitmask(bitmask)
        for stop in vocabulary.stop_tokens:
            row[stop // 32] &= ~np.uint32(1 << stop % 32)
        (words,) = row.nonzero()
        if not len(words):
            break
        # The lowest ids are single characters and common punctuation, which give structure.
        word = int(words[rng.randrange(len(words) if rng.random() < 0.5 else min(len(words), 3))])
        bits = int(row[word])
        token = 32 * word + rng.choice([bit for bit in range(32) if bits >> bit & 1])
        other = min(32 * word + rng.randrange(32), vocabulary.size - 1)
        is_allowed = bool(bits >> other % 32 & 1)
        if other not in vocabulary.stop_tokens and matcher.allows(other) != is_allowed:
            raise _Disagreement(f"on {other} after {tokens}")
        if not matcher.accept(token):
            raise _Disagreement(f"on {token} after {tokens}")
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


def _compile(case, tokenizer, key_order="schema"):
    return mw.json_schema(json.loads(case.schema), key_order=key_order).compile(
        tokenizer.vocabulary
    )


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
        if "cost" in arguments.parts:
            measure_cost(report, tokenizer, load_cases(arguments, tokenizer))
        if "walks" in arguments.parts:
            every = load_cases(arguments, tokenizer, with_instances=False)
            for order in ("schema", "any"):
                measure_walks(report, tokenizer, every, arguments.budget, arguments.seed, order)
        if "smallest" in arguments.parts:
            measure_smallest(report, tokenizer, load_cases(arguments, tokenizer))
    report.finish(arguments.output)


if __name__ == "__main__":
    main()
