"""`maskwright batch` as a user runs it: its memory on ten times the rows, and kills at random.

    python -m benchmarks.batch ROWS.jsonl --model NAME

Each line of the file has a `text`. They are numbered, and repeated to make enough rows.
"""

import argparse
import csv
import itertools
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

_QUESTION = ["--prompt", "Topic of: {text}", "--regex", "[a-z]{3,8}", "--max-tokens", "3"]
_SAMPLED = ["--temperature", "1", "--seed", "0"]


class Job:
    def __init__(self, folder, name, texts, rows, model):
        table, self.output = folder / f"{name}.csv", folder / f"{name}.jsonl"
        with table.open("w", newline="", encoding="utf-8") as file:
            cells = zip(range(rows), itertools.cycle(texts))
            csv.writer(file).writerows([["text"], *([f"{text} ({n})"] for n, text in cells)])
        self._command = [sys.executable, "-m", "maskwright", "batch", table, "--model", model]
        self._command += [*_QUESTION, *_SAMPLED, "--output", self.output, "--no-progress"]

    def start(self):
        return subprocess.Popen(self._command)

    def finish(self):
        """Gives the run's use of resources."""
        process = self.start()
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        assert process.returncode == 0
        return usage

    def size(self):
        return self.output.stat().st_size if self.output.exists() else 0

    def lines(self):
        return [json.loads(line) for line in self.output.read_bytes().splitlines()]


def memory(small, large):
    peaks = []
    for job in (small, large):
        usage = job.finish()
        peaks.append(usage.ru_maxrss / 1024)
        seconds = usage.ru_utime + usage.ru_stime
        print(f"{len(job.lines()):,} rows: a peak of {peaks[-1]:.0f} MiB, {seconds:.0f} s of CPU")
    print(f"ten times the rows take {peaks[1] / peaks[0]:.3f} times the memory")


def kills(job, unbroken, count, rng):
    """A moment is a random size of the output, and then a random part of a batch's time. A quarter
    fall at a random time before the first new line, while the run starts and opens its files."""
    sizes = sorted(rng.uniform(0, 0.9 * unbroken.size()) for _ in range(count))
    start_up, landed = None, 0
    for size in sizes:
        began, before = time.monotonic(), job.size()
        with job.start() as process:
            if start_up is not None and rng.random() < 0.25:
                time.sleep(rng.uniform(0, start_up))
            else:
                while process.poll() is None and job.size() <= max(size, before):
                    if job.size() <= before:
                        start_up = time.monotonic() - began
                    time.sleep(0.002)
                time.sleep(rng.uniform(0, 0.02))
            process.kill()
        landed += process.returncode < 0
    job.finish()
    found, expected = job.lines(), unbroken.lines()
    counts = Counter(line["index"] for line in found)
    lost = sum(index not in counts for index in range(len(expected)))
    doubled = sum(each > 1 for each in counts.values())
    different = sum(line != expected[line["index"]] for line in found)
    print(
        f"{landed} kills in {len(expected):,} rows: {lost} lost, {doubled} doubled, "
        f"{different} unlike those of an unbroken run"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("texts", type=Path)
    parser.add_argument("--model", required=True)
    parser.add_argument("--rows", type=int, default=1000)
    parser.add_argument("--kills", type=int, default=20)
    arguments = parser.parse_args()
    texts = [json.loads(line)["text"] for line in arguments.texts.read_bytes().splitlines()]
    with tempfile.TemporaryDirectory() as folder:
        small, large, killed = (
            Job(Path(folder), name, texts, arguments.rows * times, arguments.model)
            for name, times in [("small", 1), ("large", 10), ("killed", 1)]
        )
        memory(small, large)
        if arguments.kills:
            kills(killed, small, arguments.kills, random.Random(0))


if __name__ == "__main__":
    main()
