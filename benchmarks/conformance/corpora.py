"""Schemas with labelled instances, from MaskBench and from the official test suite."""

import json
import random
from dataclasses import dataclass, field

METASCHEMAS = {
    "draft4": "http://json-schema.org/draft-04/schema#",
    "draft6": "http://json-schema.org/draft-06/schema#",
    "draft7": "http://json-schema.org/draft-07/schema#",
    "draft2019-09": "https://json-schema.org/draft/2019-09/schema",
    "draft2020-12": "https://json-schema.org/draft/2020-12/schema",
}
_REPORTED_APART = ("format.json", "refRemote.json", "vocabulary.json")
# The suite's schemas name its `remotes` folder by this URI. Nothing is served there.
_REMOTES = "http://localhost:1234/"


@dataclass(frozen=True)
class Group:
    part: str
    name: str
    schema: object
    instances: list[tuple[str, bool]]
    resources: dict = field(default_factory=dict)
    may_be_refused: bool = False


def maskbench(folder, sample, seed, only):
    paths = sorted(folder.glob(f"{only.removesuffix('.json')}.json"))
    if not paths:
        raise SystemExit(f"{folder}: found no MaskBench schema")
    if 0 < sample < len(paths):
        paths = sorted(random.Random(seed).sample(paths, sample))
    contents = ((path.stem, _read(path)) for path in paths)
    return [
        Group("MaskBench", name, content["schema"], _instances(content.get("tests", ())))
        for name, content in contents
    ]


def official_suite(folder):
    remotes = folder / "remotes"
    resources = {
        _REMOTES + path.relative_to(remotes).as_posix(): _read(path)
        for path in sorted(remotes.rglob("*.json"))
    }
    groups = []
    for draft, metaschema in METASCHEMAS.items():
        for path in sorted((folder / "tests" / draft).glob("*.json")):
            for group in _read(path):
                schema = group["schema"]
                if isinstance(schema, dict):
                    schema = {"$schema": metaschema, **schema}
                tests = [{**test, "data": _integral(test["data"])} for test in group["tests"]]
                part = path.name if path.name in _REPORTED_APART else draft
                name = f"{draft}/{path.name}: {group['description']}"
                no_valid = not any(test["valid"] for test in tests)
                groups.append(Group(part, name, schema, _instances(tests), resources, no_valid))
    if not groups:
        raise SystemExit(f"{folder}: found no tests/draft* folders of the official suite")
    return groups


def _read(path):
    return json.loads(path.read_text(encoding="utf-8-sig"))


def _instances(tests):
    texts = [(json.dumps(test["data"], ensure_ascii=False), test["valid"]) for test in tests]
    # No tokenizer takes a lone surrogate.
    return [(text, valid) for text, valid in texts if text.encode(errors="ignore").decode() == text]


def _integral(value):
    """With integral floats written as integers."""
    if isinstance(value, dict):
        return {key: _integral(member) for key, member in value.items()}
    if isinstance(value, list):
        return [_integral(item) for item in value]
    return int(value) if isinstance(value, float) and value.is_integer() else value
