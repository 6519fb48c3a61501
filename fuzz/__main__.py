"""Runs every target in a process of its own, and saves each input that fails.

An input is written to its file before it runs, so that a crash or a hang leaves it behind too.
"""

import argparse
import faulthandler
import itertools
import json
import multiprocessing
import random
import signal
import sys
import time
import traceback
import warnings
from pathlib import Path

from maskwright import ConstraintWarning, _core

from .execution import execute
from .files import FILES
from .programs import PROGRAMS
from .targets import TARGETS

FINDINGS = Path("build/findings")
_AS_BYTES = FILES | PROGRAMS
# Findings that are not mended yet. A run that draws one passes over it, and `--replay` shows it.
_KNOWN = {path.read_text() for path in Path(__file__).with_name("known").glob("*.json")}
_SHORT_RUN = 200
_HANG_SECONDS = 60


def draw(target, rng):
    """An input, as the JSON that is saved."""
    if target in _AS_BYTES:
        return json.dumps([target, _AS_BYTES[target][0](rng).hex()])
    return json.dumps([target, *TARGETS[target].draw(rng), rng.getrandbits(32)])


def run(saved):
    """Gives whether the input was taken."""
    warnings.simplefilter("ignore", ConstraintWarning)
    target, *arguments = json.loads(saved)
    if target in _AS_BYTES:
        return _AS_BYTES[target][1](bytes.fromhex(*arguments))
    return execute(target, *arguments)


def fuzz(target, seed, minutes):
    """Ends the process, with status 1 if anything was found. Each kind of fault is shown once."""
    faulthandler.register(signal.SIGPROF, chain=True)
    rng = random.Random(f"{target} {seed}")
    running = _running(target, seed)
    faults, taken = set(), 0
    for count in itertools.count(1):
        saved = draw(target, rng)
        running.write_text(saved)
        signal.setitimer(signal.ITIMER_PROF, _HANG_SECONDS)
        try:
            taken += saved not in _KNOWN and run(saved)
        except Exception as error:
            frame = traceback.extract_tb(error.__traceback__)[-1]
            if (place := (frame.filename, frame.lineno)) not in faults:
                faults.add(place)
                path = running.rename(FINDINGS / f"{target}-{seed}-{count}.json")
                print(f"{''.join(traceback.format_exception(error))}saved as {path}\n", flush=True)
        if time.process_time() > 60 * minutes if minutes else count == _SHORT_RUN:
            break
    running.unlink(missing_ok=True)
    print(
        f"{target}: {count:,} executions, {taken:,} not refused, "
        f"{time.process_time():.0f} s of CPU, {len(faults)} findings"
    )
    sys.exit(bool(faults))


def _running(target, seed):
    return FINDINGS / f"{target}-{seed}-last.json"


def main():
    parser = argparse.ArgumentParser(prog="fuzz/run", description=__doc__.splitlines()[0])
    parser.add_argument(
        "--minutes", type=float, help=f"of CPU for each target, instead of {_SHORT_RUN} inputs"
    )
    parser.add_argument("--seed", type=int, help="default: 0, or a random one with --minutes")
    names = [*TARGETS, *_AS_BYTES]
    parser.add_argument("--targets", nargs="+", choices=names, default=names)
    parser.add_argument("--replay", type=Path, metavar="FILE", help="run one saved input")
    arguments = parser.parse_args()
    if arguments.replay:
        run(arguments.replay.read_text())
        return 0

    seed = arguments.seed
    if seed is None:
        seed = random.randrange(10**9) if arguments.minutes else 0
    print(f"seed {seed}, core {_core.__file__}", flush=True)
    FINDINGS.mkdir(parents=True, exist_ok=True)
    context = multiprocessing.get_context("fork")
    workers = {
        target: context.Process(target=fuzz, args=(target, seed, arguments.minutes))
        for target in arguments.targets
    }
    for worker in workers.values():
        worker.start()
    for target, worker in workers.items():
        worker.join()
        if (last := _running(target, seed)).exists():
            print(f"{target}: crashed or hung, with status {worker.exitcode}, on {last}")
    return any(worker.exitcode for worker in workers.values())


if __name__ == "__main__":
    sys.exit(main())
