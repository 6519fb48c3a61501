"""Learns the tool-call format of each chat template in a folder, and tries it.

    python -m benchmarks.tool_formats FOLDER [--replies 20] [--walks 10]

A round trip has the template write random calls, which must be read back as they were. A walk
picks random tokens under the mask, and what is read from it must satisfy `jsonschema`.
"""

import argparse
import json
import random
from collections import Counter
from pathlib import Path

import jsonschema

import maskwright as mw
from maskwright.templates.replies import NAMES, Replies
from maskwright.templates.sandbox import sandboxed
from maskwright.templates.thinking import thinking_of
from tests.support.tool_arguments import BYTES, SCHEMA, random_text, random_value

TOOLS = [{"name": name, "parameters": SCHEMA} for name in NAMES]


def written_replies(template, count, rng):
    """Pairs of random calls and the reply that the template writes for them."""
    with sandboxed(template) as sandbox:
        replies = Replies(sandbox)
        most = 3 if NAMES[2] in replies.reply(calls=[{}] * 3) else 1
        drops_null = replies.reply(calls=[{"limit": None}]) == replies.reply(calls=[{}])
        for _ in range(count):
            calls = [random_value(SCHEMA, rng) for _ in range(rng.randint(1, most))]
            text, _ = replies.without_end(replies.reply(calls=calls))
            if drops_null:
                calls = [{k: v for k, v in call.items() if v is not None} for call in calls]
            yield list(zip(NAMES, calls, strict=False)), text


def round_trip_faults(constraint, template, count, rng):
    for calls, text in written_replies(template, count, rng):
        try:
            read = [(call.name, call.arguments) for call in constraint.parse(text)]
        except mw.OutputError as error:
            read = str(error)
        if json.dumps(read, sort_keys=True) != json.dumps(calls, sort_keys=True):
            yield f"{text!r} was read as {read!r}"


def walk_faults(constraint, count, rng):
    compiled = constraint.compile(BYTES)
    for _ in range(count):
        text = random_text(compiled, rng)
        try:
            for call in constraint.parse(text):
                jsonschema.validate(call.arguments, SCHEMA)
        except (mw.OutputError, jsonschema.ValidationError) as error:
            yield f"{text!r}: {error}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="*", help="a pattern for the templates' names")
    parser.add_argument("--replies", type=int, default=20)
    parser.add_argument("--walks", type=int, default=10)
    options = parser.parse_args()
    totals = Counter()
    for path in sorted(options.folder.glob(f"{options.only}.jinja")):
        template, rng = path.read_text(encoding="utf-8"), random.Random(path.stem)
        try:
            constraint = mw.tool_calls(TOOLS, template=template, tool_choice="required")
        except mw.ConstraintError as error:
            totals["write no calls" if "no tool calls" in str(error) else "refused"] += 1
            print(f"{path.stem}: {error}")
            continue
        trips = list(round_trip_faults(constraint, template, options.replies, rng))
        walks = list(walk_faults(constraint, options.walks, rng))
        totals["learned"] += 1
        totals["with every round trip right"] += not trips
        totals["with every walk valid"] += not walks
        print(
            f"{path.stem}: {options.replies - len(trips)}/{options.replies} round trips, "
            f"{options.walks - len(walks)}/{options.walks} walks, "
            f"thinking {tuple(thinking_of(template) or ())}"
        )
        for fault in trips[:1] + walks[:1]:
            print(f"    {fault[:1200]}")
    print(", ".join(f"{count} {what}" for what, count in totals.items()))


if __name__ == "__main__":
    main()
