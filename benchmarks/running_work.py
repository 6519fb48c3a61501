"""What the scheduler and the prefix cache gain on a day's work: rows behind a shared prompt.

Times are the process's CPU time on one thread. Every measure starts with an empty cache.
"""

import argparse
import asyncio
import json
import os
import random
import subprocess
import sys
import time
import warnings
from pathlib import Path
from typing import Literal

import torch
from pydantic import BaseModel, Field
from transformers import AutoModelForCausalLM, AutoTokenizer

import maskwright as mw

from .speed.report import Report

PARTS = ("prefix", "classify", "extract", "async")
_PREFIX_TOKENS = 500
_EXAMPLES = 4
_BUDGET = 96


class Request(BaseModel):
    intent: Literal[
        "AddToPlaylist",
        "BookRestaurant",
        "GetWeather",
        "PlayMusic",
        "RateBook",
        "SearchCreativeWork",
        "SearchScreeningEvent",
    ]
    details: list[str] = Field(max_length=6)


class Bench:
    def __init__(self, name, tasks):
        torch.set_num_threads(1)
        self.tokenizer = AutoTokenizer.from_pretrained(name)
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        self._tasks = tasks
        self.model().generate("Warm up.", bool)

    def model(self):
        return mw.wrap(self.network, self.tokenizer)

    def rows(self, task):
        lines = (self._tasks / f"{task}.jsonl").read_text(encoding="utf-8").splitlines()
        rows = [json.loads(line) for line in lines]
        random.Random(0).shuffle(rows)
        return rows

    def topics(self, count):
        """Prompts behind the same examples, and the labels."""
        rows, prefix = self.rows("banking77"), "Name the topic of the last message.\n\n"
        labels = sorted({row["label"] for row in rows})
        while len(self.tokenizer.encode(prefix)) < _PREFIX_TOKENS:
            row = rows.pop()
            prefix += f"Message: {row['text']}\nTopic: {row['label']}\n\n"
        return [f"{prefix}Message: {row['text']}\nTopic:" for row in rows[:count]], labels

    def extractions(self, count):
        """Prompts with the schema and a few examples, as a careful user writes them."""
        rows = self.rows("snips")
        prefix = (
            f"Describe the last request as JSON.\n{json.dumps(Request.model_json_schema())}\n\n"
        )
        for row in rows[-_EXAMPLES:]:
            answer = {"intent": row["label"], "details": list(row["slots"].values())}
            prefix += f"Request: {row['text']}\n{json.dumps(answer)}\n\n"
        return [f"{prefix}Request: {row['text']}" for row in rows[:count]]


def timed(work, *arguments, **options):
    start = time.process_time()
    found = work(*arguments, **options)
    return time.process_time() - start, found


def measure_prefix(report, bench):
    prompts, labels = bench.topics(32)
    output = mw.choice(labels)
    alone = [timed(bench.model().generate, prompt, output) for prompt in prompts[:3]]
    one = sum(seconds for seconds, _ in alone) / len(alone)
    seconds, values = timed(bench.model().generate, prompts, output)
    report.table(
        f"One of {len(labels)} labels, generated behind {_PREFIX_TOKENS} shared tokens",
        ["rows", "CPU s a row"],
        [["alone", one], ["32 in a list", seconds / 32]],
    )
    report.at_least("times less a row in a list than alone", one / (seconds / 32), 8)
    same = sum(value == other for (_, value), other in zip(alone, values, strict=False))
    report.at_least("answers that are the same both ways", same, len(alone))


def classify_rows(bench, count):
    prompts, labels = bench.topics(count)
    seconds, tables = timed(bench.model().classify, prompts, labels)
    return seconds / count, tables


