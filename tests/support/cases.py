"""The small inputs in `tests/cases`: a constraint, and texts that are valid under it or not."""

import json
from pathlib import Path

import maskwright as mw


def read_cases(name):
    path = Path(__file__).parents[1] / "cases" / f"{name}.jsonl"
    return list(map(json.loads, path.read_bytes().splitlines()))


def constraint_of(case):
    if case["kind"] == "json":
        return mw.JSON
    return getattr(mw, case["kind"])(case["value"], **case.get("options", {}))
