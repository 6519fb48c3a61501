"""The flags for extracting, describing and calibrating, against the same calls in Python."""

import json
from pathlib import Path

import pytest
from support.tiny_models import tiny_model

import maskwright as mw

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")

SCHEMA = {
    "type": "object",
    "properties": {"who": {"type": "string", "x-quote": True}},
    "required": ["who"],
}
TEXTS = ["Ana ran home", "Bo sat down", "Cy ate"]
CHOICES = ("--choice", "red", "--choice", "green", "--choice", "blue")


def batch(run, model_folder, *flags, texts=TEXTS):
    rows = "".join(json.dumps({"text": text}) + "\n" for text in texts)
    files = {"in.jsonl": rows, "s.json": json.dumps(SCHEMA)}
    fixed = ("in.jsonl", "--model", model_folder, "--prompt", "{text}", "--output", "out.jsonl")
    status, _, errors = run("batch", *fixed, *flags, files=files)
    if status == 2:
        return errors
    return [json.loads(line) for line in Path("out.jsonl").read_text().splitlines()]


@pytest.mark.parametrize(
    ("flags", "options"),
    [
        (["--describe", "--particles", "2"], {"describe": True, "particles": 2}),
        (["--draft-tokens", "3", "--leave-loops"], {"draft": 3, "leave_loops": True}),
    ],
)
def test_the_flags_are_the_options(run, model_folder, flags, options):
    _, out, _ = run("generate", "Hi", "--model", model_folder, "--regex", "[0-9]{6}", *flags)
    assert out.strip() == tiny_model("smollm2").generate("Hi", mw.regex("[0-9]{6}"), **options)


def test_extract_quotes_the_prompt(run, model_folder):
    flags = ("--model", model_folder, "--schema", "s.json", "--extract", "--instructions", "Who?")
    _, out, _ = run("generate", TEXTS[0], *flags, files={"s.json": json.dumps(SCHEMA)})
    assert json.loads(out)["who"] in TEXTS[0]


def test_a_schema_with_quotes_is_checked_without_a_source(run):
    check, files = ("check", "--schema", "s.json"), {"s.json": json.dumps(SCHEMA)}
    assert run(*check, files=files) == (0, "the constraint compiles\n", "")
    assert "x-source" in run(*check, '{"who": "any"}')[2]

    files = {"s.json": json.dumps(SCHEMA | {"x-source": TEXTS[0]})}
    assert run(*check, files=files)[0] == 0
    assert [run(*check, json.dumps({"who": who}))[0] for who in ("Ana", "any")] == [0, 1]


def test_each_row_is_quoted_with_its_place_and_confidence(run, model_folder):
    flags = ("--schema", "s.json", "--extract", "--confidence")
    *lines, blank = batch(run, model_folder, *flags, texts=[*TEXTS, "\u2003"])
    for line, text in zip(lines, TEXTS, strict=True):
        assert line["value"]["who"] == text[slice(*line["places"]["/who"])]
        assert 0 < line["confidence"]["/who"] < 1
    assert "error" in blank


def test_a_file_is_calibrated_as_a_list_is_whatever_rows_fail(run, model_folder):
    flags = (*CHOICES, "--calibrate", "--probabilities")
    too_long, *lines = batch(run, model_folder, *flags, texts=["and " * 300, *TEXTS])
    tables = tiny_model("smollm2").classify(TEXTS, CHOICES[1::2], calibrate=True)
    assert [line["probabilities"] for line in lines] == [pytest.approx(t, abs=1e-3) for t in tables]
    assert "error" in too_long
    assert "calibrate was True" in batch(
        run, model_folder, *CHOICES, "--probabilities", texts=["and " * 300, *TEXTS]
    )


def test_multiple_gives_the_labels_that_apply(run, model_folder):
    for line in batch(run, model_folder, *CHOICES, "--multiple", "--probabilities"):
        assert line["value"] == [key for key, p in line["probabilities"].items() if p > 0.5]


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (["--instructions", "Who?"], "goes with --extract"),
        (["--extract", "--system", "Hi"], "use --instructions"),
        (["--schema", "s.json"], "add --extract"),
        (["--none"], "--none goes with --choice"),
        ([*CHOICES, "--calibrate", "--describe"], "describe does not apply"),
    ],
)
def test_flags_that_do_not_go_together_are_refused(run, model_folder, flags, message):
    assert message in batch(run, model_folder, *flags)
