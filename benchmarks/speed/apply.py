"""Times `apply_bitmask` on CPU logits beside XGrammar's kernel.

Ours is the public function with all of its checks. XGrammar's is the bare kernel with its arguments
worked out beforehand, which serves NumPy's memory as well as torch's.
"""

from functools import partial
from statistics import median
from time import perf_counter_ns

import numpy as np
from tqdm import tqdm

import maskwright as mw

_ROWS = (1, 32)
_FLOAT_TYPES = ("float32", "float16", "bfloat16")
_REPEATS = 31
# Patterns whose first masks allow few tokens, a scattered part of them, and nearly all.
_PATTERNS = {"few allowed": "true|false", "some allowed": "[a-z ]+", "most allowed": '[^"]+'}


def measure_apply(report, tokenizer):
    import torch

    size = tokenizer.vocabulary.size
    masks = _masks(tokenizer)
    settings = [
        (density, rows, kind) for density in masks for rows in _ROWS for kind in _FLOAT_TYPES
    ]
    lines, ratios = [], []
    for density, rows, float_type in tqdm(settings, desc="apply", leave=False):
        bitmask = np.repeat(masks[density], rows, axis=0)
        logits = torch.randn(rows, size).to(getattr(torch, float_type))
        twin = logits.clone()
        theirs = _median_us(_xgrammar_call(twin, bitmask, float_type))
        ours = [_median_us(partial(mw.apply_bitmask, logits, bitmask))]
        if not torch.equal(logits, twin):
            raise SystemExit(f"the two kernels disagree on {float_type}, {density}")
        if float_type != "bfloat16":  # NumPy has none.
            ours.append(_median_us(partial(mw.apply_bitmask, logits.numpy(), bitmask)))
        lines.append([density, rows, float_type, theirs, *ours, ""][:6])
        ratios.append(theirs / max(ours))
    header = ["mask", "rows", "logits", "xgrammar", "maskwright, torch", "maskwright, NumPy"]
    report.table(f"Applying a mask to {size:,} logits, median µs", header, lines)
    report.at_least("applying a mask, our worst case: xgrammar ÷ maskwright", min(ratios), 1)


def _masks(tokenizer):
    masks = {}
    for density, pattern in _PATTERNS.items():
        masks[density] = mw.allocate_bitmask(1, tokenizer.vocabulary.size)
        mw.regex(pattern).compile(tokenizer.vocabulary).matcher().fill_bitmask(masks[density])
    return masks


def _xgrammar_call(logits, bitmask, float_type):
    from xgrammar.base import _core

    return partial(
        _core.kernels.apply_token_bitmask_inplace_cpu,
        logits.data_ptr(),
        tuple(logits.shape),
        logits.stride(),
        bitmask.ctypes.data,
        bitmask.shape,
        (bitmask.shape[1], 1),
        logits.shape[1],
        None,
        float_type,
    )


def _median_us(call):
    times = []
    for _ in range(_REPEATS):
        began = perf_counter_ns()
        call()
        times.append(perf_counter_ns() - began)
    return median(times) / 1e3
