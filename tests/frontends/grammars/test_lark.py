import itertools
import pickle
import re
import sys

import pytest
from lark import Lark, LarkError
from support.languages import check_texts
from support.tokenizers import load_tokenizer, load_vocabulary
from support.walks import accepts

import maskwright as mw
from maskwright.frontends.grammar_text import grammar

ATOMIC = pytest.mark.skipif(sys.version_info < (3, 11), reason="`re` has no atomic groups")


def test_files_as_people_save_them():
    text = '// rule ::= comment\nstart: "a" \\\n  "b" // why\n\n  # more\n  | "::="'
    for saved in (text, "\ufeff" + text.replace("\n", "\r\n") + "\r\n"):
        check_texts(grammar(saved), ["ab", "::="], ["a"])


def test_a_terminal_is_any_text_that_it_matches_whole():
    check_texts(mw.lark("start: /a|ab/"), ["a", "ab"], ["b"])


def test_a_terminal_may_match_the_empty_text():
    check_texts(mw.lark('start: "<" /[a-z]*/ /b?c?/ ">"\n%ignore " "'), ["<>", "< ab c >"], ["<"])


@pytest.mark.parametrize(
    "text",
    [
        "start: /^a+$/",
        "start: /^a$|^b+$/ | /(?<!a)bb?a/",
        'start: x "b"* y?\nx: x "a" | /^b/\ny: /a+\\Z/',
        r"start: /\ba+\b/",
        "start: /a.*?$/",
        pytest.param("start: /a++b?/", marks=ATOMIC),
        pytest.param("start: /(?>a{1,2})b*/", marks=ATOMIC),
    ],
)
def test_anchors_at_the_ends_of_the_output_and_atomic_repeats(text):
    constraint, oracle = mw.lark(text), Lark(text, lexer="dynamic_complete")
    for length in range(5):
        for candidate in map("".join, itertools.product("ab", repeat=length)):
            try:
                parses = oracle.parse(candidate) is not None
            except LarkError:
                parses = False
            assert constraint.matches(candidate) == parses, candidate


def test_start_rule_and_pickling():
    constraint = pickle.loads(pickle.dumps(mw.lark('main: "a"+\n%ignore " "', start="main")))
    check_texts(constraint, ["a a"], [""])
    with pytest.raises(mw.ConstraintError, match="no rule 'start'"):
        mw.lark('main: "a"')
    with pytest.raises(mw.UnsatisfiableError, match="rule start"):
        mw.lark('start: "a" start\n%ignore " "')


@pytest.mark.parametrize(
    ("text", "place", "cause"),
    [
        ('start: "a"\nother: "b', "line 2, column 8", "string is never closed"),
        ('start: ("a"\nother: "b"', "line 1, column 8", "not closed"),
        ('start: "a")', "line 1, column 11", "found ')'"),
        ('start "a"', "line 1, column 7", "colon"),
        ('start: "a"\n  "b"', "line 2, column 3", "a definition"),
        ("start: 'a'", "line 1, column 8", "double quotes"),
        ("start: Name", "line 1, column 8", "terminal Name is not defined"),
        ('start: "a"\nunused: missing', "line 2, column 9", "rule missing is not defined"),
        ('start: "a"\nstart: "b"', "line 2, column 1", "defined twice"),
        ('start: A\nA: "a" A?', "line 2, column 8", "contains itself"),
        ("start: A\nA: start", "line 2, column 4", "cannot stand in a terminal"),
        ('start: "a"~3..2', "line 1, column 12", "reversed"),
        ('start: "a"~-1', "line 1, column 12", "negative"),
        ('start: "ab".."z"', "line 1, column 8", "one character"),
        (r'start: "\u12"', "line 1, column 8", "malformed escape"),
        (r'start: "\ud800"', "line 1, column 8", "malformed escape"),
        ('start: "a" /(/', "line 1, column 12", "never closed"),
        ('start: pair{"a"}\npair{x, y}: x y', "line 1, column 8", "arguments for {x, y}"),
        ("start: pair\npair{x, y}: x y", "line 1, column 8", "arguments for {x, y}"),
        ('start: start{"a"}', "line 1, column 8", "no template"),
        ('start: "a"\n%extend other: "b"', "line 2, column 9", "not yet defined"),
        ("start: A\n%import common.A", "line 2, column 16", "does not define A"),
        ('start: "a"\n%import common', "line 2, column 9", "what to import"),
        ('start: "a"\n%ignore WS', "line 2, column 9", "WS is not defined"),
        ('start: %json {\n  "type": integer}', "line 2, column 11", "not JSON"),
        ("start: %json", "line 1, column 13", "not JSON"),
        ('start: a\na: %json {"type": 1}', "line 2, column 4, #/type", "type"),
        ('start: "a" | %json false', "line 1, column 14", "no text"),
        ("start: A\nA: %json {}", "line 2, column 4", "cannot stand in a terminal"),
    ],
)
def test_errors_have_a_place(text, place, cause):
    with pytest.raises(mw.ConstraintError, match=re.escape(cause)) as raised:
        mw.lark(text)
    assert raised.value.place == place


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ('start: "a" _INDENT\n%declare _INDENT', "_INDENT comes from %declare"),
        ("start: file_input\n%import python.file_input", "python.lark, line"),
        ('start: %int_ranges {"min": 1}', "%int_ranges"),
        ('start: "a"\n  | %json {"pattern": "(a)\\\\1"}', "line 2, column 5, #/pattern"),
        ('start: /a(?!1)/ %json {"type": "integer"}', "only some of its first characters"),
        (r"start: /(a)\1/", "reference"),
        ('start: /a(?=bc)/ "bc"', "look-around"),
        ('start: "a" /(?<=a)b/', "look-around"),
        (r'start: "(" /\bif/', "separate_words"),
        ("start: /^a/+", "remove \\^"),
        ('start: x "b"\nx: /a$/', "line 2, column 4"),
        ('start: /^a$/\n%ignore " "', "anchor"),
        ('start: "a"\n%ignore /^#/', "anchor"),
    ],
)
def test_what_cannot_be_enforced_is_refused_by_name(text, name):
    with pytest.raises(mw.UnsupportedError, match=name):
        mw.lark(text)


