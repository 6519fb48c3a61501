"""What a model's own chat template means for its prompts and its answers."""

import copy
import pickle

import pytest
from support.chat_templates import STYLES, THINKER
from support.tiny_models import tiny_network
from support.tokenizers import load_tokenizer

import maskwright as mw
from maskwright.models.options import Options
from maskwright.models.prompts import render

pytestmark = pytest.mark.filterwarnings(
    "error::maskwright.PromptWarning", "ignore::maskwright.BudgetWarning"
)

TOOL = {"name": "f", "parameters": {"properties": {"n": {"const": 1}}, "required": ["n"]}}
OFF = {"template_options": {"enable_thinking": False}}


@pytest.fixture(scope="module")
def tokenizer():
    return copy.copy(load_tokenizer("smollm2"))


def model_with(tokenizer, template):
    tokenizer = copy.copy(tokenizer)
    tokenizer.chat_template = template
    return mw.wrap(tiny_network("smollm2"), tokenizer)


@pytest.fixture(scope="module")
def thinker(tokenizer):
    return model_with(tokenizer, THINKER)


def test_auto_takes_the_template_for_tools(tokenizer, thinker):
    calls = mw.tool_calls([TOOL], format="auto", tool_choice="f", extra_keys=False)
    calls = pickle.loads(pickle.dumps(calls))
    model = model_with(tokenizer, {"default": THINKER, "tool_use": STYLES["tags"]})
    result = model.run("Go", calls, max_tokens=40, template_options={"tools": [TOOL]})
    assert result.value == [mw.ToolCall("f", {"n": 1})]
    assert result.text.strip().startswith("<run f=f>")

    for form in ("auto", "hermes"):
        both = pickle.loads(pickle.dumps(mw.reasoning(calls, format=form, max_tokens=2)))
        result = thinker.run("Go", both, max_tokens=60)
        assert result.value == [mw.ToolCall("f", {"n": 1})]
        assert "</think>" in result.text and '<use>{"tool": "f"' in result.text


def test_a_bare_closing_tag_turns_thinking_off(thinker):
    result = thinker.run("Go", mw.reasoning(bool), max_tokens=8, **OFF)
    assert result.text in ("true", "false")
    assert result.reasoning is None


def test_an_answer_inside_thinking_is_warned_of(thinker):
    for verb, output in ((thinker.generate, bool), (thinker.classify, ["yes", "no"])):
        with pytest.warns(mw.PromptWarning, match="opens a section of thinking with <think>"):
            verb("Go", output)
        verb("Go", output, **OFF)
    thinker.generate("Go", max_tokens=1)
    thinker.generate("Go", mw.sequence(mw.text_until("</think>", max_tokens=1), bool))


def test_thinking_that_was_cut_says_so(thinker):
    assert thinker.run("Go", mw.reasoning(bool, max_tokens=3), max_tokens=20).reasoning_cut
    # Here the budget of the whole answer ends it first.
    assert not thinker.run("Go", mw.reasoning(bool, max_tokens=30), max_tokens=12).reasoning_cut
    assert not thinker.run("Go", mw.reasoning(bool), max_tokens=12).reasoning_cut


def test_tools_that_the_template_ignores_are_warned_of(tokenizer):
    model = model_with(tokenizer, "{% for m in messages %}{{ m.content }}{% endfor %}")
    with pytest.warns(mw.PromptWarning, match="ignores"):
        model.generate("Go", bool, template_options={"tools": [TOOL]})


@pytest.mark.parametrize(
    "content",
    [
        "{{ '' + m.content }}",
        "{{ m.content }}",
        "{{ m.content or 1 if m.content is string }}",
    ],
)
def test_history_may_have_no_content(thinker, content):
    history = [
        {"role": "user", "content": "a"},
        {"role": "assistant", "content": None, "tool_calls": []},
        {"role": "tool", "content": "b"},
    ]
    template = "{% for m in messages %}" + content + ";{% endfor %}"
    options = Options.of({"template_options": {"chat_template": template}})
    assert render(history, thinker._backend, options).text == "a;;b;"
