"""Lark's parsers, with Lark's own `Indenter`, judge grammars that have indentation."""

import json
import pickle
import random
from importlib import resources
from pathlib import Path

import lark
import pytest
from lark.indenter import Indenter, PythonIndenter
from support.languages import all_texts
from support.python_texts import budgeted_walk, fragment_vocabulary, mutated

import maskwright as mw

PYTHON_LARK = (resources.files("lark") / "grammars" / "python.lark").read_text("utf-8")
SAMPLES = Path(__file__).parents[2] / "grammars" / "python_sample.txt"
DECLARED = "\n%declare _INDENT _DEDENT\n"
GREEDY = r"_NL: /(\r?\n[\t ]*)+/"
SPACES = '\n%ignore " "'
TREE = 'start: tree+\ntree: "+" _NL [_INDENT tree+ _DEDENT]\n'
NEWLINES = [
    GREEDY + SPACES,
    GREEDY,
    r"_NL: /\n */" + SPACES,
    r"_NL: /\n\t*/" + SPACES,
    "_NL: (/\\n[\\t ]*/ | COMMENT)+\nCOMMENT: /#[^\\n]*/\n%ignore COMMENT" + SPACES,
    GREEDY + "\n%ignore /#[^\\n]*/" + SPACES,
]


def indenter(**changes):
    settings = {
        "NL_type": "_NL",
        "OPEN_PAREN_types": ["LPAR"],
        "CLOSE_PAREN_types": ["RPAR"],
        "INDENT_type": "_INDENT",
        "DEDENT_type": "_DEDENT",
        "tab_len": 2,
    }
    return type("Lines", (Indenter,), settings | changes)()


def parses(parser, text):
    try:
        parser.parse(text)
    # The indenter asserts that brackets were opened, and looks for a line break in each newline.
    except (lark.LarkError, AssertionError, IndexError):
        return False
    return True


def oracle(text, **changes):
    return lark.Lark(text, lexer="basic", postlex=indenter(**changes), ambiguity="forest")


def check_agreement(text, samples, **changes):
    parser = oracle(text, **changes)
    ours = mw.lark(text, indenter=indenter(**changes))
    valid = {sample for sample in samples if parses(parser, sample)}
    taken = set(filter(ours.matches, samples))
    assert not taken - valid, text
    # Lark counts the blanks of a comment on the last line as indentation.
    assert all("#" in sample.split("\n")[-1] and "| COMMENT" in text for sample in valid - taken)
    return valid


@pytest.mark.parametrize("newline", NEWLINES)
def test_all_short_texts_of_a_tree(newline):
    starts = ["", "+\n +\n", "+\n\t+\n\t +"]
    texts = [start + rest for start in starts for rest in all_texts("+\n \t#", 4)]
    assert len(check_agreement(TREE + newline + DECLARED, texts)) > 10


@pytest.mark.parametrize(
    "rules",
    [
        'start: "+" [_NL _INDENT start _DEDENT]',
        'start: "+" _NL block*\nblock: _INDENT start _DEDENT',
        'start: "+" _NL _INDENT _DEDENT | "+" _NL _INDENT _NL* "+" _DEDENT "+"?',
        'start: "+" open start? close | "+" _NL\nopen: _NL _INDENT\nclose: _NL? _DEDENT',
        'start: ("+" _NL)~1..2 [_INDENT ("+" _NL)~2 _DEDENT]',
        'start: line+\nline: "+" _NL | "+" (_NL _INDENT | "(" ")" _NL _INDENT) start _DEDENT',
        'start: ("+" | "(" start* ")" | _NL | _INDENT start _DEDENT)+',
        'start: left "+"* ")" _NL\nleft: "+"? "("',
        'start: "(" rest\nrest: "+" rest | ")" _NL?',
        'start: "+" _NL [_INDENT "(" _DEDENT ")"] | "(" _NL ")"',
        'start: "(" "+"* ")" _NL?\nOPEN: "("\nCLOSE: ")"',
        'start: LPAR "+"* RPAR _NL?\nLPAR: /[(<]/\nRPAR: ")" | ">"',
    ],
)
def test_all_short_texts_of_other_shapes(rules):
    texts = [*all_texts("+\n ()", 5), *("+\n +" + rest for rest in all_texts("+\n ", 5))]
    assert check_agreement(f"{rules}\n{GREEDY}{SPACES}{DECLARED}", texts)


