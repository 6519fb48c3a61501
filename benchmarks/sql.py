"""Measures `grammars.sql` on Spider's questions, with SQLite as the judge.

Each line of the file is an object with a `database` name, its `tables` as a dict of column names,
a question's `text` and its `query`.
"""

import argparse
import json
import random
import re
from collections import Counter
from functools import partial
from pathlib import Path
from statistics import fmean
from time import thread_time_ns

import numpy as np

import maskwright as mw
from tests.support.sql_queries import database, random_tables, refusal, walker

from .passes import Bench, in_new_process, print_table
from .sql_answers import answers, questions

PLAIN_GRAMMAR = Path(__file__).parent / "languages" / "sql.lark"
# What Spider's queries have beyond it: any letter case, and these.
PLAIN_ADDITIONS = {
    'start: (query ";")+': 'start: query ";"?',
    '"UNION" "ALL"?': '("UNION" "ALL"? | "INTERSECT" | "EXCEPT")',
    'source "ON" expression': 'source ("ON" expression)?',
    '"<>" |': '"<>" | "!=" |',
}
ALIAS = re.compile(r"\bT\d+(?=\.)", re.IGNORECASE)
BUDGETS = (8, 12, 16, 20, 24, 32, 48)
WALKS_A_SCHEMA = 20
SPARE_TOKENS = 10


def read_rows(path):
    """Spider has strings in double quotes, where SQLite would first look for a column."""
    rows = list(map(json.loads, path.read_text("utf-8").splitlines()))
    for row in rows:
        row["query"] = re.sub('"([^"]*)"', lambda text: single_quoted(text[1]), row["query"])
    return rows


def single_quoted(text):
    return "'" + text.replace("'", "''") + "'"


def by_database(rows):
    """Each database's tables, with its queries that SQLite prepares."""
    for name in dict.fromkeys(row["database"] for row in rows):
        own = [row for row in rows if row["database"] == name]
        connection = database(own[0]["tables"])
        yield own[0]["tables"], [r["query"] for r in own if not refusal(connection, r["query"])]


def with_an_alias_swapped(query):
    """Each use of an alias becomes each other alias of the query, and one that is never bound."""
    aliases = {*ALIAS.findall(query.upper()), "T9"}
    for use in ALIAS.finditer(query):
        for other in sorted(aliases - {use[0].upper()}):
            yield query[: use.start()] + other + query[use.end() :]


def coverage(rows, arguments):
    counts = Counter()
    for tables, queries in by_database(rows):
        constraint, connection = mw.grammars.sql(tables), database(tables)
        for query in queries:
            counts["as written", constraint.matches(query)] += 1
            for swapped in with_an_alias_swapped(query):
                verdict = "refuses" if refusal(connection, swapped) else "prepares"
                counts[f"swapped, and SQLite {verdict} it", constraint.matches(swapped)] += 1
    kinds = dict.fromkeys(kind for kind, _ in counts)
    table = ([kind, f"{counts[kind, True]:,}", f"{counts[kind, False]:,}"] for kind in kinds)
    print_table(["queries", "taken", "not taken"], table)


