"""Puts an input to use as a server would, in a child process whose time and memory are capped."""

import multiprocessing
import random
import resource
import signal
import threading
import time
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np

import maskwright as mw

WORKS = "works"
# Half of what macOS gives a thread.
SMALL_STACK = 256 * 2**10
_WALK = 12
_BUDGET = 200


class Trial(NamedTuple):
    outcome: str
    """`WORKS`, or the refusal, or the fault."""
    is_fault: bool
    seconds: float = 0
    megabytes: float = 0


def follow(matcher, vocabulary, text):
    """Takes the text a token at a time, with a mask before each and after the last."""
    bitmask = mw.allocate_bitmask(1, vocabulary.size)
    for index, token in enumerate(vocabulary._core.fewest_tokens(text.encode())):
        matcher.fill_bitmask(bitmask)
        assert int(bitmask[0, token // 32]) >> token % 32 & 1, f"token {index} is masked out"
        assert matcher.accept(token), f"token {index} is not accepted"
    matcher.fill_bitmask(bitmask)
    assert bitmask.any(), "the last mask is empty"


def use_large(case, vocabulary):
    matcher = case.make().compile(vocabulary).matcher(max_tokens=case.max_tokens)
    follow(matcher, vocabulary, case.text)
    assert matcher.is_complete() == case.whole


def use_hostile(case, vocabulary):
    """The case's text and then a few random tokens; then as many within a budget."""
    compiled = case.make().compile(vocabulary)
    matcher = compiled.matcher()
    follow(matcher, vocabulary, case.text)
    _wander(matcher, vocabulary)
    with suppress(mw.BudgetError):
        _wander(compiled.matcher(max_tokens=case.max_tokens or _BUDGET), vocabulary)


def _wander(matcher, vocabulary):
    rng = random.Random(0)
    bitmask = mw.allocate_bitmask(1, vocabulary.size)
    for _ in range(_WALK):
        matcher.fill_bitmask(bitmask)
        allowed = np.flatnonzero(np.unpackbits(bitmask.view(np.uint8), bitorder="little"))
        assert len(allowed), "a mask is empty"
        assert matcher.accept(rng.choice(allowed)), "a token in the mask is not accepted"
    matcher.forced_tokens()


def capped(job, *, seconds, gigabytes):
    """Runs the job on a thread with a small stack. Only CPU time counts, so load changes little."""
    context = multiprocessing.get_context("fork")
    receiver, sender = context.Pipe(duplex=False)
    child = context.Process(target=lambda: sender.send(_measured(job, seconds, gigabytes)))
    child.start()
    sender.close()
    try:
        return receiver.recv()
    except EOFError:
        child.join()
        code = child.exitcode
        return Trial(signal.Signals(-code).name if code < 0 else f"exit status {code}", True)
    finally:
        child.join()
        receiver.close()


def memory(field):
    """In bytes, from Linux: "VmSize" is the address space, "VmRSS" in use, "VmHWM" its peak."""
    return int(Path("/proc/self/status").read_text().split(f"{field}:")[1].split()[0]) * 1024


def _measured(job, seconds, gigabytes):
    space = memory("VmSize") + gigabytes * 2**30
    resource.setrlimit(resource.RLIMIT_AS, (space, space))
    resource.setrlimit(resource.RLIMIT_CPU, (seconds, seconds + 1))
    resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    threading.stack_size(SMALL_STACK)
    held, started = memory("VmRSS"), time.process_time()
    with ThreadPoolExecutor(1) as pool:
        error = pool.submit(job).exception()
    cost = time.process_time() - started, (memory("VmHWM") - held) / 2**20
    if error is None:
        return Trial(WORKS, False, *cost)
    if isinstance(error, mw.MaskwrightError):
        return Trial(f"{type(error).__name__}: {error}", False, *cost)
    return Trial("".join(traceback.format_exception(error, limit=-4)), True, *cost)
