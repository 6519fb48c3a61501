"""Compares engines' latencies, always on the schemas that all of the compared ones get right."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from .engines import ENGINES
from .plot import plot_latencies
from .replay import OUTCOMES, run_engines

_PERCENTILES = (50, 99, 99.9)


class Latencies(NamedTuple):
    steps_us: np.ndarray
    first_mask_ms: np.ndarray


def compare(runs, engines):
    """Each engine's latencies on their common schemas; nothing if there are none."""
    if not all(engine in runs for engine in engines):
        return {}
    names = sorted(set.intersection(*(runs[engine].right() for engine in engines)))
    return {engine: _latencies(runs[engine], names) for engine in engines} if names else {}


def _latencies(run, names):
    results = [run.results[name] for name in names]
    return Latencies(
        np.concatenate([result.steps_ns for result in results]) / 1e3,
        np.array([result.first_mask_ns for result in results]) / 1e6,
    )


def measure_latency(report, arguments, engines, tokenizer, cases):
    cases_of = {
        engine: cases[: arguments.slow_sample] if ENGINES[engine].slow else cases
        for engine in engines
    }
    runs = run_engines(cases_of, tokenizer, arguments.time_limit, arguments.repeats)
    _report_outcomes(report, runs, tokenizer)
    for group, suffix in _groups(engines).items():
        if latencies := group and compare(runs, group):
            first = latencies[group[0]]
            title = (
                f"{len(first.first_mask_ms):,} schemas that all of these get right, "
                f"{len(first.steps_us):,} tokens of {tokenizer.name}"
            )
            _report_latencies(report, title, latencies)
            if arguments.output:
                path = arguments.output / f"latency-{tokenizer.name}{suffix}.png"
                plot_latencies(latencies, title, path)
    return runs


def _groups(engines):
    """Each slow engine narrows the common schemas, so there are tables without it too."""
    groups = {}
    groups.setdefault(tuple(engine for engine in engines if not ENGINES[engine].slow), "")
    groups.setdefault(tuple(engine for engine in engines if engine != "outlines-core"), "-xgrammar")
    groups.setdefault(tuple(engines), "-all")
    return groups


def _report_outcomes(report, runs, tokenizer):
    rows = []
    for engine, run in runs.items():
        counts = Counter(result.outcome for result in run.results.values())
        peak = max(result.peak_bytes for result in run.results.values())
        rows.append([engine, len(run.results), *(counts[kind] for kind in OUTCOMES), peak / 1e6])
    header = ["engine", "schemas", *OUTCOMES, "peak memory, MB"]
    report.table(f"Outcomes with {tokenizer.name}", header, rows)


def _report_latencies(report, title, latencies):
    header = ["engine", "mask + accept, µs: mean", "p50", "p99", "p99.9", "max"]
    header += ["to first mask, ms: p50", "p99", "max"]
    rows = [
        [
            engine,
            steps.mean(),
            *np.percentile(steps, [*_PERCENTILES, 100]),
            *np.percentile(first, [50, 99, 100]),
        ]
        for engine, (steps, first) in latencies.items()
    ]
    report.table(title, header, rows)


# What is compared, as a function of an engine's latencies.
STEP_MEAN = "mask + accept, mean", lambda latencies: latencies.steps_us.mean()
STEP_P99 = "mask + accept, p99", lambda latencies: np.percentile(latencies.steps_us, 99)
STEP_P999 = "mask + accept, p99.9", lambda latencies: np.percentile(latencies.steps_us, 99.9)
FIRST_P50 = "to first mask, p50", lambda latencies: np.percentile(latencies.first_mask_ms, 50)
FIRST_P99 = "to first mask, p99", lambda latencies: np.percentile(latencies.first_mask_ms, 99)


def report_speed_ups(report, runs, tokenizer, targets):
    """`targets` has our engine, the peer, what is compared, and how many times faster we aim at."""
    for ours, peer, (measure, statistic), target in targets:
        if pair := compare(runs, [ours, peer]):
            schemas = len(pair[ours].first_mask_ms)
            report.at_least(
                f"{measure}: {peer} ÷ {ours} ({tokenizer.name}, {schemas:,} schemas)",
                statistic(pair[peer]) / statistic(pair[ours]),
                target,
            )
