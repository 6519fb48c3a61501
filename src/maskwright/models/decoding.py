"""The loop that writes a batch of answers, greedily or by sampling.

An answer may be ahead of the network, because forced tokens are written without asking it. Each
pass feeds every row as many tokens as the row that is least ahead has to give, and only the rows
that have then caught up pick a token. So one answer's forced tokens take a single pass, and an
answer is the same in a batch as alone.
"""

from __future__ import annotations

from collections.abc import Iterator, Sequence

from .answer import Answer
from .backends.base import Backend
from .options import Options
from .sampling import Sampler


def decode(
    answers: Sequence[Answer], backend: Backend, options: Options, first_position: int = 0
) -> Iterator[None]:
    """Writes the answers to their ends, and pauses whenever there may be new text."""
    rows = [
        Sampler(answer, options, position)
        for position, answer in enumerate(answers, first_position)
    ]
    session = backend.start([answer.prompt_tokens for answer in answers])
    for row in rows:
        row.write_forced()
    fed = 0
    while True:
        yield
        going = [index for index, row in enumerate(rows) if not row.answer.is_over]
        if not going:
            return
        if len(going) < len(rows):
            session.select(going)
            rows = [rows[index] for index in going]
        reach = min(len(row.answer.tokens) for row in rows)
        logits = session.feed([row.answer.tokens[fed:reach] for row in rows])
        fed = reach
        for row, row_logits in zip(rows, logits, strict=True):
            if len(row.answer.tokens) == fed:
                row.write_next(row_logits)
                row.write_forced()
