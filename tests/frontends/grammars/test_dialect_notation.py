"""What llguidance and XGrammar add to the notations. `test_dialect_engines.py` asks the engines."""

import itertools
import json
import pickle
import random
import re

import pytest
from support.languages import all_texts, check_texts
from support.tokenizers import load_tokenizer, load_vocabulary
from support.walks import accepts

import maskwright as mw
from maskwright.frontends.grammar_text import grammar

LLGUIDANCE, XGRAMMAR = "%llguidance {}\n", "%grammar_options {}\n"
SPACED = 'start: "a" "b"\n%ignore " "'


def listed(first, **others):
    kinds = {str: "lark_grammar", dict: "json_schema"}
    named = [{"name": name, kinds[type(value)]: value} for name, value in others.items()]
    return json.dumps({"grammars": [{"lark_grammar": first}, *named]}, indent=1)


CASES = [
    ('start: "a"{2} "b"{1,} "c"{,2}', ["aab", "aabbcc"], ["ab", "aa", "aabccc"]),
    ('start: A{2}\nA: "a"{1,2} ""', ["aa", "aaaa"], ["a", "aaaaa"]),
    ('start: a-b A-B\na-b: "" | "x"\nA-B: "y"', ["y", "xy"], ["x"]),
    ("start: W\nW: /[a-c]+/ & ~/.*bb.*/ & /.{2,3}/", ["ab", "bab"], ["a", "abb", "abab"]),
    ('start: W\nW: "a" & "b" | "c"', ["c"], ["a", "b"]),
    ('start: %regex {"substring_chars": "aéb"}', ["", "éb", "aéb"], ["ab"]),
    ('start: %regex {"substring_words": "to be, or"}', ["be,", " be"], ["o be", "to or"]),
    ('start: %regex {"substring_chunks": ["ab", "", "c"]}', ["abc", "c"], ["bc"]),
    (LLGUIDANCE + r"start: /[a-z&&[^aeiou]][[:digit:]]\x{e9}(?i)b/", ["b1éB"], ["a1éb", "B1éb"]),
    (LLGUIDANCE + r'start: "\ud83d\udc08\/"', ["🐈/"], ["🐈\\/"]),
    (LLGUIDANCE + r"start: /\w/", ["é"], ["-"]),
    (XGRAMMAR + r"start: /\w/", ["e"], ["é"]),
    # Ignored text
    (SPACED, ["a b", " ab", "ab "], []),
    (LLGUIDANCE + SPACED, ["a  b"], [" ab", "ab "]),
    (XGRAMMAR + SPACED, ["a  b", "ab "], [" ab"]),
    ('%llguidance {"allow_initial_skip": true}\n' + SPACED, [" ab"], ["ab "]),
    ('%llguidance {"ignore_once": true}\n' + SPACED, ["a b"], ["a  b"]),
    # Attributes
    ('start: head "!"\nhead[lazy]: /.*:/', ["a:!", ":!"], ["a:b:!", "a!"]),
    ('start: name /[0-9]/\nname[suffix=", "]: /.*/', ["a,b, 1"], ["a, b, 1", "a1"]),
    ('start: name "," /[0-9]/\nname[stop=","]: /.*/', ["ab,1"], ["ab,,1", "a,b,1"]),
    ('start: name /[0-9]/\nname[stop=","]: /.*/', ["ab,1"], ["ab1"]),
    ('start: name\nname[stop=""]: /a*/', ["", "aa"], ["b"]),
    ('start: name "!"\nname[max_chars=2]: /.*/', ["!", "é🐈!"], ["abc!"]),
    (
        'start: call* TEXT\ncall: head /[0-9]/\nhead[lazy]: TEXT "<f>"\nTEXT: /.*/',
        ["a", "a<f>1b<f>2c"],
        ["a<f>b", "<f>1<f>"],
    ),
    # Grammars inside a grammar
    ('start: "(" %lark {\nstart: "a" "b"\n%ignore " "\n} ")"', ["(a b)"], ["( ab)"]),
    (listed('start: @n "," @s', n='start: "a"+', s={"enum": [1]}), ["aa,1"], [",1", "a,2"]),
    (
        LLGUIDANCE + 'start: %json {"type": "array", "x-guidance": {"whitespace_flexible": false}}',
        ["[1,2]"],
        ["[1, 2]"],
    ),
    (
        'start: n::0\nn::_: "a" n::incr([0:2]) %if lt([0:2], 2) | "b" %if ge([0:2], 1)',
        ["ab", "aab"],
        ["b", "aaab"],
    ),
    # XGrammar's EBNF
    ('root ::= Regex("a.") Regex("b", flags="i")', ["a\nB", "aab"], ["Aab"]),
    ('root ::= Regex(".+", json_string=true)', ["a b"], ['a"', "\\", "\n"]),
    ('root ::= Substring("ab", "c", "d")', ["", "abc", "cd"], ["bc", "abd"]),
    ('root ::= TagDispatch(("<f>", n))\nn ::= [0-9]', ["", "a<f>1<f>2<f"], ["<f>", "a<f>b"]),
    (
        'root ::= TagDispatch(("<f>", n), loop_after_dispatch=false, excludes=("no"))\nn ::= "1"',
        ["a<f>1", "on"],
        ["<f>1a", "a no"],
    ),
    ('root ::= head "!"\nhead[lazy] ::= [a:]* ":"', ["a:!"], ["a::!"]),
]


