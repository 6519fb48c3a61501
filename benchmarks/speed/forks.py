"""Times a fork early and late in a text, alone and with the first token that the fork accepts."""

import json
from timeit import repeat

import maskwright as mw

_LENGTHS = (40, 4000)
_CALLS = 5000


def measure_forks(report, tokenizer):
    schema = {"type": "array", "items": {"type": "object"}}
    compiled = mw.json_schema(schema).compile(tokenizer.vocabulary)
    tokens = tokenizer.encode(json.dumps([{"name": "Ada", "born": 1815}] * max(_LENGTHS)))
    rows = [[length, *_fork_us(compiled, tokens, length)] for length in _LENGTHS]
    report.table("Forks", ["tokens so far", "fork, µs", "fork and accept"], rows)
    report.at_most("a fork after 4,000 tokens ÷ after 40", rows[1][1] / rows[0][1], 1.1)


def _fork_us(compiled, tokens, length):
    matcher = compiled.matcher()
    matcher.accept_all(tokens[:length])
    jobs = (matcher.fork, lambda: matcher.fork().accept(tokens[length]))
    return [min(repeat(job, number=_CALLS, repeat=9)) / _CALLS * 1e6 for job in jobs]
