"""`Result.logprob` and `Result.fields`, against one plain pass of the network."""

import datetime
import math
import pickle

import pydantic
import pytest
from support.tiny_models import PassCounter, real_model, tiny_model, tiny_network
from support.tiny_models import uncached_log_probabilities as plain_pass
from support.tokenizers import load_tokenizer

import maskwright as mw

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")

SCHEMA = {
    "type": "object",
    "properties": {
        "size": {"enum": ["very small", "very large"]},
        "a/b": {"type": "array", "items": {"enum": [1, 22]}, "minItems": 2, "maxItems": 2},
    },
    "required": ["size", "a/b"],
    "additionalProperties": False,
}
COMPACT = mw.json_schema(SCHEMA, whitespace="compact")


class Letter(pydantic.BaseModel):
    day: datetime.date


def token_logprobs(result, architecture="llama"):
    tokenizer = load_tokenizer("smollm2")
    rows = plain_pass(tiny_network("smollm2", architecture), tokenizer.encode("Hi"), result.tokens)
    tokens = [*result.tokens, tokenizer.eos_token_id]
    return [float(row[token]) for row, token in zip(rows, tokens, strict=True)]


@pytest.mark.parametrize("architecture", ["llama", "gpt2", "mamba"])
@pytest.mark.parametrize(
    "options", [{}, {"temperature": 1.5, "seed": 1}, {"beams": 2}, {"particles": 3}]
)
def test_the_logprob_counts_forced_tokens_and_the_end(architecture, options):
    result = tiny_model("smollm2", architecture).run("Hi", COMPACT, chat=False, **options)
    assert result.logprob == pytest.approx(sum(token_logprobs(result, architecture)), abs=0.01)
    assert math.log(result.fields[""].probability) == pytest.approx(result.logprob)


def test_a_field_has_the_probability_of_the_tokens_that_wrote_it():
    result = tiny_model("smollm2").run("Hi", COMPACT, chat=False)
    assert list(result.fields) == ["", "/size", "/a~1b", "/a~1b/0", "/a~1b/1"]
    tokenizer = load_tokenizer("smollm2")
    whole = tokenizer.decode(result.tokens)
    start = whole.index('"very')
    end = whole.index('"', start + 1) + 1
    expected = sum(
        logprob
        for place, logprob in enumerate(token_logprobs(result)[:-1])
        if len(tokenizer.decode(result.tokens[: place + 1])) > start
        and len(tokenizer.decode(result.tokens[:place])) < end
    )
    assert math.log(result.fields["/size"].probability) == pytest.approx(expected, abs=0.01)
    assert pickle.loads(pickle.dumps(result)).fields == result.fields


def test_only_the_field_that_the_budget_closed_says_so():
    properties = {"a": {"type": "boolean"}, "b": {"type": "string"}}
    schema = {"properties": properties, "required": ["a", "b"], "type": "object"}
    output = mw.json_schema(schema, whitespace="compact", extra_keys=False)
    fields = tiny_model("smollm2").run("Hi", output, max_tokens=20).fields
    assert [fields[key].budget_changed for key in ("", "/a", "/b")] == [True, False, True]


def test_tool_arguments_and_an_answer_after_thinking_have_fields():
    model = tiny_model("smollm2")
    tools = [{"name": "pick", "parameters": SCHEMA}]
    calls = mw.tool_calls(tools, tool_choice="pick", whitespace="compact")
    assert {"/0/name", "/0/arguments/size"} <= model.run("Hi", calls).fields.keys()
    assert "/size" in model.run("Hi", mw.reasoning(COMPACT, max_tokens=3)).fields


def test_generate_does_not_pay_for_probabilities():
    with PassCounter(tiny_network("smollm2")) as passes:
        assert tiny_model("smollm2").generate("Hi", mw.choice(["only"]), chat=False) == "only"
    assert len(passes.widths) <= 1


def test_a_date_that_the_mask_bent_is_doubtful():
    prompts = [
        f'Copy the day {day} into JSON: {{"day": ...}}' for day in ("2025-01-31", "31.01.2025")
    ]
    plain, bent = real_model("smollm2").run(prompts, Letter)
    assert plain.value.day == datetime.date(2025, 1, 31)
    assert bent.value.day != plain.value.day
    assert bent.fields["/day"].probability < plain.fields["/day"].probability / 10