def test_special_tokens():
    constraint = mw.lark('start: <|im_start|> "user" (!<[2]>)* <[3]>\n%ignore " "')
    compiled = constraint.compile(load_vocabulary("smollm2"))
    tokenizer = load_tokenizer("smollm2")
    assert accepts(compiled, [*tokenizer.encode("<|im_start|> user hello"), 3])
    assert not accepts(compiled, [*tokenizer.encode("<|im_start|>", split_special_tokens=True), 3])


def test_constraints_stand_for_names():
    rules = {"point": mw.json_schema({"type": "array", "maxItems": 1}), "LABEL": mw.regex("a b")}
    text = 'start: (LABEL "=" point)+\n%declare LABEL\n%ignore " "\n%ignore /#.*/\n%ignore "\\n"'
    valid = ["a b = [1] a b=[]", "a b = # note\n[]"]
    check_texts(mw.lark(text, rules=rules), valid, ["a  b=[]", "a b=[1, 2]", "a b = # note []"])
    with pytest.raises(mw.ConstraintError, match="never uses 'LABEL'"):
        mw.lark("start: point", rules=rules)
    with pytest.raises(mw.ConstraintError, match="also given"):
        mw.lark('start: point LABEL\npoint: "."', rules=rules)


@pytest.mark.parametrize("separate_words", [False, True])
def test_a_constraint_of_any_script_follows_white_space_of_any_script(separate_words):
    text, rules = 'start: "=" word\n%ignore /\\s+/', {"word": mw.regex(r"\w+")}
    constraint = mw.lark(text, rules=rules, separate_words=separate_words)
    check_texts(constraint, ["=a", "= a", "=\u3000é"], ["= ", "= a b"])


def test_a_schema_is_written_in_place():
    text = r"""
        start: pair{%json {"type": "integer"}} | "f" %json {
            "properties": {"a": {"enum": ["} // \" #"]}},
            "type": "object", "required": ["a"]
        }+ ";"  // a comment
          | %json{"const": 0.10000000000000000001}
        pair{x}: x "," x
        %ignore " "
    """
    call = r'{"a": "} // \" #"}'
    valid = ["1 , -2", f"f{call};", f"f {call} {call} ;", "0.10000000000000000001"]
    check_texts(mw.lark(text), valid, ["1,2.5", "1 2,3", "f{};", 'f{"a": ""};', "f;", "0.1"])


def test_schemas_count_against_the_grammars_limits():
    limits = mw.Limits(grammar_size=2000)
    lines = [f'start: %json {{"const": {number}}}' for number in range(40)]
    assert mw.lark("\n%extend ".join(lines[:4]), limits=limits).matches("3")
    with pytest.raises(mw.LimitError, match=r"line \d+, column 16.*grammar_size"):
        mw.lark("\n%extend ".join(lines), limits=limits)


