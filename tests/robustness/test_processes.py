"""Constraints and vocabularies survive pickling and `fork`."""

import copy
import multiprocessing
import os
import pickle
import threading
import time
from concurrent.futures import ProcessPoolExecutor

import pytest
from robustness.inputs import nested
from robustness.workload import new_constraints, new_vocabulary, walk_each
from support.tokenizers import load_vocabulary

import maskwright as mw

_PATIENCE = 120


@pytest.fixture(scope="module")
def compiled():
    vocabulary = new_vocabulary()
    return [constraint.compile(vocabulary) for constraint in new_constraints()]


@pytest.mark.parametrize("clone", [lambda value: pickle.loads(pickle.dumps(value)), copy.deepcopy])
def test_a_copy_gives_the_same_masks_under_the_same_limits(compiled, clone):
    copies = clone(compiled)
    assert walk_each(copies, 1) == walk_each(compiled, 1)
    assert [one.constraint._limits for one in copies] == [
        one.constraint._limits for one in compiled
    ]


def test_a_pickle_works_in_a_new_interpreter(compiled):
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(walk_each, compiled, 1).result(_PATIENCE) == walk_each(compiled, 1)


def test_a_real_vocabulary_keeps_its_tokenizer_through_a_pickle():
    compiled = mw.choice(["The quick brown fox."]).compile(load_vocabulary("gpt2"))
    forced = compiled.matcher().forced_tokens()
    assert len(forced) == 5
    assert pickle.loads(pickle.dumps(compiled)).matcher().forced_tokens() == forced


def test_the_deepest_composite_can_be_pickled():
    constraint = nested(lambda inner: mw.one_of(inner, "b"), "a", mw.Limits().nesting)
    assert pickle.loads(pickle.dumps(constraint)).matches("a")


@pytest.mark.skipif(not hasattr(os, "fork"), reason="this system has no fork")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_forked_while_threads_fill_masks_inherits_no_held_lock(compiled):
    expected, done = walk_each(compiled, 1), threading.Event()

    def keep_busy():
        seed = 0
        while not done.is_set():
            walk_each(compiled, seed := seed + 1, threads=2)

    def check():
        assert walk_each(compiled, 1, threads=2) == expected
        assert mw.regex("new[0-9]+").matches("new1")

    threads = [threading.Thread(target=keep_busy) for _ in range(2)]
    for thread in threads:
        thread.start()
    try:
        for _ in range(10):
            child = multiprocessing.get_context("fork").Process(target=check)
            child.start()
            child.join(_PATIENCE)
            child.kill()
            assert child.exitcode == 0
    finally:
        done.set()
        for thread in threads:
            thread.join()


@pytest.mark.skipif(not os.path.isdir("/proc/self/task"), reason="threads are counted in /proc")
@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_child_starts_helper_threads_of_its_own_and_they_end(compiled):
    def check():
        for _ in range(2):
            walk_each(compiled, 1, threads=3)
            assert len(os.listdir("/proc/self/task")) > 1
            while len(os.listdir("/proc/self/task")) > 1:
                time.sleep(0.05)

    walk_each(compiled, 1, threads=3)
    child = multiprocessing.get_context("fork").Process(target=check)
    child.start()
    child.join(_PATIENCE)
    child.kill()
    assert child.exitcode == 0
