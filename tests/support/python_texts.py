"""Texts to try on a grammar of Python, and CPython as their judge."""

import ast
import json
import keyword
import re
import subprocess
import sys
import warnings
from functools import cache
from itertools import takewhile

import numpy as np

import maskwright as mw

_SIGNS = r"""
    ( ) [ ] { } , : ; . ... = := -> @ * ** / // + - ~ % & | ^ << >> < > <= == != += **= ! !r _ \ #
"""
_ATOMS = r"""
    a b é match case None 0 1 00 1_0 0x 0b1 0o7 1. .5 e e5 j r u f rb fr ' " ''' {{ }}
    \\ \x \x4f \u \U0010 ffff \N \N{BULLET} \' \" \{ coding: utf-8
"""
_SPACES = (" ", "    ", "\t", "\f", "\n", "\r\n", "\r", "\\\n", ":\n", ":\n ", "\n ", "\n  ", "\0")
_PHRASES = (
    '"""',
    "f'{",
    'f"{',
    'f"""{',
    "}'",
    '}"',
    "):",
    "match a:\n case ",
    "\n case ",
    "def a(",
)
FRAGMENTS = (
    *_SIGNS.split(),
    *_ATOMS.split(),
    *_SPACES,
    *_PHRASES,
    *keyword.kwlist,
    *(f"{word} " for word in keyword.kwlist),
)
_PIECES = re.compile(r"\w+|\n *|.", re.DOTALL)
_JUDGE = """
import ast, json, sys
def fault(text):
    try:
        ast.parse(text, feature_version=(3, 10))
    except (SyntaxError, ValueError, MemoryError, RecursionError) as error:
        return repr(error)
json.dump([fault(text) for text in json.load(sys.stdin)], sys.stdout)
"""


def faults(texts, python=sys.executable):
    """For each text, why that interpreter's `ast.parse` refuses it, or None."""
    command = [python, "-I", "-W", "ignore", "-c", _JUDGE]
    done = subprocess.run(
        command, input=json.dumps(texts), stdout=subprocess.PIPE, text=True, check=True
    )
    return json.loads(done.stdout)


def definitions(source):
    """The top-level functions and classes of a module, as they are written."""
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        body = ast.parse(source).body
    lines = source.split("\n")
    for node in body:
        if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            first = min(part.lineno for part in (node, *node.decorator_list))
            yield "\n".join(lines[first - 1 : node.end_lineno]) + "\n"


def mutated(text, rng):
    """The text with a word or sign or two added, dropped or replaced."""
    pieces = _PIECES.findall(text)
    for _ in range(rng.choice([1, 1, 2, 3])):
        at = rng.randrange(len(pieces) + 1)
        new = rng.choice([[], [rng.choice(FRAGMENTS)], [rng.choice(pieces or FRAGMENTS)]])
        pieces[at : at + rng.randrange(2)] = new
    return "".join(pieces)


@cache
def fragment_vocabulary():
    """Mostly the words and signs of Python, so that a walk meets much of its syntax."""
    single = [bytes([byte]) for byte in range(256)]
    longer = [text.encode() for text in dict.fromkeys(FRAGMENTS) if len(text.encode()) > 1]
    tokens = [*single, *longer, None]
    return mw.Vocabulary.from_bytes(tokens, stop_tokens=[len(tokens) - 1])


def budgeted_walk(compiled, rng, start, more_tokens):
    matcher = compiled.matcher(max_tokens=len(start) + more_tokens, leading_space=False)
    return walk(matcher, compiled.vocabulary, rng, start)


def walk(matcher, vocabulary, rng, start):
    """A text that begins with as much of the tokens `start` as the budget allows, and uses it up.

    Most of its other tokens are fragments of Python.
    """
    tokens = list(takewhile(matcher.accept, start))
    bitmask = mw.allocate_bitmask(1, vocabulary.size)
    fragments = _fragment_tokens(vocabulary)
    while True:
        matcher.fill_bitmask(bitmask)
        allowed = np.unpackbits(bitmask[0].view(np.uint8), bitorder="little").view(bool)
        allowed[list(vocabulary.stop_tokens)] = False
        pool = fragments[allowed[fragments]]
        if not len(pool) or rng.random() < 0.1:
            pool = np.flatnonzero(allowed)
        if not len(pool):
            assert matcher.is_complete()
            return b"".join(vocabulary._tokens[token] for token in tokens).decode()
        tokens.append(int(pool[rng.randrange(len(pool))]))
        assert matcher.accept(tokens[-1])


@cache
def _fragment_tokens(vocabulary):
    wanted = {(space + text).encode() for text in FRAGMENTS for space in ("", " ")}
    return np.flatnonzero([text in wanted for text in vocabulary._tokens])
