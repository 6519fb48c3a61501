"""Allocating, filling and applying bitmasks. The oracle is NumPy's `unpackbits` and `where`."""

import numpy as np
import pytest
import torch
from support.vocabularies import byte_vocabulary

import maskwright as mw
from maskwright import _core
from maskwright.tensor_bitmask import apply_on_device

TORCH_FLOATS = [torch.float16, torch.bfloat16, torch.float32, torch.float64]
WIDTHS = [1, 31, 32, 33, 100, 1000]
VIEWS = {
    "whole": lambda array: array,
    "one row": lambda array: array[1],
    "unaligned start": lambda array: array[:, 3:],
    "every other column": lambda array: array[:, ::2],
    "every other row": lambda array: array[::2],
    "transposed": lambda array: array.T,
}


def random_bitmask(shape, seed=0):
    """Words are full, empty or mixed, as each takes its own path."""
    rng = np.random.default_rng(seed)
    words = rng.integers(-(2**31), 2**31, (*shape[:-1], (shape[-1] + 31) // 32))
    return np.choose(rng.integers(0, 4, words.shape), [0, -1, words, words]).astype(np.int32)


def random_logits(shape):
    logits = np.random.default_rng(1).normal(size=shape)
    logits.flat[::7], logits.flat[3::11] = np.inf, np.nan
    return logits


def masked(logits, bitmask):
    bits = np.unpackbits(bitmask.view(np.uint8), -1, logits.shape[-1], bitorder="little")
    return np.where(bits, logits, -np.inf).astype(logits.dtype)


def test_a_new_bitmask_allows_everything():
    assert mw.allocate_bitmask(2, 33).tolist() == [[-1, -1], [-1, -1]]
    assert mw.allocate_bitmask(np.int64(0), 32).shape == (0, 1)
    assert mw.allocate_bitmask(1, 1).dtype == np.int32


@pytest.mark.parametrize("arguments", [(-1, 32), (1, -1), (1.0, 32), (1, None)])
def test_a_bitmask_needs_whole_sizes(arguments):
    with pytest.raises(mw.UsageError, match="integers"):
        mw.allocate_bitmask(*arguments)


@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_a_fill_writes_all_of_its_row_and_no_other(wrap):
    bitmask = np.full((6, 20), 7, dtype=np.int32)
    expected = bitmask.copy()
    expected[2, :12] = 0
    expected[2, ord("a") // 32] = 1 << ord("a") % 32
    mw.choice(["a"]).compile(byte_vocabulary()).matcher().fill_bitmask(wrap(bitmask)[::2, :12], 1)
    assert np.array_equal(bitmask, expected)


def test_a_batch_fills_the_rows_that_are_named():
    matchers = [mw.choice([label]).compile(byte_vocabulary()).matcher() for label in "ab"]
    bitmask, expected = np.full((2, 4, 9), 7, dtype=np.int32)
    mw.fill_bitmasks([*matchers, None], bitmask, rows=[3, 0, 1])
    matchers[0].fill_bitmask(expected, 3)
    matchers[1].fill_bitmask(expected, 0)
    expected[1] = -1
    assert np.array_equal(bitmask, expected)


@pytest.mark.parametrize("width", WIDTHS)
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_the_vector_and_portable_paths_agree_with_the_oracle(dtype, width):
    logits, bitmask = random_logits((5, width)).astype(dtype), random_bitmask((5, width))
    expected, portable = masked(logits, bitmask), logits.copy()
    minus_infinity = int(np.array(-np.inf, dtype).view(f"u{logits.itemsize}"))
    mw.apply_bitmask(logits, bitmask)
    _core.apply_bitmask(portable, bitmask, minus_infinity, True)
    assert logits.tobytes() == portable.tobytes() == expected.tobytes()


@pytest.mark.parametrize("view", [*VIEWS.values(), np.flip], ids=[*VIEWS, "reversed"])
@pytest.mark.parametrize("dtype", [np.float16, np.float32, np.float64])
def test_a_view_of_an_array_is_masked_and_nothing_around_it(dtype, view):
    logits = random_logits((70, 150)).astype(dtype)
    bitmask, expected = random_bitmask(view(logits).shape), logits.copy()
    view(expected)[...] = masked(view(logits), bitmask)
    mw.apply_bitmask(view(logits), bitmask)
    assert logits.tobytes() == expected.tobytes()


@pytest.mark.parametrize("apply", [mw.apply_bitmask, apply_on_device])
@pytest.mark.parametrize("view", VIEWS.values(), ids=VIEWS)
@pytest.mark.parametrize("dtype", TORCH_FLOATS, ids=str)
def test_a_view_of_a_tensor_is_masked_and_nothing_around_it(dtype, view, apply):
    logits = torch.from_numpy(random_logits((70, 150))).to(dtype)
    bitmask, expected = random_bitmask(view(logits).shape), logits.double().numpy().copy()
    view(expected)[...] = masked(view(expected), bitmask)
    apply(view(logits), torch.from_numpy(bitmask))
    np.testing.assert_array_equal(logits.double().numpy(), expected)


@pytest.mark.parametrize("apply", [mw.apply_bitmask, apply_on_device])
@pytest.mark.parametrize("words", [1, 3, 10])
def test_logits_beyond_the_bitmask_are_forbidden_and_spare_words_are_ignored(words, apply):
    logits = torch.zeros(2, 100)
    apply(logits, torch.full((2, words), -1, dtype=torch.int32))
    assert not logits[:, : 32 * words].any()
    assert logits[:, 32 * words :].isneginf().all()


def test_logits_that_carry_gradients_are_masked():
    weights = torch.ones(1, 32, requires_grad=True)
    logits = weights * 2
    mw.apply_bitmask(logits, np.array([[0b101]], dtype=np.int32))
    logits.exp().sum().backward()
    assert weights.grad.nonzero()[:, 1].tolist() == [0, 2]


@pytest.mark.parametrize("dtype", TORCH_FLOATS, ids=str)
def test_the_device_path_reads_no_value_back(dtype):
    # A meta tensor has no values, so anything that waited for one would raise.
    logits = torch.empty(3, 100, dtype=dtype, device="meta")
    version = logits._version
    mw.apply_bitmask(logits, mw.allocate_bitmask(3, 100))
    assert logits._version > version


def read_only(array):
    array.flags.writeable = False
    return array


def freed(tensor):
    tensor.untyped_storage().resize_(0)
    return tensor


_WORDS = np.zeros((2, 1), np.int32)
WRONG_PAIRS = {
    "a list of logits": ([[0.0] * 32] * 2, _WORDS),
    "integer logits": (np.zeros((2, 32), np.int32), _WORDS),
    "complex logits": (np.zeros((2, 32), np.complex64), _WORDS),
    "logits in the other byte order": (np.zeros((2, 32), np.dtype("f4").newbyteorder()), _WORDS),
    "read-only logits": (read_only(np.zeros((2, 32))), _WORDS),
    "expanded rows": (torch.zeros(32).expand(2, 32), _WORDS),
    "expanded columns": (torch.zeros(2, 1).expand(2, 32), _WORDS),
    "an array of expanded rows": (torch.zeros(32).expand(2, 32).numpy(), _WORDS),
    "three dimensions": (np.zeros((2, 1, 32)), _WORDS),
    "too few rows": (np.zeros((3, 32)), _WORDS),
    "no bitmask": (np.zeros((2, 32)), None),
    "an int64 bitmask": (np.zeros((2, 32)), _WORDS.astype(np.int64)),
    "a float bitmask": (np.zeros((2, 32)), _WORDS.astype(np.float32)),
    "a bitmask on another device": (torch.zeros(2, 32), torch.tensor(_WORDS, device="meta")),
    "an integer tensor": (torch.zeros(2, 32, dtype=torch.int32), _WORDS),
    "a tensor whose memory was freed": (freed(torch.zeros(2, 32)), _WORDS),
    "a sparse tensor": (torch.zeros(2, 32).to_sparse(), _WORDS),
    "a tensor of three dimensions": (torch.zeros(2, 1, 32), _WORDS),
    "a tensor with too many rows": (torch.zeros(3, 32), _WORDS),
    "a float8 tensor": (torch.zeros(2, 32, dtype=torch.float8_e4m3fn), _WORDS),
    "integers on a device": (torch.zeros(2, 32, dtype=torch.int32, device="meta"), _WORDS),
    "too few rows on a device": (torch.zeros(3, 32, device="meta"), _WORDS),
    "three dimensions on a device": (torch.zeros(2, 1, 32, device="meta"), _WORDS),
    "an int64 bitmask on a device": (torch.zeros(2, 32, device="meta"), _WORDS.astype(np.int64)),
    "no bitmask on a device": (torch.zeros(2, 32, device="meta"), None),
}


@pytest.mark.parametrize("name", WRONG_PAIRS)
def test_wrong_logits_or_bitmasks_are_refused(name):
    with pytest.raises(mw.UsageError):
        mw.apply_bitmask(*WRONG_PAIRS[name])


def test_threads_may_be_a_numpy_integer():
    vocabulary, bitmask = mw.Vocabulary.from_bytes([b"a", b"b"]), mw.allocate_bitmask(1, 2)
    mw.fill_bitmasks([mw.choice(["b"]).compile(vocabulary).matcher()], bitmask, threads=np.int64(2))
    assert bitmask.tolist() == [[0b10]]
