"""Lark's own parsers judge what we accept."""

import random
import re
from pathlib import Path

import lark
import pytest
from support.languages import all_texts, check_texts, sample_texts

import maskwright as mw

LANGUAGES = Path(__file__).parents[3] / "benchmarks" / "languages"


def parses(parser, text):
    try:
        parser.parse(text)
    except lark.UnexpectedInput:
        return False
    return True


def earley(text):
    return lark.Lark(text, lexer="dynamic_complete", ambiguity="forest")


def check_agreement(text, alphabet, longest):
    oracle = earley(text)
    valid = {sample for sample in all_texts(alphabet, longest) if parses(oracle, sample)}
    try:
        constraint = mw.lark(text)
    except mw.UnsatisfiableError:
        assert not valid, text
        return valid
    ours = {sample for sample in all_texts(alphabet, longest) if constraint.matches(sample)}
    assert ours == valid, text
    return valid


@pytest.mark.parametrize(
    ("text", "alphabet", "longest"),
    [
        ('start: list{"a", ","} -> named\nlist{item, sep}: item (sep item)*', "a,", 5),
        ('start: apply{twice, "a"}\napply{f, x}: f{x} "b"\ntwice{x}: x x', "ab", 4),
        ('?start.2: _a [B]\n!_a: "a"i | "b".."c"\nB.3: /b/i', "aAbBc", 3),
        ('start: "a"~2 "b"~1..3 C\nC: "c"~0..1 "a"', "abc", 5),
        ('start: ("a" | "b" "b")~2..5\n%ignore " "', "ab ", 5),
        ('start: "a"\n%extend start: "b" A\nA: "a"\n%override A: "b"', "ab", 3),
        ('start: INT\n%import common (INT, DIGIT)\n%override DIGIT: "a"', "a1", 2),
        ('start: INT\n%import common (INT, DIGIT)\n%extend DIGIT: "a"', "a1", 2),
        ("start: N\n%import common.SIGNED_NUMBER -> N", "1.e-", 4),
        ('start: A\nA: "a" /b|c/', "abc", 2),
        (r'start: "\\" "\"" "\n"? | /\\\// | "\d"', '\\"\n/d', 3),
        ("start: ESCAPED_STRING\n%import common.ESCAPED_STRING", '"\\a\n', 5),
        ("start: C_COMMENT\n%import common.C_COMMENT", "/*\n", 6),
        ("start: STRING\n%import python.STRING", "\"'\\r", 4),
        ("start: DEC_NUMBER+\n%import python.DEC_NUMBER", "01_", 4),
        ("start: /a.*?b/", "ab", 5),
        ("start: /a.+?bc*/", "abc", 5),
        ("start: /(a.*?b)+|c+/", "abc", 5),
        ('start: /a+?/ /b{1,3}?/ "c"', "abc", 4),
        (r'start: /ab\b/ ("a" | "-")*', "ab-", 4),
        ("start: /a(?![ab])/ /[a-c]+/?", "abc", 3),
        ('start: "a"+\n%ignore /#[^\\n]*/\n%ignore "\\n"', "a#\n", 5),
        ('start: "a"+\n%ignore /( |#[^\\n]*\\n?)+/', "a# \n", 4),
        ('start: "a" "\\n" "a"\n%import common.WS\n%ignore WS', "a \n", 5),
        ('start: "a" "/" "a"\n%import common.C_COMMENT\n%ignore C_COMMENT', "a/*", 7),
    ],
)
def test_notation(text, alphabet, longest):
    assert check_agreement(text, alphabet, longest)


def random_grammar(rng):
    """Has recursion on either side, ambiguity, empty rules and loops, and overlapping terminals."""
    names = ["start", "x", "y"]
    atoms = [*names, *names, '"a"', '"b"', '"ab"', '"a"', '"b"', "/a+/", "/[ab]b?/", "T"]

    def item(depth):
        atom = f"({choice(depth - 1)})" if depth and rng.random() < 0.2 else rng.choice(atoms)
        return atom + rng.choice(["", "", "", "", "", "?", "*", "+", "~2", "~0..2"])

    def choice(depth):
        lengths = [rng.choice([0, 1, 1, 2, 2, 3]) for _ in range(rng.randint(1, 2 + depth))]
        return " | ".join(" ".join(item(depth) for _ in range(length)) for length in lengths)

    ignore = rng.choice(["", "", '%ignore " "', "%ignore / +/", "%ignore / b*/"])
    return "\n".join([*(f"{name}: {choice(1)}" for name in names), 'T: "b"+ "a"', ignore])


@pytest.mark.parametrize("seed", range(40))
def test_random_grammars(seed):
    text = random_grammar(random.Random(seed))
    check_agreement(text, *(("ab ", 3) if "%ignore" in text else ("ab", 4)))


def test_separate_words():
    text = """
        start: "let"i NAME "=" value ";"
        value: NAME | NUMBER | "-" value | "--" NAME | value "/" "*"? value | value "." value
        NAME: /[^\\W\\d]\\w*/
        %import common (NUMBER, WS, C_COMMENT)
        %ignore WS
        %ignore C_COMMENT
    """
    apart = ["let a=b;", "LET/**/é = - -1;", "let letter=--a;", "let a=b/ *c;", "let a=1 .b;"]
    joined = ["leta=b;", "leté=b;", "let Let=b;", "let a=--1;", "let a=b/*c;", "let a=1.b;"]
    check_texts(mw.lark(text), apart + joined)
    check_texts(mw.lark(text, separate_words=True), apart, joined)


def test_separate_words_allows_word_boundaries():
    constraint = mw.lark(r"start: /\w/? /\bif\b/ /\w/?" + '\n%ignore " "', separate_words=True)
    check_texts(constraint, ["if", "a if b"], ["aif", "ifa"])


def test_separate_words_agrees_with_lalr():
    text = 'start: ("ab" NAME | NAME "-" | "--" | "-" "b")+\nNAME: /a[ab]*/\n%ignore / +/'
    oracle = lark.Lark(text, parser="lalr", lexer="basic")
    constraint = mw.lark(text, separate_words=True)
    ours = {sample for sample in all_texts("ab- ", 5) if constraint.matches(sample)}
    theirs = {sample for sample in all_texts("ab- ", 5) if parses(oracle, sample)}
    # Lark also reads the keyword b with no space after it.
    assert ours == {sample for sample in theirs if not re.search("- *ba", sample)}


@pytest.mark.parametrize("name", ["c_like", "sql"])
def test_walks_parse(name):
    text = (LANGUAGES / f"{name}.lark").read_text(encoding="utf-8")
    lalr = lark.Lark(text, parser="lalr")
    for sample in sample_texts(mw.lark(text, separate_words=True), 20):
        assert parses(lalr, sample), sample
    oracle = earley(text)
    for sample in sample_texts(mw.lark(text), 3, max_tokens=10):
        assert parses(oracle, sample), sample
