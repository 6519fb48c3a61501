"""On random grammars, each engine and we differ only in the ways that the docs list."""

from collections import Counter

import pytest

from benchmarks.dialects.comparison import BOTH_REJECT, BOTH_TAKE, DIALECTS, compare

GRAMMARS = 40


@pytest.mark.parametrize("dialect", DIALECTS)
def test_random_grammars_agree_with_their_engine(dialect):
    verdicts = Counter()
    for seed in range(GRAMMARS):
        outcome = compare(dialect, seed)
        assert outcome.unexplained == [], outcome.source
        verdicts += outcome.verdicts
    assert min(verdicts[BOTH_TAKE], verdicts[BOTH_REJECT]) > verdicts.total() / 4
