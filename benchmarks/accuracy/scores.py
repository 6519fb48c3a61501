"""Each task's own measure, and what is computed from the rows' marks."""

import re
import string
import unicodedata
from collections import Counter

import numpy as np

_RESAMPLES = 10_000
_HAN = r"[\u4e00-\u9fff]"


def word_f1(answer, truth):
    """SQuAD's measure. As in MLQA, each Chinese character is a word."""
    given, wanted = _words(answer), _words(truth)
    shared = (given & wanted).total()
    return 2 * shared / (given.total() + wanted.total()) if shared else 0.0


def _words(text):
    kept = "".join(
        character
        for character in text.lower()
        if character not in string.punctuation and unicodedata.category(character)[0] != "P"
    )
    words = re.sub(_HAN, r" \g<0> ", kept).split()
    return Counter(word for word in words if word not in ("a", "an", "the"))


def arguments_match(given, allowed):
    """BFCL's rule: `allowed` lists each argument's right values, and "" lets it be left out."""
    return (
        isinstance(given, dict)
        and given.keys() <= allowed.keys()
        and all(
            any(_same(given[name], value) for value in values) if name in given else "" in values
            for name, values in allowed.items()
        )
    )


def _same(given, wanted):
    if isinstance(wanted, dict):
        listed = {key: each if isinstance(each, list) else [each] for key, each in wanted.items()}
        return arguments_match(given, listed)
    if isinstance(wanted, list):
        return (
            isinstance(given, list) and len(given) == len(wanted) and all(map(_same, given, wanted))
        )
    if isinstance(wanted, str):
        return isinstance(given, str) and _plain(given) == _plain(wanted)
    return isinstance(given, bool) == isinstance(wanted, bool) and given == wanted


def _plain(text):
    return re.sub(r"[ ,./\-_*^]", "", text).lower().replace("'", '"')


def last_number(text):
    numbers = re.findall(r"-?\d[\d,]*(?:\.\d+)?", text)
    return float(numbers[-1].replace(",", "")) if numbers else None


def score(marks):
    """A row's mark is (points, out of), so that a mean and a pooled F1 are the same sum."""
    points, out_of = np.moveaxis(np.sum(marks, axis=-2), -1, 0)
    return 100 * points / out_of


def paired_interval(marks, baseline):
    """The middle 95% of the gain when the rows are drawn again, the same for both."""
    draws = np.random.default_rng(0).integers(len(marks), size=(_RESAMPLES, len(marks)))
    gains = score(np.array(marks)[draws]) - score(np.array(baseline)[draws])
    return np.percentile(gains, [2.5, 97.5])


def auroc(fields):
    """From (confidence, is right): how often a right field is surer than a wrong one."""
    right = np.array([confidence for confidence, is_right in fields if is_right])
    wrong = np.array([confidence for confidence, is_right in fields if not is_right])
    if not len(right) or not len(wrong):
        return None
    return float(np.sign(right[:, None] - wrong).mean() + 1) / 2
