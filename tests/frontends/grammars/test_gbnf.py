import random
import re

import pytest
from support.languages import all_texts, check_texts
from support.tokenizers import load_tokenizer, load_vocabulary
from support.walks import accepts

import maskwright as mw
from maskwright.frontends.grammar_text import grammar

CASES = [
    ('root ::= "a" | "b" "c" |', ["a", "bc", ""], ["b", "ac"]),
    (r'root ::= "\x41\u00e9\U0001F41D\n\t\r\\\"\[\]"', ['Aé🐝\n\t\r\\"[]'], ["A"]),
    (r'root ::= "\x414"', ["A4"], ["Д"]),
    (r"root ::= [^\x00-\x1F\]a-c] [-+] [a-] [\--/]", ["é-a.", "d+--"], ["]-a.", "b-a.", "d,a."]),
    ("root ::= [🌰-🌿]{1,3} .", ["🌲\n", "🌰🌿🌵🐝"], ["🍀a", "🌲"]),
    ('root ::= "ab"{2} "c"{1,} "d"{ 0 , 2 }', ["ababc", "ababccdd"], ["abc", "abab", "ababcddd"]),
    ('root ::= "a"{2}{2} "b"*?', ["aaaa", "aaaabb"], ["aa"]),
    ("root ::= [a-z]{40,50}", ["a" * 40, "z" * 50], ["a" * 39, "a" * 51]),
    ('root ::= ("(" root ")"){0,2}', ["", "()(())"], ["()()()", "(()()())"]),
    ('root ::= "#" # a comment with "quotes\n# another\n', ["#"], [""]),
    ('root ::=\n  ( "a"\n  "b" ) |\n "c"\nunused ::= "d"', ["ab", "c"], ["d"]),
    ('root ::= x.x\nx ::= "a"', ["a-a"], ["aa"]),
    ('root ::= "a"\nroot ::= "b"', ["b"], ["a"]),
    ('root ::= ws "a"\nws ::= ([ \\t] ws)?', ["a", " \t a"], ["a "]),
    ('root ::= root root | "a"', ["a", "a" * 100], [""]),
    ('root ::= (""*)* e\ne ::= e | e e |', [""], ["a"]),
    # XGrammar's variant
    ('root ::= a_b.c\n  "x"\n  | "y"\na_b.c ::= "z"{2, -1} (= "x")', ["zzx", "y"], ["zx", "zz"]),
    (r'root ::= [\^\$\0-\x1f] "\b\f\'\/" [^] ()', ["^\b\f'/é", "\0\b\f'/\n"], ["a\b\f'/a"]),
]


@pytest.mark.parametrize(("text", "valid", "invalid"), CASES)
def test_notation(text, valid, invalid):
    check_texts(mw.gbnf(text), valid, invalid)
    check_texts(grammar("\ufeff" + text.replace("\n", "\r\n")), valid, invalid)


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ('root ::= "a"\nb ::= "x', "line 2, column 7", "string is never closed"),
        ("root ::= [a", "line 1, column 10", "class is never closed"),
        ('root ::= ("a"\nb ::= "c"', "line 1, column 10", "never closed"),
        ('root ::= "a")', "line 1, column 13", "found ')'"),
        ('root ::= "a"\n  missing', "line 2, column 3", "'missing' is not defined"),
        (r"root ::= [a\d]", "line 1, column 12", r"no escape \d"),
        (r'root ::= "\u12"', "line 1, column 11", "hex digits"),
        (r'root ::= "\ud800"', "line 1, column 11", "surrogate"),
        (r'root ::= "\UFFFFFFFF"', "line 1, column 11", "U+10FFFF"),
        ('root ::= "\ud800"', "line 1, column 11", "surrogate"),
        ("root ::= [z-a]", "line 1, column 11", "reversed"),
        ('root ::= "a"{3,2}', "line 1, column 13", "reversed"),
        ('root ::= "a"{,2}', "line 1, column 13", "{2,5}"),
        ('root ::= * "a"', "line 1, column 10", "found '*'"),
        ('root = "a"', "line 1, column 6", "expected ::="),
        ("root ::= <[x]>", "line 1, column 10", "one id"),
        ("root ::= Token(a)", "line 1, column 16", "token id"),
    ],
)
def test_errors_have_a_place(text, place, cause):
    with pytest.raises(mw.ConstraintError, match=re.escape(cause)) as raised:
        mw.gbnf(text)
    assert raised.value.place == place


def test_start_rule():
    assert mw.gbnf('main ::= "a"', start="main").matches("a")
    with pytest.raises(mw.ConstraintError, match="no rule 'root'"):
        mw.gbnf('main ::= "a"')
    with pytest.raises(mw.UnsatisfiableError, match="rule root"):
        mw.gbnf('root ::= "a" root')


@pytest.mark.parametrize("stop", ["<|im_start|>", "<[1]>", "Token(1)"])
def test_tokens(stop):
    other = "ExcludeToken(1)" if stop == "Token(1)" else f"!{stop}"
    compiled = mw.gbnf(f'root ::= {other}{{2}} {stop} "ok"').compile(load_vocabulary("smollm2"))
    encode = load_tokenizer("smollm2").encode
    assert accepts(compiled, encode("two words<|im_start|>ok"))
    assert not accepts(compiled, encode("one<|im_start|>ok"))
    assert not accepts(compiled, encode("one<|im_start|><|im_start|>ok"))


def test_constraints_stand_for_names():
    rules = {"point": mw.json_schema({"type": "array", "maxItems": 1}), "count": int}
    constraint = mw.gbnf('root ::= count "x" (point ";")+', rules=rules)
    check_texts(constraint, ["2x[1];[];"], ["2x[1, 2];", "x[];"])
    with pytest.raises(mw.ConstraintError, match="never uses 'point'"):
        mw.gbnf("root ::= count", rules=rules)
    with pytest.raises(mw.ConstraintError, match="also given"):
        mw.gbnf('root ::= count point\ncount ::= "1"', rules=rules)


def random_body(rng, depth):
    """The same body in GBNF and as a regular expression."""
    kind = rng.randrange(5 if depth else 2)
    if kind == 0:
        text = rng.choice(["a", "b", "ab", ""])
        return f'"{text}"', f"(?:{text})"
    if kind == 1:
        return (rng.choice(["[ab]", "[^a]", "[b-c]"]),) * 2
    (left, left_pattern), (right, right_pattern) = (random_body(rng, depth - 1) for _ in "lr")
    if kind == 2:
        sign = rng.choice(["*", "+", "?", "{2}", "{0,2}", "{2,}"])
        return f"({left}){sign}", f"(?:{left_pattern}){sign}"
    sign = "|" if kind == 3 else ""
    return f"({left} {sign} {right})", f"(?:{left_pattern}{sign}{right_pattern})"


@pytest.mark.parametrize("seed", range(40))
def test_regular_grammars_agree_with_re(seed):
    rng = random.Random(seed)
    bodies, patterns = zip(*(random_body(rng, 2) for _ in range(3)), strict=True)
    constraint = mw.gbnf(
        "root ::= a root | root c | b\na ::= {}\nb ::= {}\nc ::= {}".format(*bodies)
    )
    oracle = re.compile("(?:{})*{}(?:{})*".format(*patterns))
    for text in all_texts("abc", 4):
        assert constraint.matches(text) == bool(oracle.fullmatch(text)), text
