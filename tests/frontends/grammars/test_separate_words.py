"""`separate_words` judges the text that was matched. Lark's two parsers are the oracles."""

import random
import re
from itertools import pairwise

import lark
import pytest
from support.languages import all_texts, check_texts

import maskwright as mw

LIBRARY = '\n%import common (CNAME, DIGIT, LETTER, NUMBER)\n%ignore " "'


@pytest.mark.parametrize(
    ("text", "valid", "invalid"),
    [
        (
            'start: CALL CNAME ")"\nCALL: "AVG("i | "COUNT("i "DISTINCT"i | "COUNT("i',
            ["AVG(age)", "count(days)", "COUNT(DISTINCT age)"],
            ["AVG()", "COUNT(DISTINCTage age)"],
        ),
        (
            'start: "at" DIGIT+ ("." DIGIT+)? ("and" CNAME)?',
            ["at 10", "at 28.50 and x1"],
            ["at10", "at 10and x"],
        ),
        ('start: ("0" | "1")+ "b"', ["101 b"], ["101b"]),
        ('start: "let" LETTER (LETTER | DIGIT)*', ["let ab1c"], ["letab"]),
        ('start: "a" "b"', ["a b"], ["ab"]),
        (
            'start: NUMBER ("." CNAME | CNAME)',
            ["1.5.real", "1e3.real", "1..real", "1 .real", "1. e"],
            ["1.real", "1.e5", "1real"],
        ),
        (r"start: /\d+\./ CNAME", ["1.e4"], ["1e4"]),
        ('start: /#.*/ "\\n"? CNAME', ["# a\nb"], ["# a b", "#-b"]),
        ('start: /a(?!-)[-b]*!|a/ "b"', ["ab!b", "a b"], ["ab", "a-!b"]),
        (r'start: (/\d+/ | /\d+\.\d*/) "." CNAME', ["1 .real", "1..real", "1.5.e"], ["1.real"]),
        (r'start: /\d+/ "." CNAME | "=" /\d+\.\d*/', ["1.real", "=1."], ["1..real"]),
        ("start: /`(?!``)[a-z]*`/+", ["`a```", "`` `a`", "`a``b`"], ["```a`", "````"]),
    ],
)
def test_the_matched_text_is_judged(text, valid, invalid):
    check_texts(mw.lark(text + LIBRARY, separate_words=True), valid, invalid)


# No two of one list match the same text, or one that is two characters longer than the other's.
TERMINALS = [
    ['"a"', '"-"', '"--"', "/a[a1]*/", "/1/", '"."'],
    ['"."', r"/1+(\.1*)?/", "/a-|a/", '"-"'],
    ["/-[a1]*/", "/a+1?/", '"."', '"1"'],
    [r"/\.[a1 -]*/", "/(a|1-)+/", '"-"'],
]


def random_grammar(rng, terminals):
    def option():
        return " ".join(rng.choice(terminals) + rng.choice(["", "", "?"]) for _ in range(3))

    return f'start: ({" | ".join(option() for _ in range(4))})+\n%ignore " "'


def tokens_of(parser, text):
    try:
        parser.parse(text)
    except lark.UnexpectedInput:
        return None
    return list(parser.lex(text))


def joins_words(tokens):
    """Whether a word stands directly before another, other than two digits of one number."""
    return any(
        one.end_pos == other.start_pos
        and re.match(r"\w", other)
        and re.search(r"\w$|1\.$", one)
        and not one == other == "1"
        for one, other in pairwise(tokens)
    )


@pytest.mark.parametrize("seed", range(12))
def test_random_grammars_agree_with_a_lexer(seed):
    terminals = TERMINALS[seed % len(TERMINALS)]
    text = random_grammar(random.Random(seed), terminals)
    oracle = lark.Lark(text, lexer="basic", ambiguity="forest")
    constraint = mw.lark(text, separate_words=True)
    outcomes = set()
    for sample in all_texts("a1-. ", 4):
        tokens = tokens_of(oracle, sample)
        outcomes.add(is_ours := constraint.matches(sample))
        if is_ours:
            assert tokens is not None, (text, sample)
        elif tokens is not None:
            assert joins_words(tokens), (text, sample)
    assert outcomes == {True, False}
