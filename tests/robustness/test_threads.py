"""What threads share gives the masks that one thread alone gets, while the cache evicts.

`fuzz/run` runs these under ThreadSanitizer too.
"""

import random
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import numpy as np
import pytest
from robustness.workload import TINY_CACHE, new_constraints, new_vocabulary, start, walk, walk_each

import maskwright as mw
from maskwright import _core

THREADS = 4


def at_once(job):
    """`job(n)` for each thread's number, while one more thread churns the cache."""
    barrier, done = threading.Barrier(THREADS + 1), threading.Event()

    def churn():
        barrier.wait()
        rng = random.Random(0)
        while not done.wait(0.001):
            mw.regex(f"[a-c]{{{rng.randrange(10**6)}}}", limits=TINY_CACHE)
            _core.cache_bytes()

    def begin(number):
        barrier.wait()
        return job(number)

    _core.clear_cache()
    with ThreadPoolExecutor(THREADS + 1) as pool:
        churning = pool.submit(churn)
        try:
            return list(pool.map(begin, range(THREADS)))
        finally:
            done.set()
            churning.result()


def compile_all(vocabulary):
    return [constraint.compile(vocabulary) for constraint in new_constraints()]


@pytest.fixture(scope="module")
def expected():
    vocabulary = new_vocabulary()
    compiled = [constraint.compile(vocabulary) for constraint in new_constraints(mw.Limits())]
    return [walk_each(compiled, seed) for seed in range(THREADS)]


def test_threads_share_compiled_constraints(expected):
    for _ in range(3):
        compiled = compile_all(new_vocabulary())
        assert at_once(lambda seed, compiled=compiled: walk_each(compiled, seed)) == expected


def test_callers_share_the_threads_that_help_with_batches(expected):
    for _ in range(3):
        compiled = compile_all(new_vocabulary())
        assert at_once(lambda seed, each=compiled: walk_each(each, seed, 2 << seed)) == expected


def test_threads_compile_against_one_vocabulary(expected):
    vocabulary = new_vocabulary()
    assert at_once(lambda seed: walk_each(compile_all(vocabulary), seed)) == expected


def test_threads_with_their_own_vocabularies_share_constraints(expected):
    constraints = new_constraints()

    def job(seed):
        vocabulary = new_vocabulary()
        return walk_each([constraint.compile(vocabulary) for constraint in constraints], seed)

    assert at_once(job) == expected


def test_threads_walk_forks_of_one_matcher(expected):
    vocabulary = new_vocabulary()
    parents = [[start(one, seed) for one in compile_all(vocabulary)] for seed in (0, 1)]

    def job(seed):
        return walk([parent.fork() for parent in parents[seed % 2]], vocabulary.size, seed)

    assert at_once(job) == expected


def test_threads_fill_from_the_same_matchers():
    vocabulary = new_vocabulary()
    matchers = [start(one, 1) for one in compile_all(vocabulary)]
    walk(matchers, vocabulary.size, 0, steps=2)

    def job(_):
        bitmask = mw.allocate_bitmask(len(matchers), vocabulary.size)
        for _ in range(20):
            mw.fill_bitmasks(matchers, bitmask)
        return bitmask.tobytes()

    assert set(at_once(job)) == {job(0)}


def test_large_grammars_are_analysed_side_by_side():
    # Enough rules for the core to let go of the GIL.
    schema = {"prefixItems": [{"pattern": f"^a{{{count}}}$"} for count in range(700)]}
    program = mw.json_schema(schema)._program
    made = at_once(lambda _: mw.Constraint(program, TINY_CACHE))
    assert all(one.matches('["", "a"]') and not one.matches('["", "aa"]') for one in made)


def test_a_thread_that_hits_limits_harms_no_other(expected):
    vocabulary = new_vocabulary()

    def job(seed):
        if seed:
            return walk_each(compile_all(vocabulary), seed)
        for work in (10, 30, 100, 300, 1000, 3000):
            for constraint in new_constraints(mw.Limits(mask_work=work)):
                with suppress(mw.LimitError):
                    walk_each([constraint.compile(vocabulary)], work)
        return None

    assert at_once(job)[1:] == expected[1:]


def test_threads_apply_one_bitmask():
    bitmask = np.full((4, 2**13), 0x5555_5555, dtype=np.int32)

    def job(_):
        logits = np.zeros((4, 2**18), dtype=np.float32)
        mw.apply_bitmask(logits, bitmask)
        return np.isneginf(logits[:, 1::2]).all() and not logits[:, ::2].any()

    assert all(at_once(job))
