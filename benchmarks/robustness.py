"""Measures what large and hostile inputs cost, memory over a long run, and how costs scale.

Every figure is CPU time, or growth in resident memory, in a child process. Linux only.
"""

import argparse
import json
import random
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from math import inf
from pathlib import Path
from statistics import fmean

from tqdm import tqdm

import maskwright as mw
from maskwright import _core
from tests.robustness.inputs import HOSTILE, INTEGER, LARGE, STRING, fields, names
from tests.robustness.trials import WORKS, capped, follow, memory, use_hostile, use_large

from .conditions import measure_conditions
from .speed.corpus import Tokenizer
from .speed.report import Report

PARTS = ("inputs", "scaling", "conditions", "soak")
_MEGABYTE = 2**20
_LISTED = 8
_REPEATS = 3
_SOAK_READINGS = 10
_SPARE_TOKENS = 500


def _records(count):
    return [{"id": number, "name": name} for number, name in enumerate(names(count))]


_RECORD = {"type": "object", "properties": {"id": INTEGER, "name": STRING}, "required": ["id"]}
_UNIQUE = {"type": "array", "uniqueItems": True}
# From a count to a schema and a value that is valid under it.
SCALING = {
    "schema: optional properties": lambda n: (fields(n), {"key1": 1}),
    "schema: nested objects": lambda n: (
        {"properties": {name: {"properties": {name: STRING}} for name in names(n)}},
        {"key1": {"key1": "a"}},
    ),
    "schema: patterns": lambda n: (
        {"properties": {name: {"pattern": f"^{name}[a-z]+$"} for name in names(n)}},
        {"key1": "key1a"},
    ),
    "schema: enum values": lambda n: ({"enum": names(10 * n)}, "key1"),
    "schema: tagged variants": lambda n: (
        {"oneOf": [fields(1, {"const": name}, required=["key0"]) for name in names(n)]},
        {"key0": "key1"},
    ),
    "schema: definitions": lambda n: (
        {
            "properties": {name: {"$ref": f"#/$defs/{name}"} for name in names(n)},
            "$defs": {name: fields(2, required=["key0"]) for name in names(n)},
        },
        {"key1": {"key0": 1}},
    ),
    "both: a tuple": lambda n: (
        {"prefixItems": [INTEGER] * n, "minItems": n, "maxItems": n},
        list(range(n)),
    ),
    "both: required properties": lambda n: (
        fields(n, required=names(n)),
        dict.fromkeys(names(n), 1),
    ),
    "both: optional properties": lambda n: (fields(n), dict.fromkeys(names(n), 1)),
    "output: a string": lambda n: (STRING, "word " * 10 * n),
    "output: a bounded string": lambda n: (STRING | {"maxLength": 50 * n}, "word " * 10 * n),
    "output: records": lambda n: ({"items": _RECORD}, _records(n)),
    "output: counted records": lambda n: ({"items": _RECORD, "maxItems": n}, _records(n)),
    "output: unlisted keys": lambda n: ({}, dict.fromkeys(names(n), 1)),
    "output: unique integers": lambda n: (_UNIQUE | {"items": INTEGER}, list(range(n))),
    "output: unique strings": lambda n: (_UNIQUE | {"items": STRING}, names(n)),
    "output: unique records": lambda n: (_UNIQUE | {"items": _RECORD}, _records(n)),
}


def measure_inputs(report, vocabulary):
    for kind, cases, use in (("large", LARGE, use_large), ("hostile", HOSTILE, use_hostile)):
        trials = {
            name: capped(partial(use, case, vocabulary), seconds=20, gigabytes=4)
            for name, case in tqdm(cases.items(), desc=f"{kind} inputs", leave=False)
        }
        working = [name for name, trial in trials.items() if trial.outcome == WORKS]
        wrong = [
            name
            for name, trial in trials.items()
            if trial.is_fault or (cases is LARGE and name not in working)
        ]
        slowest = sorted(trials, key=lambda name: -trials[name].seconds)[:_LISTED]
        report.table(
            f"The slowest of {len(trials)} {kind} inputs, of which {len(working)} work",
            ["input", "seconds", "MB", "outcome"],
            [
                [name, trials[name].seconds, round(trials[name].megabytes), trials[name].outcome]
                for name in dict.fromkeys(wrong + slowest)
            ],
        )
        report.at_most(f"{kind} inputs: faults", len(wrong), 0)
        report.at_most(f"{kind} inputs: most seconds", max(t.seconds for t in trials.values()), 2)
        report.at_most(f"{kind} inputs: most MB", max(t.megabytes for t in trials.values()), 1024)


