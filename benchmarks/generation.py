"""Generates with a real model on MaskBench schemas: how many documents are usable, what forced
tokens save, and what a constraint adds to the cost of a token.

Times are the process's CPU time on one thread, except where a column says wall time.
"""

import argparse
import importlib
import json
import time
import warnings
from collections import Counter, defaultdict
from pathlib import Path
from statistics import mean
from typing import NamedTuple

import torch
from tqdm import tqdm
from transformers import AutoModelForCausalLM

import maskwright as mw
from maskwright.models.backends.base import Read, Session
from maskwright.models.options import Options
from maskwright.models.prompts import render

from .judging import timed_judge
from .speed.corpus import Tokenizer, add_corpus_arguments, load_cases
from .speed.engines import ENGINES
from .speed.report import Report

PARTS = ("documents", "forced", "overhead", "peers")
PEERS = ("llguidance", "xgrammar")
VALID, CUT_OFF, INVALID, REFUSED = OUTCOMES = ("valid", "cut off", "invalid", "refused")
_BUDGET = 64
_SCHEMA_CHARACTERS = 700
_BATCH = 8
_DOCUMENT_BATCH = 20
_FUNCTION_CALLS = "Glaiveai2K*"


class Pass(NamedTuple):
    shape: tuple[int, int]
    start: float
    end: float


class Bench:
    """A model in float32 on the CPU, which notes each of its forward passes."""

    def __init__(self, name):
        self.tokenizer = Tokenizer(name)
        self.network = AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)
        self.model = mw.wrap(self.network, self.tokenizer.transformers)
        self.passes = []
        self.network.register_forward_pre_hook(self._before, with_kwargs=True)
        self.network.register_forward_hook(self._after)

    def _before(self, _network, _arguments, inputs):
        self.passes.append(Pass(tuple(inputs["input_ids"].shape), time.process_time(), 0))

    def _after(self, *_):
        self.passes[-1] = self.passes[-1]._replace(end=time.process_time())

    def transformers_generate(self, prompts, processors, max_new_tokens):
        inputs = self.tokenizer.transformers.apply_chat_template(
            [[{"role": "user", "content": prompt}] for prompt in prompts],
            add_generation_prompt=True,
            padding=True,
            return_dict=True,
            return_tensors="pt",
            tokenizer_kwargs={"padding_side": "left"},
        )
        self.network.generate(
            **inputs, logits_processor=processors, max_new_tokens=max_new_tokens, do_sample=False
        )


def prompt_for(case):
    return f"Write one JSON value that fits this schema.\n{case.schema}"


def small_cases(arguments, tokenizer, count, only="*"):
    """The first `count` small schemas of the seeded sample, whether or not they can be enforced."""
    drawn = argparse.Namespace(**{**vars(arguments), "only": only})
    cases = load_cases(drawn, tokenizer, sample=10 * count)
    return [case for case in cases if len(case.schema) < _SCHEMA_CHARACTERS][:count]


def measure_documents(report, bench, cases):
    outcomes, changed = _our_documents(bench, cases)
    ours = Counter(outcomes.values())
    _report_outcomes(report, {"maskwright": ours}, len(cases))
    report.table("Our answers that the budget changed", ["answers"], [[changed]])
    if faults := [[name, outcome] for name, outcome in outcomes.items() if outcome != VALID]:
        report.table("Where we gave no valid document", ["schema", "outcome"], faults)
    report.at_least("% of documents that are valid", 100 * ours[VALID] / len(cases), 98)
    report.at_most("documents cut off", ours[CUT_OFF], 0)


def _report_outcomes(report, counts, total):
    report.table(
        f"Greedy, {_BUDGET} tokens, {total} schemas of under {_SCHEMA_CHARACTERS} characters",
        ["engine", *OUTCOMES],
        [[name, *(count[outcome] for outcome in OUTCOMES)] for name, count in counts.items()],
    )


