"""Control tokens in a tag's free text and patterns. XGrammar reads each as its name."""

import itertools
import pickle
import random
import re

import pytest
from support.walks import accepts

import maskwright as mw

TEXT = ["a", "b", "<"]
CONTROLS = ["<o>", "<s>", "<x>"]
PIECES = [*TEXT, *CONTROLS]
STOP = len(PIECES)
VOCABULARY = mw.Vocabulary.from_bytes(
    [*map(str.encode, PIECES), b"<stop>"], special_tokens=CONTROLS, stop_tokens=[STOP]
)
ANY = {"type": "any_text"}


def ids(text):
    return [PIECES.index(piece) for piece in re.findall("<[osx]>|.", text)]


def tag(begin, content, end):
    return {"type": "tag", "begin": begin, "content": content, "end": end}


def compiled(format, **options):
    return mw.structural_tag(format, **options).compile(VOCABULARY)


def assert_agrees_with_xgrammar(format, longest=4, **options):
    import xgrammar

    info = xgrammar.TokenizerInfo([*PIECES, "<stop>"], stop_token_ids=[STOP])
    spec = {"type": "structural_tag", "format": format}
    theirs = xgrammar.GrammarMatcher(
        xgrammar.GrammarCompiler(info, max_threads=1).compile_structural_tag(spec)
    )
    ours = pickle.loads(pickle.dumps(mw.structural_tag(spec, **options))).compile(VOCABULARY)
    for length in range(longest + 1):
        for tokens in itertools.product(range(STOP), repeat=length):
            theirs.reset()
            valid = all(map(theirs.accept_token, [*tokens, STOP]))
            assert ours.matcher().accept_all([*tokens, STOP]) == valid, (tokens, format)


@pytest.mark.parametrize("seed", range(25))
def test_free_text_holds_no_marker_however_tokens_and_text_share_it(seed):
    rng = random.Random(seed)

    def marker():
        whole = "".join(rng.choices(PIECES, k=rng.randint(1, 3)))
        return whole[rng.choice([0, 0, 2]) : rng.choice([None, None, -1])] or whole

    markers = [marker() for _ in range(3)]
    ours = compiled({**ANY, "excludes": markers}, control_tokens=True)
    for length in range(5):
        for tokens in itertools.product(range(STOP), repeat=length):
            text = "".join(PIECES[token] for token in tokens)
            valid = not any(marker in text for marker in markers)
            assert ours.matcher().accept_all([*tokens, STOP]) == valid, (text, markers)


B = {"type": "const_string", "value": "b"}


@pytest.mark.parametrize(
    "format",
    [
        tag("a", ANY, "<o>b<s>"),
        tag("", {**ANY, "excludes": ["<x>"]}, ["<s>", ""]),
        {"type": "triggered_tags", "triggers": ["<o>a<s>"], "tags": [tag("<o>a<s>", B, "")]},
        {"type": "triggered_tags", "triggers": ["<o><o>"], "tags": [tag("<o><o>", B, "<s>")]},
        {"type": "dispatch", "rules": [["<o>", B]], "excludes": ["a<s>"], "loop": False},
        tag("a", {"type": "any_tokens", "exclude_tokens": ["<x>"]}, {"type": "token", "token": 4}),
        {"type": "token_dispatch", "rules": [["<o>", B]]},
    ],
)
def test_free_text_agrees_with_xgrammar(format):
    assert_agrees_with_xgrammar(format, control_tokens=True)


@pytest.mark.parametrize(
    "pattern", ["[^<]*<s>", "^(<o>a|b){1,2}$", "<o>.*<s>", "a?<o>[^x]+b", "(?:<o>)*(a|bb|<s>)"]
)
def test_a_pattern_that_names_a_control_token_agrees_with_xgrammar(pattern):
    assert_agrees_with_xgrammar({"type": "regex", "pattern": pattern})


@pytest.mark.parametrize(
    "format",
    [
        {"type": "regex", "pattern": ".*"},
        {**ANY, "max_chars": 9},
        {"type": "grammar", "grammar": "root ::= [^b]*"},
    ],
)
def test_content_takes_no_control_token(format):
    assert compiled(format, control_tokens=True).matcher().allows(0)
    assert not compiled(format, control_tokens=True).matcher().allows(PIECES.index("<o>"))


def test_by_default_only_text_that_excludes_a_control_token_takes_the_others():
    for format in (ANY, {**ANY, "excludes": ["b"]}, tag("", ANY, "<s>"), {"type": "any_tokens"}):
        assert not compiled(format).matcher().allows(PIECES.index("<o>"))
    assert accepts(compiled({**ANY, "excludes": ["<x>"]}), ids("a<o><s>"))
    assert not accepts(compiled({**ANY, "excludes": ["<x>"]}), ids("a<x>"))


def test_no_stop_token_comes_in_mid_text():
    free = compiled(tag("", ANY, "b"), control_tokens=True)
    o, s, x = ids("<o><s><x>")
    for stops in ([STOP], [x], [STOP, o], [x]):
        allowed = set(free.matcher(stop_tokens=iter(stops)).allowed_tokens())
        assert allowed & {o, s, x, STOP} == {o, s, x} - set(stops)


def test_a_combinator_keeps_them_and_a_budget_holds():
    inner = mw.structural_tag(tag("", ANY, "<o>b<s>"), control_tokens=True)
    whole = mw.sequence("a", inner).compile(VOCABULARY)
    rng = random.Random(0)
    seen = set()
    for _ in range(30):
        matcher, tokens = whole.matcher(max_tokens=8), []
        while not matcher.is_finished():
            tokens.append(rng.choice(list(matcher.allowed_tokens())))
            assert matcher.accept(tokens[-1])
        text = "".join(PIECES[token] for token in tokens[:-1])
        assert len(tokens) <= 9
        assert text.index("<o>b<s>") == len(text) - 7
        seen.update(tokens)
    assert PIECES.index("<x>") in seen


def test_many_markers_over_many_control_tokens_meet_a_limit():
    names = [f"<{number}>" for number in range(500)]
    vocabulary = mw.Vocabulary.from_bytes([b"a", *map(str.encode, names)], special_tokens=names)
    format = {**ANY, "excludes": [f"{name}a{name}" for name in names]}
    with pytest.raises(mw.LimitError, match="control tokens"):
        mw.structural_tag(format).compile(vocabulary)
