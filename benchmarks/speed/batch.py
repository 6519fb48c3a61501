"""Times `fill_bitmasks` for a batch of different schemas, on one thread and on two.

Before each timing the cache is emptied, the schemas are compiled again and each sequence is brought
to some place in its instance without making a mask.
"""

import json
from time import perf_counter_ns

from tqdm import trange

import maskwright as mw

from .engines import empty_caches

SEQUENCES = 256
_ROUNDS = 20


def measure_batch(report, tokenizer, cases):
    vocabulary = tokenizer.vocabulary
    cases = [case for case in cases if _is_accepted(case, vocabulary)][:SEQUENCES]
    if len(cases) < SEQUENCES:
        raise SystemExit(f"the batch needs {SEQUENCES} usable schemas, but has {len(cases)}")
    bitmask = mw.allocate_bitmask(SEQUENCES, vocabulary.size)
    totals = {1: 0, 2: 0}
    for index in trange(_ROUNDS, desc="batch", leave=False):
        for threads in (1, 2) if index % 2 else (2, 1):
            empty_caches()
            matchers = [_advanced(case, vocabulary, index / _ROUNDS) for case in cases]
            began = perf_counter_ns()
            mw.fill_bitmasks(matchers, bitmask, threads=threads)
            totals[threads] += perf_counter_ns() - began
            del matchers
    report.table(
        f"{SEQUENCES} sequences in `fill_bitmasks`, masks not cached, mean of {_ROUNDS} batches",
        ["threads", "ms for a batch", "µs for a mask"],
        [
            [threads, total / _ROUNDS / 1e6, total / _ROUNDS / SEQUENCES / 1e3]
            for threads, total in totals.items()
        ],
    )
    report.at_least("batch: one thread ÷ two threads", totals[1] / totals[2], 1.6)


def _start(case, vocabulary):
    return mw.json_schema(json.loads(case.schema)).compile(vocabulary).matcher()


def _is_accepted(case, vocabulary):
    try:
        return _start(case, vocabulary).accept_all(case.valid[0])
    except mw.MaskwrightError:
        return False


def _advanced(case, vocabulary, share):
    matcher = _start(case, vocabulary)
    matcher.accept_all(case.valid[0][: int(share * len(case.valid[0]))])
    return matcher
