"""Runs labelled tasks on SmolLM2, and prints each system's score, its CPU time and its gain.

Every answer is saved as it comes, so a run goes on where the last one stopped. To measure a
system again, delete its file.
"""

import argparse
import json
import time
import warnings
from functools import cached_property, lru_cache
from pathlib import Path
from statistics import mean

import maskwright as mw

from ..speed.report import Report
from .rows import PARTS, key_of, read_rows
from .scores import auroc, paired_interval, score
from .tasks import SMALL, TASKS
from .trials import TRIALS

_BATCH = 20


class Engines:
    """Both engines on one network, in bfloat16 on one thread."""

    def __init__(self, name):
        import torch
        from transformers import AutoModelForCausalLM

        torch.set_num_threads(1)
        self._name = name
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.bfloat16)

    @cached_property
    def model(self):
        return mw.wrap(self.network, self.tokenizer())

    @cached_property
    def outlines(self):
        from .baseline import Outlines

        return Outlines(self.network, self.tokenizer())

    def tokenizer(self):
        from transformers import AutoTokenizer

        return AutoTokenizer.from_pretrained(self._name)


load_engines = lru_cache(maxsize=1)(Engines)


def read_saved(path):
    return {record["key"]: record for record in read_rows(path)} if path.exists() else {}


def run(task, system, rows, path):
    saved = read_saved(path)
    missing = sorted((row for row in rows if key_of(row) not in saved), key=task.order)
    if not missing:
        return
    engines = load_engines(task.model)
    # Reading the vocabulary is a part of loading, and is not timed.
    getattr(engines, "outlines" if system == "outlines" else "model")
    batches = [missing[start : start + _BATCH] for start in range(0, len(missing), _BATCH)]
    for batch in [rows] if task.together(system) else batches:
        start = time.process_time()
        records = task.answer(system, engines, batch)
        seconds = (time.process_time() - start) / len(batch)
        with path.open("a", encoding="utf-8") as file:
            for row, record in zip(batch, records, strict=True):
                print(json.dumps({"key": key_of(row), "seconds": seconds, **record}), file=file)


def summary(task, rows, records, baseline):
    """One line of the table."""
    values = [record["value"] for record in records]
    marks = list(map(task.mark, rows, values))
    gain = ""
    if baseline not in (None, records):
        against = [task.mark(row, each["value"]) for row, each in zip(rows, baseline, strict=True)]
        low, high = paired_interval(marks, against)
        gain = f"{score(marks) - score(against):+.1f} ({low:+.1f} to {high:+.1f})"
    fields = list(map(task.fields, rows, values))
    quoted = [
        text in row["text"]
        for row, each in zip(rows, fields, strict=True)
        for text, _ in each.values()
    ]
    seconds = mean(each["seconds"] for each in records) if "seconds" in records[0] else ""
    in_text = f"{sum(quoted)} of {len(quoted)}" if quoted else ""
    return [len(rows), f"{score(marks):.1f}", gain, seconds, in_text]


def confidences(task, rows, records):
    return [
        (record["confidence"][pointer], is_right)
        for row, record in zip(rows, records, strict=True)
        if "confidence" in record
        for pointer, (_, is_right) in task.fields(row, record["value"]).items()
    ]


def measure(name, arguments):
    """The task, its rows, and the records of each system that has answered them all."""
    task = TASKS[name](read_rows(arguments.data / f"{TASKS[name].file}.jsonl"))
    rows = task.rows(arguments.part, arguments.rows or task.count)
    found = {}
    for system in task.systems:
        path = arguments.saved / f"{name}.{arguments.part}.{system}.jsonl"
        if system != task.derived and system in (arguments.system or task.systems):
            run(task, system, rows, path)
        saved = read_saved(path)
        if all(key_of(row) in saved for row in rows):
            found[system] = [saved[key_of(row)] for row in rows]
    if task.derived and "maskwright" in found:
        found = {task.derived: list(map(task.derive, found["maskwright"])), **found}
    return task, rows, found


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.accuracy", description=__doc__)
    parser.add_argument("data", type=Path, help="the folder with banking77.jsonl and the others")
    parser.add_argument("--saved", type=Path, default=Path("build/accuracy"))
    parser.add_argument("--task", action="append", choices=[*TASKS, *TRIALS])
    parser.add_argument("--system", action="append", help="run only these; all saved are shown")
    parser.add_argument("--part", choices=PARTS, default=PARTS[0])
    parser.add_argument("--rows", type=int, help="by default 100 for 360M and 150 for 135M")
    arguments = parser.parse_args()
    arguments.saved.mkdir(parents=True, exist_ok=True)
    warnings.simplefilter("ignore", mw.BudgetWarning)
    report, names = Report("benchmarks.accuracy"), arguments.task or [*TASKS, *TRIALS]
    lines, fields = [], {}
    for name in (name for name in names if name in TASKS):
        task, rows, found = measure(name, arguments)
        for system, records in found.items():
            lines.append([name, system, *summary(task, rows, records, found.get(task.systems[0]))])
            if rated := confidences(task, rows, records):
                fields[name] = rated
    if lines:
        header = ["task", "system", "rows", "score", "gain (95%)", "CPU s a row", "in the text"]
        report.table("Scores", header, lines)
    if fields:
        fields["together"] = [field for rated in fields.values() for field in rated]
        lines = [[name, len(rated), auroc(rated)] for name, rated in fields.items()]
        report.table("Confidence, for right against wrong", ["task", "fields", "AUROC"], lines)
    for name in (name for name in names if name in TRIALS):
        TRIALS[name](load_engines(SMALL), report)


if __name__ == "__main__":
    main()
