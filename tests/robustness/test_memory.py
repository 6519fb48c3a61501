"""What the cache drops leaves the process."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

import pytest

import maskwright as mw
from maskwright import _core

if sys.platform != "linux":
    pytest.skip("the memory readings are Linux's", allow_module_level=True)

from robustness.trials import memory

_LIMITS = mw.Limits(cache_bytes=32 * 2**20)


def _fill_cache(vocabulary, thread):
    for number in range(450):
        start = f"{thread}-{number}-"
        matcher = mw.regex(start + "[a-z]{200}", limits=_LIMITS).compile(vocabulary).matcher()
        assert all(matcher.accept(token) for token in start.encode() + b"a" * 200)
    assert _core.cache_bytes() > 0.8 * _LIMITS.cache_bytes


def _growth_as_threads_take_turns():
    vocabulary = mw.Vocabulary.from_bytes(
        [*(bytes([b]) for b in range(256)), None], stop_tokens=256
    )
    held = memory("VmRSS")
    threads = [ThreadPoolExecutor(1) for _ in range(6)]
    for number, thread in enumerate(threads):
        thread.submit(_fill_cache, vocabulary, number).result()
    return memory("VmRSS") - held


def test_threads_that_fill_the_cache_in_turn_do_not_each_keep_its_size():
    # In a new process, as memory that other tests freed would hide the growth.
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
        growth = process.submit(_growth_as_threads_take_turns).result()
    assert growth < 2.5 * _LIMITS.cache_bytes