def random_body(rng, depth):
    if not depth:
        return rng.choice(['"+"', '"-"', '"+" _NL', '"-" _NL', "_NL", "a", "b"])
    one, other = random_body(rng, depth - 1), random_body(rng, rng.randrange(depth))
    return rng.choice(
        [
            *[f"{one} {other}", f"({one} | {other})"] * 2,
            f"({one}){rng.choice('?*+')}",
            f'"(" {one} ")"',
            f"{other} _INDENT {one} _DEDENT",
            f"_NL _INDENT ({one})+ _DEDENT",
        ]
    )


def small_vocabulary():
    texts = [*"+-()\n \t#", "\n ", "\n  ", "+\n", ")\n\t", " +"]
    return mw.Vocabulary.from_bytes([*map(str.encode, texts), None], stop_tokens=[len(texts)])


def walk(compiled, rng):
    matcher = compiled.matcher(max_tokens=rng.randint(30, 40))
    tokens, (stop,) = [], compiled.vocabulary.stop_tokens
    while allowed := [token for token in matcher.allowed_tokens() if token != stop]:
        if matcher.is_complete() and rng.random() < 0.2:
            break
        tokens.append(rng.choice(allowed))
        assert matcher.accept(tokens[-1])
    assert matcher.is_complete()
    return b"".join(compiled.vocabulary._tokens[token] for token in tokens).decode()


def damaged(text, rng):
    at = rng.randrange(len(text) + 1)
    return text[:at] + rng.choice(["", "", *"+-()\n\n  \t#"]) + text[at + rng.randrange(2) :]


def check_random_grammar(seed):
    rng = random.Random(seed)
    rules = f'start: a+\na: "+" _NL | {random_body(rng, 3)}\nb: "-" | {random_body(rng, 2)}\n'
    text = rules + rng.choice(NEWLINES) + DECLARED
    compiled = mw.lark(text, indenter=indenter()).compile(small_vocabulary())
    walks = [walk(compiled, rng) for _ in range(15)]
    near = [damaged(each, rng) for each in walks * 3]
    assert check_agreement(text, walks + near) >= set(walks)


@pytest.mark.parametrize("seed", range(12))
def test_walks_and_texts_near_them_under_random_grammars(seed):
    check_random_grammar(seed)


@pytest.fixture(scope="module")
def python():
    return mw.lark(PYTHON_LARK, start="file_input", indenter=PythonIndenter())


@pytest.fixture(scope="module")
def python_parser():
    return lark.Lark(PYTHON_LARK, start="file_input", parser="lalr", postlex=PythonIndenter())


def test_python_lark_agrees_on_code(python, python_parser):
    texts = SAMPLES.read_text("utf-8").split("=====\n")
    texts += ["for _ in a: _\n", "match _:\n case _: _\n", "match a:\n case _.b: c\n"]
    texts += ["match a:\n case B(_=1): c\n", "if a:\n\tb\n        c\n", "if a:\n  b\n c\n", "a"]
    texts += ["2.b\n", "2 .b\n", "2..b\n", '"""a"\n', '"" "a"\n', '"a"""\n']
    verdicts = [parses(python_parser, text) for text in texts]
    assert 10 < sum(verdicts) < len(texts) - 5
    assert list(map(python.matches, texts)) == verdicts


def test_python_lark_takes_only_what_parses(python, python_parser):
    rng, compiled = random.Random(0), python.compile(fragment_vocabulary())
    samples = list(filter(python.matches, SAMPLES.read_text("utf-8").split("=====\n")))
    texts = list(filter(python.matches, {mutated(rng.choice(samples), rng) for _ in range(600)}))
    starts = [rng.choice(samples).encode()[: rng.randrange(100)] for _ in range(40)]
    texts += [budgeted_walk(compiled, rng, start, rng.randint(3, 15)) for start in starts]
    assert len(texts) > 100
    assert not [text for text in texts if not parses(python_parser, text)]


def test_the_last_column_is_the_stated_one():
    tree = mw.lark(TREE + GREEDY + DECLARED, indenter=indenter())
    assert tree.matches("".join(" " * column + "+\n" for column in range(129)))
    assert tree.explain("+\n" + " " * 129 + "+\n").position == 2 + 129


