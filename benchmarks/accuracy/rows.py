"""The labelled rows, split once into those to choose methods on and those to report."""

import hashlib
import json

PARTS = ("report", "tune")


def read_rows(path):
    with path.open(encoding="utf-8") as lines:
        return [json.loads(line) for line in lines]


def part_of(rows, part):
    """A third of the texts are for tuning. All questions on a passage fall on the same side."""
    kept = [row for row in rows if (_hash(row["text"]) % 3 == 0) == (part == "tune")]
    return sorted(kept, key=key_of)


def key_of(row):
    return _hash(f"{row.get('question', '')}|{row['text']}")


def _hash(text):
    return int.from_bytes(hashlib.sha256(text.encode()).digest()[:8], "big")
