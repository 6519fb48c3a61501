"""Loops. A constraint of few choices makes even a random network go round."""

from typing import Literal

import pytest
from support.tiny_models import real_model, tiny_model

import maskwright as mw
from maskwright.models.answering.loops import Loop, loop_at_end

PROMPT = "Count: " + '"yes", ' * 12 + "and again, as a JSON list of fifty times yes."
YESES = list[Literal["yes"]]


@pytest.mark.parametrize(
    ("tokens", "loop"),
    [
        ([9, *[1, 2, 3] * 8], Loop(1, (1, 2, 3))),
        ([9, *[1, 2, 3] * 7], None),
        ([*range(30)] * 3, Loop(0, tuple(range(30)))),
        ([*range(30)] * 2, None),
        ([token for number in range(50) for token in (0, 1, 2, number + 3)], None),
    ],
)
def test_a_loop_is_three_turns_of_some_length(tokens, loop):
    assert loop_at_end(tokens) == loop


def test_the_warning_names_a_loop_and_does_not_advise_more_tokens():
    with pytest.warns(mw.BudgetWarning, match="stuck in a loop, repeating .*yes") as caught:
        real_model("smollm2").generate(PROMPT, YESES, max_tokens=40)
    assert "more tokens" not in str(caught[0].message)


def test_an_answer_that_is_only_long_is_no_loop():
    with pytest.warns(mw.BudgetWarning, match="allow more tokens"):
        tiny_model("smollm2").generate("Hi", mw.regex("[a-z ]+!"), max_tokens=30)


def test_the_loop_is_left_and_its_repeats_are_taken_back():
    result = real_model("smollm2").run(PROMPT, YESES, max_tokens=60, leave_loops=True)
    assert (result.value, result.budget_changed) == (["yes"], False)


def test_a_stream_leaves_a_loop_and_takes_nothing_back():
    output = mw.regex(r"(1 2 ){7,}\.")
    options = {"max_tokens": 200, "leave_loops": True}
    streamed = "".join(tiny_model("smollm2").stream("Hi", output, **options))
    assert output.matches(streamed) and len(streamed) <= len("1 2 ") * 9


def test_a_loop_goes_on_for_as_long_as_the_constraint_needs():
    output = mw.regex(r"(1 2 ){20,}\.")
    result = tiny_model("smollm2").run("Hi", output, max_tokens=200, leave_loops=True)
    assert output.matches(result.text) and not result.budget_changed
    assert len(result.text) <= len("1 2 ") * 22