def _our_documents(bench, cases):
    outcomes, started = {}, []
    for case in cases:
        try:
            compiled = mw.json_schema(case.schema).compile(bench.model.vocabulary)
            compiled.matcher(max_tokens=_BUDGET)
            started.append((case, compiled))
        except mw.MaskwrightError:
            outcomes[case.name] = REFUSED
    results = bench.model.run(
        [prompt_for(case) for case, _ in started],
        [compiled for _, compiled in started],
        max_tokens=_BUDGET,
        batch_size=_DOCUMENT_BATCH,
    )
    for (case, _), result in zip(started, results, strict=True):
        outcomes[case.name] = _outcome(bench, case, [*result.tokens, bench.tokenizer.stop_token])
    return outcomes, sum(result.budget_changed for result in results)


def measure_peers(report, bench, cases):
    bitmask = mw.allocate_bitmask(1, bench.tokenizer.vocabulary.size)
    for name in PEERS:
        for module in ENGINES[name].modules:
            importlib.import_module(module)
    engines = {name: ENGINES[name](bench.tokenizer, bitmask) for name in PEERS}
    counts = {name: Counter() for name in PEERS}
    for start in tqdm(range(0, len(cases), _DOCUMENT_BATCH), desc="peers", leave=False):
        rows = []
        for case in cases[start : start + _DOCUMENT_BATCH]:
            rows.append((case, [], {}))
            for name, engine in engines.items():
                try:
                    rows[-1][2][name] = engine.start(engine.compile(json.loads(case.schema)))
                except Exception:  # Each engine has errors of its own.
                    counts[name][REFUSED] += 1
        for name, case, tokens in _peer_answers(bench, rows, bitmask):
            counts[name][_outcome(bench, case, tokens)] += 1
    _report_outcomes(report, counts, len(cases))


def _peer_answers(bench, rows, bitmask):
    """A row is a case, its tokens so far and the sequences of the engines that all wrote them."""
    backend = bench.model._backend
    prompts = {
        case.name: render(prompt_for(case), backend, Options()).encoded for case, _, _ in rows
    }
    while rows:
        reads = [Read(Session(prompts[case.name], tuple(tokens))) for case, tokens, _ in rows]
        logits = backend.read(reads, [])
        going = defaultdict(dict)
        for row, (case, tokens, sequences) in enumerate(rows):
            for name, sequence in sequences.items():
                sequence.fill(*sequence.fill_arguments)
                scores = logits[row].numpy()[0]
                mw.apply_bitmask(scores, bitmask[0])
                token = int(scores.argmax())
                if token == bench.tokenizer.stop_token or len(tokens) == _BUDGET:
                    yield name, case, [*tokens, token]
                elif sequence.accept(token):
                    going[row, token][name] = sequence
                else:  # The engine gave up, which ends its answer.
                    yield name, case, [*tokens, bench.tokenizer.stop_token]
        rows = [(rows[row][0], [*rows[row][1], token], going[row, token]) for row, token in going]


def _outcome(bench, case, row):
    """A valid text counts even if no stop token came in time."""
    stop = bench.tokenizer.stop_token
    has_stopped = stop in row[: _BUDGET + 1]
    text = bench.tokenizer.decode(row[: row.index(stop) if has_stopped else _BUDGET])
    if timed_judge(case.schema)(text):
        return VALID
    return INVALID if has_stopped else CUT_OFF


def measure_forced(report, bench, cases):
    totals = {False: Counter(), True: Counter()}
    for case in tqdm(cases, desc="forced tokens", leave=False):
        output = mw.json_schema(case.schema, whitespace="compact", extra_keys=False)
        for forced, total in totals.items():
            bench.passes.clear()
            bench.model.clear_cache()
            wall, cpu = time.perf_counter(), time.process_time()
            result = bench.model.run(prompt_for(case), output, max_tokens=128, force_tokens=forced)
            total.update(
                tokens=len(result.tokens),
                passes=len(bench.passes),
                wall=time.perf_counter() - wall,
                cpu=time.process_time() - cpu,
            )
    report.table(
        f"{len(cases)} function-call schemas, compact white space, one at a time",
        ["forced tokens", "tokens", "forward passes", "wall time, s", "CPU time, s"],
        [["on" if forced else "off", *total.values()] for forced, total in totals.items()],
    )
    saved = 100 * (1 - totals[True]["passes"] / totals[False]["passes"])
    report.at_least("% of forward passes that forced tokens save", saved, 25)


