"""A model's answers to Spider's questions, free and under `grammars.sql`."""

import json
import random

import maskwright as mw

MAX_TOKENS = 128
ROWS_AT_ONCE = 10


def questions(rows, count):
    """Those of one database are together, so that its schema is read once."""
    return sorted(random.Random(0).sample(rows, count), key=lambda row: row["database"])


def messages(row):
    tables = row["tables"]
    schema = "\n".join(f"CREATE TABLE {name} ({', '.join(tables[name])});" for name in tables)
    first = next(iter(tables))
    return [
        {"role": "system", "content": f"Answer with one SQLite query and nothing else.\n{schema}"},
        {"role": "user", "content": f"How many rows does {first} have?"},
        {"role": "assistant", "content": f"SELECT COUNT(*) FROM {first};"},
        {"role": "user", "content": row["text"]},
    ]


def answers(model, rows, path, *, is_masked):
    """They are kept in the file as they come, and a later run goes on from there."""
    done = list(map(json.loads, path.read_text("utf-8").splitlines())) if path.exists() else []
    while some := rows[len(done) : len(done) + ROWS_AT_ONCE]:
        outputs = [mw.grammars.sql(row["tables"]) for row in some] if is_masked else None
        prompts = list(map(messages, some))
        done += model.generate(prompts, outputs, max_tokens=MAX_TOKENS, batch_size=ROWS_AT_ONCE)
        path.write_text("".join(json.dumps(answer) + "\n" for answer in done), "utf-8")
    return done
