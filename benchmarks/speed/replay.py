"""Replays schemas through one engine, in a process of its own on one core.

The first pass times each schema's first valid instance. A second pass, in a new process, judges
the other instances, so that they warm no cache for the timed ones. A process that crashes or runs
past the time limit is replaced, and that schema counts as failed.
"""

import ctypes
import gc
import importlib
import json
import multiprocessing
import os
from dataclasses import dataclass, field
from pathlib import Path
from time import perf_counter_ns

import numpy as np
from tqdm import tqdm

import maskwright as mw

from .engines import ENGINES, empty_caches

RIGHT, REFUSED, WRONG = "right", "refused", "wrong"
TIMED_OUT, CRASHED = "timed out", "crashed"
OUTCOMES = (RIGHT, REFUSED, WRONG, TIMED_OUT, CRASHED)


@dataclass
class Result:
    outcome: str
    detail: str = ""
    first_mask_ns: int = 0
    # Of which this much went by before the sequence was started.
    compile_ns: int = 0
    # For each token: accepting it, and the mask after it.
    steps_ns: np.ndarray | None = None
    # The most memory that the process has had so far, above what it had before the set-up.
    peak_bytes: int = 0


@dataclass
class SetUp:
    nanoseconds: int
    kept_bytes: int
    peak_bytes: int


@dataclass
class Run:
    set_up: SetUp | None = None
    results: dict[str, Result] = field(default_factory=dict)

    def right(self):
        return {name for name, result in self.results.items() if result.outcome == RIGHT}

    def keep_least(self, again):
        for case in self.right() & again.right():
            best, other = self.results[case], again.results[case]
            best.first_mask_ns = min(best.first_mask_ns, other.first_mask_ns)
            best.compile_ns = min(best.compile_ns, other.compile_ns)
            best.steps_ns = np.minimum(best.steps_ns, other.steps_ns)


def run_engines(cases_of, tokenizer, time_limit, repeats=1, judge=True):
    """Gives a run for each engine's cases.

    With repeats, each in a new process with the same cold start, every time is its least. The
    engines take turns, since a shared machine's speed drifts from one second to the next.
    """
    runs = {}
    for name, cases in list(cases_of.items()) * repeats:
        run = _run_pass(name, tokenizer, cases, time_limit, _time_case, name)
        runs.setdefault(name, run).keep_least(run)
    for name, run in runs.items() if judge else ():
        right = run.right()
        cases = [case for case in cases_of[name] if case.name in right]
        judged = _run_pass(name, tokenizer, cases, time_limit, _judge_case, f"{name}, judging")
        for case, result in judged.results.items():
            run.results[case].outcome, run.results[case].detail = result.outcome, result.detail
    return runs


def measure_set_up(name, tokenizer):
    return _run_pass(name, tokenizer, [], None, None, f"{name}, set-up").set_up


def _run_pass(name, tokenizer, cases, time_limit, task, label):
    for module in ENGINES[name].modules:
        importlib.import_module(module)
    context = multiprocessing.get_context("fork")
    run = Run()
    with tqdm(total=len(cases), desc=label, unit=" schemas", leave=False) as progress:
        while run.set_up is None or len(run.results) < len(cases):
            left = cases[len(run.results) :]
            receiver, sender = context.Pipe(duplex=False)
            process = context.Process(target=_work, args=(name, tokenizer, left, task, sender))
            process.start()
            sender.close()
            try:
                try:
                    set_up = receiver.recv()
                except EOFError:
                    raise SystemExit(f"{name} could not be set up; see the error above") from None
                run.set_up = run.set_up or set_up
                for case in left:
                    result = run.results[case.name] = _receive(receiver, time_limit)
                    progress.update()
                    if result.outcome in (TIMED_OUT, CRASHED):
                        break
            finally:
                process.kill()
                process.join()
    return run


def _receive(receiver, time_limit):
    try:
        return receiver.recv() if receiver.poll(time_limit) else Result(TIMED_OUT)
    except EOFError:
        return Result(CRASHED)


def _work(name, tokenizer, cases, task, sender):
    os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})
    bitmask = mw.allocate_bitmask(1, tokenizer.vocabulary.size)
    words = memoryview(bitmask[0])
    # Whatever the parent has compiled must not serve this run.
    empty_caches()
    # The collector stays on for what the engine makes, but skips what the benchmark holds.
    gc.freeze()
    _return_free_memory()
    Path("/proc/self/clear_refs").write_text("5")  # Resets the peak.
    before = _memory("VmRSS")

    began = perf_counter_ns()
    engine = ENGINES[name](tokenizer, bitmask)
    # Work that an engine puts off until its first mask belongs to the set-up.
    sequence = engine.start(engine.compile({"type": "null"}))
    sequence.fill(*sequence.fill_arguments)
    elapsed = perf_counter_ns() - began
    _return_free_memory()
    sender.send(SetUp(elapsed, _memory("VmRSS") - before, _memory("VmHWM") - before))

    for case in cases:
        engine.between_schemas()
        try:
            result = task(engine, case, words)
        except Exception as error:
            result = Result(REFUSED, f"{type(error).__name__}: {error}"[:300])
        result.peak_bytes = _memory("VmHWM") - before
        sender.send(result)


def _time_case(engine, case, words):
    schema, tokens = json.loads(case.schema), list(case.valid[0])
    engine.before_text(tokens)
    began = perf_counter_ns()
    compiled = engine.compile(schema)
    ready = perf_counter_ns()
    sequence = engine.start(compiled)
    sequence.fill(*sequence.fill_arguments)
    first_mask = perf_counter_ns()
    steps = _follow(sequence, tokens, words)
    if steps is None:
        return Result(WRONG, "rejects a valid instance")
    return Result(RIGHT, "", first_mask - began, ready - began, np.array(steps))


def _judge_case(engine, case, words):
    compiled = engine.compile(json.loads(case.schema))
    for valid, instances in ((True, case.valid[1:]), (False, case.invalid)):
        for tokens in instances:
            engine.before_text(tokens if valid else range(100_000))
            sequence = engine.start(compiled)
            sequence.fill(*sequence.fill_arguments)
            if (_follow(sequence, tokens, words) is not None) != valid:
                detail = "rejects a valid instance" if valid else "accepts an invalid instance"
                return Result(WRONG, detail)
    return Result(RIGHT)


def _follow(sequence, tokens, words):
    """Each step's time, or None if the masks do not allow the whole text."""
    fill, fill_arguments, accept, is_complete = sequence
    clock = perf_counter_ns
    steps = []
    for token in tokens:
        if not words[token >> 5] >> (token & 31) & 1:
            return None
        began = clock()
        accept(token)
        fill(*fill_arguments)
        ended = clock()
        steps.append(ended - began)
    return steps if is_complete() else None


def _memory(field):
    status = Path("/proc/self/status").read_text()
    return int(status.partition(f"{field}:")[2].split()[0]) * 1024


def _return_free_memory():
    """Free memory that glibc keeps would hide a later allocation of the same size."""
    gc.collect()
    ctypes.CDLL(None).malloc_trim(0)
