import numpy as np

import maskwright as mw


def test_counts_may_come_from_numpy():
    two = np.int64(2)
    twice = mw.repeat("a", at_least=two, at_most=two)
    assert [twice.matches("a" * count) for count in (1, 2, 3)] == [False, True, False]
    vocabulary = mw.Vocabulary.from_bytes([b"a", b"aa"])
    assert twice.compile(vocabulary).matcher(max_tokens=np.uint8(1)).allowed_tokens() == [1]
    assert mw.reasoning("a", max_tokens=two).matches("<think>b</think>a")
    assert not mw.grammars.csv(["a"], min_rows=two, max_rows=two).matches("a\n1\n")
    assert type(mw.Limits(nesting=two).nesting) is int
