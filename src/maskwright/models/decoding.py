"""The loop that writes one answer, greedily or by sampling."""

from __future__ import annotations

from .answer import Answer
from .backends.base import Read
from .job import Job, Wrote
from .sampling import Sampler


def decode(sampler: Sampler, *, streamed: bool = False) -> Job[Answer]:
    """Forced tokens are written without asking the network, which then reads them together."""
    answer = sampler.answer
    reader = answer.text_reader()
    while True:
        sampler.write_forced()
        if streamed and (piece := reader.read()):
            yield Wrote(piece, answer.constraint)
        if answer.is_over:
            return answer
        (logits,) = yield [Read(answer.session())]
        sampler.write_next(logits)
