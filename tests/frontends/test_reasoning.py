import pickle
import random

import pytest
from support.tokenizers import load_tokenizer, load_vocabulary
from support.walks import accepts, random_walk

import maskwright as mw

BYTES = [bytes([byte]) for byte in range(256)]
MARKERS = {"<think>": 257, "</think>": 258}
VOCABULARIES = {
    "several": mw.Vocabulary.from_bytes([*BYTES, None], stop_tokens=[256]),
    "text": mw.Vocabulary.from_bytes([*BYTES, None, b"<think>", b"</think>"], stop_tokens=[256]),
    "control": mw.Vocabulary.from_bytes(
        [*BYTES, None, None, None], stop_tokens=[256], special_tokens=MARKERS
    ),
}


def marker(name, kind):
    return list(name.encode()) if kind == "several" else [MARKERS[name]]


@pytest.mark.parametrize("kind", VOCABULARIES)
@pytest.mark.parametrize("opened", [None, False, True])
def test_markers_of_any_kind(kind, opened):
    compiled = mw.reasoning(int, opened=opened).compile(VOCABULARIES[kind])
    rest = [*"\n开 < 2\n".encode(), *marker("</think>", kind), *b"\n\n"]
    assert accepts(compiled, [*rest, *b"42"]) == (opened is not False)
    if not opened:
        assert accepts(compiled, [*marker("<think>", kind), *rest, *b"42"])
        assert not accepts(compiled, [*marker("<think>", kind), *rest, *b"x"])
    assert not accepts(compiled, [*rest, *rest, *b"42"])


@pytest.mark.parametrize("kind", VOCABULARIES)
def test_the_cap_forces_the_end_marker(kind):
    compiled = mw.reasoning(bool, max_tokens=3, opened=True).compile(VOCABULARIES[kind])
    matcher = compiled.matcher()
    assert matcher.accept_all(list(b"ab\xe5"))
    assert matcher.accept_all(list(b"\xbc\x80"))
    expected = {"several": [ord("<")], "text": [ord("<"), 258], "control": [258]}
    assert matcher.allowed_tokens() == expected[kind]


@pytest.mark.parametrize("end", ["</think>", "aba"])
@pytest.mark.parametrize("kind", VOCABULARIES)
def test_walks_give_an_answer(kind, end):
    vocabulary = VOCABULARIES[kind]
    constraint = mw.reasoning(bool, end=end, max_tokens=6)
    compiled, rng = constraint.compile(vocabulary), random.Random(0)
    for _ in range(30):
        text = vocabulary._text(random_walk(compiled.matcher(), vocabulary, rng), False).decode()
        assert constraint.parse(text) == text.endswith("true")


def test_the_prompt_decides_who_opens_the_section():
    constraint = pickle.loads(pickle.dumps(mw.reasoning(int)))
    cases = {
        "Use <think> tags.\nassistant\n": "<think>a</think>1",
        "assistant\n<think>\n": "a</think>1",
        "assistant\n<think>\n\n</think>\n\n": "1",
    }
    for prompt, text in cases.items():
        following = constraint._after_prompt(prompt)
        assert following.matches(text)
        assert following._parse_with_thinking(text) == (1, None if text == "1" else "a")
    assert not constraint._after_prompt("assistant\n").matches("a</think>1")


def test_the_hooks_reach_through_combinators():
    constraint = mw.one_of(mw.sequence(mw.reasoning(int), "!"), "no")._after_prompt("hi")
    assert not constraint.matches("a</think>1!")
    assert constraint._parse_with_thinking("<think>a</think>1!")[1] == "a"


def test_the_answer_keeps_its_own_blanks_and_markers():
    assert mw.reasoning(" a").parse("x</think>\n a") == " a"
    assert mw.reasoning(str).parse('x</think>"</think>"') == "</think>"
    assert mw.reasoning(int, end="aa", max_tokens=1).parse("aaa1") == 1


def test_a_real_tokenizer_joins_the_markers_to_their_neighbours():
    compiled = mw.reasoning(list[int], max_tokens=20).compile(load_vocabulary("smollm2"))
    encode = load_tokenizer("smollm2").encode
    assert accepts(compiled, encode("<think>One, then two.</think>[1, 2]"))
    assert not accepts(compiled, encode(f"<think>{'word ' * 30}</think>[1, 2]"))


@pytest.mark.parametrize("options", [{"end": ""}, {"start": 3}, {"max_tokens": -1}, {"opened": 1}])
def test_mistakes_are_named(options):
    with pytest.raises(mw.ConstraintError, match=next(iter(options))):
        mw.reasoning(int, **options)


def test_a_cap_in_tokens_does_not_count_the_bytes_of_a_text():
    capped = mw.reasoning(mw.choice(["yes"]), max_tokens=2)
    assert capped.matches("<think>internationalisation</think>yes")
