"""A wrong call gives a `UsageError` that says what is wrong, and changes nothing."""

import ctypes

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import as_strided
from support.vocabularies import STOP, byte_vocabulary

import maskwright as mw

SIZE = byte_vocabulary().size
WORDS = (SIZE + 31) // 32


@pytest.fixture
def compiled():
    return mw.regex("ab+c").compile(byte_vocabulary())


@pytest.fixture
def matcher(compiled):
    """Has taken "a", and must be just as usable after the test."""
    matcher = compiled.matcher()
    assert matcher.accept(ord("a"))
    yield matcher
    assert matcher.allowed_tokens() == [ord("b")]
    assert matcher.accept_all([*b"bc", STOP])
    assert matcher._tokens() == [*b"abc", STOP]


@pytest.mark.parametrize("token", [-1, SIZE, 2**32 + ord("b"), 2**64, -(2**64), 98.0, "b", None])
def test_a_token_must_be_an_id_in_range(matcher, token):
    for call in (matcher.accept, matcher.allows):
        with pytest.raises(mw.UsageError, match="token id"):
            call(token)
    for call in (matcher.accept_all, matcher.count_acceptable):
        with pytest.raises(mw.UsageError, match="token id"):
            call([ord("b"), token])


@pytest.mark.parametrize("tokens", [None, 98, "bc", np.array([[98, 99]])])
def test_several_tokens_must_be_a_sequence_of_ids(matcher, tokens):
    with pytest.raises(mw.UsageError, match="token id"):
        matcher.accept_all(tokens)


@pytest.mark.parametrize("wrap", [tuple, iter, np.array, torch.tensor])
def test_ids_may_come_from_arrays(matcher, wrap):
    assert matcher.count_acceptable(wrap([*b"bca"])) == 2
    assert matcher.allows(next(iter(wrap([ord("b")]))))


def test_refused_tokens_change_nothing(matcher):
    assert not matcher.accept(ord("c"))
    assert not matcher.accept(STOP)
    assert not matcher.accept_all([*b"bbca"])


def words(*shape, dtype=np.int32):
    return np.zeros(shape, dtype)


WRONG_BITMASKS = {
    "none": (None, "NumPy array"),
    "a list": ([[0] * WORDS], "NumPy array"),
    "another device": (torch.zeros(1, WORDS, dtype=torch.int32, device="meta"), "CPU"),
    "a bytearray": (bytearray(4 * WORDS), "int32"),
    "int64": (words(1, WORDS, dtype=np.int64), "int32"),
    "float32": (words(1, WORDS, dtype=np.float32), "int32"),
    "booleans": (words(1, SIZE, dtype=bool), "int32"),
    "the other byte order": (words(1, WORDS, dtype=np.dtype("i4").newbyteorder()), "byte order"),
    "unaligned": (words(4 * WORDS + 1, dtype=np.uint8)[1:].view(np.int32), "aligned"),
    "unaligned, from ctypes": ((ctypes.c_int32 * WORDS).from_buffer(bytearray(99), 1), "aligned"),
    "floats from ctypes": ((ctypes.c_float * WORDS)(), "int32"),
    "no dimension": (words(), "dimensions"),
    "three dimensions": (words(1, 1, WORDS), "dimensions"),
    "no rows": (words(0, WORDS), "row"),
    "too narrow": (words(1, WORDS - 1), "allocate_bitmask"),
    "every other word": (words(1, 2 * WORDS)[:, ::2], "contiguous"),
    "reversed": (words(1, WORDS)[:, ::-1], "contiguous"),
    "transposed": (words(WORDS, 2).T, "contiguous"),
    "one row, expanded": (as_strided(words(WORDS), (2, WORDS), (0, 4)), "share memory"),
    "read-only": (np.frombuffer(bytes(4 * WORDS), np.int32), "writable"),
}


@pytest.mark.parametrize("name", WRONG_BITMASKS)
def test_a_wrong_bitmask_is_refused(matcher, name):
    bitmask, cause = WRONG_BITMASKS[name]
    with pytest.raises(mw.UsageError, match=cause):
        matcher.fill_bitmask(bitmask)
    with pytest.raises(mw.UsageError, match=cause):
        mw.fill_bitmasks([matcher], bitmask)


