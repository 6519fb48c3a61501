"""Tells whether an answer's thinking ended because it had used up its tokens."""

from __future__ import annotations

from collections.abc import Sequence
from itertools import accumulate, pairwise

from ..constraint import Constraint
from ..vocabulary import Vocabulary


def reached_its_cap(
    constraint: Constraint, text: str, tokens: Sequence[int], vocabulary: Vocabulary
) -> bool:
    """A capture of thinking has its cap as its label."""
    captures = constraint._marked_grammar.captures if constraint._may_think else []
    if not any(each.name == "thinking" and isinstance(each.label, int) for each in captures):
        return False
    root = constraint._read_spans(text, generated=True)
    lengths = [len(vocabulary._text([token], False)) for token in tokens]
    # The tokens may begin with a space, or an end of the prompt, that is no part of the text.
    bounds = list(accumulate(lengths, initial=len(root.data) - sum(lengths)))
    for span in root.walk():
        if span.name == "thinking" and isinstance(span.label, int) and span.end is not None:
            used = sum(start < span.end and end > span.start for start, end in pairwise(bounds))
            return used >= span.label
    return False