def measure_classify(report, bench, arguments):
    ours, tables = classify_rows(bench, 16)
    rows = [["this", 16, ours]]
    if arguments.baseline:
        # The older code runs every row from its start, so a few rows tell its cost.
        code = (
            "import json, sys, pathlib; from benchmarks import running_work as w; "
            "print(json.dumps(w.classify_rows(w.Bench(sys.argv[1], pathlib.Path(sys.argv[2])), 2)))"
        )
        printed = subprocess.check_output(
            [sys.executable, "-c", code, arguments.model, arguments.tasks],
            env=os.environ | {"PYTHONPATH": str(arguments.baseline)},
        )
        theirs, expected = json.loads(printed)
        rows.append(["baseline", len(expected), theirs])
        report.at_least("times less a row than the baseline's classify", theirs / ours, 4)
        pairs = zip(tables, expected, strict=False)
        gap = max(abs(one[label] - other[label]) for one, other in pairs for label in one)
        report.at_most("largest gap to its probabilities, in thousandths", 1000 * gap, 1)
    report.table("classify, 77 labels, the same prefix", ["code", "rows", "CPU s a row"], rows)


def measure_extract(report, bench, sizes):
    import outlines

    prompts, rows = bench.extractions(64), []
    for size in dict.fromkeys([8, max(sizes)]):
        seconds, results = timed(
            bench.model().run, prompts, Request, max_tokens=_BUDGET, batch_size=size
        )
        rows.append(_extraction_row(bench, "maskwright", size, seconds, [r.text for r in results]))
    model = outlines.from_transformers(bench.network, bench.tokenizer)
    generator = outlines.Generator(model, Request)
    for size in sizes:
        seconds, texts = 0, []
        for start in range(0, len(prompts), size):
            batch = prompts[start : start + size]
            more, found = timed(generator.batch, batch, max_new_tokens=_BUDGET, do_sample=False)
            seconds, texts = seconds + more, texts + found
        rows.append(_extraction_row(bench, "outlines", size, seconds, texts))
    lengths = [len(bench.tokenizer.encode(prompt)) for prompt in prompts]
    report.table(
        f"64 extractions, prompts of {min(lengths)} to {max(lengths)} tokens",
        ["engine", "batch size", "rows a CPU second", "tokens written", "longest answer"],
        rows,
    )
    best = max(row[2] for row in rows if row[0] == "outlines")
    report.at_least("times the rows a second of Outlines, at batch_size=8", rows[0][2] / best, 2)


def _extraction_row(bench, engine, size, seconds, texts):
    lengths = [len(bench.tokenizer.encode(text)) for text in texts]
    return [engine, size, len(texts) / seconds, sum(lengths), max(lengths)]


def measure_async(report, bench):
    prompts, model = bench.extractions(8), bench.model()

    async def overlapping():
        calls = (model.agenerate(prompt, Request, max_tokens=_BUDGET) for prompt in prompts)
        return await asyncio.gather(*calls)

    listed, expected = timed(bench.model().generate, prompts, Request, max_tokens=_BUDGET)
    awaited, found = timed(asyncio.run, overlapping())
    report.table("8 extractions", ["as", "CPU s"], [["a list", listed], ["agenerate", awaited]])
    report.at_most("times as long by agenerate as in a list", awaited / listed, 1.3)
    same = sum(one == other for one, other in zip(found, expected, strict=True))
    report.at_least("answers that are the same by agenerate", same, len(prompts))


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.running_work", description=__doc__)
    option = parser.add_argument
    option("tasks", type=Path, help="a folder with banking77.jsonl and snips.jsonl")
    option("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="(%(default)s)")
    option("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure (all)")
    option("--baseline", type=Path, metavar="SRC", help="another version's built src folder")
    option("--sizes", nargs="+", type=int, default=[8, 16, 64], help="Outlines' batch sizes")
    option("--output", type=Path, metavar="FILE", help="where to write the tables too")
    arguments = parser.parse_args()

    warnings.simplefilter("ignore", mw.BudgetWarning)
    report, bench = Report("benchmarks.running_work"), Bench(arguments.model, arguments.tasks)
    if "prefix" in arguments.parts:
        measure_prefix(report, bench)
    if "classify" in arguments.parts:
        measure_classify(report, bench, arguments)
    if "async" in arguments.parts:
        measure_async(report, bench)
    if "extract" in arguments.parts:
        measure_extract(report, bench, arguments.sizes)
    report.finish(arguments.output)


if __name__ == "__main__":
    main()
