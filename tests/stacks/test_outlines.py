import outlines
import pytest
from stack_cases import FOODS, SMOLLM2, SPACE_P, TINY, UNIQUE, Person, run_page, valid
from transformers import AutoModelForCausalLM, AutoTokenizer

import maskwright as mw
from maskwright.integrations.outlines import LogitsProcessor


def load(name):
    network = AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    return outlines.from_transformers(network, AutoTokenizer.from_pretrained(name))


@pytest.fixture(scope="module")
def smollm2():
    return load(SMOLLM2)


def test_one_generator_serves_many_calls(smollm2):
    processor = LogitsProcessor(Person, smollm2, max_tokens=24)
    generator = outlines.Generator(smollm2, processor=processor)
    for prompt in ("Invent a person.", "Invent a pirate."):
        Person.model_validate_json(generator(prompt, max_new_tokens=25))


def test_batches_and_beams(smollm2):
    processor = LogitsProcessor(mw.json_schema(UNIQUE), smollm2, max_tokens=18)
    generator = outlines.Generator(smollm2, processor=processor)
    texts = generator.batch(["Colours?", "List some colours, please."], max_new_tokens=19)
    texts.append(generator("Colours?", max_new_tokens=19, num_beams=2))
    assert [len(valid(text, UNIQUE)) for text in texts] == [3, 3, 3]


def test_a_label_may_begin_with_its_space_token():
    tiny = load(TINY)
    fed = []
    tiny.model.model.embed_tokens.register_forward_pre_hook(lambda _, ids: fed.append(ids[0]))
    generator = outlines.Generator(tiny, processor=LogitsProcessor(mw.choice(FOODS), tiny))
    assert generator("Dinner?", max_new_tokens=8) == "Pizza"
    assert fed[1].item() == SPACE_P


def test_another_model_is_refused(smollm2):
    with pytest.raises(mw.UsageError, match=r"outlines\.from_transformers"):
        LogitsProcessor(mw.JSON, smollm2.model)


def test_page():
    names = run_page("reference/outlines.md")
    assert names["Pet"].model_validate_json(names["text"]).kind in ("🐈", "🐕")