@pytest.fixture
def folder(tmp_path):
    files = {
        "grammars/lists.lark": '\ufefflist: item ("," item)*\r\nitem: "a"\r\n%ignore " "',
        "grammars/deep/outer.lark": "%import .inner.X\npair: X X",
        "grammars/deep/inner.lark": 'X: "x"',
        "grammars/cycle.lark": '%import cycle.again\nagain: "a"',
        "grammars/broken.lark": '\nrule: "a',
        "secret.lark": 'WORD: "hidden"',
    }
    for name, text in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    return tmp_path / "grammars"


def test_imports_from_a_named_folder(folder):
    text = """
        start: list | item | two
        item: "mine"
        %import .lists.list
        %import deep.outer.pair -> two
        %extend lists__item: "b"
    """
    check_texts(mw.lark(text, import_from=folder), ["a,b", "mine", "xx"], ["a, a", "a,mine"])


@pytest.mark.parametrize("path", ["lists", ".lists"])
def test_no_file_is_read_unless_a_folder_is_named(folder, monkeypatch, path):
    monkeypatch.chdir(folder)
    with pytest.raises(mw.ConstraintError, match="import_from"):
        mw.lark(f"start: list\n%import {path}.list")


def test_a_link_does_not_lead_out_of_the_folder(folder):
    (folder / "link.lark").symlink_to(folder.parent / "secret.lark")
    with pytest.raises(mw.ConstraintError, match="cannot import link"):
        mw.lark("start: WORD\n%import link.WORD", import_from=folder)


def test_faults_in_imports(folder):
    with pytest.raises(mw.ConstraintError, match="imports itself"):
        mw.lark("start: again\n%import cycle.again", import_from=folder)
    with pytest.raises(mw.ConstraintError, match=r"broken\.lark, line 2, column 7"):
        mw.lark("start: rule\n%import broken.rule", import_from=folder)
    with pytest.raises(mw.UsageError, match="must be a folder"):
        mw.lark('start: "a"', import_from=folder / "lists.lark")


@pytest.mark.parametrize(
    ("text", "pattern", "options", "valid", "invalid"),
    [
        ("start: /a(?!x)/ r", "x?", {}, "a", "ax"),
        ('start: /a(?! )/ r | "b"', " x", {}, "b", "a x"),
        ('start: "a" r\n%ignore " "', "x?", {"separate_words": True}, "a", "ax"),
        ('start: "a" r\n%ignore /\\s+/', " ?x?", {}, "a  x", "a xx"),
    ],
)
def test_a_given_rule_that_is_empty_or_begins_with_a_space(text, pattern, options, valid, invalid):
    constraint = mw.lark(text, rules={"r": mw.regex(pattern)}, **options)
    assert constraint.matches(valid) and not constraint.matches(invalid)


@pytest.mark.parametrize(
    ("text", "pattern", "cause"),
    [
        ('start: /a(?!b)/ r "b"', "x?", "may be empty"),
        ("start: /a(?! )/ r", " ?x", "only some"),
        ("start: /a(?!x)/ r", " ?x", "only some"),
    ],
)
def test_a_look_ahead_that_would_cut_down_a_given_rule_is_refused(text, pattern, cause):
    with pytest.raises(mw.UnsupportedError, match=cause):
        mw.lark(text, rules={"r": mw.regex(pattern)})


_COMMENTED = 'start: "(" r ")"\n%ignore /#[^\\n]*/\n%ignore "\\n"'


@pytest.mark.parametrize("separate_words", [False, True])
@pytest.mark.parametrize("pattern", [" *", " +"])
def test_a_given_rule_of_spaces_does_not_end_a_comment(pattern, separate_words):
    constraint = mw.lark(_COMMENTED, rules={"r": mw.regex(pattern)}, separate_words=separate_words)
    assert constraint.matches("(#c\n )")
    assert not constraint.matches("(#c)") and not constraint.matches("(#c )")


@pytest.mark.parametrize("separate_words", [False, True])
@pytest.mark.parametrize(("pattern", "cause"), [("\n?", "may be empty"), ("[ \n]", "only some")])
def test_a_comment_that_would_cut_down_a_given_rule_is_refused(pattern, cause, separate_words):
    with pytest.raises(mw.UnsupportedError, match=f"ignored text.*{cause}"):
        mw.lark(_COMMENTED, rules={"r": mw.regex(pattern)}, separate_words=separate_words)
