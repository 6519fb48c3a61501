"""The grammars in the engines' own tests, samples and docs, on the texts that stand beside them.

Give it the unpacked source releases of llguidance and XGrammar. A grammar counts if its engine
takes it with a vocabulary of bytes.
"""

import argparse
import ast
import json
import re
import warnings
from collections import Counter
from pathlib import Path

from .comparison import DIALECTS
from .readers import Maskwright, RefusedError

_RUST_STRING = re.compile(r'r(#+)"(.*?)"\1|"((?:[^"\\]|\\.)*)"', re.DOTALL)
_START = {"ebnf": r"\s*root\b.*::=", "lark": r"\s*\??start\b[^:\n]*:"}
_HEADERS = {"llguidance": "\n%llguidance {}", "xgrammar": "\n%grammar_options {}", "ebnf": ""}


def groups_of_strings(path):
    """Strings that stand together: those of one call or test, or one block of a page."""
    text = path.read_text("utf-8")
    if path.suffix == ".py":
        for function in ast.parse(text).body:
            values = [node.value for node in ast.walk(function) if isinstance(node, ast.Constant)]
            yield [value for value in values if isinstance(value, str)]
    elif path.suffix == ".rs":
        for function in text.split("\nfn "):
            yield list(filter(None, map(_rust_string, _RUST_STRING.finditer(function))))
    elif path.suffix == ".md":
        yield from ([block] for block in re.findall(r"```(?:lark|text)\n(.*?)```", text, re.DOTALL))
    else:
        yield [text]


def _rust_string(found):
    if found[2] is not None:
        return found[2]
    try:
        return json.loads(f'"{found[3]}"', strict=False).removeprefix("FINAL_REJECT:")
    except ValueError:
        return None


def cases(paths, notation):
    found = {}
    for path in paths:
        for strings in groups_of_strings(path):
            grammars = [each for each in strings if re.search(f"(?m)^{_START[notation]}", each)]
            texts = {
                each
                for each in strings
                if (each not in grammars and each.isprintable()) or len(each) < 40
            }
            for grammar in grammars:
                found.setdefault(grammar, set()).update(texts)
    return found


def report(name, paths):
    dialect, counts = DIALECTS[name], Counter()
    for written, texts in cases(paths, "ebnf" if name == "ebnf" else "lark").items():
        source = written + _HEADERS[name]
        try:
            engine = dialect.engine(source)
        except RefusedError:
            continue
        counts["grammars"] += 1
        try:
            ours = Maskwright(dialect.make, source)
        except RefusedError as refusal:
            counts[type(refusal.args[0]).__name__] += 1
            print(f"{refusal}\n    {written.strip()[:300]!r}")
            continue
        differing = sorted(text for text in texts if ours.accepts(text) != engine.accepts(text))
        counts.update(texts=len(texts), differing=len(differing))
        if differing:
            verdicts = [(text[:60], ours.accepts(text)) for text in differing[:3]]
            print(f"we differ on {verdicts}\n    {written.strip()[:300]!r}")
    print(f"== {name}: {dict(counts)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("llguidance", type=Path)
    parser.add_argument("xgrammar", type=Path)
    arguments = parser.parse_args()
    warnings.simplefilter("ignore")
    patterns = ["parser/tests/*.rs", "docs/*.md", "**/*.lark"]
    report(
        "llguidance",
        [path for each in patterns for path in sorted(arguments.llguidance.glob(each))],
    )
    patterns = ["tests/python/test_*.py", "docs/defining_structures/*.md"]
    paths = [path for each in patterns for path in sorted(arguments.xgrammar.glob(each))]
    report("xgrammar", paths)
    report("ebnf", paths)


if __name__ == "__main__":
    main()
