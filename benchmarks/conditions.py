"""The `conditions` part of `benchmarks.robustness`: forms and unions, small and large."""

import json
import time
from math import inf

from tqdm import tqdm

import maskwright as mw
from tests.robustness.inputs import INTEGER, STRING
from tests.robustness.trials import WORKS, capped, follow

_REPEATS = 3
_BUDGETS = {"none": None, "roomy": 500, "tight": 4}
"""Tokens to spare."""


def _switches(count):
    conditions = [
        {
            "if": {"properties": {f"on{n}": {"const": True}}, "required": [f"on{n}"]},
            "then": {"required": [f"v{n}"], "properties": {f"v{n}": INTEGER}},
            "else": {"properties": {f"v{n}": STRING}},
        }
        for n in range(count)
    ]
    return {"type": "object", "allOf": conditions}


def _variants(count, **more):
    def variant(n):
        members = {f"{letter}{n}": STRING for letter in "abcdef"}
        return {"properties": {"kind": {"const": f"k{n}"}, **members, "note": STRING}, **more}

    return {"type": "object", "oneOf": list(map(variant, range(count)))}


def _with_a_set(count):
    members = {f"count{n}": INTEGER for n in range(count - 1)}
    members["labels"] = {"type": "array", "items": STRING, "uniqueItems": True}
    variants = [{"required": [key], "properties": {key: value}} for key, value in members.items()]
    return {"type": "object", "oneOf": variants}


def _patterns(count, value):
    return {"type": "object", "patternProperties": {f"p{n}_": value(n) for n in range(count)}}


_SWITCHED = {"on3": True, "v3": 1, "on4": False, "v4": "none", "on11": True, "v11": 20}
_TAGGED = {"kind": "k3", "a3": "one", "b3": "two", "note": "a few words"}
_MATCHED = {"my_p3_value": 100, "p6_p0_": 200, "other": "a few words"}
_TYPES = [INTEGER, STRING, {"type": "boolean"}]
# The smaller size, and from a size to a schema and a value that is valid under it.
SHAPES = {
    "independent ifs": (20, lambda n: (_switches(n), _SWITCHED)),
    "independent ifs, all answered": (
        20,
        lambda n: (
            _switches(n),
            {key: value for at in range(n) for key, value in ((f"on{at}", True), (f"v{at}", at))},
        ),
    ),
    "dependentSchemas": (
        12,
        lambda n: (
            {
                "dependentSchemas": {
                    f"a{at}": {"properties": {f"b{at}": INTEGER}} for at in range(n)
                }
            },
            {"b1": 2, "a1": 0, "b2": "a few words", "a5": 1, "b5": 7},
        ),
    ),
    "variants with an optional tag": (12, lambda n: (_variants(n), _TAGGED)),
    "closed variants with an optional tag": (
        12,
        lambda n: (_variants(n, additionalProperties=False), _TAGGED),
    ),
    "a set in one variant": (2, lambda n: (_with_a_set(n), {"labels": ["a", "bc", "d"]})),
    "unanchored patterns, three types": (
        9,
        lambda n: (_patterns(n, lambda at: _TYPES[at % 3]), _MATCHED),
    ),
    "unanchored patterns, a minimum each": (
        9,
        lambda n: (_patterns(n, lambda at: {"minimum": at}), _MATCHED),
    ),
}


def _trial(vocabulary, schema, value, spare):
    """Seconds and megabytes."""
    text = json.dumps(value)
    count = len(vocabulary._core.fewest_tokens(text.encode()))

    def job():
        compiled = mw.json_schema(schema).compile(vocabulary)
        follow(compiled.matcher(max_tokens=spare and count + spare), vocabulary, text)

    trials = [capped(job, seconds=20, gigabytes=4) for _ in range(_REPEATS)]
    if trials[0].outcome != WORKS:
        return inf, inf
    return min(trial.seconds for trial in trials), min(trial.megabytes for trial in trials)


def _microseconds_a_step(vocabulary, schema, value):
    text = json.dumps(value)
    matcher = mw.json_schema(schema).compile(vocabulary).matcher()
    started = time.process_time()
    follow(matcher, vocabulary, text)
    return 1e6 * (time.process_time() - started) / len(matcher._tokens())


def measure_conditions(report, vocabulary):
    # What every JSON constraint shares is not charged to the first shape.
    follow(mw.JSON.compile(vocabulary).matcher(), vocabulary, json.dumps(_SWITCHED))
    rows = []
    for name, (size, make) in tqdm(SHAPES.items(), desc="conditions", leave=False):
        for budget, spare in _BUDGETS.items():
            small, large = (_trial(vocabulary, *make(n), spare) for n in (size, 10 * size))
            times = [large[0] / small[0], large[1] / max(small[1], 1)]
            rows.append([name, size, budget, 1000 * small[0], small[1], *times])
        step = _microseconds_a_step(vocabulary, *make(size))
        report.at_most(f"{name}: µs a step", step, 1000)
    report.table(
        "Conditions: compile, and a mask for each token; then the cost of ten times the size",
        ["shape", "size", "budget", "ms", "MB", "times the time", "times the memory"],
        rows,
    )
    for name in SHAPES:
        worst = max(max(row[-2:]) for row in rows if row[0] == name)
        report.at_most(f"cost of ten times the size: {name}", worst, 15)
