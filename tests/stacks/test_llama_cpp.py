import re

import numpy as np
import outlines
import pytest
from llama_cpp import Llama
from llama_cpp.llama_speculative import LlamaPromptLookupDecoding
from model_checks import ModelChecks
from stack_cases import (
    FOODS,
    GROWS,
    MODELS,
    SPACE_P,
    STATE_LIMIT,
    STORY,
    STORY_PROMPT,
    UNIQUE,
    Person,
    run_page,
    valid,
)

import maskwright as mw
from maskwright.integrations.llama_cpp import constrain
from maskwright.integrations.outlines import LogitsProcessor

SMOLLM2, TINY = str(MODELS / "smollm2.gguf"), str(MODELS / "tiny.gguf")
OPTIONS = {"verbose": False, "n_threads": 1, "n_threads_batch": 1}


@pytest.fixture(scope="module")
def llama():
    return Llama(SMOLLM2, **OPTIONS)


@pytest.fixture(scope="module")
def tiny_llama():
    return Llama(TINY, **OPTIONS)


@pytest.fixture(scope="module")
def smollm2():
    return mw.load(SMOLLM2, **OPTIONS)


@pytest.fixture(scope="module")
def tiny(tiny_llama):
    return mw.wrap(tiny_llama)


@pytest.fixture
def tokens_run(tiny_llama, monkeypatch):
    counts, evaluate = [], tiny_llama.eval
    monkeypatch.setattr(tiny_llama, "eval", lambda ids: counts.append(len(ids)) or evaluate(ids))
    return counts


class TestModel(ModelChecks):
    def test_renders_the_chat_template(self, tiny):
        text = tiny._backend.render_chat([{"role": "user", "content": "{{ 1 }}"}], {})
        assert text == "<s>[INST] {{ 1 }} [/INST]"


def test_load_names_what_is_wrong(tmp_path):
    with pytest.raises(mw.UsageError, match="no option n_context"):
        mw.load(TINY, n_context=64)
    with pytest.raises(mw.UsageError, match="cannot load"):
        mw.load(tmp_path / "missing.gguf")


def test_a_chat_completion_ends_within_its_limit(llama):
    messages = [{"role": "user", "content": STORY_PROMPT}]
    with (
        pytest.warns(mw.BudgetWarning),
        constrain(llama, mw.json_schema(STORY), max_tokens=24) as processor,
    ):
        reply = llama.create_chat_completion(
            messages, logits_processor=processor, max_tokens=25, temperature=0
        )
    assert reply["choices"][0]["finish_reason"] == "stop"
    valid(reply["choices"][0]["message"]["content"], STORY)


@pytest.mark.parametrize("stream", [False, True])
def test_a_completion_may_begin_with_the_space_token(tiny_llama, stream):
    with constrain(tiny_llama, mw.choice(FOODS)) as processor:
        reply = tiny_llama("Dinner?", logits_processor=processor, temperature=0, stream=stream)
        chunks = list(reply) if stream else [reply]
    assert "".join(chunk["choices"][0]["text"] for chunk in chunks) == "Pizza"
    assert SPACE_P in tiny_llama.eval_tokens
    assert tiny_llama.detokenize([SPACE_P]) == b" P"


def test_a_token_of_over_32_bytes_is_decoded(llama):
    tokens = mw.Vocabulary.from_llama_cpp(llama)._tokens
    longest = max(range(len(tokens)), key=lambda token: len(tokens[token] or b""))
    label = tokens[longest].decode()
    assert len(label) > 32
    with constrain(llama, mw.choice([label]), max_tokens=1) as processor:
        assert llama("Hi", logits_processor=processor)["choices"][0]["text"] == label


def test_unverified_drafts_are_not_taken_for_text():
    drafter = LlamaPromptLookupDecoding(num_pred_tokens=4)
    llama = Llama(SMOLLM2, draft_model=drafter, logits_all=True, **OPTIONS)
    prompt = '["red", "red", "red", "green"]\n["red", "red", "red", "green"]\n'
    with constrain(llama, mw.json_schema(UNIQUE)) as processor:
        reply = llama(prompt, logits_processor=processor, max_tokens=30, temperature=0)
    valid(reply["choices"][0]["text"], UNIQUE)


def test_an_error_ends_the_text_and_is_raised(tiny_llama):
    growing = mw.regex(GROWS, limits=mw.Limits(automaton_states=STATE_LIMIT))
    with pytest.raises(mw.LimitError), constrain(tiny_llama, growing) as processor:
        reply = tiny_llama("Go", logits_processor=processor, max_tokens=400)
    assert re.fullmatch("x+", reply["choices"][0]["text"])


def test_a_dropped_processor_is_noticed(tiny_llama):
    with (
        pytest.raises(mw.UsageError, match="never applied"),
        constrain(tiny_llama, mw.choice(FOODS)) as processor,
    ):
        tiny_llama("Dinner?", logits_processor=processor, logit_bias={5: 1.0}, max_tokens=2)


def test_a_second_call_in_one_block_is_refused(tiny_llama):
    with (
        pytest.raises(mw.UsageError, match="one `with` block for each"),
        constrain(tiny_llama, mw.choice(FOODS)) as processor,
    ):
        tiny_llama("Dinner?", logits_processor=processor)
        tiny_llama("Dinner?", logits_processor=processor)


def test_an_interrupt_forces_a_stop(tiny_llama):
    class Interrupting(np.ndarray):
        def tolist(self):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt), constrain(tiny_llama, mw.JSON) as processor:
        scores = processor(np.array([1]).view(Interrupting), np.zeros(32_064, np.float32))
    assert np.flatnonzero(np.isfinite(scores)).tolist() == [tiny_llama.token_eos()]


def test_outlines(llama):
    model = outlines.from_llamacpp(llama)
    generator = outlines.Generator(model, processor=LogitsProcessor(Person, model, max_tokens=24))
    for prompt in ("Invent a person.", "Invent a pirate."):
        Person.model_validate_json(generator(prompt, max_tokens=25))


def test_page():
    names = run_page("reference/llama-cpp.md", [("smollm2.gguf", SMOLLM2)])
    assert names["reply"]["choices"][0]["finish_reason"] == "stop"


def test_named_templates_and_generation_blocks():
    llama = Llama(TINY, **OPTIONS)
    llama.metadata["tokenizer.chat_template"] = "{% generation %}plain{% endgeneration %}"
    llama.metadata["tokenizer.chat_template.tool_use"] = "{{ tools[0].name }}"
    llama.metadata["tokenizer.chat_template.rag"] = "documents"
    model, messages = mw.wrap(llama), [{"role": "user", "content": "Hi"}]
    render = model._backend.render_chat
    assert render(messages, {}) == "plain"
    assert render(messages, {"tools": [{"name": "f"}]}) == "f"
    assert render(messages, {"chat_template": "rag"}) == "documents"
    with pytest.raises(mw.UsageError, match="no template 'other', but default, rag, tool_use"):
        render(messages, {"chat_template": "other"})
    with pytest.raises(mw.UnsupportedError, match="writes no tool calls"):
        model.generate("Hi", mw.tool_calls([{"name": "f"}], format="auto"))