def test_a_comment_opener_does_not_hide_a_sign():
    text = 'start: ("-" "+" _NL)+\n_NL: (/\\n */ | /--[^\\n]*/)+' + DECLARED
    assert "-+\n--+\n-+\n" in check_agreement(text, ["-+\n--+\n-+\n", "-+\n -+\n", "--+\n"])


def test_it_holds_a_schema_and_pickles():
    text = f'start: "a:" _NL _INDENT (value _NL)+ _DEDENT\n{GREEDY}{DECLARED}'
    made = mw.lark(text, indenter=indenter(), rules={"value": list[int]})
    opened = pickle.loads(pickle.dumps(made))
    assert opened.matches("a:\n  [1, 2]\n  []\n")
    assert not opened.matches("a:\n  [1, 2]\n   []\n")


@pytest.mark.parametrize(
    ("text", "changes", "error", "words"),
    [
        (TREE + GREEDY, {"NL_type": "NEW"}, mw.ConstraintError, "no terminal NEW"),
        (TREE + GREEDY, {"INDENT_type": "IN"}, mw.UnsupportedError, "_INDENT comes from %declare"),
        (TREE + r"_NL: /\n(  )*/", {}, mw.UnsupportedError, "any number of blanks"),
        (TREE + '_NL: ";"', {}, mw.UnsupportedError, "must end in a line break"),
        (TREE + r"_NL: /\n *(?!a)/", {}, mw.UnsupportedError, "look-around"),
        (TREE + GREEDY + "\n%ignore /\\s+/", {}, mw.UnsupportedError, "WS_INLINE"),
        ("start: (_NL | _INDENT | _DEDENT)*\n" + GREEDY, {}, mw.UnsupportedError, "pair up"),
        ('start: a\na: "(" a "+" | ")"\n' + GREEDY, {}, mw.UnsupportedError, "rule a.*brackets"),
        ('start: a\na[capture]: "+"\n' + GREEDY, {}, mw.UnsupportedError, "attributes"),
        (TREE + GREEDY, {"handle_NL": print}, mw.UnsupportedError, "overrides handle_NL"),
        (TREE + GREEDY, {"OPEN_PAREN_types": "LPAR"}, mw.UsageError, "lists"),
        (TREE + GREEDY, {"DEDENT_type": "_INDENT"}, mw.UsageError, "different"),
        (TREE + GREEDY, {"tab_len": 1.5}, mw.UsageError, "tab_len"),
    ],
)
def test_what_cannot_be_enforced_is_named(text, changes, error, words):
    with pytest.raises(error, match=words):
        mw.lark(text + DECLARED, indenter=indenter(**changes))


def test_an_engine_s_dialect_is_indented_too():
    text = TREE.replace('"+"', '"+"{1,2}') + GREEDY + SPACES + DECLARED
    tree = mw.lark(text, indenter=indenter())
    assert tree.matches("++\n  + +\n+\n")
    assert not tree.matches("++\n  +\n +\n")
    with pytest.raises(mw.UnsupportedError, match="list of grammars"):
        mw.lark(json.dumps({"grammars": [{"lark_grammar": text}]}), indenter=indenter())


def test_the_mistakes_of_a_first_try_are_named():
    with pytest.raises(mw.UnsupportedError, match="indenter="):
        mw.lark(PYTHON_LARK, start="file_input")
    with pytest.raises(mw.UsageError, match=r"PythonIndenter\(\)"):
        mw.lark(PYTHON_LARK, start="file_input", indenter=PythonIndenter)


@pytest.mark.parametrize(
    "rules",
    [
        'start: ("+" _NL [_INDENT start _DEDENT])~100000',
        "start: " + '["("] ' * 40 + '[")"] ' * 40,
        "start: a0\n" + "".join(f"a{n}: a{n + 1} a{n + 1}\n" for n in range(60)) + 'a60: "("',
    ],
    ids=["count", "alternatives", "doubling"],
)
def test_a_grammar_that_multiplies_is_refused(rules):
    with pytest.raises(mw.LimitError, match="grammar_size"):
        mw.lark(
            f"{rules}\n{GREEDY}{DECLARED}",
            indenter=indenter(),
            limits=mw.Limits(grammar_size=20_000),
        )
