"""vLLM's `LLM` class, with the engine in a process of its own."""

import pytest
from stack_cases import FOODS, SMOLLM2, SPACE_P, TINY, UNIQUE, run_page, valid
from vllm import SamplingParams
from vllm.exceptions import VLLMValidationError
from vllm.sampling_params import StructuredOutputsParams

SMALL = 'dtype="float32", enforce_eager=True, max_model_len=512, max_num_seqs=4'


@pytest.fixture(scope="module")
def page():
    names = run_page(
        "reference/vllm.md", [(f'"{SMOLLM2}"', f'"{TINY}", {SMALL}')], section="Run offline"
    )
    yield names
    names["llm"].llm_engine.engine_core.shutdown()


def params(**constraint):
    outputs = StructuredOutputsParams(**constraint)
    return SamplingParams(temperature=0, max_tokens=30, structured_outputs=outputs)


def test_page(page):
    assert page["outputs"][0].outputs[0].text in ("🐈", "🐕")


@pytest.mark.parametrize("prompt", ["Dinner?", {"prompt_token_ids": [1]}])
def test_a_label_may_begin_with_its_space_token(page, prompt):
    output = page["llm"].generate(prompt, params(choice=FOODS))[0].outputs[0]
    assert (output.token_ids[0], output.text) == (SPACE_P, "Pizza")


def test_params_can_be_used_again(page):
    shared = params(json=UNIQUE)
    outputs = [*page["llm"].generate(["a", "b"], shared), *page["llm"].generate("c", shared)]
    assert [len(valid(each.outputs[0].text, UNIQUE)) for each in outputs] == [3, 3, 3]
    assert shared.structured_outputs == StructuredOutputsParams(json=UNIQUE)


@pytest.mark.parametrize(
    ("constraint", "message"),
    [
        ({"regex": "("}, "column"),
        ({"choice": ["\ud800"]}, "surrogate"),
        ({"json": {1j: 1}}, "JSON"),
    ],
)
def test_refusals(page, constraint, message):
    with pytest.raises(VLLMValidationError, match=message):
        page["llm"].generate("a", params(**constraint))
