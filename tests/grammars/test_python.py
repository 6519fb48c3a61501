"""CPython's own parser judges `grammars.python()`."""

import argparse
import contextlib
import dataclasses
import pickle
import random
import textwrap
from pathlib import Path

import pytest
from support.python_texts import budgeted_walk, definitions, faults, fragment_vocabulary, mutated

import maskwright as mw

SAMPLES = Path(__file__).with_name("python_sample.txt").read_text("utf-8").split("=====\n")


@pytest.fixture(scope="module")
def python():
    return mw.grammars.python()


def unparsed(texts):
    return [(text, fault) for text, fault in zip(texts, faults(texts), strict=True) if fault]


def blocks(margins):
    heads = [f"{margin}if a:\n" for margin in ["", *margins[:-1]]]
    return "".join(heads) + f"{margins[-1]}pass\n"


def test_every_kind_of_syntax_is_taken(python):
    texts = [*SAMPLES, "".join(SAMPLES), "", "# only this", "\n\n"]
    texts += [text.replace("\n", "\r\n") for text in SAMPLES] + [text[:-1] for text in SAMPLES]
    assert not unparsed(texts)
    assert not [text for text in texts if not python.matches(text)]


@pytest.mark.parametrize("module", [argparse, contextlib, dataclasses, textwrap])
def test_the_standard_library_is_taken(python, module):
    found = list(definitions(Path(module.__file__).read_text("utf-8")))
    valid = [text for text, fault in zip(found, faults(found), strict=True) if not fault]
    assert len(valid) > 5
    assert not [str(python.explain(text)) for text in valid if not python.matches(text)]


def test_what_is_taken_of_damaged_code_parses(python):
    rng = random.Random(0)
    texts = {mutated(rng.choice(SAMPLES), rng) for _ in range(8000)}
    taken = sorted(filter(python.matches, texts))
    assert 1000 < len(taken) < len(texts) / 2
    assert not unparsed(taken)


def test_budgeted_walks_parse(python):
    rng, compiled = random.Random(0), python.compile(fragment_vocabulary())
    starts = [rng.choice(SAMPLES).encode()[: rng.randrange(120)] for _ in range(200)]
    texts = [budgeted_walk(compiled, rng, start, rng.randint(3, 20)) for start in starts]
    assert len(set(texts)) > 190
    assert not unparsed(texts)


def test_faults_that_a_plain_grammar_misses_are_refused(python):
    texts = [
        "if a:\n    b\n  c\n",
        "if a:\n\tb\n        c\n",
        "if a:\n# no body\n",
        " a\n",
        "a = 1\n# c\r  b\n",
        "f() = 1",
        "a + 1 += 1",
        "del f()",
        "a, b: int",
        "None = 1",
        "f(a=1, b)",
        "f(**a, *b)",
        "f(a for a in b, c)",
        "def f(a=1, b): pass",
        "def f(*): pass",
        "x = 012",
        "1.real",
        "b'é'",
        "b'a' 'b'",
        r"'\xg'",
        r"'\U00110000'",
        r"'\N{NO SUCH NAME}'",
        "f'{}'",
        "f'}'",
        "f'{a!x}'",
        "f'{lambda: 1}'",
        "match a:\n case 1 + 1: pass",
        "match a:\n case b as _: pass",
        "a\0",
        "a²",
        "a \\\n",
        "-" * 20_000 + "a",
    ]
    assert all(faults(texts))
    assert not list(filter(python.matches, texts))


@pytest.mark.parametrize(
    "text",
    [
        "try: pass\nexcept* A: pass",
        "type A = int",
        "def f[T](): pass",
        "a[*b]",
        "f'{a['b']}'",
        r"""f'{"\n"}'""",
        "f'{a # b\n}'",
        "\U00010570 = 1",
    ],
)
def test_later_syntax_is_refused(python, text):
    assert not python.matches(text)


def test_the_stated_depths_hold(python):
    spaces, tabs = ([blank * count for count in range(1, 101)] for blank in " \t")
    deepest = [blocks(spaces[:99]), blocks(tabs[:24]), "(" * 50 + ")" * 50]
    assert not unparsed(deepest)
    assert all(map(python.matches, deepest))
    assert not any(map(python.matches, [blocks(spaces), blocks(tabs[:25]), "(" * 51 + ")" * 51]))


def test_the_last_column_leaves_no_dead_end(python):
    start = "if a:\n" + " " * 99
    assert python.matches(f"{start}if b: c")
    assert python.matches(f"{start}match (b)")
    # A `match` needs a block, so it cannot even begin here.
    assert python.explain(f"{start}match b:").position == len(f"{start}match ")


def test_it_pickles_and_composes(python):
    fenced = mw.sequence("```python\n", pickle.loads(pickle.dumps(python)), "\n```")
    assert fenced.matches("```python\nif a:\n  b\n```")
    assert not fenced.matches("```python\nif a:\nb\n```")
