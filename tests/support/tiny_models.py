"""Networks of a few thousand random weights beside real tokenizers, and the real SmolLM2."""

from functools import cache

from support.tokenizers import HUB_TOKENIZERS, load_tokenizer

import maskwright as mw

_LLAMA = {
    "hidden_size": 16,
    "intermediate_size": 32,
    "num_hidden_layers": 2,
    "num_attention_heads": 2,
    "num_key_value_heads": 1,
    "max_position_embeddings": 256,
    "initializer_range": 0.5,
}
ARCHITECTURES = {
    "llama": _LLAMA,
    "mistral": {**_LLAMA, "sliding_window": 4},
    "gpt2": {"n_embd": 16, "n_layer": 2, "n_head": 2, "n_positions": 64, "initializer_range": 0.5},
    "mamba": {"hidden_size": 16, "state_size": 4, "num_hidden_layers": 2, "initializer_range": 0.5},
    "lfm2": {**_LLAMA, "layer_types": ["conv", "full_attention"]},
    "bloom": {"hidden_size": 16, "n_head": 2, "n_layer": 2, "initializer_range": 0.5},
    "mpt": {"d_model": 16, "n_heads": 2, "n_layers": 1, "max_seq_len": 64},
    "t5": {"d_model": 16, "d_ff": 32, "d_kv": 8, "num_layers": 1, "num_heads": 2},
}


def tiny_network(tokenizer_name, architecture="llama", seed=0):
    """Its logits are wider than the tokenizer, as real models' often are."""
    return _tiny_network(tokenizer_name, architecture, seed)


@cache
def _tiny_network(tokenizer_name, architecture, seed):
    import torch
    import transformers

    tokenizer = load_tokenizer(tokenizer_name)
    config = transformers.AutoConfig.for_model(
        architecture,
        vocab_size=len(tokenizer) + 7,
        bos_token_id=tokenizer.bos_token_id,
        eos_token_id=tokenizer.eos_token_id,
        pad_token_id=tokenizer.pad_token_id,
        **ARCHITECTURES[architecture],
        **({"decoder_start_token_id": tokenizer.pad_token_id} if architecture == "t5" else {}),
    )
    family = transformers.AutoModelForCausalLM
    if config.is_encoder_decoder:
        family = transformers.AutoModelForSeq2SeqLM
    torch.manual_seed(seed)
    return family.from_config(config).eval()


@cache
def tiny_model(tokenizer_name, architecture="llama"):
    return mw.wrap(tiny_network(tokenizer_name, architecture), load_tokenizer(tokenizer_name))


@cache
def real_model(name):
    return mw.load(HUB_TOKENIZERS[name], device="cpu")


def uncached_log_probabilities(network, prompt, answer):
    """The distribution before each of the answer's tokens and after the last, in one plain pass."""
    import torch

    with torch.no_grad():
        if network.config.is_encoder_decoder:
            start = network.config.decoder_start_token_id
            decoder_ids = torch.tensor([[start, *answer]])
            logits = network(torch.tensor([prompt]), decoder_input_ids=decoder_ids).logits
        else:
            logits = network(torch.tensor([prompt + answer]), use_cache=False).logits
    return logits[0, -len(answer) - 1 :].double().log_softmax(-1)


class PassCounter:
    """Records the width of the input of each forward pass, and how many tokens went in."""

    def __init__(self, network):
        self._network = network
        self.widths = []
        self.tokens = 0

    def _count(self, _network, _arguments, inputs):
        self.widths.append(inputs["input_ids"].shape[1])
        self.tokens += inputs["input_ids"].numel()

    def __enter__(self):
        self._hook = self._network.register_forward_pre_hook(self._count, with_kwargs=True)
        return self

    def __exit__(self, *_):
        self._hook.remove()
