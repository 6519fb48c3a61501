"""Runs that earlier releases left unfinished. A sample is never changed; a new version adds one."""

import json
import shutil
from pathlib import Path

from maskwright.cli import main


def test_a_run_of_version_1_is_resumed(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).with_name("batch-1"), tmp_path / "run"))
    output, job = Path("out.jsonl"), Path("out.jsonl.job")
    *done, torn = output.read_bytes().splitlines()
    stored = job.read_bytes()
    assert len(done) == 3 and not torn.endswith(b"}")
    flags = [
        *("--model", "HuggingFaceTB/SmolLM2-135M-Instruct", "--device", "cpu"),
        *("--prompt", "Topic of: {text}", "--system", "Be brief.", "--max-tokens", "16"),
        *("--schema", "topic.json", "--no-extra-keys", "--whitespace", "compact"),
    ]
    # One of the stored rows has an error.
    assert main(["batch", "tickets.csv", *flags, "--output", str(output)]) == 1
    lines = output.read_bytes().splitlines()
    assert lines[:3] == done and job.read_bytes() == stored
    added = [json.loads(line) for line in lines[3:]]
    assert [(line["index"], list(line["value"])) for line in added] == [
        (3, ["topic"]),
        (4, ["topic"]),
    ]
