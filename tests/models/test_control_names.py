"""Data that holds a control token's name, judged by the tokenizer's own decode."""

import pytest
from support.tiny_models import tiny_model
from support.tokenizers import load_tokenizer

from maskwright.models.control_names import as_letters
from maskwright.models.options import Options
from maskwright.models.prompts import render


@pytest.mark.parametrize("name", ["smollm2", "llama3", "phi-3", "mistral", "xlm-r"])
@pytest.mark.parametrize("chat", [None, False])
def test_a_name_in_data_adds_no_control_token_and_loses_no_letter(name, chat):
    model, tokenizer = tiny_model(name), load_tokenizer(name)
    end, controls = tokenizer.eos_token, set(model.vocabulary.special_tokens.values())

    def tokens(data):
        prompt = f"On: {as_letters(data, model.vocabulary)} and{end} so"
        return render(prompt, model._backend, Options(chat=chat)).tokens

    usual = tokens("DATA")
    for data in (end, f"a {end} b", f"<{end}{end}x"):
        found = tokens(data)
        assert [each for each in found if each in controls] == [
            each for each in usual if each in controls
        ]
        assert tokenizer.decode(found) == tokenizer.decode(usual).replace("DATA", data)
