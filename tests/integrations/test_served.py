"""What the servers' integrations share, tried without a server."""

import json
import pickle

import numpy as np
import pytest

import maskwright as mw
from maskwright.integrations.served import Source, footprint, sendable
from maskwright.integrations.served_matcher import ServedMatcher
from maskwright.models.remote.protocol import PROGRAM_PREFIX
from maskwright.stored.programs import program_to_data

STOP = 256
BYTES = mw.Vocabulary.from_bytes([*(bytes([b]) for b in range(256)), None], stop_tokens=STOP)


def served(pattern, *, room=None, leading_space=False, **limits):
    compiled = mw.regex(pattern, limits=mw.Limits(**limits)).compile(BYTES)
    return ServedMatcher(compiled, [STOP], leading_space=leading_space, room=room)


def allowed(matcher):
    bitmask = mw.allocate_bitmask(1, BYTES.size)
    matcher.fill_bitmask(bitmask, 0)
    return np.flatnonzero(np.unpackbits(bitmask.view(np.uint8), bitorder="little")).tolist()


def longest(matcher):
    """Takes the stop token only when nothing else is allowed."""
    tokens = []
    while not matcher.is_finished() and len(tokens) < 30:
        tokens.append(allowed(matcher)[0])
        assert matcher.accept_all(tokens[-1:])
    return tokens


@pytest.mark.parametrize("room", [None, 3])
def test_only_stop_tokens_follow_the_stop_token(room):
    matcher = served("ab?", room=room)
    assert matcher.count_acceptable([*b"a", STOP, STOP, STOP, *b"b"]) == 4
    assert matcher.accept_all([*b"a", STOP, STOP, STOP])
    assert (allowed(matcher), matcher.accept_all([*b"b"])) == ([STOP], False)
    matcher.rollback(2)
    assert matcher.is_finished()
    matcher.rollback(1)
    assert allowed(matcher) == [*b"b", STOP]


@pytest.mark.parametrize("wrong", [-1, BYTES.size, ord("x")])
def test_a_wrong_draft_is_rejected_and_the_request_goes_on(wrong):
    matcher = served("ab")
    assert matcher.count_acceptable([*b"a", wrong, *b"b"]) == 1
    assert not matcher.accept_all([*b"a", wrong])
    assert longest(matcher) == [*b"ab", STOP]


def test_the_room_holds_the_reasoning_and_the_stop_token():
    matcher = served("a+", room=10)
    matcher.begin_after(2)
    assert matcher.accept_all([*b"a"])
    matcher.rollback(1)
    matcher.begin_after(6)
    assert longest(matcher) == [*b"aaa", STOP]


def test_an_answer_that_has_begun_keeps_its_start():
    matcher = served("ab", room=10)
    assert matcher.accept_all([*b"a"])
    matcher.begin_after(1)
    assert allowed(matcher) == [*b"b"]


def test_with_too_little_room_the_text_is_still_a_valid_beginning():
    matcher = served("abc", room=2)
    with pytest.raises(mw.BudgetError, match="at least 4"):
        matcher.start()
    assert longest(matcher) == [*b"abc", STOP]


def test_no_space_is_dropped_after_reasoning():
    matcher = served("a", leading_space=True)
    assert allowed(matcher) == [*b" a"]
    matcher.begin_after(1)
    assert allowed(matcher) == [*b"a"]


def test_a_limit_leaves_only_a_stop_token_that_is_not_accepted():
    matcher = served("[a-q]+!", mask_work=1)
    assert allowed(matcher) == [STOP]
    assert matcher.failure.limit == "mask_work"
    assert (matcher.count_acceptable([STOP]), matcher.accept_all([STOP])) == (0, False)
    assert not matcher.is_finished()


def test_a_matcher_that_cannot_start_raises_nothing_in_the_loop():
    matcher = ServedMatcher(mw.regex("a").compile(BYTES), [ord("a")], leading_space=False)
    assert not matcher.accept_all([*b"a"])
    assert isinstance(matcher.failure, mw.UnsatisfiableError)


@pytest.mark.parametrize(
    "source",
    [
        Source("grammar", "start: " + " ".join(rf"/\w{n}/" for n in range(50))),
        Source(
            "json",
            json.dumps(
                {"allOf": [{"anyOf": [{"required": [k]}, {"required": [k * 2]}]} for k in "abcdef"]}
            ),
        ),
    ],
)
def test_a_cache_is_charged_for_what_a_short_source_expands_to(source):
    compiled = source.constraint(mw.Limits()).compile(BYTES)
    stored = len(pickle.dumps(compiled.constraint._program))
    assert 10 * len(source.text) < stored < footprint(source, compiled)


@pytest.mark.parametrize(
    "text",
    [
        '%llguidance {}\nstart: a-word{2}\na-word[suffix="!", temperature=0]: /a?/',
        '{"grammars": [{"lark_grammar": "start: @w @w"}, '
        '{"name": "w", "lark_grammar": "start: /a?!/"}]}',
        'root[capture] ::= Regex("a?!"){2}',
    ],
)
def test_a_request_may_be_in_an_engines_dialect(text):
    compiled = Source("grammar", text).constraint(mw.Limits()).compile(BYTES)
    assert longest(ServedMatcher(compiled, [STOP], leading_space=False)) == [*b"!!", STOP]


def test_a_message_with_a_lone_surrogate_can_be_sent():
    assert sendable(mw.ConstraintError("wrong", "#/é\ud800")) == "#/é\\ud800: wrong"


def watched(pattern, room):
    return ServedMatcher(
        mw.regex(pattern).compile(BYTES),
        [STOP],
        leading_space=False,
        room=room,
        watches_budget=True,
    )


def test_it_is_known_where_the_budget_first_narrowed_a_mask():
    matcher = watched(r"a+\.", room=5)
    assert matcher.accept_all([*b"aa.", STOP]) and matcher.narrowed_at is None
    matcher.rollback(4)
    assert not matcher.accept_all([*b"aaaa"]) and matcher.narrowed_at is None
    assert matcher.accept_all([*b"aaa.", STOP]) and matcher.narrowed_at == 3
    matcher.rollback(1)
    assert matcher.narrowed_at == 3
    # A rejected draft leaves no mark.
    matcher.rollback(1)
    assert matcher.narrowed_at is None


def test_a_text_that_just_fits_was_not_narrowed():
    matcher = watched("abc", room=4)
    assert matcher.accept_all([*b"abc", STOP]) and matcher.narrowed_at is None


def sent(program, **limits):
    return Source("grammar", PROGRAM_PREFIX + json.dumps(program)).constraint(mw.Limits(**limits))


def test_a_program_travels_with_its_sources_and_under_the_servers_limits():
    program = program_to_data(mw.sequence(mw.quote("a cat sat"), mw.regex("!+"))._program)
    assert sent(program).matches("cat!") and not sent(program).matches("dog!")
    for limit in ("source_size", "grammar_size", "compile_work"):
        with pytest.raises(mw.LimitError, match=limit):
            sent(program, **{limit: 1})


@pytest.mark.parametrize("text", ["", "[]", "[" * 5000, '{"version": 1e9}', '"\\ud800"'], ids=len)
def test_what_is_no_program_is_refused(text):
    with pytest.raises(mw.MaskwrightError):
        Source("grammar", PROGRAM_PREFIX + text).constraint(mw.Limits())
