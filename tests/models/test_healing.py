import pytest
from support.tiny_models import real_model, tiny_model
from support.tokenizers import load_tokenizer

import maskwright as mw
from maskwright.models.healing import heal

pytestmark = pytest.mark.filterwarnings("ignore::maskwright.BudgetWarning")


def test_the_model_rejoins_a_split_token():
    model, tokenizer = real_model("gpt2"), load_tokenizer("gpt2")
    result = model.run("Visit us at http:", mw.regex(r"//[a-z]+"), heal_prompt=True, max_tokens=2)
    assert tokenizer.decode(result.tokens[:1]) == "://" and result.text.startswith("//")
    assert model.generate("the United States of Americ", heal_prompt=True, max_tokens=0) == "a"


def test_a_final_space_joins_the_answer():
    output = mw.choice(["Berlin", "Paris"])
    result = real_model("gpt2").run("The capital of France is ", output, heal_prompt=True)
    assert result.tokens == load_tokenizer("gpt2").encode(" Paris") and result.text == "Paris"


@pytest.mark.parametrize("name", ["gpt2", "phi-3"])
@pytest.mark.parametrize(
    "prompt", ["Answer:", "Answer: ", "wonderf", "A cat 🐈", "开心", "a", "x\n"]
)
def test_a_healed_answer_is_valid_and_streams_the_same(name, prompt):
    model = tiny_model(name)
    options = {"heal_prompt": True, "chat": False, "temperature": 1, "seed": 0, "max_tokens": 5}
    for output in (mw.regex("[a-z]+é"), mw.regex(" [a-z]+")):
        text = model.generate(prompt, output, **options)
        assert output.matches(text)
        assert "".join(model.stream(prompt, output, **options)) == text


def test_a_final_token_that_is_no_whole_character_stays_in_the_prompt():
    # A byte-level decoder reads an added token "é" as the lone byte E9.
    vocabulary = mw.Vocabulary.from_bytes([b"a", b"\xe9", "é".encode(), "開".encode()])
    assert heal([0, 1], mw.regex("a"), vocabulary) is None


def test_a_chat_prompt_cannot_be_healed():
    with pytest.raises(mw.UsageError, match="chat=False"):
        tiny_model("smollm2").generate("Hi", heal_prompt=True)