def measure_overhead(report, bench, cases, rounds):
    """Each row writes a long list of its schema's values, so that the batch stays full."""
    prompts = [f"Describe this schema at length.\n{case.schema}" for case in cases]
    lists = [{"type": "array", "minItems": 2, "items": json.loads(case.schema)} for case in cases]
    outputs = [mw.json_schema(schema) for schema in lists]
    budget = 2 * _BUDGET

    def ours(constrained):
        bench.model.run(
            prompts, outputs if constrained else None, max_tokens=budget, force_tokens=False
        )

    def theirs(constrained):
        processor = mw.LogitsProcessor(outputs, bench.model.vocabulary, max_tokens=budget)
        bench.transformers_generate(prompts, [processor] if constrained else [], _BUDGET)

    rows = []
    for name, generate in {"Model.generate": ours, "LogitsProcessor": theirs}.items():
        steps = {False: [], True: []}
        for _ in tqdm(range(rounds), desc=name, leave=False):
            runs = [_full_steps(bench, generate, constrained) for constrained in steps]
            # A step's cost grows with its place, so both sides keep the same places.
            for pair in zip(*runs, strict=False):
                for kept, step in zip(steps.values(), pair, strict=True):
                    kept.append(step)
        (free_whole, free_rest), (whole, rest) = (
            [1000 * mean(column) for column in zip(*kept, strict=True)] for kept in steps.values()
        )
        added = 100 * (rest - free_rest) / free_whole
        rows.append([name, len(steps[True]), free_whole, whole, free_rest, rest, added])
        report.at_most(f"% that a constraint adds to a token ({name})", added, 2)
    report.table(
        f"One step of a batch of {_BATCH}, ms",
        [
            *("through", "steps", "free", "constrained"),
            *("outside the network: free", "constrained", "% added"),
        ],
        rows,
    )


def _full_steps(bench, generate, constrained):
    """For each step of a full batch: its time, and the part of it outside the network."""
    bench.passes.clear()
    generate(constrained)
    return [
        (following.start - this.start, following.start - this.end)
        for this, following in zip(bench.passes, bench.passes[1:], strict=False)
        # `Model` lays a step's tokens side by side in one row.
        if this.shape in ((_BATCH, 1), (1, _BATCH))
    ]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.generation", description=__doc__)
    add_corpus_arguments(parser, sample=100)
    option = parser.add_argument
    option("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct", help="(%(default)s)")
    option("--parts", nargs="+", choices=PARTS, default=PARTS, help="what to measure (all)")
    option("--calls", type=int, default=30, help="function-call schemas (%(default)s)")
    option("--rounds", type=int, default=3, help="runs of each batch for overhead (%(default)s)")
    option("--output", type=Path, metavar="FILE", help="where to write the tables too")
    arguments = parser.parse_args()

    torch.set_num_threads(1)
    warnings.simplefilter("ignore", mw.BudgetWarning)
    report, bench = Report("benchmarks.generation"), Bench(arguments.model)
    cases = small_cases(arguments, bench.tokenizer, arguments.sample, arguments.only)
    # Prompts of like length waste less on padding.
    cases.sort(key=lambda case: len(case.schema))
    if "documents" in arguments.parts:
        measure_documents(report, bench, cases)
    calls = small_cases(arguments, bench.tokenizer, max(arguments.calls, _BATCH), _FUNCTION_CALLS)
    if "forced" in arguments.parts:
        measure_forced(report, bench, calls[: arguments.calls])
    if "overhead" in arguments.parts:
        measure_overhead(report, bench, calls[:_BATCH], arguments.rounds)
    if "peers" in arguments.parts:
        measure_peers(report, bench, cases)
    report.finish(arguments.output)


if __name__ == "__main__":
    main()