@pytest.mark.parametrize(("text", "valid", "invalid"), CASES)
def test_notation(text, valid, invalid):
    check_texts(grammar(text), valid, invalid)
    check_texts(grammar("\ufeff" + text.replace("\n", "\r\n")), valid, invalid)


def test_a_parameter_allows_every_order():
    options = [f'"{c}" all::set_bit({n}) %if bit_clear({n})' for n, c in enumerate("abc")]
    constraint = mw.lark(f'start: all::0\nall::_: "" %if is_ones([0:3]) | {" | ".join(options)}')
    orders = set(map("".join, itertools.permutations("abc")))
    assert set(filter(constraint.matches, all_texts("abc", 4))) == orders


@pytest.mark.parametrize("source", ["abaab", "aaaa", "abcabca"])
def test_substrings_are_those_of_the_text(source):
    constraint = mw.lark(f'start: %regex {{"substring_chars": "{source}"}}')
    for text in all_texts("abc", 5):
        assert constraint.matches(text) == (text in source), text


@pytest.mark.parametrize(
    "form",
    [
        'start: "<" %regex {{"substring_chunks": [{}]}} ">"',
        'start: "<" part ">"\npart[capture]: PART\nPART: %regex {{"substring_chunks": [{}]}}',
        'root ::= "<" Substring({}) ">"',
    ],
)
def test_substrings_of_a_long_text(form):
    chunks = random.Random(0).choices(["a", "ab", " ", "b a", "é", "", "ccc"], k=12_000)
    runs = {"".join(chunks[at : at + size]) for at in range(len(chunks)) for size in range(12)}
    made = grammar(form.format(json.dumps(chunks)[1:-1]))
    for constraint in (made, pickle.loads(pickle.dumps(made))):
        assert constraint.matches(f"<{''.join(chunks[500:9000])}>")
        for text in all_texts("ab éc", 3):
            assert constraint.matches(f"<{text}>") == (text in runs), text


def lazy_heads(count):
    calls = "".join(f'c{n}: h{n} "{n}."\nh{n}[lazy]: TEXT "<f{n}>"\n' for n in range(count))
    return f"start: ({' | '.join(f'c{n}' for n in range(count))})* TEXT\nTEXT: /.*/\n{calls}"


def test_many_lazy_rules_may_be_rivals():
    check_texts(mw.lark(lazy_heads(60)), ["a<f7>7.b<f59>59."], ["a<f7>b<f59>59.", "<f7>8."])


@pytest.mark.parametrize(
    "text",
    [
        lazy_heads(300),
        f'start[suffix="{"a" * 20_000}", max_chars=5]: /.*/',
        'start: n::0\nn::_: "a" n::incr(_) | ""',
        "%llguidance {}\nstart: <[0-2000000000]>",
    ],
    ids=["rivals", "marker", "parameter", "tokens"],
)
def test_hostile_grammars_meet_a_limit(text):
    with pytest.raises(mw.LimitError):
        mw.lark(text, limits=mw.Limits(grammar_size=20_000))


def test_a_named_grammar_may_be_any_constraint():
    check_texts(mw.lark('start: "n=" @count', rules={"count": int}), ["n=12"], ["n=x"])


@pytest.mark.parametrize(
    ("tokens", "valid", "invalid"),
    [
        ("<[1-2,5]>", [1, 2, 5], [3, 300]),
        ("<[^1,300-301]>", [3, 302], [1, 301]),
        ("<[*]>", [1, 300], []),
    ],
)
def test_sets_of_tokens(tokens, valid, invalid):
    compiled = mw.lark(f'{LLGUIDANCE}start: {tokens} "a"').compile(load_vocabulary("smollm2"))
    allowed = set(compiled.matcher().allowed_tokens())
    assert allowed >= set(valid)
    assert allowed.isdisjoint(invalid)


def test_a_dispatch_on_tokens():
    text = 'root ::= TokenTagDispatch((1, role))\nrole ::= "user"'
    compiled = mw.gbnf(text).compile(load_vocabulary("smollm2"))
    encode = load_tokenizer("smollm2").encode
    assert accepts(compiled, encode("Hi<|im_start|>user again"))
    assert not accepts(compiled, encode("Hi<|im_start|>system"))


