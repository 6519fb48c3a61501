"""Runs the core's seeded properties on new seeds: `python tests/core/hunt.py --seconds 600`."""

import argparse
import importlib
import itertools
import signal
import sys
import time
import traceback
from pathlib import Path

import pytest

FOLDER = Path(__file__).parent
# The reference can take minutes on an ambiguous grammar.
SECONDS_FOR_A_TRIAL = 8


class TooSlow(BaseException):
    pass


def give_up(*_):
    raise TooSlow


def seeded_tests(keywords):
    """Each test that takes a seed, with every combination of its other arguments."""
    for path in sorted(FOLDER.glob("test_*.py")):
        for name, test in vars(importlib.import_module(path.stem)).items():
            marks = getattr(test, "pytestmark", []) if name.startswith("test_") else []
            parameters = dict(mark.args for mark in marks if mark.name == "parametrize")
            if parameters.pop("seed", None) is not None:
                for values in itertools.product(*parameters.values()):
                    label = " ".join([f"{path.stem}::{name}", *map(str, values)])
                    if all(keyword in label for keyword in keywords):
                        yield label, test, dict(zip(parameters, values, strict=True))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("keywords", nargs="*", help="run only tests whose label has all of these")
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--first-seed", type=int, default=1000)
    options = parser.parse_args()
    sys.path.insert(0, str(FOLDER.parent))
    tests = list(seeded_tests(options.keywords))
    if not tests:
        parser.error("no test has these keywords")

    deadline = time.monotonic() + options.seconds
    signal.signal(signal.SIGVTALRM, give_up)
    passed = failed = 0
    trials = ((seed, *test) for seed in itertools.count(options.first_seed) for test in tests)
    for seed, label, test, arguments in trials:
        try:
            signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_FOR_A_TRIAL)
            test(seed=seed, **arguments)
            passed += 1
        except pytest.skip.Exception:
            pass
        except TooSlow:
            print(f"SLOW {label} seed={seed}", flush=True)
        except (Exception, pytest.fail.Exception):
            failed += 1
            print(f"FAILED {label} seed={seed}\n{traceback.format_exc(-1)}", flush=True)
        signal.setitimer(signal.ITIMER_VIRTUAL, 0)
        if time.monotonic() > deadline:
            break
    print(f"{passed} passed and {failed} failed, up to seed {seed}")
    return 1 if failed else 0


if __name__ == "__main__":
    sys.exit(main())
