"""`describe`, `draft` and `retries`, by what the network is given to read and what comes back."""

import copy
import enum
import pickle
from typing import Annotated, Literal

import pydantic
import pytest
from support.tiny_models import tiny_model, tiny_network
from support.tokenizers import load_tokenizer

import maskwright as mw
from maskwright.models.answering.describe import description

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")


class Size(enum.Enum):
    SMALL = "small"
    LARGE = "large"


class Part(pydantic.BaseModel):
    """A thing in a box."""

    size: Size = pydantic.Field(description="How big it is")
    count: int = pydantic.Field(1, ge=1, le=9)
    within: list["Part"] = []


def weather(city: Annotated[Literal["Oslo", "Lima"], pydantic.Field(description="Where")]):
    """Tells the weather."""


TOOLS = mw.tool_calls([weather], tool_choice="weather", whitespace="compact")


def all_read(call, template=None):
    """All the text that the network is given."""
    tokenizer, network, read = copy.copy(load_tokenizer("smollm2")), tiny_network("smollm2"), []
    tokenizer.chat_template = template or tokenizer.chat_template
    with network.register_forward_pre_hook(
        lambda _, __, inputs: read.append(inputs["input_ids"][0].tolist()), with_kwargs=True
    ):
        call(mw.wrap(network, tokenizer))
    return "".join(map(tokenizer.decode, read))


def test_a_type_is_told_in_few_words():
    lines = description(mw.from_type(Part)).splitlines()
    assert lines[:4] == [
        "Answer with a JSON object that has these fields.",
        "A thing in a box.",
        '- size (Size "small" | "large"): How big it is',
        "- count (integer, at least 1, at most 9, optional)",
    ]
    assert lines[4].startswith("- within (list of Part")


@pytest.mark.parametrize(
    ("output", "words"),
    [
        (mw.choice(["Pizza", "Pasta"]), "- Pizza\n- Pasta"),
        (mw.regex("[ab]{2}"), "[ab]{2}"),
        (mw.json_schema('{"enum": [1.5, "é"]}'), '1.5 | "é"'),
        (mw.reasoning(Size, max_tokens=1), '"small" | "large"'),
        (mw.one_of("none", Size), "- none\n\nOr: "),
        (TOOLS, 'weather: Tells the weather.\n- city ("Oslo" | "Lima"): Where'),
        (TOOLS, '<tool_call>\n{"name": "...", "arguments": {...}}\n</tool_call>'),
    ],
)
def test_the_model_sees_the_output_only_when_it_is_described(output, words):
    output = pickle.loads(pickle.dumps(output))
    assert words in all_read(lambda model: model.run("Hi", output, describe=True))
    assert words not in all_read(lambda model: model.run("Hi", output))


def test_definitions_that_branch_are_told_once():
    levels = {
        f"d{n}": {"properties": {key: {"$ref": f"#/$defs/d{n + 1}"} for key in "ab"}}
        for n in range(25)
    }
    schema = {"$defs": {**levels, "d25": {"type": "null"}}, "$ref": "#/$defs/d0"}
    assert len(description(mw.json_schema(schema))) < 2000


def test_tools_go_through_a_template_that_takes_them():
    template = (
        "{% for t in tools or [] %}[{{ t.function.name }}: {{ t.function.description }}]"
        "{% endfor %}{% for m in messages %}{{ m.content }}{% endfor %}"
    )
    read = all_read(lambda model: model.run("Hi", TOOLS, describe=True), template)
    assert "[weather: Tells the weather.]Hi" in read


def test_a_description_joins_a_system_message_or_does_without_one():
    messages = [{"role": "system", "content": "Be kind."}, {"role": "user", "content": "Hi"}]
    assert "Be kind.\n\nAnswer" in all_read(lambda model: model.run(messages, Size, describe=True))
    assert messages[0]["content"] == "Be kind."
    refusing = (
        "{% for m in messages %}{% if m.role == 'system' %}{{ raise_exception('no') }}{% endif %}"
        "{{ m.content }}{% endfor %}"
    )
    for template, chat in ((refusing, None), (None, False)):
        read = all_read(lambda model: model.run("Hi", Size, describe=True, chat=chat), template)  # noqa: B023
        assert 'Answer with JSON: "small" | "large"\n\nHi' in read


@pytest.mark.parametrize("chat", [None, False])
@pytest.mark.parametrize("output", [int, Size, Part, mw.choice(["a", "b"]), TOOLS])
def test_a_draft_is_the_free_answer_and_the_value_is_valid(output, chat):
    model = tiny_model("smollm2")
    result = model.run("Hi", output, draft=4, max_tokens=32, chat=chat)
    assert result.reasoning == model.generate("Hi", max_tokens=4, chat=chat)
    constraint = output if isinstance(output, mw.Constraint) else mw.from_type(output)
    assert constraint.parse(result.text) == result.value
    assert load_tokenizer("smollm2").decode(result.tokens).strip() == result.text
    assert "".join(model.stream("Hi", output, draft=4, max_tokens=32, chat=chat)) == result.text


def test_a_draft_needs_an_output():
    with pytest.raises(mw.UsageError, match="give an output"):
        tiny_model("smollm2").generate("Hi", draft=4)


def picky(seen, wanted):
    def check(value):
        seen.append(value)
        if len(seen) < wanted:
            raise ValueError("not that one")
        return value

    return Annotated[Literal["ant", "bee", "cow", "dog", "eel"], pydantic.AfterValidator(check)]


@pytest.mark.parametrize("options", [{}, {"chat": False}, {"draft": 2}])
def test_a_retry_keeps_the_earlier_fields_and_gives_a_new_value(options):
    seen, firsts = [], []
    first = Annotated[Literal[1, 2, 3], pydantic.AfterValidator(lambda n: firsts.append(n) or n)]
    output = pydantic.create_model("Pair", first=first, animal=picky(seen, 4))
    compact = mw.from_type(output, whitespace="compact")
    pair = tiny_model("smollm2").generate("Hi", compact, retries=3, **options)
    assert len(set(seen)) == 4 and pair.animal == seen[-1]
    assert firsts == [pair.first] * 4


def test_the_last_rejection_is_raised_and_a_stream_shows_none():
    model, seen = tiny_model("smollm2"), []
    with pytest.raises(mw.OutputError, match="not that one"):
        model.generate("Hi", picky(seen, 9), retries=2)
    assert len(seen) == 3
    seen = []
    assert "".join(model.stream("Hi", picky(seen, 2), retries=1)) == f'"{seen[1]}"'
