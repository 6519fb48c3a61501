"""Times `fill_bitmasks` for a batch of different schemas, on one thread and on two.

Before each timing the cache is emptied, the schemas are compiled again and each sequence is brought
to some place in its instance without making a mask. A batch takes a few milliseconds, so one pause
of a shared machine can double it: each is timed several times, and the median counts.
"""

import json
from time import perf_counter_ns

import numpy as np
from tqdm import tqdm

import maskwright as mw

from .engines import empty_caches

SEQUENCES = 256
_PLACES = 20
_REPEATS = 5


def measure_batch(report, tokenizer, cases):
    vocabulary = tokenizer.vocabulary
    cases = [case for case in cases if _is_accepted(case, vocabulary)][:SEQUENCES]
    if len(cases) < SEQUENCES:
        raise SystemExit(f"the batch needs {SEQUENCES} usable schemas, but has {len(cases)}")
    bitmask = mw.allocate_bitmask(SEQUENCES, vocabulary.size)
    times = np.zeros((_PLACES, _REPEATS, 2))
    for place, repeat in tqdm(list(np.ndindex(_PLACES, _REPEATS)), desc="batch", leave=False):
        for threads in (1, 2) if (place + repeat) % 2 else (2, 1):
            empty_caches()
            matchers = [_advanced(case, vocabulary, place / _PLACES) for case in cases]
            began = perf_counter_ns()
            mw.fill_bitmasks(matchers, bitmask, threads=threads)
            times[place, repeat, threads - 1] = (perf_counter_ns() - began) / 1e6
            del matchers
    usual, mean = np.median(times, axis=1).mean(axis=0), times.mean(axis=(0, 1))
    report.table(
        f"{SEQUENCES} sequences in `fill_bitmasks`, masks not cached, mean of {_PLACES} batches",
        ["threads", f"ms, median of {_REPEATS} runs", f"ms, mean of {_REPEATS} runs"],
        [[index + 1, usual[index], mean[index]] for index in range(2)],
    )
    report.at_least("batch: one thread ÷ two threads", usual[0] / usual[1], 1.6)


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
