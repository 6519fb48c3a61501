"""Measures masks for quotes from a large source, beside llguidance's substring.

A source is made of sentences drawn at random from the `text` of a JSON Lines file's rows, or of one
of them over and over. Each engine starts cold, gets the same source and then the same quotes, and
keeps what it has built from one quote to the next. A step is accepting a token and filling the next
mask. Times are CPU times, and each is the least of the turns.
"""

import argparse
import json
import random
import re
from pathlib import Path
from time import thread_time_ns

import numpy as np

import maskwright as mw
from maskwright.ir.source import quotable

from .speed.corpus import Tokenizer
from .speed.engines import Llguidance, Maskwright, Sequence, empty_caches
from .speed.report import Report

_SIZES = (100_000, 1_000_000)
_QUOTES = 200
_LONGEST_QUOTE = 120
_AMPLE = 2**31


def read_sentences(path):
    lines = path.read_text("utf-8-sig").split("\n")
    texts = dict.fromkeys(json.loads(line)["text"] for line in lines if line.strip())
    return [each for text in texts for each in re.split(r"(?<=\. )|(?<=。)", text + "\n") if each]


def make_source(sentences, size, rng):
    """Of that many bytes, to within a sentence."""
    drawn = []
    while size > 0:
        drawn.append(rng.choice(sentences))
        size -= len(drawn[-1].encode())
    return "".join(drawn)


def draw_quotes(source, by_words, rng):
    """Pieces that both engines allow. llguidance takes a run of punctuation for one word."""
    if by_words:
        words = list(re.finditer(r"\S+", source))
        starts, ends = [word.start() for word in words], [word.end() for word in words]
    else:
        starts, ends = quotable(source).starts, quotable(source).ends
    for start in rng.choices(starts[:-_LONGEST_QUOTE], k=_QUOTES):
        length = rng.randint(1, _LONGEST_QUOTE if by_words else _LONGEST_QUOTE // 3)
        yield source[start : ends[np.searchsorted(ends[:-1], start + length)]]


def start_ours(engine, source, by_words):
    compiled = mw.quote(source).compile(engine.vocabulary)
    return lambda: engine.start(compiled)


def start_llguidance(engine, source, by_words):
    import llguidance

    chunks = json.dumps({"substring_words" if by_words else "substring_chars": source})
    limits = llguidance.LLParserLimits(
        initial_lexer_fuel=_AMPLE, step_lexer_fuel=_AMPLE, max_lexer_states=_AMPLE
    )
    grammar = engine.matcher.grammar_from_lark(f"start: QUOTE\nQUOTE: %regex {chunks}")
    matcher = engine.matcher(engine.tokenizer, grammar, log_level=0, limits=limits)
    if matcher.is_error():
        raise ValueError(matcher.get_error()[:300])

    def restart():
        matcher.reset()
        fill = matcher.unsafe_compute_mask_ptr
        return Sequence(fill, engine.target, matcher.consume_token, matcher.is_accepting)

    return restart


def measure(prepare, engine, source, by_words, quotes):
    """Nanoseconds to the first mask, and then for each step."""
    empty_caches()
    times, began = [], thread_time_ns()
    restart = prepare(engine, source, by_words)
    for tokens in quotes:
        fill, arguments, accept, is_complete = restart()
        fill(*arguments)
        times = times or [thread_time_ns() - began]
        for token in tokens:
            began = thread_time_ns()
            accepted = accept(token)
            fill(*arguments)
            times.append(thread_time_ns() - began)
            if not accepted:
                raise ValueError(f"{type(engine).__name__} refuses a quote")
        if not is_complete():
            raise ValueError(f"{type(engine).__name__} finds a quote unfinished")
    return times


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("english", type=Path, metavar="ENGLISH.jsonl")
    parser.add_argument("chinese", type=Path, metavar="CHINESE.jsonl")
    parser.add_argument("--tokenizer", default="llama3")
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--alone", action="store_true", help="leave llguidance out")
    arguments = parser.parse_args()

    report, tokenizer = Report("benchmarks.quotes"), Tokenizer(arguments.tokenizer)
    bitmask = mw.allocate_bitmask(1, tokenizer.vocabulary.size)
    engines = {"maskwright": (start_ours, Maskwright(tokenizer, bitmask))}
    if not arguments.alone:
        import llguidance.hf
        import llguidance.tiktoken  # noqa: F401

        engines["llguidance"] = start_llguidance, Llguidance(tokenizer, bitmask)
    english = read_sentences(arguments.english)
    texts = {
        "English": (english, True),
        "Chinese": (read_sentences(arguments.chinese), False),
        "one sentence": (english[:1], True),
    }
    rows = []
    for name, (sentences, by_words) in texts.items():
        first, step = {}, {}
        for size in _SIZES:
            rng = random.Random(0)
            source = make_source(sentences, size, rng)
            quotes = list(map(tokenizer.encode, draw_quotes(source, by_words, rng)))
            for engine, parts in engines.items():
                turns = [
                    measure(*parts, source, by_words, quotes) for _ in range(arguments.repeats)
                ]
                times = np.min(turns, axis=0) / 1e3
                first[engine, size], steps = times[0] / 1e3, times[1:]
                step[engine, size] = steps.mean()
                figures = first[engine, size], steps.mean(), *np.percentile(steps, [50, 99])
                rows.append([name, size, engine, *map(float, figures)])
        small, large = (("maskwright", size) for size in _SIZES)
        report.at_most(f"{name}: first mask, ms", first[large], 1000)
        report.at_most(f"{name}: first mask, tenfold source", first[large] / first[small], 12)
        report.at_most(f"{name}: mean step, tenfold source", step[large] / step[small], 12)
        if not arguments.alone:
            ratio = step["llguidance", _SIZES[1]] / step[large]
            report.at_least(f"{name}: mean step, llguidance ÷ maskwright", ratio, 1)
    header = ["source", "bytes", "engine", "first mask, ms", "step, µs: mean", "p50", "p99"]
    report.table(f"{_QUOTES} quotes under {tokenizer.name}", header, rows)
    report.finish()


if __name__ == "__main__":
    main()
