"""Lists where one engine's time goes, by schema and by token, for tuning."""

import heapq
from itertools import pairwise

import numpy as np

from .replay import RIGHT

_BANDS_US = (0, 1, 2, 5, 10, 30, 100, 1000, np.inf)
_CONTEXT_TOKENS = 12


def report_slowest(report, runs, tokenizer, cases, count):
    """Of the first engine, beside llguidance's time for the same work."""
    engine, run = next(iter(runs.items()))
    timed = {name: result for name, result in run.results.items() if result.steps_ns is not None}
    peer = runs["llguidance"].results if "llguidance" in runs else {}
    by_name = {case.name: case for case in cases}

    def peers(name, measure):
        return measure(peer[name]) if name in peer and peer[name].steps_ns is not None else ""

    failed = [
        [name, result.outcome, result.detail[:120]]
        for name, result in run.results.items()
        if result.outcome != RIGHT
    ]
    report.table(f"{engine}: failures", ["schema", "outcome", "why"], failed[:count])
    if not timed:
        return
    _report_bands(report, engine, np.concatenate([r.steps_ns for r in timed.values()]) / 1e3)

    rows = []
    # A schema's slowest mask alone, so that one schema does not fill the list.
    for name in heapq.nlargest(count, timed, key=lambda name: timed[name].steps_ns.max()):
        step = int(timed[name].steps_ns.argmax())
        tokens = by_name[name].valid[0][: step + 1]
        text = tokenizer.vocabulary._text(tokens[-_CONTEXT_TOKENS:], False)
        times = (
            timed[name].steps_ns[step] / 1e3,
            peers(name, lambda r, at=step: r.steps_ns[at] / 1e3),
        )
        rows.append([name, step, tokens[-1], *times, f"`{text.decode(errors='replace')[-50:]}`"])
    header = ["schema", "step", "token", "µs", "llguidance", "text so far"]
    report.table(f"{engine}: slowest masks", header, rows)

    rows = [
        [
            name,
            len(timed[name].steps_ns),
            timed[name].steps_ns.sum() / 1e6,
            timed[name].steps_ns.mean() / 1e3,
            peers(name, lambda result: result.steps_ns.mean() / 1e3),
        ]
        for name in heapq.nlargest(count, timed, key=lambda name: timed[name].steps_ns.sum())
    ]
    header = ["schema", "tokens", "total ms", "mean µs", "llguidance"]
    report.table(f"{engine}: most time in masks", header, rows)

    rows = [
        [
            name,
            len(by_name[name].schema),
            timed[name].first_mask_ns / 1e6,
            timed[name].compile_ns / 1e6,
            peers(name, lambda result: result.first_mask_ns / 1e6),
        ]
        for name in heapq.nlargest(count, timed, key=lambda name: timed[name].first_mask_ns)
    ]
    header = ["schema", "characters", "to first mask, ms", "of which compiling", "llguidance"]
    report.table(f"{engine}: slowest compiles", header, rows)


def _report_bands(report, engine, steps_us):
    rows = []
    for low, high in pairwise(_BANDS_US):
        band = steps_us[(steps_us >= low) & (steps_us < high)]
        shares = len(band) / len(steps_us), band.sum() / steps_us.sum()
        rows.append([f"{low} to {high}", len(band), *(f"{share:.1%}" for share in shares)])
    header = ["µs", "masks", "share of masks", "share of time"]
    report.table(f"{engine}: masks by latency", header, rows)
