"""Real tokenizers of each family, loaded once for the whole run."""

from functools import cache

from support.shared import data_path

import maskwright as mw

HUB_TOKENIZERS = {
    "gpt2": "openai-community/gpt2",
    "smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct",
    "t5": "google/flan-t5-small",
    "xlm-r": "FacebookAI/xlm-roberta-base",
}
DATA_TOKENIZERS = ("llama3", "qwen2", "phi-3", "mistral")
TOKENIZERS = (*HUB_TOKENIZERS, *DATA_TOKENIZERS)


@cache
def load_tokenizer(name):
    from transformers import AutoTokenizer

    source = HUB_TOKENIZERS.get(name) or data_path("tokenizers", name)
    return AutoTokenizer.from_pretrained(source)


@cache
def load_vocabulary(name):
    return mw.Vocabulary.from_transformers(load_tokenizer(name))