@pytest.mark.parametrize("row", [-1, 2, 2**32, 0.0, None])
def test_a_row_must_be_in_the_bitmask(matcher, row):
    bitmask = words(2, WORDS)
    with pytest.raises(mw.UsageError, match="row"):
        matcher.fill_bitmask(bitmask, row)
    with pytest.raises(mw.UsageError, match="row"):
        mw.fill_bitmasks([matcher, matcher], bitmask, rows=[0, row])
    assert not bitmask.any()


def test_a_wrong_batch_writes_nothing(matcher, compiled):
    bitmask = words(2, WORDS)
    for matchers, rows in [
        (matcher, None),
        ([matcher, compiled], None),
        ([matcher] * 3, None),
        ([matcher], [0, 1]),
        ([matcher], 0),
    ]:
        with pytest.raises(mw.UsageError):
            mw.fill_bitmasks(matchers, bitmask, rows=rows)
    assert not bitmask.any()


@pytest.mark.parametrize("count", [2, 2**32 + 1, 2**64, -1, 1.0, None])
def test_a_rollback_cannot_pass_the_start(matcher, count):
    with pytest.raises(mw.UsageError, match="tokens"):
        matcher.rollback(count)


@pytest.mark.parametrize(
    "options",
    [
        *({"max_tokens": value} for value in (-1, 1.5, "9", True)),
        *({"stop_tokens": value} for value in ([SIZE], [-1], ["a"], 1.5)),
    ],
)
def test_wrong_matcher_options_are_refused(compiled, options):
    with pytest.raises(mw.UsageError):
        compiled.matcher(**options)


def test_a_budget_may_be_huge_but_not_too_small(compiled):
    assert compiled.matcher(max_tokens=10**30).accept_all([*b"abc"])
    with pytest.raises(mw.BudgetError, match="at least 3"):
        compiled.matcher(max_tokens=2)


def test_only_a_vocabulary_can_be_compiled_against():
    with pytest.raises(mw.UsageError, match=r"Vocabulary\.from_transformers"):
        mw.JSON.compile("gpt2")


@pytest.mark.parametrize("labels", [[], iter(()), "yes", None, ["yes", 1]])
def test_a_choice_needs_labels(labels):
    with pytest.raises(mw.ConstraintError, match="label"):
        mw.choice(labels)


@pytest.mark.parametrize("make", [mw.regex, mw.json_schema, mw.gbnf, mw.lark, mw.structural_tag])
@pytest.mark.parametrize("source", [None, 1, [], b"\xff", object])
def test_a_source_of_the_wrong_type_is_refused(make, source):
    with pytest.raises(mw.MaskwrightError):
        make(source)


def test_a_ctypes_array_is_a_bitmask(matcher):
    expected = mw.allocate_bitmask(1, SIZE)
    matcher.fill_bitmask(expected)
    one, two = (ctypes.c_int32 * WORDS)(), (ctypes.c_int32 * WORDS * 2)()
    matcher.fill_bitmask(one)
    mw.fill_bitmasks([matcher], two, rows=[1])
    assert list(one) == list(two[1]) == expected[0].tolist() and not any(two[0])
    logits = np.zeros(SIZE)
    mw.apply_bitmask(logits, one)
    assert np.flatnonzero(logits == 0).tolist() == [ord("b")]


def interrupt(*arguments):
    """A signal's handler runs in whatever Python code comes next, and this stands for it."""
    raise KeyboardInterrupt


def test_an_interrupt_while_the_core_raises_stays_one(matcher, monkeypatch):
    monkeypatch.setattr(mw.BudgetError, "__init__", interrupt)
    with pytest.raises(KeyboardInterrupt):
        mw.regex("a{9}").compile(byte_vocabulary()).matcher(max_tokens=1)
    monkeypatch.setattr(mw.errors, "UsageError", interrupt)
    with pytest.raises(KeyboardInterrupt):
        matcher.accept(-1)


@pytest.mark.parametrize("method", ["accept", "accept_all", "fill_bitmask", "rollback"])
def test_an_interrupt_while_an_argument_is_read_stays_one(matcher, method):
    class Interrupted:
        __index__ = __iter__ = numpy = interrupt

    with pytest.raises(KeyboardInterrupt):
        getattr(matcher, method)(Interrupted())