def walks(rows, arguments):
    """Half are over Spider's schemas, and half over random ones with awkward names."""
    schemas = [tables for tables, _ in by_database(rows)]
    counts = Counter()
    for seed in range(arguments.seed, arguments.seed + arguments.walks // WALKS_A_SCHEMA):
        rng = random.Random(seed)
        tables = rng.choice(schemas) if seed // 2 % 2 else random_tables(rng)
        one, connection = walker(tables, seed), database(tables)
        for _ in range(WALKS_A_SCHEMA):
            try:
                query = one.walk(rng.choice(BUDGETS))
                fault = refusal(connection, query)
            except (AssertionError, mw.MaskwrightError) as error:
                query, fault = one.text(), repr(error)
            counts[not fault] += 1
            if fault:
                print(f"seed {seed}: {fault}: {query!r}", flush=True)
    print_table(["walks", "prepare"], [[f"{counts.total():,}", f"{counts[True]:,}"]])


def size(rows, arguments):
    bench = Bench(arguments.tokenizer, ["maskwright"])
    tables = {f"table_{n}": [f"column_{n}_{k}" for k in range(20)] for n in range(500)}
    query = (
        "SELECT a.column_7_3, COUNT(*) AS n FROM table_7 AS a JOIN table_499 AS b "
        "ON a.column_7_0 = b.column_499_0 WHERE column_499_19 > 5 GROUP BY 1 ORDER BY n DESC"
    )
    tokens = bench.tokenizer.encode(query)

    def measure(max_tokens):
        began = thread_time_ns()
        compiled = mw.grammars.sql(tables).compile(bench.tokenizer.vocabulary)
        sequence = bench.start("maskwright", compiled, max_tokens)
        first_ms = (thread_time_ns() - began) / 1e6
        steps = bench.steps_us(sequence, tokens, 60)
        return [f"{figure:,.0f}" for figure in (first_ms, fmean(steps), max(steps))]

    budgets = (None, 512, len(tokens) + SPARE_TOKENS)
    table = ([str(budget), *in_new_process(partial(measure, budget))] for budget in budgets)
    print_table(["500 tables, max_tokens", "first mask, ms", "step, µs", "slowest"], table)


def plain_grammar():
    source = PLAIN_GRAMMAR.read_text("utf-8")
    for old, new in PLAIN_ADDITIONS.items():
        source = source.replace(old, new)
    return re.sub('("[A-Z]+")', r"\1i", source)


def speed(rows, arguments):
    """Each engine begins with empty caches, and follows each query once with a new matcher."""
    bench = Bench(arguments.tokenizer)
    encode = bench.tokenizer.encode
    cases = [(tables, list(map(encode, queries))) for tables, queries in by_database(rows)]

    def measure(name, budget_for):
        bench.warm_up(name)
        steps, refused = [], 0
        for tables, texts in cases:
            if name == "maskwright":
                compiled = mw.grammars.sql(tables).compile(bench.tokenizer.vocabulary)
            else:
                compiled = bench.compile(name, "lark", plain_grammar())
            for tokens in texts:
                try:
                    sequence = bench.start(name, compiled, budget_for(len(tokens)))
                    steps += bench.steps_us(sequence, tokens, 60)
                except ValueError:
                    refused += 1
        figures = fmean(steps), *np.percentile(steps, [50, 99])
        return [*(f"{figure:,.1f}" for figure in figures), str(refused)]

    runs = {
        "llguidance, plain grammar": ("llguidance", lambda length: None),
        "Maskwright": ("maskwright", lambda length: None),
        "with max_tokens=512": ("maskwright", lambda length: 512),
        f"with {SPARE_TOKENS} tokens to spare": ("maskwright", lambda n: n + SPARE_TOKENS),
    }
    table = ([title, *in_new_process(partial(measure, *run))] for title, run in runs.items())
    print_table(["step, µs", "mean", "median", "p99", "queries refused"], table)


def model(rows, arguments):
    asked, loaded = questions(rows, arguments.questions), mw.load(arguments.model, dtype="float32")
    arguments.saved.mkdir(exist_ok=True)
    free = answers(loaded, asked, arguments.saved / "free.jsonl", is_masked=False)
    masked = answers(loaded, asked, arguments.saved / "masked.jsonl", is_masked=True)
    counts = np.zeros(3, int)
    for row, one, other in zip(asked, free, masked, strict=True):
        prepares = [not refusal(database(row["tables"]), query) for query in (one, other)]
        is_changed = prepares[0] and one != other
        counts += [*prepares, is_changed]
        if is_changed:
            print(f"{one!r} became {other!r}")
    columns = ["questions", "prepare, free", "prepare, masked", "prepared and were changed"]
    print_table(columns, [map(str, (len(asked), *counts))])


PARTS = {part.__name__: part for part in (coverage, walks, size, speed, model)}


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks.sql", description=__doc__)
    option = parser.add_argument
    option("file", type=Path, metavar="SPIDER_JSONL")
    option("--parts", nargs="+", choices=PARTS, default=list(PARTS), help="(all)")
    option("--tokenizer", default="llama3", help="as for benchmarks.speed (llama3)")
    option("--walks", type=int, default=20_000, help="(%(default)s)")
    option("--seed", type=int, default=0, help="of the first schema that is walked (0)")
    option("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct", help="(%(default)s)")
    option("--questions", type=int, default=100, help="(%(default)s)")
    option("--saved", type=Path, default=Path("sql-answers"), help="for answers (%(default)s)")
    arguments = parser.parse_args()
    rows = read_rows(arguments.file)
    for part in arguments.parts:
        PARTS[part](rows, arguments)


if __name__ == "__main__":
    main()
