"""Grammars in llguidance's and XGrammar's dialects, and words with which to damage them."""

import json

from benchmarks.dialects.grammars import llguidance_lark, xgrammar_ebnf, xgrammar_lark

_ATTRIBUTES = """
    [lazy] [capture] [max_tokens=2] [max_chars=0] [stop=""] lazy, capture="a", temperature=0.5,
    stop="a", suffix=/b*/, stop_capture="b", max_tokens=3, max_chars=2, = "" {2} {,3} {2,} {0,300}
"""
LARK_WORDS = rf"""
    {_ATTRIBUTES} : & ~ " / /i start inner TAIL head @side :: ::_ ::0 %if %lark <[257]> <[97-99]>
    <[^97]> <[*]> <think> && -- [:alpha:] \p{{L}} \x{{41}} (?-u) (?x) (?!a) \b
"""
LARK_LINES = [
    *["\n%ignore ", "\n%llguidance {}", '\n%grammar_options {"allow_initial_skip": true}', "\n|"],
    *["%json {}", '%regex {"substring_chars": "aba"}', '%lark {start: "a"}'],
]
EBNF_WORDS = rf"""
    {_ATTRIBUTES} ::= " root inner calls TagDispatch( TokenTagDispatch( Regex( Substring( Token(
    ExcludeToken( ("a",inner), (257,inner), excludes=("a") loop_after_dispatch=false flags="i" true
    capture_hidden_stop_bytes=1,
"""
# What the comparison with the engines leaves out. Each can end a grammar's `inner` rule.
_LARK_ENDINGS = [
    '%lark {\nstart[capture="in"]: "a"+ TAIL\nTAIL: /b*/\n%ignore " "\n}',
    '%json {"maxItems": 1, "x-guidance": {"whitespace_flexible": false, "key_separator": ": "}}',
    'some::0\nsome::_: "" %if bit_count_ge(_, 1) | "a" some::set_bit(0) %if bit_clear(0)'
    ' | "b" some::incr([1:3]) %if lt([1:3], 3)',
    'note "," note\nnote[capture, stop=",", stop_capture="end", max_tokens=3]: /[^é]*/',
    "think\nthink[lazy, capture]: TEXT <|call|>",
    "<[97-99,257]> <[^97]> <[*]>",
    "@side @schema",
]
_EBNF_ENDINGS = [
    "tokens\ntokens ::= TokenTagDispatch((257, piece), (97, pattern), excludes=(98))",
    'control\ncontrol ::= TagDispatch(("<|call|>", piece), ("<", pattern))',
    'run\nrun[capture, max_chars=3] ::= more\nmore ::= "a" more | ""',
]


def random_lark(rng):
    text = rng.choice([llguidance_lark, xgrammar_lark])(rng).source
    if rng.random() < 0.5:
        text = text.replace("\nhead[", f" | {rng.choice(_LARK_ENDINGS)}\nhead[")
    return text


def in_a_list(rng, text):
    """As llguidance's JSON, if the text names another grammar."""
    if "@" not in text:
        return text
    side = {"name": "side", "lark_grammar": rng.choice([random_lark(rng), 'start: "a" @schema'])}
    schema = {"name": "schema", "json_schema": {"enum": [1, "a"]}}
    return json.dumps({"grammars": [{"lark_grammar": text}, side, schema]})


def random_ebnf(rng):
    text = xgrammar_ebnf(rng).source
    if rng.random() < 0.3:
        text = text.replace("\npattern ::=", f" | {rng.choice(_EBNF_ENDINGS)}\npattern ::=")
    return text