@pytest.mark.parametrize(
    "text",
    [
        'start: note "1"\nnote[max_tokens=3, suffix="\\n"]: /.*/',
        'start: note "\\n1"\nnote[max_tokens=3, stop="\\n"]: /.*/',
        'root ::= note "\\n1"\nnote[max_tokens=3] ::= [a-z ]*',
    ],
)
def test_max_tokens_counts_real_tokens(text):
    compiled = grammar(text).compile(load_vocabulary("gpt2"))
    encode = load_tokenizer("gpt2").encode
    assert accepts(compiled, encode("one two three\n1"))
    assert not accepts(compiled, encode("one two three four\n1"))


@pytest.mark.parametrize(
    ("text", "output", "captures"),
    [
        ('start: "a"', "a", {}),
        (
            'start: n ("," n)* m?\nn[capture]: /[0-9]+/\nm[capture]: "!"\n%ignore " "',
            "12 , 3",
            {"n": ["12", "3"]},
        ),
        (
            'start: all\nall[capture]: n "!"\nn[capture="name", suffix=","]: /.*/',
            "é,!",
            {"all": ["é,!"], "name": ["é"]},
        ),
        (
            'start: n ";;"\nn[capture, stop=/[,;]/, stop_capture="end"]: /.*/',
            "ab;;",
            {"n": ["ab"], "end": [";"]},
        ),
        ('start: "(" %lark {\nstart[capture="in"]: "a"+\n} ")"', "(aa)", {"in": ["aa"]}),
        ('root ::= n "b"\nn[capture="x"] ::= "a" n | ""', "aab", {"x": ["aa", "a", ""]}),
    ],
)
def test_captures(text, output, captures):
    constraint = grammar(text)
    assert constraint.captures(output) == captures
    assert constraint.parse(output) == output
    with pytest.raises(mw.OutputError):
        constraint.captures(output + "\0")


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('start[capture]: start "a" | "a"', "begin with itself"),
        ('root[capture, capture_hidden_stop_bytes=1] ::= "a"', "capture_hidden_"),
    ],
)
def test_captures_that_cannot_be_found_leave_the_masks_working(text, name):
    constraint = grammar(text)
    check_texts(constraint, ["a"], ["b"])
    with pytest.raises(mw.UnsupportedError, match=name):
        constraint.captures("a")


def test_a_temperature_gives_a_warning():
    with pytest.warns(mw.ConstraintWarning, match="temperature"):
        check_texts(mw.lark("start[temperature=0.5]: /a+/"), ["aa"], [""])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('start[greedy]: "a"', "greedy"),
        ('start[lazy]: "(" start? ")"', "lazy"),
        ('start[max_tokens=9]: %json {"type": "string"}', "max_tokens"),
        ("start[max_tokens=2]: /[0-9]{4}/", "max_tokens"),
        ('%llguidance {"allow_invalid_utf8": true}\nstart: "a"', "allow_invalid_utf8"),
        ('%llguidance {"fast": true}\nstart: "a"', "fast"),
        ('start: %regex {"suffix_chars": "a"}', "suffix_chars"),
        ('start: %python {"a": 1}', "%python"),
        (LLGUIDANCE + 'start: %json {"x-guidance": {"key_separator": "="}}', "key_separator"),
        (LLGUIDANCE + 'start: %json {"x-guidance": {"sorted": true}}', "sorted"),
        (listed("start: @a", a='start: "(" @a? ")"'), "inside itself"),
        ('{"grammars": [{"lark_grammar": "start: /a/"}], "max_tokens": 5}', "max_tokens"),
        ('root ::= TagDispatch(("a", b), stop_eos=true)\nb ::= "x"', "stop_eos"),
        ('root ::= Regex("a+", flags="m")', "flag m"),
        ('root[max_tokens=3] ::= "abcd"', "max_tokens"),
        ('root[lazy] ::= "(" root? ")"', "lazy"),
    ],
)
def test_what_is_left_is_refused_by_name(text, name):
    with pytest.raises(mw.UnsupportedError, match=re.escape(name)):
        grammar(text)


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ('start: "a"{3,2}', "line 1, column 12", "reversed"),
        ("start[lazy, lazy]: /a/", "line 1, column 13", "twice"),
        ('start[stop="a", suffix="b"]: /a/', "line 1, column 1", "both stop and suffix"),
        ('start[max_tokens="3"]: /a/', "line 1, column 7", "whole number"),
        ("start: A\nA[lazy]: /a/", "line 2, column 1", "cannot have attributes"),
        ("start: @other", "line 1, column 8", "no grammar is named other"),
        ('start: a\na::_: "a"', "line 1, column 8", "needs a value"),
        ('start: %lark {\nother: "a"\n}', "line 1, column 8", "no rule 'start'"),
        ("root ::= Regex(1)", "line 1, column 10", "expected a string"),
    ],
)
def test_errors_have_a_place(text, place, cause):
    with pytest.raises(mw.ConstraintError, match=re.escape(cause)) as raised:
        grammar(text)
    assert raised.value.place == place