def measure_scaling(report, vocabulary, count):
    def seconds(schema, value, with_budget, runs):
        text = json.dumps(value)
        tokens = vocabulary._core.fewest_tokens(text.encode())
        max_tokens = len(tokens) + _SPARE_TOKENS if with_budget else None

        def job():
            compiled = mw.json_schema(schema).compile(vocabulary)
            follow(compiled.matcher(max_tokens=max_tokens), vocabulary, text)

        trials = [capped(job, seconds=60, gigabytes=4) for _ in range(runs)]
        return fmean(trial.seconds if trial.outcome == WORKS else inf for trial in trials)

    rows = []
    for name, make in tqdm(SCALING.items(), desc="scaling", leave=False):
        rows.append([name])
        for with_budget in (False, True):
            # Both sizes get about as long, in turns: a short run fits into a machine's fast spell.
            small = large = inf
            for _ in range(_REPEATS):
                small = min(small, seconds(*make(count), with_budget, runs=10))
                large = min(large, seconds(*make(10 * count), with_budget, runs=1))
            rows[-1] += [1000 * large, large / small]
    report.table(
        f"From {count:,} to {10 * count:,}: compile, and a mask for each token",
        ["what grows", "ms", "times", "ms with max_tokens", "times"],
        rows,
    )
    for grows, most in (("schema", 15), ("output", 15), ("both", 100)):
        worst = max(max(row[2], row[4]) for row in rows if row[0].startswith(grows))
        report.at_most(f"cost of ten times the size: {grows}", worst, most)


def distinct_schema(number):
    """A schema whose keys, pattern, bounds and labels are its own, and a valid text."""
    rng = random.Random(number)
    word = "".join(rng.choices("abcdefghijklmnopqrstuvwxyz", k=6))
    members = {
        f"id_{number}": ({"type": "integer", "minimum": -number, "maximum": number}, number),
        word: (STRING | {"pattern": f"^{word}-[a-z0-9]{{1,{rng.randint(4, 60)}}}$"}, f"{word}-a1"),
        "note": (STRING | {"maxLength": number + 20}, "a few words"),
        "tags": (_UNIQUE | {"items": {"enum": names(4, word)}}, [f"{word}1"]),
    }
    schema = {"type": "object", "properties": {key: pair[0] for key, pair in members.items()}}
    return schema, json.dumps({key: pair[1] for key, pair in members.items()})


def measure_soak(report, vocabulary, count, limits):
    def serve(number):
        schema, text = distinct_schema(number)
        matcher = mw.json_schema(schema, limits=limits).compile(vocabulary).matcher()
        mw.fill_bitmasks([matcher], mw.allocate_bitmask(1, vocabulary.size))
        follow(matcher, vocabulary, text)

    def serve_all(numbers):
        for number in numbers:
            serve(number)

    _core.clear_cache()
    held, started, rows = memory("VmRSS"), time.process_time(), []
    with ThreadPoolExecutor(2) as pool:
        for reading in tqdm(range(_SOAK_READINGS), desc="soak", leave=False):
            first, end = (count * at // _SOAK_READINGS for at in (reading, reading + 1))
            list(pool.map(serve_all, [range(first, end, 2), range(first + 1, end, 2)]))
            sizes = _core.cache_bytes(), memory("VmRSS") - held
            rows.append([end, *(size / _MEGABYTE for size in sizes), time.process_time() - started])
    budget = limits.cache_bytes / _MEGABYTE
    report.table(
        f"Distinct schemas from two threads, with a cache of {budget:g} MB",
        ["schemas", "MB in the cache", "MB of growth", "seconds"],
        rows,
    )
    growth = [row[2] for row in rows]
    report.at_most("soak: the cache over its budget", max(row[1] for row in rows) / budget, 1)
    report.at_most("soak: the process's growth over that budget", max(growth) / budget, 1.1)
    # Peaks are compared, as the cache fills and is trimmed in turn.
    early, late = max(growth[: len(rows) // 2]), max(growth[len(rows) // 2 :])
    report.at_most("soak: the peak of the second half over the first's", late / early, 1.05)


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--parts", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--tokenizer", default="llama3", help="llama3, or a name for transformers")
    parser.add_argument("--size", type=int, default=500, help="the smaller size (%(default)s)")
    parser.add_argument("--schemas", type=int, default=50_000, help="in the soak (%(default)s)")
    parser.add_argument("--cache-bytes", type=int, default=mw.Limits().cache_bytes)
    parser.add_argument(
        "--output", type=Path, metavar="FILE", help="a Markdown file for the report"
    )
    arguments = parser.parse_args()

    vocabulary = Tokenizer(arguments.tokenizer).vocabulary
    # Lark and Pydantic are imported on first use, which no input should be charged for.
    mw.lark('start: "a"'), mw.from_type(int)
    report = Report("benchmarks.robustness")
    if "inputs" in arguments.parts:
        measure_inputs(report, vocabulary)
    if "scaling" in arguments.parts:
        measure_scaling(report, vocabulary, arguments.size)
    if "conditions" in arguments.parts:
        measure_conditions(report, vocabulary)
    if "soak" in arguments.parts:
        limits = mw.Limits(cache_bytes=arguments.cache_bytes)
        measure_soak(report, vocabulary, arguments.schemas, limits)
    report.finish(arguments.output)


if __name__ == "__main__":
    main()
