"""The caps here only catch a runaway. `benchmarks/robustness.py` has the real figures."""

import sys

import pytest
from robustness.inputs import HOSTILE, LARGE
from support.tokenizers import load_vocabulary

if sys.platform != "linux":
    pytest.skip("the caps and the memory readings are Linux's", allow_module_level=True)

from robustness.trials import WORKS, capped, use_hostile, use_large


def trial(use, case):
    vocabulary = load_vocabulary("gpt2")
    return capped(lambda: use(case, vocabulary), seconds=20, gigabytes=2)


@pytest.mark.parametrize("name", LARGE)
def test_a_large_input_works(name):
    assert trial(use_large, LARGE[name]).outcome == WORKS


@pytest.mark.parametrize("name", HOSTILE)
def test_a_hostile_input_works_or_is_refused(name):
    result = trial(use_hostile, HOSTILE[name])
    assert not result.is_fault, result.outcome


def test_plans_for_a_long_text_do_not_pile_up():
    case = HOSTILE["a const of 120,000 words that just fits its budget"]
    result = trial(use_large, case._replace(text='"' + "ab " * 200, whole=False))
    assert result.outcome == WORKS
    assert result.megabytes < 100


@pytest.mark.parametrize(
    ("job", "fault"),
    [
        (lambda: {}["key"], "KeyError"),
        (lambda: bytearray(2**31), "MemoryError"),
        (lambda: sum(range(10**12)), "SIGXCPU"),
    ],
)
def test_the_caps_catch_faults(job, fault):
    result = capped(job, seconds=1, gigabytes=1)
    assert result.is_fault
    assert fault in result.outcome
