"""Makes the models that the stacks' tests share: `python make_models.py FOLDER CONVERTER`.

`tiny` has random weights and Mistral's SentencePiece tokenizer, plus `<think>` and `</think>`.
It likes `▁P` above all, and then `</think>`, whatever came before.
"""

import shutil
import subprocess
import sys
from importlib.resources import files
from pathlib import Path

import torch
from huggingface_hub import snapshot_download
from transformers import LlamaConfig, LlamaForCausalLM, LlamaTokenizer

SMOLLM2 = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = "{{ bos_token }}{% for m in messages %}[INST] {{ m.content }} [/INST]{% endfor %}"
LIKED = {"▁P": 12, "</think>": 8.5}
WIDTH = 128


def make_tiny(folder):
    folder.mkdir()
    shutil.copy(files("mistral_common") / "data" / "tokenizer.model.v1", folder / "tokenizer.model")
    tokenizer = LlamaTokenizer.from_pretrained(folder, add_bos_token=True, add_prefix_space=True)
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.chat_template = TEMPLATE
    tokenizer.save_pretrained(folder)

    torch.manual_seed(0)
    config = LlamaConfig(
        vocab_size=32_064,
        hidden_size=WIDTH,
        intermediate_size=WIDTH,
        num_hidden_layers=1,
        num_attention_heads=2,
        max_position_embeddings=512,
    )
    network = LlamaForCausalLM(config)
    with torch.no_grad():
        # The first feature dwarfs the others, so after the last norm it is about sqrt(WIDTH).
        network.model.embed_tokens.weight[:, 0] = 5
        for token, logit in LIKED.items():
            network.lm_head.weight[tokenizer.convert_tokens_to_ids(token), 0] = logit / WIDTH**0.5
    network.save_pretrained(folder)


def convert(converter, source, target):
    command = [sys.executable, converter, source, "--outfile", target, "--outtype", "f32"]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    if done.returncode:
        sys.exit(done.stderr)


if __name__ == "__main__":
    models, converter = Path(sys.argv[1]), sys.argv[2]
    models.mkdir(parents=True)
    make_tiny(models / "tiny")
    convert(converter, models / "tiny", models / "tiny.gguf")
    smollm2 = snapshot_download(SMOLLM2, allow_patterns=["*.json", "*.txt", "model.safetensors"])
    convert(converter, smollm2, models / "smollm2.gguf")
