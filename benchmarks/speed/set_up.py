"""Measures the time and memory from a loaded tokenizer to a first, trivial mask."""

from statistics import median

from .replay import measure_set_up

_REPEATS = 3


def measure_set_ups(report, engines, tokenizer):
    costs = {}
    # An engine's variants all set up alike.
    for engine in (name for name in engines if not name.startswith(("maskwright-", "xgrammar-"))):
        tries = [measure_set_up(engine, tokenizer) for _ in range(_REPEATS)]
        costs[engine] = (
            median(cost.nanoseconds for cost in tries) / 1e6,
            median(cost.kept_bytes for cost in tries) / 1e6,
            median(cost.peak_bytes for cost in tries) / 1e6,
        )
    source = "tiktoken" if tokenizer.encoding else "transformers"
    report.table(
        f"Setting up {tokenizer.name}, {tokenizer.vocabulary.size:,} tokens, from {source}",
        ["engine", "ms", "memory kept, MB", "peak, MB"],
        [[engine, *cost] for engine, cost in costs.items()],
    )
    if "maskwright" in costs:
        milliseconds, _, peak = costs["maskwright"]
        if "llguidance" in costs:
            ratio = costs["llguidance"][0] / milliseconds
            report.at_least("set-up time: llguidance ÷ maskwright", ratio, 1)
        report.at_most("set-up, peak memory in MB", peak, 100)
